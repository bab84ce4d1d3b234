//! The secret sources that a Rust program names.

use dagstack_engine::source::SecretBackend;
use dagstack_values::{Result, SecretValue};

use super::SecretSpec;

/// A secret source of your own.
///
/// ```
/// use dagstack_config::{Config, Error, InMemorySource, Reason, Result, SecretSource, SecretValue};
///
/// struct Keyring;
///
/// impl SecretSource for Keyring {
///     fn scheme(&self) -> String {
///         "keyring".into()
///     }
///
///     fn resolve(&self, path: &str) -> Result<SecretValue> {
///         match path {
///             "db" => Ok(SecretValue::new("0123")),
///             _ => Err(Error::new(Reason::SecretUnresolved, "", "no such entry")),
///         }
///     }
/// }
///
/// let tree = serde_json::json!({"password": "${secret:keyring:db}"});
/// let config = Config::builder().source(InMemorySource::new(tree)).secret_source(Keyring).load()?;
/// assert_eq!(config.get_string("password")?, "0123");
/// # Ok::<(), Error>(())
/// ```
pub trait SecretSource: Send + Sync {
    /// The scheme that it answers.
    fn scheme(&self) -> String;

    /// Its name in the status.
    fn id(&self) -> String {
        self.scheme()
    }

    /// The secret at `path[?query][#field]`. Fail with `secret_unresolved` only if it does not exist,
    /// since that lets the reference's default stand in.
    fn resolve(&self, path: &str) -> Result<SecretValue>;

    /// Called once, when the configuration closes.
    fn close(&self) {}
}

/// What `ConfigBuilder::secret_source` takes: a built-in source or any
/// [`SecretSource`].
pub struct AnySecretSource(pub SecretKind);

pub enum SecretKind {
    BuiltIn(Result<SecretBackend>),
    Own(Box<dyn SecretSource>),
}

impl<S: SecretSource + 'static> From<S> for AnySecretSource {
    fn from(source: S) -> Self {
        AnySecretSource(SecretKind::Own(Box::new(source)))
    }
}

impl From<SecretBackend> for AnySecretSource {
    fn from(backend: SecretBackend) -> Self {
        AnySecretSource(SecretKind::BuiltIn(Ok(backend)))
    }
}

impl From<SecretSpec> for AnySecretSource {
    fn from(spec: SecretSpec) -> Self {
        AnySecretSource(SecretKind::BuiltIn(SecretBackend::new(spec)))
    }
}
