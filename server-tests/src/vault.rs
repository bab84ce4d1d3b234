//! Vault, with a KV version 2 engine at `secret` and an audit log.

use std::{collections::BTreeMap, fs, time::Duration};

use dagstack_config::{AnySource, SecretBackend, Tls, VaultAuth, VaultSource};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Access, Ca, Mode, Port, Process, Store, command,
    http::{Client, url},
    nested,
};

/// The secret that [`Store`] reads and writes.
const LAYER: &str = "app/layer";

/// A server that keeps its data on disk, so that it can be restarted. When locked, it speaks TLS.
pub struct Vault {
    /// A token with the policy `reader`, which may read under `secret/app/` and nothing else.
    pub token: String,
    /// A token that may do anything.
    pub root_token: String,
    process: Process,
    port: Port,
    client: Client,
    unseal_key: String,
    ca: Option<Ca>,
    layer: BTreeMap<String, String>,
    home: TempDir,
}

fn text(value: &Value) -> String {
    value.as_str().expect("a string").into()
}

impl Vault {
    /// A server that speaks TLS and takes only clients with a certificate from `clients`.
    pub fn asking_certificates(clients: &Ca) -> Vault {
        let asks = json!({"tls_require_and_verify_client_cert": true, "tls_client_ca_file": clients.file});
        Vault::listening(Some(clients), asks)
    }

    fn listening(ca: Option<&Ca>, mut listener: Value) -> Vault {
        let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
        listener["address"] = format!("127.0.0.1:{port}").into();
        match ca.map(|ca| ca.issue("vault")) {
            Some(identity) => {
                listener["tls_cert_file"] = json!(identity.cert_file);
                listener["tls_key_file"] = json!(identity.key_file);
            }
            None => listener["tls_disable"] = true.into(),
        }
        let settings = json!({
            "listener": [{"tcp": listener}],
            "storage": {"file": {"path": home.path().join("data")}},
            "api_addr": url(ca.is_some(), port.number),
            "disable_clustering": true,
            "disable_mlock": true,
        });
        fs::write(home.path().join("vault.json"), settings.to_string()).expect("the folder is writable");
        let mut server = command("vault", home.path());
        server.args(["server", "-config", "vault.json"]);
        let (mut process, client) = (Process::start(server), Client::new(&port, ca));
        process.wait_until(|| client.send("GET", "/v1/sys/seal-status", "").0 == 200);

        let keys = client.json("PUT", "/v1/sys/init", json!({"secret_shares": 1, "secret_threshold": 1}));
        let (unseal_key, root_token) = (text(&keys["keys"][0]), text(&keys["root_token"]));
        let client = client.header("X-Vault-Token", &root_token);
        let (token, layer) = Default::default();
        let mut vault = Vault { token, root_token, process, port, client, unseal_key, ca: None, layer, home };
        vault.unseal();
        vault.call("POST", "sys/mounts/secret", json!({"type": "kv", "options": {"version": "2"}}));
        vault.process.wait_until(|| vault.client.send("GET", "/v1/secret/config", "").0 == 200);
        let policy = r#"path "secret/data/app/*" { capabilities = ["read"] }"#;
        vault.call("PUT", "sys/policies/acl/reader", json!({"policy": policy}));
        let audit = json!({"type": "file", "options": {"file_path": vault.home.path().join("audit.log")}});
        vault.call("PUT", "sys/audit/file", audit);
        vault.token = vault.new_token(json!({}));
        vault
    }

    /// Its URL.
    pub fn address(&self) -> String {
        url(self.ca.is_some(), self.port.number)
    }

    /// A source for it, which trusts its authority and polls as often as it may.
    pub fn secrets(&self, auth: VaultAuth) -> VaultSource {
        let tls = self.ca.iter().fold(Tls::new(), |tls, ca| tls.ca_file(&ca.file));
        VaultSource::new(self.address(), auth).tls(tls).poll_interval(Duration::from_millis(100))
    }

    /// The same, with [`token`](Self::token).
    pub fn reader(&self) -> VaultSource {
        self.secrets(VaultAuth::token(&self.token))
    }

