//! The clients that this program holds, by the name of their kind.
//!
//! A command reaches a client only through this table, so a linker can leave out one that nothing adds to it. Go adds
//! each as its constructor is called. [`Command::call`](crate::Command::call) adds them all.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use dagstack_engine::source::{SecretBackend, SourceSpec};
use dagstack_values::{Error, Result};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error as _},
};
use serde_json::{Value as Json, from_value};

use crate::{
    Argument, CallError, Handle, Progress, TaskRunner,
    protocol::argument::{Parameter, options_with},
};

/// It takes no lock, so a forked child cannot inherit one.
static LINKED: ArcSwapOption<Vec<(&str, Client)>> = ArcSwapOption::const_empty();

#[derive(Clone, Copy)]
enum Client {
    Source(fn(Json) -> serde_json::Result<SourceSpec>),
    SecretSource(fn(Json) -> serde_json::Result<Result<SecretBackend>>),
    #[cfg_attr(not(feature = "schema"), expect(dead_code))]
    Commands(Call),
}

type Call = fn(&str, Vec<Argument>, &dyn TaskRunner) -> Progress;

/// Lets commands take the source `kind`, whose options are an `S`.
pub fn link_source<S: DeserializeOwned + Into<SourceSpec>>(kind: &'static str) {
    link(kind, Client::Source(|options| from_value(options).map(S::into)));
}

/// Lets commands take the secret source `kind`, whose options are an `S`.
pub fn link_secret_source<S: DeserializeOwned + TryInto<SecretBackend, Error = Error>>(kind: &'static str) {
    link(kind, Client::SecretSource(|options| from_value(options).map(S::try_into)));
}

/// Adds the commands whose names start with `prefix` and `_`.
#[cfg(feature = "schema")]
pub(crate) fn link_commands(prefix: &'static str, call: Call) {
    link(prefix, Client::Commands(call));
}

fn link(name: &'static str, client: Client) {
    let is_same = |other: Client| (std::mem::discriminant(&other) == std::mem::discriminant(&client)).then_some(());
    if find(name, is_same).is_none() {
        LINKED
            .rcu(|linked| Some([linked.as_deref().map_or(&[][..], Vec::as_slice), &[(name, client)]].concat().into()));
    }
}

fn find<T>(name: &str, select: impl Fn(Client) -> Option<T>) -> Option<T> {
    LINKED.load().as_deref()?.iter().filter(|(own, _)| *own == name).find_map(|(_, client)| select(*client))
}

/// What runs the command `name`, if it is a client's.
pub(crate) fn caller_of(name: &str) -> Option<Call> {
    find(name.split_once('_')?.0, |client| if let Client::Commands(call) = client { Some(call) } else { None })
}

/// The source that `{"kind": …, …options}` describes.
pub(crate) fn source(described: Json) -> serde_json::Result<SourceSpec> {
    match find(kind_of(&described), |client| if let Client::Source(read) = client { Some(read) } else { None }) {
        Some(read) => read(without_kind(described)),
        None => SourceSpec::deserialize(described),
    }
}

/// The secret source that `{"kind": …, …options}` describes, or the rule that its options break.
pub struct DescribedSecretSource(pub Result<SecretBackend>);

impl<'de> Deserialize<'de> for DescribedSecretSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let described = Json::deserialize(deserializer)?;
        let select = |client| if let Client::SecretSource(read) = client { Some(read) } else { None };
        let read = find(kind_of(&described), select).ok_or_else(|| D::Error::custom("there is no such kind"))?;
        read(without_kind(described)).map(DescribedSecretSource).map_err(D::Error::custom)
    }
}

fn kind_of(described: &Json) -> &str {
    described["kind"].as_str().unwrap_or_default()
}

fn without_kind(mut described: Json) -> Json {
    described.as_object_mut().and_then(|options| options.remove("kind"));
    described
}

/// Its handle, or its kind and options.
impl Parameter for Arc<SourceSpec> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        match argument {
            Argument::Handle(Handle::Source(spec)) => Ok(spec),
            described => options_with(described, name, source).map(Arc::new),
        }
    }
}
