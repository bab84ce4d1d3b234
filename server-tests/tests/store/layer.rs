//! Entries as a layer, which must hold up as any other source does.

use std::{collections::BTreeMap, env, fs, process::Command, thread};

use dagstack_config::{
    AnySource, Config, VaultAuth, VaultSource,
    store::{Registration, Store},
};
use serde_json::{Value as Json, json};
use server_tests::{
    Access, Ca, Mode, Proxy, Store as _, eventually, nested, output,
    suite::{becomes, fails, recovers},
    vault::Vault,
};

use crate::site::*;

on_every_backend!(
    keeps_each_entrys_last_good_value,
    follows_a_store_that_starts_again_from_nothing,
    takes_no_descriptor_or_thread_for_an_entry,
    ends_with_its_store,
);

fn layer(store: &Store, ids: &[&str]) -> Config {
    Config::builder().source(store.source(ids.iter().copied())).load().unwrap()
}

fn keeps_each_entrys_last_good_value(backend: Backend) {
    let site = Site::start(backend);
    let (reader, writer) = (site.open(), site.open());
    reader.register("http", http().seed(port("${HTTP_PORT:3111}"))).unwrap();
    let config = layer(&reader, &["http", "limits"]);
    assert_eq!(plain(&config.snapshot().unwrap()), json!({"http": port(3111)}));

    writer.set("http", port("${PRIVATE}")).unwrap();
    assert_mentions(fails(&config).details(), &["'http'", "PRIVATE"]);
    writer.register("limits", anything().seed(5)).unwrap();
    eventually("the new entry", || config.has("limits"));
    let started_later = layer(&reader, &["http", "limits"]);
    for config in [&config, &started_later] {
        assert_eq!(plain(&config.snapshot().unwrap()), json!({"http": port(3111), "limits": 5}));
        fails(config);
    }

    writer.set("http", port(81)).unwrap();
    writer.delete("limits").unwrap();
    for config in [&config, &started_later] {
        eventually("both changes", || plain(&config.snapshot().unwrap()) == json!({"http": port(81)}));
        recovers(config);
    }
}

/// The new store gets to the same revision as the old one had, to a lower one, and to none.
fn follows_a_store_that_starts_again_from_nothing(backend: Backend) {
    let site = Site::start(backend);
    let (reader, writer) = (site.open(), site.open());
    for id in ["same", "lower", "lost"] {
        writer.register(id, anything().seed("first")).unwrap();
    }
    writer.set("lower", "second").unwrap();
    let config = layer(&reader, &["same", "lower", "lost"]);
    let heard = ["same", "lower", "lost"].map(|id| Heard::of(&reader, Some(id), &[]));

    let scratch = site.home.path().join("scratch");
    if let Some(etcd) = &site.etcd {
        let everything = json!({"key": server_tests::etcd::encode("/"), "range_end": server_tests::etcd::encode("0")});
        etcd.call("kv/deleterange", everything);
        ["same", "lower"].iter().for_each(|id| assert_eq!(writer.register(id, anything().seed("anew")), Ok(1)));
    } else {
        let other = Store::open(scratch.to_str().unwrap()).unwrap();
        ["same", "lower"].iter().for_each(|id| assert_eq!(other.register(id, anything().seed("anew")), Ok(1)));
        let _ = fs::copy(site.file(".store/tokens.json"), scratch.join(".store/tokens.json"));
        fs::rename(site.file(""), site.home.path().join("old")).unwrap();
        fs::rename(&scratch, site.file("")).unwrap();
    }
    eventually("the new store", || plain(&config.snapshot().unwrap()) == json!({"same": "anew", "lower": "anew"}));
    for heard in &heard[..2] {
        while plain(&heard.event().new_value) != "anew" {}
    }
    assert_eq!(heard[2].change()[0], "deleted");

    writer.set("lower", "later").unwrap();
    becomes(&config, "lower", "later");
    assert_eq!(heard[1].change(), json!(["updated", "lower", 2, "anew", "later"]));
    recovers(&config);
}

