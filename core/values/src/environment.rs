//! Where variables come from.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

/// What a `.env` file may tell a client. Such a file comes with a checkout, so nothing here names a program, a server,
/// a trusted authority or a file that is sent anywhere.
const OPEN_TO_ENV_FILES: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN \
    AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_DEFAULT_PROFILE \
    AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_PASSWORD AZURE_TOKEN_CREDENTIALS \
    GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT GOOGLE_CLOUD_QUOTA_PROJECT CLOUDSDK_CORE_PROJECT \
    VAULT_TOKEN VAULT_ROLE_ID VAULT_SECRET_ID VAULT_NAMESPACE \
    CONSUL_HTTP_TOKEN CONSUL_HTTP_AUTH CONSUL_NAMESPACE CONSUL_PARTITION ETCDCTL_USER ETCDCTL_PASSWORD \
    PGUSER PGPASSWORD PGDATABASE PGSSLMODE PGREQUIRESSL PGCHANNELBINDING PGREQUIREAUTH \
    SOPS_AGE_KEY SOPS_AGE_KEY_FILE SOPS_AGE_SSH_PRIVATE_KEY_FILE";

/// A set of environment variables. Maps of strings are ones too.
pub trait Environment {
    /// The bytes of the variable `name`, if it is set.
    fn get(&self, name: &str) -> Option<Vec<u8>>;

    /// The names of all variables, which an `EnvSource` needs. `None` if they cannot be listed.
    fn names(&self) -> Option<Vec<String>> {
        None
    }

    /// What [`get`](Self::get) gives for each of `names`.
    #[doc(hidden)]
    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        names.iter().map(|name| self.get(name)).collect()
    }

    /// How far below the process a variable is set: 1 for the last `.env` file, 2 for the one before it, and so on.
    #[doc(hidden)]
    fn depth(&self, _name: &str) -> u16 {
        0
    }

    /// Whether the client of a server, a cloud or SOPS may act on a variable.
    #[doc(hidden)]
    fn is_for_clients(&self, name: &str) -> bool {
        self.depth(name) == 0 || OPEN_TO_ENV_FILES.split_whitespace().any(|open| open == name)
    }

    /// Whether a variable's value was decrypted, or made from one that was. It is then masked under any name.
    #[doc(hidden)]
    fn is_secret(&self, _name: &str) -> bool {
        false
    }
}

/// The variables of this process, as they are at each look-up.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessEnvironment;

impl Environment for ProcessEnvironment {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        std::env::var_os(name).map(|value| value.into_encoded_bytes())
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect())
    }

    /// The C library searches the whole environment for each name, so it is read once instead.
    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        let mut all = HashMap::new();
        for (name, value) in std::env::vars_os() {
            all.entry(name).or_insert(value);
        }
        names.iter().map(|name| Some(all.get(OsStr::new(name))?.as_encoded_bytes().to_vec())).collect()
    }
}

impl<K: Borrow<str> + Hash + Eq, V: AsRef<str>, S: BuildHasher> Environment for HashMap<K, V, S> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        HashMap::get(self, name).map(|value| value.as_ref().into())
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.keys().map(|name| name.borrow().into()).collect())
    }
}

impl<K: Borrow<str> + Ord, V: AsRef<str>> Environment for BTreeMap<K, V> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        BTreeMap::get(self, name).map(|value| value.as_ref().into())
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.keys().map(|name| name.borrow().into()).collect())
    }
}

impl<const N: usize> Environment for [(&str, &str); N] {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.iter().rfind(|(key, _)| *key == name).map(|(_, value)| (*value).into())
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.iter().map(|(name, _)| (*name).into()).collect())
    }
}

impl<E: Environment + ?Sized> Environment for Arc<E> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        E::get(self, name)
    }

    fn names(&self) -> Option<Vec<String>> {
        E::names(self)
    }

    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        E::get_each(self, names)
    }

    fn depth(&self, name: &str) -> u16 {
        E::depth(self, name)
    }

    fn is_secret(&self, name: &str) -> bool {
        E::is_secret(self, name)
    }
}
