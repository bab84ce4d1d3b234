//! A Kubernetes API server, with its own etcd, and namespaces in it.

use std::{
    collections::BTreeMap,
    fs,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Access, Ca, Mode, Port, Process, Store, command,
    etcd::{Etcd, encode},
    eventually,
    http::{Client, url},
    nginx::Nginx,
    output, with,
};

/// A token that may do anything.
pub const ADMIN_TOKEN: &str = "admin";
/// The name of the ConfigMap and of the Secret that a [`Namespace`]'s account may read.
pub const NAME: &str = "app";

/// An API server with RBAC, and no controllers or nodes.
pub struct Cluster {
    /// The authority of its certificate.
    pub ca: Ca,
    /// Where it listens.
    pub port: Port,
    process: Mutex<Process>,
    client: Client,
    _etcd: Etcd,
    _home: TempDir,
}

impl Cluster {
    /// A server for one test, which may stop it.
    pub fn start() -> Arc<Cluster> {
        let etcd = Etcd::cluster(1, Mode::Open, &["--experimental-watch-progress-notify-interval", "1s"]);
        let (home, port, ca) = (TempDir::new().expect("a scratch folder"), Port::free(), Ca::generate());
        output(command("openssl", home.path()).args(["genrsa", "-out", "accounts.key", "2048"]));
        let tokens = format!("{ADMIN_TOKEN},admin,1,system:masters\n");
        fs::write(home.path().join("tokens.csv"), tokens).expect("the folder is writable");
        let identity = ca.issue("api");
        let mut server = command("kube-apiserver", home.path());
        server
            .args(["--etcd-servers", &etcd.endpoints()[0], "--secure-port", &port.to_string()])
            .args(["--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1"])
            .args(["--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24"])
            .args(["--token-auth-file", "tokens.csv", "--authorization-mode", "RBAC"])
            .args(["--service-account-issuer", &url(true, port.number)])
            .args(["--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key"])
            .arg("--client-ca-file")
            .arg(&ca.file)
            .arg("--tls-cert-file")
            .arg(identity.cert_file)
            .arg("--tls-private-key-file")
            .arg(identity.key_file);
        let client = Client::new(&port, Some(&ca))
            .header("Authorization", &format!("Bearer {ADMIN_TOKEN}"))
            .header("Content-Type", "application/json");
        let cluster = Cluster { ca, port, process: Process::start(server).into(), client, _etcd: etcd, _home: home };
        cluster.wait_until_ready();
        Arc::new(cluster)
    }

    /// The server that the tests under way share, since one takes seconds of processor time to start.
    pub fn shared() -> Arc<Cluster> {
        static SHARED: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().expect("the server starts");
        let cluster = shared.upgrade().unwrap_or_else(Cluster::start);
        *shared = Arc::downgrade(&cluster);
        cluster
    }

    /// Its URL.
    pub fn address(&self) -> String {
        url(true, self.port.number)
    }

    /// Plain HTTP before it, as `kubectl proxy` offers, so that a test can read the requests or change them by `rules`.
    pub fn gateway(&self, rules: &str) -> Nginx {
        let forward = format!("proxy_http_version 1.1; proxy_buffering off; proxy_pass {};", self.address());
        Nginx::with(Mode::Open, &format!("location / {{ {rules} {forward} }}"))
    }

    /// Kills it and starts it again, which empties its history of changes.
    pub fn restart(&self) {
        let mut process = self.process.lock().expect("no test failed with it");
        process.stop();
        process.resume();
        drop(process);
        self.wait_until_ready();
    }

    fn wait_until_ready(&self) {
        let mut process = self.process.lock().expect("no test failed with it");
        process.wait_until(|| self.client.send("GET", "/readyz", "").0 == 200);
    }
}

/// A new namespace. Its account `app` may list and watch the ConfigMap [`NAME`] and get the Secret [`NAME`], no more.
pub struct Namespace {
    /// Its server.
    pub cluster: Arc<Cluster>,
    /// Its name.
    pub name: String,
    /// A token of the account `app`.
    pub token: String,
}

impl Namespace {
    /// Creates one.
    pub fn within(cluster: Arc<Cluster>) -> Namespace {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("team-{}", NEXT.fetch_add(1, Relaxed));
        cluster.client.json("POST", "/api/v1/namespaces", json!({"metadata": {"name": name}}));
        let mut namespace = Namespace { cluster, name, token: String::new() };
        namespace.token = namespace.new_account("app", &["list", "watch"]);
        namespace
    }

