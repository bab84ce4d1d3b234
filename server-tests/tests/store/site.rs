//! A store on one backend, and what the tests share.

use std::{fs, path::PathBuf, process::Command};

use conformance::driver::Driver;
use dagstack_config::store::{Result, Store, StoreOptions};
use serde_json::{Value as Json, json};
use server_tests::{Language, Mode, Port, Process, Program, etcd::Etcd, http::url, with};
use tempfile::TempDir;

pub use crate::common::*;

/// The name of a server's first token.
pub const AUTHOR: &str = "admin";

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Directory,
    Etcd,
    Server,
}

pub struct Site {
    /// As `StoreOptions` and the drivers take them.
    pub options: Json,
    sweeper: Option<Store>,
    pub server: Option<Server>,
    pub etcd: Option<Etcd>,
    pub home: TempDir,
}

impl Site {
    pub fn start(backend: Backend) -> Site {
        Site::with_ttl(backend, 0)
    }

    pub fn with_ttl(backend: Backend, seconds: u64) -> Site {
        let home = TempDir::new().unwrap();
        let etcd = (backend == Backend::Etcd).then(|| Etcd::cluster(1, Mode::Open, &[]));
        let location = match &etcd {
            Some(etcd) => format!("etcd://127.0.0.1:{}/settings", etcd.members[0].port),
            None => home.path().join("config").to_str().unwrap().into(),
        };
        let server = (backend == Backend::Server).then(|| Server::start(&location, seconds));
        let options = match &server {
            Some(server) => json!({"location": url(false, server.port.number), "token": server.token()}),
            None => json!({"location": location, "author": AUTHOR}),
        };
        let mut site = Site { options, sweeper: None, server, etcd, home };
        site.sweeper = (seconds > 0 && site.server.is_none()).then(|| site.open_with(json!({"ttl_seconds": seconds})));
        site
    }

    /// A reader of its own, with no variables.
    pub fn open(&self) -> Store {
        self.open_with(json!({}))
    }

    pub fn open_with(&self, options: Json) -> Store {
        open(with(self.options.clone(), options)).unwrap()
    }

    /// Another process, which has the store open.
    pub fn program(&self, language: Language) -> Program {
        let mut program = Program::start(language);
        program.call(request("open", self.options.clone()));
        program
    }

    /// The same in Rust, for calls that may either succeed or fail.
    pub fn driver(&self) -> Driver {
        let mut driver = Driver::of(Language::Rust).unwrap();
        driver.call(&request("open", self.options.clone())).unwrap().unwrap();
        driver
    }

    /// `dagstack-config store …`
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.tool("store", arguments)
    }

    /// Another group of commands, such as `flags`, on this store.
    pub fn tool(&self, group: &str, arguments: &[&str]) -> Command {
        let mut command = command_line();
        command.arg(group).args(arguments).args(["--store", self.options["location"].as_str().unwrap()]);
        command.envs(self.options["token"].as_str().map(|token| ("DAGSTACK_STORE_TOKEN", token)));
        command
    }

    /// A path in the directory.
    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join("config").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file("")).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap()
    }
}

/// `dagstack-config serve`
pub struct Server {
    pub process: Process,
    pub port: Port,
    _home: TempDir,
}

impl Server {
    pub fn start(location: &str, ttl_seconds: u64) -> Server {
        let (home, port, mut command) = (TempDir::new().unwrap(), Port::free(), command_line());
        command.current_dir(home.path()).args(["serve", "--json", "--store", location]);
        command.args(["--listen", &port.to_string(), "--ttl", &format!("{ttl_seconds}s")]);
        let mut server = Server { process: Process::start(command), port, _home: home };
        server.wait_until_ready();
        server
    }

    pub fn wait_until_ready(&mut self) {
        let client = server_tests::http::Client::new(&self.port, None);
        self.process.wait_until(|| client.send("GET", "/healthz", "").0 == 200);
    }

    /// The one that the first start printed.
    pub fn token(&self) -> Json {
        let log = self.process.log();
        log.lines().find_map(|line| serde_json::from_str::<Json>(line).ok()?.get("token").cloned()).unwrap()
    }
}

fn command_line() -> Command {
    let program = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("dagstack-config");
    assert!(program.exists(), "{} is missing; run `make cli-build`", program.display());
    let mut command = Command::new(program);
    command.env_clear();
    command
}

pub fn open(options: Json) -> Result<Store> {
    let options: StoreOptions = serde_json::from_value(with(options, json!({"queue_warnings": true}))).unwrap();
    options.open_with([("", ""); 0])
}

/// A driver's request about its one store.
pub fn request(op: &str, fields: Json) -> Json {
    with(json!({"op": format!("store_{op}"), "store": "store"}), fields)
}

/// As the drivers spell a value.
pub fn encode(value: &Json) -> Json {
    match value {
        Json::Number(number) => json!({"int": number.to_string()}),
        Json::Array(items) => items.iter().map(encode).collect(),
        Json::Object(map) => json!({"map": map.iter().map(|(key, item)| json!([key, encode(item)])).collect::<Json>()}),
        other => other.clone(),
    }
}
