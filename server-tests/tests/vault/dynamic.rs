//! Credentials from the database engine, used against a real PostgreSQL.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use dagstack_config::{Config, InMemorySource, Reason::*, VaultAuth, VaultSource};
use serde::Deserialize;
use serde_json::{Value, json};
use server_tests::{
    Language, Mode, PATIENCE, Program, Store, eventually,
    postgres::Postgres,
    rotation::{assert_fails, resolve},
    vault::Vault,
};

const PATH: &str = "database/creds/app";

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Login {
    username: String,
    password: String,
}

pub struct Site {
    pub vault: Vault,
    postgres: Postgres,
}

impl Site {
    /// Vault drops a user when its lease ends.
    pub fn start(default_ttl: &str, max_ttl: &str) -> Site {
        let (vault, postgres) = (Vault::start(Mode::Open), Postgres::start(Mode::Open));
        let rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
        fs::write(postgres.socket_folder().join("data/pg_hba.conf"), rules).unwrap();
        postgres.run("SELECT pg_reload_conf()");
        let url = format!("postgresql://postgres@127.0.0.1:{}/postgres?sslmode=disable", postgres.port());
        vault.call("POST", "sys/mounts/database", json!({"type": "database"}));
        let plugin = json!({"plugin_name": "postgresql-database-plugin", "connection_url": url, "allowed_roles": "*"});
        vault.call("POST", "database/config/main", plugin);
        let role = json!({
            "db_name": "main",
            "creation_statements": r#"CREATE USER "{{name}}" PASSWORD '{{password}}' IN ROLE reader"#,
            "renew_statements": "SELECT 1",
            "revocation_statements": r#"DROP USER "{{name}}""#,
            "default_ttl": default_ttl,
            "max_ttl": max_ttl,
        });
        vault.call("POST", "database/roles/app", role);
        vault.call(
            "PUT",
            "sys/policies/acl/reader",
            json!({"policy": r#"path "database/*" { capabilities = ["read"] }"#}),
        );
        Site { vault, postgres }
    }

    pub fn accepts(&self, login: &Login) -> bool {
        let mut psql = self.postgres.psql();
        psql.args(["-w", "-U", &login.username, "-d", "postgres", "-c", "SELECT count(*) FROM settings"]);
        psql.env("PGPASSWORD", &login.password).output().unwrap().status.success()
    }

    fn issued(&self) -> usize {
        self.vault.requests(PATH).len()
    }

    /// Queries without a break, until `count` rotations in a row have gone by with no error, and with the old user
    /// still at work after the new one came. A machine that stalls for seconds ends a lease whatever a client does, so
    /// an error only starts the count again. A client that is late by design never gets there.
    pub fn queries_through_rotations(&self, count: usize, mut login: impl FnMut() -> Login) {
        let (began, mut last, mut in_a_row) = (Instant::now(), login(), 0);
        let mut passwords = BTreeMap::new();
        while in_a_row < count {
            assert!(began.elapsed() < PATIENCE * 5, "{count} rotations never went by without an error");
            let now = login();
            let password = passwords.entry(now.username.clone()).or_insert(now.password.clone());
            assert_eq!(*password, now.password, "a user came with another's password");
            let has_rotated = now != last;
            let is_clean = (!has_rotated || self.accepts(&last)) && self.accepts(&now);
            (in_a_row, last) = (if is_clean { in_a_row + usize::from(has_rotated) } else { 0 }, now);
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

fn tree() -> Value {
    let field = |name| format!("${{secret:vault:{PATH}#{name}}}");
    json!({"db": {"username": field("username"), "password": field("password")}})
}

/// It is not watched, and never polls.
pub fn load(source: VaultSource) -> Config {
    let source = source.poll_interval(Duration::from_secs(3600));
    Config::builder().source(InMemorySource::new(tree())).secret_source(source).load().unwrap()
}

pub fn login(config: &Config) -> Login {
    config.get_section("db").unwrap()
}

#[test]
fn a_service_keeps_querying_while_short_leases_are_renewed_and_replaced() {
    let site = Site::start("5s", "9s");
    let config = load(site.vault.reader());
    site.queries_through_rotations(3, || login(&config));
    assert!(site.vault.requests("sys/leases/renew").len() >= 3);

    config.close();
    let last = login(&config);
    eventually("the last lease to run out", || !site.accepts(&last));
}

#[test]
fn a_layer_rotates_too() {
    let site = Site::start("5s", "5s");
    let vault = site.vault.reader().poll_interval(Duration::from_secs(3600)).backend().unwrap();
    let config = Config::builder().source(vault.layer(PATH).at("db")).load().unwrap();
    site.queries_through_rotations(2, || login(&config));
}

#[test]
fn credentials_are_replaced_before_their_token_ends() {
    let site = Site::start("1h", "1h");
    let auth = site.vault.approle("approle", json!({"token_ttl": "8s", "token_max_ttl": "8s"}));
    let config = load(site.vault.secrets(auth));
    site.queries_through_rotations(2, || login(&config));
}

#[test]
fn only_the_end_of_a_lease_makes_a_new_user() {
    let site = Site::start("1h", "2h");
    let config = load(site.vault.reader());
    let (first, (sender, changes)) = (login(&config), mpsc::channel());
    let _subscription = config.on_section_change("db", move |_: Login, new| sender.send(new).unwrap()).unwrap();
    config.reload().unwrap();
    config.refresh_secrets().unwrap();
    assert_eq!((login(&config), site.issued(), config.version()), (first.clone(), 1, 1));

    site.vault.call("PUT", &format!("sys/leases/revoke-prefix/{PATH}"), json!({"sync": true}));
    config.refresh_secrets().unwrap();
    let second = changes.recv_timeout(PATIENCE).unwrap();
    assert!(second.username != first.username && site.accepts(&second) && !site.accepts(&first));
    assert_eq!((site.issued(), config.version()), (2, 2));
    config.close();
    assert!(site.accepts(&second), "closing revokes nothing");

    // A refused rotation is tried again with the same user.
    let builder = Config::builder().source(InMemorySource::new(tree())).secret_source(site.vault.reader());
    let config = builder.load().unwrap();
    let in_force = login(&config);
    let _ = REFUSES_ALL_BUT.set(in_force.username.clone());
    let guard = config.on_section_change("db", |_: Picky, _| {}).unwrap();
    site.vault.call("PUT", &format!("sys/leases/revoke-prefix/{PATH}"), json!({"sync": true}));
    assert_eq!(config.refresh_secrets().unwrap_err().reason(), ReloadRejected);
    let _ = config.refresh_secrets();
    assert_eq!((login(&config), site.issued()), (in_force, 4));
    guard.unsubscribe();
    config.refresh_secrets().unwrap();
    assert!(site.accepts(&login(&config)) && site.issued() == 4);
}

static REFUSES_ALL_BUT: std::sync::OnceLock<String> = std::sync::OnceLock::new();

#[derive(Deserialize)]
#[serde(try_from = "Login")]
struct Picky;

impl TryFrom<Login> for Picky {
    type Error = &'static str;

    fn try_from(login: Login) -> Result<Picky, Self::Error> {
        (REFUSES_ALL_BUT.get() == Some(&login.username)).then_some(Picky).ok_or("another user")
    }
}

#[test]
fn other_paths_of_the_engine() {
    let site = Site::start("1h", "1h");
    let read = |path: &str| resolve(site.vault.reader(), &format!("vault:{path}"));
    assert_fails(read("database/creds/other#password:-fallback"), SecretUnresolved, "unknown role");
    assert_fails(read("database/creds/app?version=1#password"), SecretUnresolved, "version");
    assert_fails(read("database/config/main#plugin_name"), SecretUnresolved, "no credentials");
    let as_root = site.vault.secrets(VaultAuth::token(&site.vault.root_token));
    assert_fails(resolve(as_root, "vault:auth/token/lookup-self#id"), SecretUnresolved, "no credentials");

    let role = json!({"db_name": "main", "username": "reader", "rotation_period": "1h"});
    site.vault.call("POST", "database/static-roles/fixed", role);
    let password = read("database/static-creds/fixed#password").unwrap();
    assert!(site.accepts(&Login { username: "reader".into(), password }));
}

#[test]
fn each_language_renews_what_it_has_read_once() {
    let site = Site::start("5s", "1h");
    let _programs = [Language::Rust, Language::Python, Language::Node, Language::Go].map(|language| {
        let (mut program, token) =
            (Program::start(language), site.vault.new_token(json!({"display_name": format!("{language:?}")})));
        let vault = json!({"kind": "vault", "addr": site.vault.address(), "auth": {"kind": "token", "token": token}});
        let file = site.postgres.socket_folder().join("app.json");
        fs::write(&file, tree().to_string()).unwrap();
        program.load(json!({"paths": [file], "secret_sources": [vault]}));
        assert!(program.string("db.username").starts_with("v-"));
        program
    });
    eventually("a renewal by each", || {
        let renewals = site.vault.requests("sys/leases/renew");
        let names = renewals.iter().filter_map(|entry| entry["auth"]["display_name"].as_str());
        names.collect::<std::collections::BTreeSet<_>>().len() == 4
    });
}

#[test]
fn a_forked_child_goes_on_when_its_parent_has_closed() {
    const PROGRAM: &str = r#"
import json, os, sys
from dagstack.config import Config, InMemorySource, TokenAuth, VaultSource
address, token, tree = sys.argv[1:]
config = Config.load_from([InMemorySource(json.loads(tree)), VaultSource(address, TokenAuth(token))])
config.get("db")
if os.fork():
    config.close()
    os.wait()
else:
    for _ in sys.stdin:
        print(json.dumps(config.get("db")), flush=True)
"#;
    let site = Site::start("5s", "5s");
    let mut python = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".build/venv/bin/python"));
    python.env_clear().args(["-c", PROGRAM, &site.vault.address(), &site.vault.token, &tree().to_string()]);
    let mut parent = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut questions, mut answers) =
        (parent.stdin.take().unwrap(), BufReader::new(parent.stdout.take().unwrap()).lines());
    site.queries_through_rotations(2, || {
        writeln!(questions).unwrap();
        serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap()
    });
    drop(questions);
    assert!(parent.wait().unwrap().success());
}
