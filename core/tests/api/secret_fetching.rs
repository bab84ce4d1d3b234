//! How many requests secrets take, eager and lazy, and who waits for them.

#[path = "../support/vault.rs"]
mod vault;

use std::{thread, time::Duration};

use dagstack_config::{
    Config, Environment, InMemorySource, ProcessEnvironment, Reader, Reason, Result, SecretSource, SecretValue,
    host::{Engine, Host, Loader, Notice, Options, SecretHost, SecretRequest},
};
use serde_json::{Value as Json, json};

use crate::support::{live::eventually, secrets::Store};
use vault::FakeVault;

/// A host that reads as Python does, with no thread of its own.
struct Lazy {
    engine: Engine,
    store: Store,
}

impl Lazy {
    fn load(tree: Json, vault: &FakeVault, store: &Store) -> Lazy {
        let options = Options { lazy_secrets: true, refresh_on_read: true, watch: Some(false), ..Options::default() };
        let mut loader = Loader::with_options(options);
        loader.add_secret_source(&vault.source().backend().unwrap()).unwrap();
        loader.add_own_secret_source("a", "a").unwrap();
        loader.add_memory("tree", tree.into(), false, &ProcessEnvironment).unwrap();
        Lazy { engine: loader.finish().unwrap().engine, store: store.clone() }
    }

    fn read_from(&self, reader: &Reader, path: &str) -> Result<String> {
        match reader.get_string(path) {
            Err(error) if error.waits_for_secret() => {
                self.engine.resolve_for_read(reader, path, self)?.get_string(path)
            }
            read => read,
        }
    }

    fn read(&self, path: &str) -> String {
        self.read_from(&self.engine.reader(), path).unwrap()
    }
}

impl Host for Lazy {
    fn environment(&self, _: usize) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn validate(&self, _: u64, _: &Reader) -> Result<()> {
        Ok(())
    }

    fn notify(&self, _: Notice) {}

    fn secrets(&self) -> &dyn SecretHost {
        self
    }
}

impl SecretHost for Lazy {
    fn environment(&self) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        requests.iter().map(|request| self.store.resolve(&request.path)).collect()
    }
}

/// The keys `s0f0` to `s4f9`: ten fields of each of five secrets.
fn fifty_references() -> Json {
    let reference = |n| (format!("s{}f{}", n / 10, n % 10), format!("${{secret:vault:kv/s{}#f{}}}", n / 10, n % 10));
    (0..50).map(reference).collect()
}

#[test]
fn fifty_references_to_five_secrets_make_five_requests_side_by_side() {
    let vault = FakeVault::start();
    vault.stall_until(5);
    let config = Config::builder().source(InMemorySource::new(fifty_references())).secret_source(vault.source());
    let config = config.load().unwrap();
    assert_eq!((config.get_string("s3f7").unwrap(), vault.reads()), ("s3.f7".into(), 5));
    vault.stall_until(10);
    config.refresh_secrets().unwrap();
    assert_eq!(vault.reads(), 10);
}

#[test]
fn a_stalled_vault_keeps_no_other_secret_from_rotating() {
    let (vault, store) = (FakeVault::start(), Store::new("a", &[("x", "old")]).expiring_after(Duration::ZERO));
    let tree = InMemorySource::new(json!({"v": "${secret:vault:kv/s#f0}", "x": "${secret:a:x}"}));
    let patient = vault.source().poll_interval(Duration::from_secs(1)).timeout(Duration::from_secs(600));
    let config = Config::builder().source(tree).secret_source(patient).secret_source(store.clone());
    let config = config.watch(true).load().unwrap();
    vault.stall_until(usize::MAX);
    eventually("Vault is polled", || vault.reads() > 1);
    store.await_calls("x", store.calls("x").len() + 1);
    store.put(&[("x", "new")]);
    eventually("the other secret rotates", || config.get_string("x").unwrap() == "new");
}

#[test]
fn lazy_readers_of_any_fields_share_one_request_and_block_no_one_else() {
    let (vault, store) = (FakeVault::start(), Store::new("a", &[("x", "own")]));
    let mut tree = fifty_references();
    (tree["plain"], tree["own"]) = (json!("text"), json!("${secret:a:x}"));
    let lazy = &Lazy::load(tree, &vault, &store);
    assert_eq!(vault.reads(), 0);
    vault.stall_until(usize::MAX);
    thread::scope(|scope| {
        for field in (0..10).chain(0..10) {
            scope.spawn(move || assert_eq!(lazy.read(&format!("s1f{field}")), format!("s1.f{field}")));
        }
        eventually("the request is under way", || vault.reads() > 0);
        assert_eq!([lazy.read("plain"), lazy.read("own")], ["text", "own"]);
        lazy.engine.edit(&[dagstack_config::host::Edit::Set("n".into(), 1.into())], lazy).unwrap();
        vault.stall_until(0);
    });
    assert_eq!((vault.reads(), lazy.engine.reader().version()), (1, 2));
}

#[test]
fn lazy_readers_share_one_call_of_a_users_source() {
    let store = Store::new("a", &[("x", "own")]);
    let lazy = &Lazy::load(json!({"x": "${secret:a:x}"}), &FakeVault::start(), &store);
    store.stall(true);
    thread::scope(|scope| {
        (0..16).for_each(|_| drop(scope.spawn(|| assert_eq!(lazy.read("x"), "own"))));
        store.await_calls("x", 1);
        store.stall(false);
    });
    assert_eq!(store.calls("x").len(), 1);
}

#[test]
fn a_lazy_read_that_fails_is_tried_again_by_the_next() {
    let store = Store::new("a", &[]);
    let lazy = Lazy::load(json!({"x": "${secret:a:x:-default}"}), &FakeVault::start(), &store);
    store.fail("x");
    let error = lazy.read_from(&lazy.engine.reader(), "x").unwrap_err();
    assert_eq!((error.reason(), error.path()), (Reason::SecretBackendUnavailable, "x"));
    store.put(&[("x", "back")]);
    assert_eq!(lazy.read("x"), "back");
}

#[test]
fn a_read_refreshes_an_expired_secret_but_not_in_a_view_and_not_for_every_failure() {
    let store = Store::new("a", &[("x", "old")]).expiring_after(Duration::ZERO);
    let lazy = Lazy::load(json!({"x": "${secret:a:x}"}), &FakeVault::start(), &store);
    let view = lazy.engine.reader().view();
    assert_eq!(lazy.read_from(&view, "x").unwrap(), "old");
    store.put(&[("x", "new")]);
    assert_eq!([lazy.read("x"), lazy.read_from(&view, "x").unwrap()], ["new", "old"]);

    store.fail("x");
    let calls = store.calls("x").len();
    (0..1000).for_each(|_| assert_eq!(lazy.read("x"), "new"));
    let tries = &store.calls("x")[calls..];
    assert!(!tries.is_empty() && tries.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(1)));
}
