//! Who answers each scheme.

use dagstack_values::{
    Error, Reason, Result, Text,
    secret::{Address, is_scheme},
};

use crate::source::SecretBackend;

#[derive(Clone)]
pub(in crate::live) enum Provider {
    /// The host's variables.
    Variables,
    BuiltIn(SecretBackend),
    /// A user's source, which only the host can call.
    Own {
        id: String,
    },
}

#[derive(Clone, Default)]
pub(in crate::live) struct Providers(Vec<(Text, Provider)>);

impl Provider {
    pub fn id(&self) -> String {
        match self {
            Provider::Variables => "env".into(),
            Provider::BuiltIn(backend) => backend.id(),
            Provider::Own { id } => id.clone(),
        }
    }
}

impl Providers {
    /// Whether the secrets of this scheme are variables.
    pub fn reads_variables(&self, scheme: &str) -> bool {
        matches!(self.get(scheme), Some(Provider::Variables))
    }

    pub fn register(&mut self, scheme: &str, provider: Provider) -> Result<()> {
        let refusal = match self.0.iter().find(|(known, _)| known == scheme) {
            Some((_, first)) => {
                format!("two secret sources have the scheme '{scheme}': {} and {}", first.id(), provider.id())
            }
            None if !is_scheme(scheme) => {
                format!("no reference can name the scheme '{scheme}'; write it as [a-z][a-z0-9_]*")
            }
            None => {
                self.0.push((scheme.into(), provider));
                return Ok(());
            }
        };
        Err(Error::new(Reason::ValidationFailed, "", refusal).with_source_id(provider.id()))
    }

    /// Registers the secret sources that a layer brings along, under the schemes that it has chosen.
    pub fn register_private(&mut self, backends: Vec<(Text, SecretBackend)>) {
        self.0.extend(backends.into_iter().map(|(scheme, backend)| (scheme, Provider::BuiltIn(backend))));
    }

    pub fn get(&self, scheme: &str) -> Option<&Provider> {
        let registered = self.0.iter().find(|(known, _)| known == scheme).map(|(_, provider)| provider);
        registered.or((scheme == "env").then_some(&Provider::Variables))
    }

    pub fn backend(&self, address: &Address) -> Option<&SecretBackend> {
        match self.get(&address.scheme)? {
            Provider::BuiltIn(backend) => Some(backend),
            _ => None,
        }
    }

    pub fn registered(&self) -> impl Iterator<Item = (&str, &Provider)> {
        self.0.iter().map(|(scheme, provider)| (scheme.as_str(), provider))
    }

    pub fn backends(&self) -> impl Iterator<Item = &SecretBackend> {
        self.0.iter().filter_map(|(_, provider)| match provider {
            Provider::BuiltIn(backend) => Some(backend),
            _ => None,
        })
    }
}