#[test]
fn a_hand_edit_kills_and_is_unhealthy_wherever_its_mistake_is() {
    let mistakes = [
        (", g: {percentge: 5}}", "percentge"),
        ("}\nstray: 1", "stray"),
        ("}\nid: other", "the id"),
        ("}\nname: [1]", "name"),
        (", g: !foo a}", "core schema"),
        ("}\nname: a\nname: b", "duplicate"),
    ];
    for backend in [Backend::Directory, Backend::Server] {
        let site = Site::start(backend);
        let store = site.open();
        store.register("flags", anything().seed(json!({"f": {"default": true}}))).unwrap();
        let config = layer(&store, &["flags"]);
        let flags = config.flags("flags").unwrap();
        for (rest, cause) in mistakes {
            site.write("flags.yaml", &format!("value: {{f: {{default: true, killed: true}}{rest}\n"));
            eventually("the kill", || !flags.enabled("f", "").unwrap());
            assert_mentions(fails(&config).details(), &[cause]);
            let started_later = layer(&store, &["flags"]);
            assert!(!started_later.flags("flags").unwrap().enabled("f", "").unwrap());
            site.write("flags.yaml", "value: {f: {default: true}}\n");
            eventually("the revival", || flags.enabled("f", "").unwrap());
            recovers(&config);
        }
    }
}

/// The layer has so many entries that its checks of single ones would be unlikely to find this one.
#[test]
fn a_server_tells_of_a_refused_edit_that_makes_no_revision() {
    let site = Site::start(Backend::Server);
    let store = site.open();
    store.register("e0", anything().seed(1)).unwrap();
    let config = Config::builder().source(store.source((0..300).map(|n| format!("e{n}")))).load().unwrap();
    site.write("e0.yaml", "value: 2\nstray: 1\n");
    assert_mentions(fails(&config).details(), &["stray"]);
    site.write("e0.yaml", "value: 1\n");
    recovers(&config);
}

#[test]
fn a_kill_does_not_wait_for_a_restart() {
    let site = Site::start(Backend::Directory);
    let store = site.open();
    let flags = Registration::new(json!({"additionalProperties": {"x-restart": true}}), "Flags", "");
    store.register("flags", flags.seed(json!({"f": {"default": true}, "g": {"default": true}}))).unwrap();
    let config = layer(&store, &["flags"]);
    let flags = config.flags("flags").unwrap();
    store.set("flags", json!({"f": {"default": true, "killed": true}, "g": {"default": false}})).unwrap();
    eventually("the kill", || !flags.enabled("f", "").unwrap());
    assert!(flags.enabled("g", "").unwrap());
}

#[test]
fn ends_on_the_newest_readable_revision_of_those_that_arrive_together() {
    let site = Site::start(Backend::Directory);
    let store = site.open();
    store.register("flags", anything().seed(json!({"f": {"default": true}, "g": {"default": true}}))).unwrap();
    let config = Config::builder().source(store.source(["flags"])).watch(false).load().unwrap();
    let flags = config.flags("flags").unwrap();
    let unreadable = json!({"description": "${PRIVATE}"});
    store.set("flags", json!({"f": {"default": true, "killed": true}, "g": {"default": true}})).unwrap();
    store.set("flags", json!({"f": {"default": true}, "g": {"killed": true}, "h": unreadable})).unwrap();
    store.set("flags", json!({"f": {"default": true}, "g": {"default": true}, "h": unreadable})).unwrap();
    for _ in 0..2 {
        assert!(config.reload().is_err());
        assert!(!flags.enabled("f", "").unwrap() && !flags.enabled("g", "").unwrap());
        assert_eq!(config.snapshot(), layer_with_flags(&store).snapshot());
    }
}

