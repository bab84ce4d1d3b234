//! SOPS files in a live configuration. One is decrypted where it is read, with the variables that were last seen, so
//! that no transaction waits for AWS KMS. Only if those are unknown or out of date does the host's thread do it.

use std::sync::Arc;

use dagstack_sops::{Encrypted, KeyVariables};
use dagstack_values::{Environment, Reason, layer::Origin};

use super::layer_source::{Raw, Reading};

/// What a reading of an encrypted file keeps.
#[derive(Clone)]
pub(super) struct Sealed {
    file: Encrypted,
    digest: Option<u64>,
    /// What it was decrypted with, or failed to be.
    variables: Option<Arc<KeyVariables>>,
}

impl Raw {
    /// `known` is the file's last reading.
    pub fn of_encrypted(origin: &Origin, file: Encrypted, digest: Option<u64>, known: &Reading) -> Raw {
        let variables = known.as_ref().and_then(|known| known.sealed.as_ref()?.variables.clone());
        Sealed { file, digest, variables }.open(origin)
    }

    /// Whether the same bytes may give something else next time, when the key is there.
    pub fn is_undecrypted(&self) -> bool {
        self.sealed.is_some() && self.root.is_err()
    }
}

impl Sealed {
    pub fn mac(&self) -> &str {
        self.file.mac().unwrap_or_default()
    }

    fn open(self, origin: &Origin) -> Raw {
        let root = match &self.variables {
            Some(variables) => self.file.decrypt(variables),
            None => Err(origin.fault(Reason::SourceUnavailable, "this SOPS file has not been decrypted yet").into()),
        };
        let (root, salvaged) = match root {
            Ok(root) => (Ok(root), None),
            Err(refusal) => (Err(refusal.error), refusal.salvaged),
        };
        Raw { digest: self.digest, salvaged, sealed: Some(self), ..Raw::new(origin.clone(), root) }
    }
}

/// The reading, after one more try to decrypt it if `environment` is not what it failed with.
pub(super) fn decrypted(reading: &Reading, environment: &dyn Environment) -> Reading {
    let retried = reading.as_ref().filter(|raw| raw.is_undecrypted()).and_then(|raw| {
        let sealed = raw.sealed.as_ref()?;
        let variables =
            Some(Arc::new(KeyVariables::of(environment))).filter(|now| Some(now) != sealed.variables.as_ref())?;
        Some(Arc::new(Sealed { variables: Some(variables), ..sealed.clone() }.open(&raw.origin)))
    });
    retried.or_else(|| reading.clone())
}