    /// Calls `/v1/{path}` as root.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        self.client.json(method, &format!("/v1/{path}"), body)
    }

    /// Whether the same call succeeds.
    pub fn accepts(&self, method: &str, path: &str, body: &Value) -> bool {
        self.client.send(method, &format!("/v1/{path}"), body.to_string()).0 / 100 == 2
    }

    /// Writes a new version of `secret/{key}`.
    pub fn write(&self, key: &str, fields: Value) {
        self.call("POST", &format!("secret/data/{key}"), json!({"data": fields}));
    }

    /// A token with the policy `reader` and these settings.
    pub fn new_token(&self, mut settings: Value) -> String {
        settings["policies"] = json!(["reader"]);
        text(&self.call("POST", "auth/token/create", settings)["auth"]["client_token"])
    }

    /// Mounts AppRole at `mount`, with one role that has the policy `reader`. Gives its role id and a secret id.
    pub fn new_approle(&self, mount: &str, mut settings: Value) -> (String, String) {
        settings["token_policies"] = json!(["reader"]);
        let role = format!("auth/{mount}/role/app");
        self.call("POST", &format!("sys/auth/{mount}"), json!({"type": "approle"}));
        self.call("POST", &role, settings);
        let role_id = self.call("GET", &format!("{role}/role-id"), Value::Null);
        let secret_id = self.call("POST", &format!("{role}/secret-id"), json!({}));
        (text(&role_id["data"]["role_id"]), text(&secret_id["data"]["secret_id"]))
    }

    /// The login of a [new role](Self::new_approle).
    pub fn approle(&self, mount: &str, settings: Value) -> VaultAuth {
        let (role_id, secret_id) = self.new_approle(mount, settings);
        VaultAuth::approle(role_id, secret_id).mount_point(mount)
    }

    /// The audit log's requests to paths that start with `prefix`.
    pub fn requests(&self, prefix: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.home.path().join("audit.log")).expect("the audit log exists");
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let is_wanted = |entry: &Value| {
            entry["type"] == "request" && entry["request"]["path"].as_str().is_some_and(|path| path.starts_with(prefix))
        };
        entries.filter(is_wanted).collect()
    }

    /// How many reads of secrets under `secret/{prefix}` there have been.
    pub fn reads(&self, prefix: &str) -> usize {
        let requests = self.requests(&format!("secret/data/{prefix}"));
        requests.iter().filter(|entry| entry["request"]["operation"] == "read").count()
    }

    /// How many logins have been tried at `mount`.
    pub fn logins(&self, mount: &str) -> usize {
        self.requests(&format!("auth/{mount}/login")).len()
    }

    /// Makes it answer nothing, for good.
    pub fn freeze(&self) {
        self.process.signal("STOP");
    }

    /// Makes it answer 503.
    pub fn seal(&self) {
        self.call("PUT", "sys/seal", json!({}));
    }

    /// Makes it serve again.
    pub fn unseal(&mut self) {
        self.call("PUT", "sys/unseal", json!({"key": self.unseal_key}));
        self.process.wait_until(|| self.client.send("GET", "/v1/sys/mounts", "").0 == 200);
    }
}

impl Store for Vault {
    const HAS_CACHE: bool = false;

    fn start(mode: Mode) -> Vault {
        let ca = (mode == Mode::Locked).then(Ca::generate);
        let mut vault = Vault::listening(ca.as_ref(), json!({}));
        vault.ca = ca;
        vault.write(LAYER, json!({}));
        vault
    }

    fn port(&self) -> u16 {
        self.port.number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    /// That of the secret source, whose layer [`source`](Store::source) takes.
    fn spec(&self, access: Access) -> Value {
        let (addr, token) = (url(self.ca.is_some(), access.port), access.secret(&self.token));
        let mut spec =
            json!({"kind": "vault", "addr": addr, "auth": {"kind": "token", "token": token}, "poll_interval": 0.1});
        if let Some(ca) = &self.ca {
            spec["tls"] = json!({"ca_file": ca.file});
        }
        spec
    }

    fn source(spec: Value) -> AnySource {
        let backend =
            SecretBackend::new(serde_json::from_value::<dagstack_config::SecretSpec>(spec).expect("a secret source"));
        backend.expect("valid options").layer(format!("secret/{LAYER}")).into()
    }

    fn load_request(spec: Value) -> Value {
        json!({"sources": [{"kind": "vault", "path": format!("secret/{LAYER}")}], "secret_sources": [spec]})
    }

    fn put(&mut self, key: &str, value: &str) {
        self.layer.insert(key.into(), value.into());
        self.write(LAYER, nested(&self.layer));
    }

    fn delete(&mut self, key: &str) {
        self.layer.remove(key);
        self.write(LAYER, nested(&self.layer));
    }

    fn stop(&mut self) {
        self.process.stop();
    }

    fn resume(&mut self) {
        self.process.resume();
        self.process.wait_until(|| self.client.send("GET", "/v1/sys/seal-status", "").0 == 200);
        self.unseal();
    }
}
