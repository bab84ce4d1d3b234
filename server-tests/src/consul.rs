//! One Consul server, which keeps its keys on disk so that it can be restarted.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Access, Ca, Mode, Port, Process, Store, command,
    http::{Client, url},
};

/// When locked, it denies by default, and the source's token may read `app/` alone.
pub struct Consul {
    /// Calls it with every right.
    pub admin: Client,
    process: Process,
    ports: [Port; 3],
    ca: Option<Ca>,
    token: String,
    _home: TempDir,
}

impl Consul {
    /// Makes a policy with these rules, and gives its id and a token that has it.
    pub fn grant(&self, name: &str, rules: &str) -> (String, String) {
        let policy = self.admin.json("PUT", "/v1/acl/policy", json!({"Name": name, "Rules": rules}));
        let token = self.admin.json("PUT", "/v1/acl/token", json!({"Policies": [{"Name": name}]}));
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        (text(&policy["ID"]), text(&token["SecretID"]))
    }

    /// Writes a whole key.
    #[track_caller]
    pub fn write(&self, key: &str, value: &str) {
        let (status, reply) = self.admin.send("PUT", &format!("/v1/kv/{key}"), value);
        assert_eq!((status, reply.trim()), (200, "true"));
    }

    fn wait_until_ready(&mut self) {
        self.process.wait_until(|| self.admin.send("PUT", "/v1/kv/ready", "").1.trim() == "true");
    }
}

impl Store for Consul {
    fn start(mode: Mode) -> Consul {
        let (home, ports) = (TempDir::new().expect("a scratch folder"), [(); 3].map(|()| Port::free()));
        let ca = (mode == Mode::Locked).then(Ca::generate);
        let [api, server, serf] = ports.each_ref().map(|port| port.number);
        let mut settings = json!({
            "server": true, "bootstrap": true, "node_name": "test", "data_dir": "data",
            "bind_addr": "127.0.0.1", "advertise_addr": "127.0.0.1", "client_addr": "127.0.0.1",
            "ports": {"http": api, "server": server, "serf_lan": serf, "serf_wan": -1, "dns": -1, "grpc": -1},
            "disable_update_check": true, "connect": {"enabled": false}, "performance": {"raft_multiplier": 1},
        });
        if let Some(ca) = &ca {
            let identity = ca.issue("server");
            (settings["ports"]["http"], settings["ports"]["https"]) = (json!(-1), json!(api));
            (settings["cert_file"], settings["key_file"]) = (json!(identity.cert_file), json!(identity.key_file));
            settings["primary_datacenter"] = json!("dc1");
            settings["acl"] = json!({"enabled": true, "default_policy": "deny", "tokens": {"master": "root"}});
        }
        std::fs::write(home.path().join("consul.json"), settings.to_string()).expect("it is writable");
        let mut agent = command("consul", home.path());
        agent.args(["agent", "-config-file", "consul.json"]);
        let admin = Client::new(&ports[0], ca.as_ref()).header("X-Consul-Token", "root");
        let mut consul = Consul { admin, process: Process::start(agent), ports, ca, token: String::new(), _home: home };
        consul.wait_until_ready();
        if mode == Mode::Locked {
            // Its ACL system starts a moment after its election.
            consul.process.wait_until(|| consul.admin.send("PUT", "/v1/acl/token", "{}").0 == 200);
            consul.token = consul.grant("reader", r#"key_prefix "app/" { policy = "read" }"#).1;
        }
        consul
    }

    fn port(&self) -> u16 {
        self.ports[0].number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    fn spec(&self, access: Access) -> Value {
        let mut spec = json!({"kind": "consul", "address": url(self.ca.is_some(), access.port), "prefix": "/app"});
        if let Some(ca) = &self.ca {
            (spec["token"], spec["tls"]) = (json!(access.secret(&self.token)), json!({"ca_file": ca.file}));
        }
        spec
    }

    fn put(&mut self, key: &str, value: &str) {
        self.write(&format!("app/{key}"), value);
    }

    fn delete(&mut self, key: &str) {
        self.admin.json("DELETE", &format!("/v1/kv/app/{key}"), Value::Null);
    }

    fn stop(&mut self) {
        self.process.stop();
    }

    fn resume(&mut self) {
        self.process.resume();
        self.wait_until_ready();
    }
}