fn layer_with_flags(store: &Store) -> Config {
    let config = layer(store, &["flags"]);
    config.flags("flags").unwrap();
    config
}

/// The client's requests never time out here, so only the silence of the stream can be what is reported.
#[test]
fn is_unhealthy_as_soon_as_its_watch_has_gone_silent() {
    let site = Site::start(Backend::Server);
    let server = site.server.as_ref().unwrap();
    let proxy = Proxy::before(server.port.number);
    let location = format!("http://127.0.0.1:{}", proxy.port);
    let store = open(json!({"location": location, "token": server.token(), "timeout": 3600})).unwrap();
    store.register("a", anything().seed("first")).unwrap();
    let config = layer(&store, &["a"]);
    store.set("a", "second").unwrap();
    becomes(&config, "a", "second");
    proxy.go_silent();
    assert_mentions(fails(&config).details(), &["did not answer in time"]);
}

#[test]
fn is_unhealthy_when_the_etcd_behind_its_server_is_down() {
    let mut site = Site::start(Backend::Etcd);
    let server = Server::start(site.options["location"].as_str().unwrap(), 0);
    let store =
        open(json!({"location": format!("http://127.0.0.1:{}", server.port), "token": server.token()})).unwrap();
    store.register("a", anything().seed("first")).unwrap();
    let config = layer(&store, &["a"]);
    site.etcd.as_mut().unwrap().stop();
    fails(&config);
    assert!(config.reload().is_err());
    site.etcd.as_mut().unwrap().resume();
    recovers(&config);
}

#[test]
fn a_silent_vault_delays_no_other_entry_and_its_change_is_tried_again() {
    let (site, vault) = (Site::start(Backend::Directory), Vault::start(Mode::Open));
    vault.write("app/db", json!({"password": "from-vault"}));
    let proxy = Proxy::before(vault.port());
    let auth = VaultAuth::token(vault.direct()["auth"]["token"].as_str().unwrap());
    let secrets =
        VaultSource::new(format!("http://127.0.0.1:{}", proxy.port), auth).timeout(server_tests::PATIENCE * 2);
    let options = Store::options().location(site.file("").to_str().unwrap());
    let store = options.secret_source(secrets.backend().unwrap()).open().unwrap();
    store.register("db", anything().seed("plain")).unwrap();
    store.register("flags", anything().seed(json!({"f": {"default": true}}))).unwrap();
    let config = layer(&store, &["db", "flags"]);
    let flags = config.flags("flags").unwrap();

    proxy.go_silent();
    store.set("db", "${secret:vault:secret/app/db#password}").unwrap();
    eventually("a request", || proxy.connections() > 0);
    store.set("flags", json!({"f": {"killed": true}})).unwrap();
    eventually("the kill", || !flags.enabled("f", "").unwrap());
    proxy.cut();
    eventually("the failure", || fails(&config).reason() == dagstack_config::Reason::SecretBackendUnavailable);
    assert_eq!(config.get_string("db").unwrap(), "plain");
    proxy.forward();
    becomes(&config, "db", "from-vault");
}