    /// Creates an account that has `verbs` on the ConfigMap and may get the Secret, and gives a token for it.
    pub fn new_account(&self, account: &str, verbs: &[&str]) -> String {
        let rule = |resource, verbs| json!({"apiGroups": [""], "resources": [resource], "resourceNames": [NAME], "verbs": verbs});
        self.put("serviceaccounts", account, json!({}));
        self.put("roles", account, json!({"rules": [rule("configmaps", verbs), rule("secrets", &["get"])]}));
        let subject = json!({"kind": "ServiceAccount", "name": account, "namespace": self.name});
        self.put("rolebindings", account, json!({"subjects": [subject], "roleRef": {"kind": "Role", "name": account}}));
        let path = format!("{}/{account}/token", self.path("serviceaccounts"));
        let reply = self.cluster.client.json("POST", &path, json!({"spec": {"expirationSeconds": 3600}}));
        let token = reply["status"]["token"].as_str().expect("a token").to_owned();
        let client = self.cluster.client.clone().header("Authorization", &format!("Bearer {token}"));
        let secret = format!("{}/{NAME}", self.path("secrets"));
        eventually("the role to apply", || matches!(client.send("GET", &secret, "").0, 200 | 404));
        token
    }

    /// Creates or replaces an object, such as one of the `configmaps`.
    #[track_caller]
    pub fn put(&self, resource: &str, name: &str, mut object: Value) {
        object["metadata"] = json!({"name": name});
        let (client, path) = (&self.cluster.client, self.path(resource));
        if client.send("PUT", &format!("{path}/{name}"), object.to_string()).0 / 100 != 2 {
            client.json("POST", &path, object);
        }
    }

    /// Creates or replaces the ConfigMap.
    pub fn put_config_map(&self, data: Value) {
        self.put("configmaps", NAME, json!({"data": data}));
    }

    /// Creates or replaces the Secret.
    pub fn put_secret(&self, fields: &[(&str, &[u8])]) {
        let data: Value = fields.iter().map(|(name, bytes)| (*name, encode(bytes))).collect();
        self.put("secrets", NAME, json!({"data": data}));
    }

    /// An object's `resourceVersion`.
    pub fn resource_version(&self, resource: &str, name: &str) -> String {
        let object = self.cluster.client.json("GET", &format!("{}/{name}", self.path(resource)), Value::Null);
        object["metadata"]["resourceVersion"].as_str().expect("it exists").into()
    }

    /// Deletes an object.
    pub fn delete(&self, resource: &str, name: &str) {
        self.cluster.client.json("DELETE", &format!("{}/{name}", self.path(resource)), json!({}));
    }

    /// The options that the ConfigMap source and the secret source have in common, as JSON.
    pub fn spec(&self) -> Value {
        let (api_server, tls) = (self.cluster.address(), json!({"ca_file": self.cluster.ca.file}));
        json!({"kind": "kubernetes", "namespace": self.name, "api_server": api_server, "token": self.token, "tls": tls})
    }

    fn path(&self, resource: &str) -> String {
        let group = if resource.starts_with("role") { "apis/rbac.authorization.k8s.io" } else { "api" };
        format!("/{group}/v1/namespaces/{}/{resource}", self.name)
    }
}

/// A ConfigMap in the shared server. When open, it is read through a [gateway](Cluster::gateway), which is what stops.
pub struct ConfigMap {
    /// Where it is.
    pub namespace: Namespace,
    gateway: Option<Nginx>,
    data: BTreeMap<String, String>,
}

impl Store for ConfigMap {
    fn start(mode: Mode) -> ConfigMap {
        let namespace = Namespace::within(Cluster::shared());
        namespace.put_config_map(json!({}));
        let gateway = (mode == Mode::Open).then(|| namespace.cluster.gateway(""));
        ConfigMap { namespace, gateway, data: BTreeMap::new() }
    }

    fn port(&self) -> u16 {
        self.gateway.as_ref().map_or(self.namespace.cluster.port.number, Nginx::port)
    }

    fn ca(&self) -> Option<&Ca> {
        self.gateway.is_none().then_some(&self.namespace.cluster.ca)
    }

    fn spec(&self, access: Access) -> Value {
        let (api_server, token) = (url(self.gateway.is_none(), access.port), access.secret(&self.namespace.token));
        with(self.namespace.spec(), json!({"name": NAME, "api_server": api_server, "token": token}))
    }

    fn put(&mut self, key: &str, value: &str) {
        self.data.insert(key.into(), value.into());
        self.namespace.put_config_map(json!(self.data));
    }

    fn delete(&mut self, key: &str) {
        self.data.remove(key);
        self.namespace.put_config_map(json!(self.data));
    }

    fn stop(&mut self) {
        self.gateway.as_mut().expect("it is open").stop();
    }

    fn resume(&mut self) {
        self.gateway.as_mut().expect("it is open").resume();
    }
}
