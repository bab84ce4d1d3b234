//! What a host gives: the arguments of a command, and the outcomes of tasks. Every argument and option is checked here.

use std::{any::Any, path::PathBuf, sync::Arc, vec};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::{CallError, Handle, Job};
use dagstack_engine::{
    live::{Edit, Restore},
    source::SecretBackend,
};
use dagstack_values::{
    Environment, Error, FlagReader, FlagSnapshot, Reader, Reason, Result, SecretValue, Segment, Value,
    secret::deferred,
    section::{Issue, Shape},
    tree::{Node, Secrecy},
    tree_builder::TreeBuilder,
};

/// One value from a host.
pub enum Argument {
    /// Plain data, from a single boolean to a source's whole content. Null is also an argument that is left out.
    Tree(Tree),
    /// An object of the core's.
    Handle(Handle),
    /// A file's name, which need not be text.
    Path(PathBuf),
    /// What a secret source gave.
    Secret(SecretValue),
    /// Why a host's value makes no tree, or the configuration error with which a user's code failed.
    Error(Error),
    /// The text of any other failure of a user's code. The core masks it.
    Thrown(String),
}

/// Plain data, with all that a [`TreeBuilder`] was told of it.
pub struct Tree(pub(crate) Node);

impl Argument {
    /// No value.
    pub const NOTHING: Argument = Argument::Tree(Tree(Node::NULL));

    /// What a builder holds, or why it could not be filled.
    pub fn built(builder: Result<TreeBuilder>) -> Argument {
        builder.and_then(TreeBuilder::into_root).map_or_else(Argument::Error, |root| Argument::Tree(Tree(root)))
    }

    /// The text of an outcome that is a failure.
    pub(crate) fn failure(self) -> Option<String> {
        match self {
            Argument::Error(error) => Some(error.to_string()),
            Argument::Thrown(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn value(&self) -> Option<&Value> {
        if let Argument::Tree(Tree(node)) = self { Some(&node.value) } else { None }
    }
}

impl From<Value> for Argument {
    fn from(value: Value) -> Argument {
        Argument::Tree(Tree(value.into()))
    }
}

impl From<Handle> for Argument {
    fn from(handle: Handle) -> Argument {
        Argument::Handle(handle)
    }
}

/// The type of a command's parameter.
pub(crate) trait Parameter: Sized {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError>;

    /// Takes as many arguments as it needs.
    fn take(arguments: &mut vec::IntoIter<Argument>, name: &str) -> Result<Self, CallError> {
        Self::read(arguments.next().unwrap_or(Argument::NOTHING), name)
    }
}

pub(crate) fn wrong(name: &str, expected: &str, found: &Argument) -> CallError {
    CallError::Argument(match found {
        Argument::Tree(Tree(node)) => format!("{name} must be {expected}, not {}", node.value.kind()),
        Argument::Error(error) if error.path().is_empty() => format!("{name} must be {expected}: {}", error.details()),
        Argument::Error(error) => format!("{name} must be {expected}: {}: {}", error.path(), error.details()),
        _ => format!("{name} must be {expected}"),
    })
}

macro_rules! plain_parameters {
    ($($type:ty, $expected:literal => $read:expr;)*) => {$(
        impl Parameter for $type {
            fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
                let read: fn(&Value) -> Option<Self> = $read;
                argument.value().and_then(read).ok_or_else(|| wrong(name, $expected, &argument))
            }
        }
    )*};
}

plain_parameters! {
    String, "a string" => string;
    bool, "a boolean" => |value| if let Value::Bool(flag) = value { Some(*flag) } else { None };
    u64, "a whole number from 0" => whole_number;
    usize, "a whole number from 0" => whole_number;
    Vec<String>, "a list of strings" => |list| list.as_list()?.iter().map(string).collect();
    Vec<Segment>, "a list of keys and indices" => segments;
    Vec<Issue>, "a list of issues" => issues;
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn whole_number<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    if let Value::Int(number) = value { (*number).try_into().ok() } else { None }
}

fn segments(steps: &Value) -> Option<Vec<Segment>> {
    let segment = |step: &Value| match step {
        Value::String(key) => Some(Segment::Key(key.clone())),
        Value::Int(index) => (*index).try_into().ok().map(Segment::Index),
        Value::Null => Some(Segment::All),
        _ => None,
    };
    steps.as_list()?.iter().map(segment).collect()
}

fn issues(list: &Value) -> Option<Vec<Issue>> {
    let issue = |pair: &Value| {
        let mut parts = pair.as_list()?.iter();
        Some(Issue { path: segments(parts.next()?)?, message: parts.next()?.as_str()?.into() })
    };
    list.as_list()?.iter().map(issue).collect()
}

macro_rules! handle_parameters {
    ($($variant:ident => $type:ty,)*) => {$(
        impl Parameter for $type {
            fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
                match argument {
                    Argument::Handle(Handle::$variant(held)) => Ok(held),
                    other => Err(wrong(name, concat!("the handle of a ", stringify!($variant)), &other)),
                }
            }
        }
    )*};
}

handle_parameters! {
    Reader => Reader,
    Flags => FlagReader,
    FlagSnapshot => FlagSnapshot,
    Undo => Arc<Restore>,
    Shape => Arc<Shape>,
    SecretBackend => SecretBackend,
    Variables => Arc<dyn Environment + Send + Sync>,
}

/// Reads a parameter that is a [`Handle::Hosted`].
pub(crate) fn hosted<T: Any + Send + Sync>(
    argument: Argument,
    name: &str,
    expected: &str,
) -> Result<Arc<T>, CallError> {
    let object = if let Argument::Handle(handle) = &argument { handle.hosted() } else { None };
    object.ok_or_else(|| wrong(name, expected, &argument))
}

impl Parameter for Job {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        let job = if let Argument::Handle(handle) = &argument { handle.take_job() } else { None };
        job.ok_or_else(|| wrong(name, "a job that has not been resumed", &argument))
    }
}

