//! Secret sources: the built-in ones, and one as a user would write it, whose answers the runner scripts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use dagstack_config::{
    AnySecretSource, Error, FileSecretSource, KubernetesSecretSource, Reason, SecretBackend, SecretSource, SecretSpec,
    SecretValue, VaultAuth, VaultSource, host,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::locked;
use crate::remote::{With, WrittenTls, seconds};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WrittenSecretSource {
    kind: String,
    vars: BTreeMap<String, String>,
    root: PathBuf,
    addr: String,
    auth: WrittenAuth,
    namespace: Option<String>,
    api_server: Option<String>,
    token: Option<String>,
    token_file: Option<PathBuf>,
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    tls: Option<WrittenTls>,
    timeout: Option<f64>,
    poll_interval: Option<f64>,
    scheme: String,
    id: String,
    answers: BTreeMap<String, Answer>,
    /// The options of a kind that is not named here, which the core reads.
    #[serde(flatten)]
    others: serde_json::Map<String, Json>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenAuth {
    kind: String,
    token: String,
    role_id: String,
    secret_id: String,
    role: String,
    jwt_path: Option<PathBuf>,
    token_file: Option<PathBuf>,
    mount_point: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Answer {
    Value { value: String, version: Option<String>, expires_in: Option<f64> },
    Error { error: String, details: String },
    Fail { fail: String },
}

#[derive(Clone)]
enum Held {
    BuiltIn(SecretBackend),
    Variables(Variables),
    Scripted(Scripted),
}

/// The secret sources of one load, by scheme.
#[derive(Default)]
pub struct SecretSources {
    held: BTreeMap<String, Held>,
    pub printed: String,
}

impl SecretSources {
    pub fn add(&mut self, written: WrittenSecretSource) -> Result<AnySecretSource> {
        let held = match written.kind.as_str() {
            "env" => Held::Variables(Variables(written.vars)),
            "custom" => {
                let (answers, calls, closes) = (Mutex::new(written.answers), Mutex::default(), AtomicUsize::new(0));
                let script = Script { scheme: written.scheme, id: written.id, answers, calls, closes };
                Held::Scripted(Scripted(Arc::new(script)))
            }
            _ => {
                let spec = written.spec()?;
                let backend = SecretBackend::new(spec.clone())?;
                self.printed += &format!("{spec:?}\n{backend:?}\n");
                Held::BuiltIn(backend)
            }
        };
        let (scheme, source) = match held.clone() {
            Held::BuiltIn(backend) => (backend.scheme().to_owned(), backend.into()),
            Held::Variables(source) => (source.scheme(), source.into()),
            Held::Scripted(source) => (source.scheme(), source.into()),
        };
        self.held.insert(scheme, held);
        Ok(source)
    }

    pub fn vault(&self) -> Result<&SecretBackend> {
        match self.held.get("vault") {
            Some(Held::BuiltIn(backend)) => Ok(backend),
            _ => bail!("a Vault layer needs a Vault secret source"),
        }
    }

    pub fn answer(&self, op: &str, request: &Json) -> Result<Json> {
        let text = |field: &str| request[field].as_str().with_context(|| format!("no {field}"));
        let value = match (op, self.held.get(text("scheme")?).context("no such secret source")?) {
            ("resolve_secret", Held::BuiltIn(backend)) => backend.resolve(text("path")?)?,
            ("resolve_secret", Held::Variables(source)) => source.resolve(text("path")?)?,
            ("resolve_secret", Held::Scripted(source)) => source.resolve(text("path")?)?,
            ("change_secret", Held::Scripted(Scripted(script))) => {
                match Option::deserialize(&request["answer"])? {
                    Some(answer) => locked(&script.answers).insert(text("path")?.into(), answer),
                    None => locked(&script.answers).remove(text("path")?),
                };
                return Ok(Json::Null);
            }
            ("secret_calls", Held::Scripted(Scripted(script))) => {
                let mut calls = locked(&script.calls).clone();
                calls.sort();
                return Ok(json!({"resolve": calls, "close": script.closes.load(SeqCst)}));
            }
            _ => bail!("{op} is for a custom secret source"),
        };
        Ok(json!({
            "value": value.value.as_str(),
            "version": value.version,
            "expires": value.expires_at.is_some(),
            "printed": format!("{value:?}\n{value:#?}"),
        }))
    }
}

impl WrittenSecretSource {
    pub fn spec(self) -> Result<SecretSpec> {
        let shared = json!({"kind": self.kind, "token": self.token, "tls": self.tls, "timeout": self.timeout, "poll_interval": self.poll_interval});
        let (tls, timeout, poll_interval) =
            (self.tls.map(WrittenTls::build), seconds(self.timeout), seconds(self.poll_interval));
        Ok(match self.kind.as_str() {
            "file" => SecretSpec::File(FileSecretSource::new(self.root)),
            "vault" => SecretSpec::Vault(
                VaultSource::new(self.addr, self.auth.build()?)
                    .with(self.namespace, VaultSource::namespace)
                    .with(tls, VaultSource::tls)
                    .with(timeout, VaultSource::timeout)
                    .with(poll_interval, VaultSource::poll_interval),
            ),
            "kubernetes" => SecretSpec::Kubernetes(
                KubernetesSecretSource::new()
                    .with(self.namespace, KubernetesSecretSource::namespace)
                    .with(self.api_server, KubernetesSecretSource::api_server)
                    .with(self.token, KubernetesSecretSource::token)
                    .with(self.token_file, KubernetesSecretSource::token_file)
                    .with(self.kubeconfig, KubernetesSecretSource::kubeconfig)
                    .with(self.context, KubernetesSecretSource::context)
                    .with(tls, KubernetesSecretSource::tls)
                    .with(timeout, KubernetesSecretSource::timeout)
                    .with(poll_interval, KubernetesSecretSource::poll_interval),
            ),
            _ => {
                let mut options = self.others;
                options.extend(without_nulls(shared));
                serde_json::from_value(options.into())?
            }
        })
    }
}

fn without_nulls(options: Json) -> serde_json::Map<String, Json> {
    let Json::Object(options) = options else { return Default::default() };
    let given = options.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name, if value.is_object() { without_nulls(value).into() } else { value })).collect()
}

