//! etcd, of one member or several.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Access, Ca, Mode, Port, Process, Store, command, eventually,
    http::{Client, url},
    with,
};

/// The prefix that [`Store`] reads and writes.
pub const PREFIX: &str = "/app/";
/// That of every user.
pub const PASSWORD: &str = "reader-pa55word";

/// One server of a cluster.
pub struct Member {
    /// Its process.
    pub process: Process,
    /// Where clients connect.
    pub port: Port,
    /// Calls it, with no login.
    pub client: Client,
    _peer_port: Port,
    _home: TempDir,
}

/// A cluster. When locked, it asks for a client certificate, and its user `reader` may read [`PREFIX`] alone.
pub struct Etcd {
    /// Its servers.
    pub members: Vec<Member>,
    ca: Option<Ca>,
    asks_login: bool,
}

/// etcd's own gRPC proxy.
pub struct GrpcProxy {
    /// Where clients connect.
    pub port: Port,
    _process: Process,
    _home: TempDir,
}

/// Bytes as the gateway takes them.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

impl Etcd {
    /// Starts `size` members, each with `flags` added, and waits until all are healthy.
    pub fn cluster(size: usize, mode: Mode, flags: &[&str]) -> Etcd {
        let ca = (mode == Mode::Locked).then(Ca::generate);
        let peer_ports: Vec<Port> = (0..size).map(|_| Port::free()).collect();
        let peers: Vec<String> = peer_ports.iter().map(|port| format!("m{port}={}", url(false, port.number))).collect();
        let start = |peer_port: Port| {
            let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
            let (clients, peer) = (url(ca.is_some(), port.number), url(false, peer_port.number));
            let mut etcd = command("etcd", home.path());
            etcd.args([
                "--name",
                &format!("m{peer_port}"),
                "--data-dir",
                "data",
                "--initial-cluster",
                &peers.join(","),
            ])
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
            .args(["--bcrypt-cost", "4"])
            .args(flags);
            if size == 1 {
                etcd.args(["--heartbeat-interval", "20", "--election-timeout", "100"]);
            }
            if let Some(ca) = &ca {
                let identity = ca.issue(&format!("m{peer_port}"));
                etcd.arg("--cert-file").arg(identity.cert_file).arg("--key-file").arg(identity.key_file);
                etcd.arg("--client-cert-auth").arg("--trusted-ca-file").arg(&ca.file);
            }
            let client = Client::new(&port, ca.as_ref());
            Member { process: Process::start(etcd), port, client, _peer_port: peer_port, _home: home }
        };
        let mut etcd = Etcd { members: peer_ports.into_iter().map(start).collect(), ca, asks_login: false };
        etcd.members.iter_mut().for_each(Member::wait_until_ready);
        if mode == Mode::Locked {
            etcd.enable_login();
        }
        etcd
    }

    /// Creates the users `root` and `reader`, and makes every call need one.
    pub fn enable_login(&mut self) {
        for name in ["root", "reader"] {
            self.call("auth/user/add", json!({"name": name, "password": PASSWORD}));
            self.call("auth/role/add", json!({"name": name}));
            self.call("auth/user/grant", json!({"user": name, "role": name}));
        }
        let permission = json!({"permType": "READ", "key": encode(PREFIX), "range_end": encode("/app0")});
        self.call("auth/role/grant", json!({"name": "reader", "perm": permission}));
        self.call("auth/enable", json!({}));
        self.asks_login = true;
    }

    /// Starts a proxy before a cluster that has no TLS.
    pub fn grpc_proxy(&self) -> GrpcProxy {
        let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
        let (mut etcd, address) = (command("etcd", home.path()), format!("127.0.0.1:{port}"));
        etcd.args(["grpc-proxy", "start", "--endpoints", &self.endpoints().join(","), "--listen-addr", &address]);
        // A current proxy connects to itself at this address, which by default is a fixed port.
        etcd.args(["--advertise-client-url", &address]);
        let mut process = Process::start(etcd);
        process.wait_until(|| Client::new(&port, None).send("GET", "/metrics", "").0 == 200);
        GrpcProxy { port, _process: process, _home: home }
    }

    /// The members' client URLs.
    pub fn endpoints(&self) -> Vec<String> {
        self.members.iter().map(|member| url(self.ca.is_some(), member.port.number)).collect()
    }

    /// Posts to `/v3/{path}` as root, at whichever member can answer, through an election if need be.
    #[track_caller]
    pub fn call(&self, path: &str, body: Value) -> Value {
        let mut answer = None;
        eventually(path, || {
            answer = self.members.iter().find_map(|member| member.call(path, &body, self.asks_login));
            answer.is_some()
        });
        answer.expect("a member answered")
    }