impl Parameter for PathBuf {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        if let Argument::Path(path) = argument { Ok(path) } else { String::read(argument, name).map(PathBuf::from) }
    }
}

impl Parameter for Argument {
    fn read(argument: Argument, _: &str) -> Result<Self, CallError> {
        Ok(argument)
    }
}

/// A source's content, which may hold secret references.
impl Parameter for Tree {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        match argument {
            Argument::Tree(tree) => Ok(tree),
            Argument::Error(error) => Err(error.into()),
            other => Err(wrong(name, "plain data", &other)),
        }
    }
}

/// Any other data, which may not.
impl Parameter for Value {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        let (Tree(node), mut first) = (Tree::read(argument, name)?, None);
        deferred::visit(&node, &mut Vec::new(), &mut |path, _, _| {
            first.get_or_insert_with(|| dagstack_values::format_path(path));
        });
        let details = "expected plain data, found a secret reference, which only a source can hold";
        first.map_or(Ok(node.value), |path| Err(Error::new(Reason::TypeMismatch, path, details).into()))
    }
}

impl<T: Parameter> Parameter for Option<T> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        if let Some(Value::Null) = argument.value() { Ok(None) } else { T::read(argument, name).map(Some) }
    }
}

/// A parameter that takes all the remaining arguments.
pub struct Rest<T>(pub Vec<T>);

impl<T: Parameter> Parameter for Rest<T> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        Ok(Rest(vec![T::read(argument, name)?]))
    }

    fn take(arguments: &mut vec::IntoIter<Argument>, name: &str) -> Result<Self, CallError> {
        let items = std::iter::from_fn(|| (arguments.len() > 0).then(|| T::take(arguments, name)));
        items.collect::<Result<_, _>>().map(Rest)
    }
}

/// Two arguments: a path, and the value to set there.
pub struct Setting(pub Edit);

impl Parameter for Setting {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        Err(wrong(name, "a path and a value", &argument))
    }

    fn take(arguments: &mut vec::IntoIter<Argument>, _: &str) -> Result<Self, CallError> {
        let path = String::take(arguments, "path")?;
        let is_secret = matches!(arguments.as_slice().first(), Some(Argument::Tree(Tree(node)))
            if node.notes.as_ref().is_some_and(|notes| notes.secrecy == Some(Secrecy::Secret)));
        match Value::take(arguments, "value") {
            Err(CallError::Config(error)) => Err(under(&path, error).into()),
            value if is_secret => Ok(Setting(Edit::SetSecret(path, value?))),
            value => Ok(Setting(Edit::Set(path, value?))),
        }
    }
}

/// Moves an error whose path is relative to `parent`.
pub(crate) fn under(parent: &str, error: Error) -> Error {
    let needs_dot = !parent.is_empty() && !error.path().is_empty() && !error.path().starts_with('[');
    let full = [parent, if needs_dot { "." } else { "" }, error.path()].concat();
    error.with_path(full)
}

/// Options, given as a map. Null stands for an empty one, and for an option that is left out.
pub struct Described<T>(pub T);

impl<T: DeserializeOwned> Parameter for Described<T> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        options(argument, name).map(Described)
    }
}

pub(crate) fn options<T: DeserializeOwned>(argument: Argument, name: &str) -> Result<T, CallError> {
    options_with(argument, name, serde_json::from_value)
}

pub(crate) fn options_with<T>(
    argument: Argument,
    name: &str,
    read: fn(Json) -> serde_json::Result<T>,
) -> Result<T, CallError> {
    let Some(value) = argument.value() else { return Err(wrong(name, "plain data", &argument)) };
    let as_json = || match serde_json::to_value(value).expect("every key is a string") {
        Json::Null => Json::Object(serde_json::Map::new()),
        Json::Object(fields) => fields.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        other => other,
    };
    read(as_json()).map_err(|error| {
        let (given, message) = (as_json(), error.to_string());
        // Serde does not say which option it was reading, so each is tried alone.
        let fails_alone = |key: &&String| {
            let names: [&str; 2] = ["kind", key];
            let alone = names.into_iter().filter_map(|name| Some((name, given.get(name)?.clone())));
            read(alone.collect()).is_err_and(|own| own.to_string() == message)
        };
        CallError::Argument(match message.rfind(", expected ") {
            // The message starts by quoting the value, which may be a credential unless it is a name or a choice.
            Some(at) if !message.starts_with("unknown field") && !message.starts_with("unknown variant") => {
                let option = given.as_object().and_then(|fields| fields.keys().find(fails_alone));
                format!("{name}: {}{}", option.map(|key| format!("{key}: ")).unwrap_or_default(), &message[at + 2..])
            }
            _ => format!("{name}: {message}"),
        })
    })
}