fn takes_no_descriptor_or_thread_for_an_entry(backend: Backend) {
    // The counts are a whole process's, so the test runs again in one of its own.
    if env::var_os("IS_ALONE").is_none() {
        let (mut alone, name) =
            (Command::new(env::current_exe().unwrap()), thread::current().name().unwrap().to_owned());
        let printed = output(alone.args(["--exact", &name, "--nocapture"]).env("IS_ALONE", "1"));
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    let counts = || ["task", "fd"].map(|kind| fs::read_dir(format!("/proc/self/{kind}")).unwrap().count());
    let site = Site::with_ttl(backend, 2);
    let store = site.open();
    let ids: Vec<String> = (0..150).map(|at| format!("entry-{at}")).collect();
    ids.iter().for_each(|id| assert_eq!(store.register(id, anything().seed("first")), Ok(1)));
    let before = counts();
    let config = Config::builder().source(store.source(&ids)).load().unwrap();
    store.set(&ids[149], "second").unwrap();
    becomes(&config, &ids[149], "second");
    let [threads, descriptors] = counts();
    assert!(threads < before[0] + 24 && descriptors < before[1] + 100, "{before:?}, then {threads} and {descriptors}");

    // An entry whose subscriber has left expires, and by then the layer's would have too.
    store.register("left", anything().seed(1)).unwrap();
    drop(Heard::of(&store, Some("left"), &[]));
    eventually("the other entry to expire", || store.get("left").is_err());
    assert_eq!(store.list().unwrap().len(), ids.len());
    config.close();
    eventually("the entries to expire", || store.list().unwrap().is_empty());
}

fn ends_with_its_store(backend: Backend) {
    let site = Site::start(backend);
    let store = site.open();
    store.register("a", anything().seed("first")).unwrap();
    let config = layer(&store, &["a"]);
    store.close();
    assert_mentions(fails(&config).details(), &["closed"]);
    assert_eq!(config.get_string("a").unwrap(), "first");
}

/// The first level of a key is its entry.
struct Entries<const BACKEND: usize> {
    keys: BTreeMap<String, String>,
    writer: Store,
    site: Site,
}

const IDS: [&str; 3] = ["counter", "db", "flags"];

impl<const BACKEND: usize> Entries<BACKEND> {
    fn save(&self, key: &str) {
        let id = key.split('.').next().unwrap();
        // The writer's own connection may have ended with the server.
        eventually("the write", || self.writer.set(id, nested(&self.keys)[id].clone()).is_ok());
    }
}

impl<const BACKEND: usize> server_tests::Store for Entries<BACKEND> {
    fn start(_: Mode) -> Self {
        let site = Site::start([Backend::Directory, Backend::Etcd, Backend::Server][BACKEND]);
        let writer = site.open();
        IDS.iter().for_each(|id| assert_eq!(writer.register(id, anything().seed(json!({}))), Ok(1)));
        Entries { keys: BTreeMap::new(), writer, site }
    }

    fn port(&self) -> u16 {
        let of_server = self.site.server.as_ref().map(|server| server.port.number);
        of_server.or(self.site.etcd.as_ref().map(|etcd| etcd.port())).unwrap_or(0)
    }

    fn ca(&self) -> Option<&Ca> {
        None
    }

    fn spec(&self, access: Access) -> Json {
        let options =
            self.site.options.to_string().replace(&format!("1:{}", self.port()), &format!("1:{}", access.port));
        serde_json::from_str(&options).unwrap()
    }

    fn source(spec: Json) -> AnySource {
        open(spec).unwrap().source(IDS).into()
    }

    fn put(&mut self, key: &str, value: &str) {
        self.keys.insert(key.into(), value.into());
        self.save(key);
    }

    fn delete(&mut self, key: &str) {
        self.keys.remove(key);
        self.save(key);
    }

    fn stop(&mut self) {
        match (&mut self.site.server, &mut self.site.etcd) {
            (Some(server), _) => server.process.stop(),
            (_, Some(etcd)) => etcd.stop(),
            _ => fs::rename(self.site.file(""), self.site.home.path().join("away")).unwrap(),
        }
    }

    fn resume(&mut self) {
        match (&mut self.site.server, &mut self.site.etcd) {
            (Some(server), _) => {
                server.process.resume();
                server.wait_until_ready();
            }
            (_, Some(etcd)) => etcd.resume(),
            _ => fs::rename(self.site.home.path().join("away"), self.site.file("")).unwrap(),
        }
    }
}

mod in_a_directory {
    server_tests::suite!(super::Entries<0>: keeps_to_the_model);
}

mod in_etcd {
    server_tests::suite!(super::Entries<1>: keeps_to_the_model);
}

mod through_a_server {
    server_tests::suite!(super::Entries<2>: keeps_to_the_model);
}
