//! The built-in secret sources, behind one handle.

use std::{
    cell::RefCell,
    fmt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use dagstack_values::{
    Environment, Error, Map, ProcessEnvironment, Result, Text, Value, canonical_json, parse,
    secret::{Address, Answer, Found, Miss, SecretValue, built_in::NO_FIELDS},
};

use crate::{
    source::{Link, RemoteSource, invalid},
    task::Worker,
};

/// One secret, as a backend holds it.
pub struct Stored {
    pub contents: Contents,
    pub version: Option<String>,
    pub expires_at: Option<SystemTime>,
}

pub enum Contents {
    Text(Text),
    /// Text that also has fields, if it is a JSON object.
    Json(Text),
    /// A null field holds bytes that are not text.
    Fields(Map),
}

pub trait Backend: Send + Sync + 'static {
    fn scheme(&self) -> &'static str;

    fn id(&self) -> String;

    /// Reads the whole secret, whichever field `address` names.
    fn read(&self, address: &Address) -> Result<Stored, Miss>;

    fn is_remote(&self) -> bool {
        true
    }

    /// The file to watch for a rotation.
    fn file(&self, _: &Address) -> Option<PathBuf> {
        None
    }

    /// How often to look for a rotation while the configuration is watched.
    fn poll_interval(&self) -> Option<Duration> {
        None
    }

    fn log_in(&self) -> Result<(), Miss> {
        Ok(())
    }

    /// Keeps the login alive, and the connections open, until the last such lease is dropped.
    fn lease(self: Arc<Self>) -> Option<Worker> {
        None
    }

    /// The fields of the secret at `path` as a layer, under the path `at`.
    fn layer(self: Arc<Self>, _path: &str, _at: &str) -> Result<Link> {
        Err(invalid("only a Vault source gives a layer"))
    }
}

impl Stored {
    pub fn answer(&self, field: Option<&str>) -> Answer {
        let value = match (&self.contents, field) {
            (Contents::Text(text) | Contents::Json(text), None) => text.clone(),
            (Contents::Json(text), field) => match parse::json_value(text) {
                Some(Value::Map(fields)) => field_of(&fields, field)?,
                _ => return Err(Miss::misused("the secret is not a JSON object, so it has no fields")),
            },
            (Contents::Text(_), Some(_)) => return Err(Miss::misused(NO_FIELDS)),
            (Contents::Fields(fields), field) => field_of(fields, field)?,
        };
        Ok(Found { value: value.into(), version: self.version.clone(), expires_at: self.expires_at })
    }
}

fn field_of(fields: &Map, field: Option<&str>) -> Result<Text, Miss> {
    let names = || fields.iter().map(|(name, _)| name).take(20).collect::<Vec<_>>().join(", ");
    let node = match (field, fields.entries().first()) {
        (_, None) => return Err(Miss::Absent("the secret is empty".into())),
        (Some(field), _) => fields
            .node(field)
            .ok_or_else(|| Miss::Absent(format!("the secret has no field '{field}'; it has {}", names())))?,
        (None, Some(only)) if fields.len() == 1 => &only.node,
        (None, _) => {
            let advice = "reference resolved to object; specify a sub-key with '#field'";
            return Err(Miss::misused(format!("{advice}, one of {}", names())));
        }
    };
    if let Some(text) = node.spelling() {
        return Ok(text.clone());
    }
    match &node.value {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Err(Miss::misused("the field holds no text")),
        Value::Int(number) => Ok(number.to_string().into()),
        other => canonical_json(other).map(Text::from).map_err(|_| Miss::misused("the field holds no text")),
    }
}

/// A built-in secret source. Clones share one login.
#[derive(Clone)]
pub struct SecretBackend(#[doc(hidden)] pub Arc<dyn Backend>, Option<Arc<Recipe>>);

/// How to make a backend again, and the variables that it was made with.
struct Recipe {
    make: Box<Make>,
    variables: Vec<(String, Option<Vec<u8>>)>,
}

type Make = dyn Fn(&dyn Environment) -> Result<SecretBackend> + Send + Sync;

/// The process's variables, with a note of each one that is read.
#[derive(Default)]
struct Noting(RefCell<Vec<(String, Option<Vec<u8>>)>>);

impl Environment for Noting {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        let value = ProcessEnvironment.get(name);
        self.0.borrow_mut().push((name.into(), value.clone()));
        value
    }
}

impl SecretBackend {
    /// Checks the options. It makes no request.
    pub fn new(source: impl TryInto<SecretBackend, Error = Error>) -> Result<SecretBackend> {
        source.try_into()
    }

    #[doc(hidden)]
    pub fn of(backend: impl Backend) -> SecretBackend {
        SecretBackend(Arc::new(backend), None)
    }

    /// A backend that variables configure. It has those of the process until a load [gives its own](Self::seeing).
    #[doc(hidden)]
    pub fn of_variables(
        make: impl Fn(&dyn Environment) -> Result<SecretBackend> + Send + Sync + 'static,
    ) -> Result<SecretBackend> {
        let noting = Noting::default();
        let backend = make(&noting)?.0;
        Ok(SecretBackend(backend, Some(Arc::new(Recipe { make: Box::new(make), variables: noting.0.into_inner() }))))
    }

    /// The backend for a load with these variables. It shares this one's login unless a variable that it reads differs.
    #[doc(hidden)]
    pub fn seeing(&self, environment: &dyn Environment) -> Result<SecretBackend> {
        match &self.1 {
            Some(recipe) if recipe.variables.iter().any(|(name, value)| environment.get(name) != *value) => {
                (recipe.make)(environment)
            }
            _ => Ok(self.clone()),
        }
    }

    /// For a Vault backend, the secret at `path` as a layer that shares its login.
    pub fn layer(&self, path: impl Into<String>) -> VaultLayer {
        VaultLayer { backend: self.clone(), path: path.into(), at: String::new() }
    }

    /// The scheme that it answers.
    pub fn scheme(&self) -> &'static str {
        self.0.scheme()
    }

    /// Its name in errors and in the status, which holds no credential.
    pub fn id(&self) -> String {
        self.0.id()
    }

    /// Logs in now, and not at the first request. It blocks.
    pub fn log_in(&self) -> Result<()> {
        self.0.log_in().map_err(|miss| miss.into_error(&self.id()))
    }

    /// Resolves `path[?query][#field]`, outside any configuration. It blocks.
    pub fn resolve(&self, path: &str) -> Result<SecretValue> {
        let address = Address::of_resolver_path(self.scheme(), path);
        let answer = self.0.read(&address).and_then(|stored| stored.answer(address.field.as_deref()));
        answer.map(SecretValue::from).map_err(|miss| miss.into_error(&self.id()))
    }
}

impl fmt::Debug for SecretBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SecretBackend").field(&self.id()).finish()
    }
}

impl PartialEq for SecretBackend {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The fields of one Vault secret as a layer, all masked. It is polled, and is never cached.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct VaultLayer {
    backend: SecretBackend,
    path: String,
    at: String,
}

impl VaultLayer {
    /// Puts the fields under this path, and not at the top.
    pub fn at(self, path: impl Into<String>) -> Self {
        VaultLayer { at: path.into(), ..self }
    }
}

impl RemoteSource for VaultLayer {
    fn link(&self, _: &dyn Environment) -> Result<Link> {
        self.backend.0.clone().layer(&self.path, &self.at)
    }
}