impl WrittenAuth {
    fn build(self) -> Result<VaultAuth> {
        let auth = match self.kind.as_str() {
            "token" => VaultAuth::token(self.token),
            "approle" => VaultAuth::approle(self.role_id, self.secret_id),
            "kubernetes" => VaultAuth::kubernetes(self.role),
            "agent" => VaultAuth::agent().with(self.token_file, VaultAuth::token_file),
            kind => bail!("unknown login {kind}"),
        };
        Ok(auth.with(self.mount_point, VaultAuth::mount_point).with(self.jwt_path, VaultAuth::jwt_path))
    }
}

/// What the other languages call `EnvSecretSource`.
#[derive(Clone)]
struct Variables(BTreeMap<String, String>);

impl SecretSource for Variables {
    fn scheme(&self) -> String {
        "env".into()
    }

    fn resolve(&self, path: &str) -> dagstack_config::Result<SecretValue> {
        host::resolve_variable(&self.id(), path, &self.0)
    }
}

#[derive(Clone)]
struct Scripted(Arc<Script>);

struct Script {
    scheme: String,
    id: String,
    answers: Mutex<BTreeMap<String, Answer>>,
    calls: Mutex<Vec<String>>,
    closes: AtomicUsize,
}

impl SecretSource for Scripted {
    fn scheme(&self) -> String {
        self.0.scheme.clone()
    }

    fn id(&self) -> String {
        self.0.id.clone()
    }

    fn resolve(&self, path: &str) -> dagstack_config::Result<SecretValue> {
        let answer = locked(&self.0.answers).get(path).cloned();
        locked(&self.0.calls).push(path.into());
        match answer {
            Some(Answer::Value { value, version, expires_in }) => {
                let expires_at = seconds(expires_in).map(|lifetime| SystemTime::now() + lifetime);
                Ok(SecretValue::new(value).version(version).expires_at(expires_at))
            }
            Some(Answer::Error { error, details }) => {
                let reason = Reason::ALL.iter().find(|reason| reason.as_str() == error).expect("a known reason");
                Err(Error::new(*reason, "", details))
            }
            // A Rust source can only give the library's error: this is the one that bindings make.
            Some(Answer::Fail { fail }) => Err(host::secret_source_failed(&fail)),
            None => Err(Error::new(Reason::SecretUnresolved, "", "no such secret")),
        }
    }

    fn close(&self) {
        self.0.closes.fetch_add(1, SeqCst);
    }
}