    /// Puts, or for `None` deletes, whole keys in one transaction, and gives its revision.
    pub fn commit<K: AsRef<[u8]>, V: AsRef<[u8]>>(&self, changes: impl IntoIterator<Item = (K, Option<V>)>) -> u64 {
        let operation = |(key, value): (K, Option<V>)| match value {
            Some(value) => json!({"request_put": {"key": encode(key), "value": encode(value)}}),
            None => json!({"request_delete_range": {"key": encode(key)}}),
        };
        let reply = self.call("kv/txn", json!({"success": changes.into_iter().map(operation).collect::<Vec<_>>()}));
        reply["header"]["revision"].as_str().and_then(|text| text.parse().ok()).expect("a revision")
    }

    /// The value of a whole key.
    pub fn get(&self, key: &str) -> Option<String> {
        let reply = self.call("kv/range", json!({"key": encode(key)}));
        let value = reply["kvs"].get(0)?["value"].as_str().unwrap_or_default();
        String::from_utf8(BASE64_STANDARD.decode(value).expect("base64")).ok()
    }

    /// Forgets the history before `revision`.
    pub fn compact(&self, revision: u64) {
        self.call("kv/compaction", json!({"revision": revision.to_string(), "physical": true}));
    }

    /// The sum of the first member's metrics that start with `name`.
    pub fn metric(&self, name: &str) -> f64 {
        let metrics = self.members[0].client.send("GET", "/metrics", "").1;
        let lines = metrics.lines().filter(|line| line.starts_with(name));
        lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    /// How many calls of a gRPC method the first member has had.
    pub fn calls(&self, method: &str) -> usize {
        self.metric(&format!("grpc_server_started_total{{grpc_method=\"{method}\"")) as usize
    }

    /// The index of the member that leads.
    pub fn leader(&self) -> usize {
        let leads = |member: &Member| {
            let status = member.call("maintenance/status", &json!({}), self.asks_login);
            status.is_some_and(|status| status["leader"] == status["header"]["member_id"])
        };
        let mut leader = None;
        eventually("a leader", || {
            leader = self.members.iter().position(leads);
            leader.is_some()
        });
        leader.expect("one was found")
    }
}

impl Member {
    /// Waits until it belongs to a cluster with a leader.
    pub fn wait_until_ready(&mut self) {
        self.process.wait_until(|| self.client.send("GET", "/health", "").1.contains(r#""health":"true""#));
    }

    #[track_caller]
    fn call(&self, path: &str, body: &Value, logs_in: bool) -> Option<Value> {
        let mut client = self.client.clone().header("Grpc-Metadata-Hasleader", "true");
        if logs_in {
            let login = self.call("auth/authenticate", &json!({"name": "root", "password": PASSWORD}), false)?;
            client = client.header("Authorization", login["token"].as_str()?);
        }
        match client.send("POST", &format!("/v3/{path}"), body.to_string()) {
            (200, reply) => serde_json::from_str(&reply).ok(),
            (0 | 401 | 408 | 500.., _) => None,
            (status, reply) => panic!("{path}: {status} {reply}"),
        }
    }
}

impl Store for Etcd {
    fn start(mode: Mode) -> Etcd {
        Etcd::cluster(1, mode, &[])
    }

    fn port(&self) -> u16 {
        self.members[0].port.number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    fn spec(&self, access: Access) -> Value {
        let mut spec = json!({"kind": "etcd", "endpoints": [url(self.ca.is_some(), access.port)], "prefix": "/app"});
        if let Some(ca) = &self.ca {
            let client = ca.issue("client");
            spec["tls"] = json!({"ca_file": ca.file, "cert_file": client.cert_file, "key_file": client.key_file});
        }
        if self.asks_login {
            with(spec, json!({"username": "reader", "password": access.secret(PASSWORD)}))
        } else {
            spec
        }
    }

    fn put(&mut self, key: &str, value: &str) {
        self.commit([(format!("{PREFIX}{key}"), Some(value))]);
    }

    fn delete(&mut self, key: &str) {
        self.commit([(format!("{PREFIX}{key}"), None::<&str>)]);
    }

    fn stop(&mut self) {
        self.members.iter_mut().for_each(|member| member.process.stop());
    }

    fn resume(&mut self) {
        self.members.iter_mut().for_each(|member| member.process.resume());
        self.members.iter_mut().for_each(Member::wait_until_ready);
    }
}
