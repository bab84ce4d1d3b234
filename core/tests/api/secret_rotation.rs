//! Secrets that expire, fail, stall or are refused, with no call from the program.

use std::{
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use dagstack_config::{Config, ConfigBuilder, InMemorySource, Reason};
use serde_json::json;

use crate::support::{
    live::{DEADLINE, Watched, eventually, write},
    secrets::Store,
};

const MOMENT: Duration = Duration::from_millis(1);

#[derive(Debug, PartialEq, serde::Deserialize)]
struct Login {
    user: String,
    pin: u32,
}

fn builder(tree: serde_json::Value, store: &Store) -> ConfigBuilder {
    Config::builder().source(InMemorySource::new(tree)).secret_source(store.clone())
}

fn login(store: &Store) -> ConfigBuilder {
    builder(json!({"db": {"user": "${secret:a:db#user}", "pin": "${secret:a:db#pin}"}}), store)
}

fn login_store() -> Store {
    Store::new("a", &[("db#user", "one"), ("db#pin", "1")]).expiring_after(MOMENT)
}

fn logins(config: &Config) -> Receiver<(String, u32)> {
    let (sender, heard) = channel();
    config.on_section_change("db", move |_: Login, new: Login| sender.send((new.user, new.pin)).unwrap()).unwrap();
    heard
}

fn last_error(config: &Config, id: &str) -> Option<Reason> {
    config.status().into_iter().find(|status| status.source_id == id).unwrap().last_error.map(|error| error.reason())
}

#[test]
fn expiry_is_followed_from_the_load_and_fetches_are_a_second_apart() {
    let store = Store::new("a", &[("x", "old")]).expiring_after(MOMENT);
    let config = builder(json!({"x": "${secret:a:x}"}), &store).load().unwrap();
    let view = config.view();
    store.await_calls("x", 3);
    assert_eq!(config.version(), 1, "the same value is no change");
    store.fail("x");
    eventually("the failure shows", || last_error(&config, "a") == Some(Reason::SecretBackendUnavailable));
    assert_eq!(config.get_string("x").unwrap(), "old");
    store.put(&[("x", "new")]);
    eventually("it recovers", || config.get_string("x").unwrap() == "new");
    assert_eq!((last_error(&config, "a"), view.get_string("x").unwrap()), (None, "old".into()));
    assert!(store.calls("x").windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(1)));
}

#[test]
fn only_what_expires_is_fetched_again_and_nothing_when_watching_is_off_or_closed() {
    let [lasting, unwatched, closed, clock] = ["a", "a", "a", "a"].map(|scheme| Store::new(scheme, &[("x", "1")]));
    let load = |store: &Store, watch| builder(json!({"x": "${secret:a:x}"}), store).watch(watch).load().unwrap();
    let expiring = |store: &Store| store.clone().expiring_after(MOMENT);
    let configs = [load(&lasting, true), load(&expiring(&unwatched), false), load(&expiring(&closed), true)];
    configs[2].close();
    let calls_before_close = closed.calls("x").len();
    let _clock = load(&expiring(&clock), true);
    clock.await_calls("x", 3);
    assert_eq!([lasting, unwatched, closed].map(|store| store.calls("x").len()), [1, 1, calls_before_close]);
}

#[test]
fn the_fields_of_a_secret_rotate_together_or_not_at_all() {
    let store = login_store();
    let config = login(&store).load().unwrap();
    let heard = logins(&config);
    store.fail("db#pin");
    store.put(&[("db#user", "two")]);
    store.await_calls("db#user", store.calls("db#user").len() + 2);
    config.set("other", 1).unwrap();
    assert_eq!(config.get_string("db.user").unwrap(), "one");
    store.put(&[("db#pin", "2")]);
    assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), ("two".into(), 2));
}

#[test]
fn a_rejected_rotation_holds_back_its_own_source_alone() {
    let (store, other) = (login_store(), Store::new("b", &[("key", "old")]).expiring_after(MOMENT));
    let key = InMemorySource::new(json!({"key": "${secret:b:key}"}));
    let config = login(&store).source(key).secret_source(other.clone()).load().unwrap();
    let heard = logins(&config);
    store.put(&[("db#pin", "not a number")]);
    eventually("it is rejected", || last_error(&config, "a") == Some(Reason::ValidationFailed));
    other.put(&[("key", "new")]);
    eventually("the other source rotates", || config.get_string("key").unwrap() == "new");
    assert_eq!((config.get_int("db.pin").unwrap(), last_error(&config, "b")), (1, None));
    store.put(&[("db#pin", "3")]);
    assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), ("one".into(), 3));
    assert_eq!(last_error(&config, "a"), None);
}

#[test]
fn a_stalled_source_blocks_no_read_no_change_and_no_other_source() {
    let slow = Store::new("a", &[("x", "old")]).expiring_after(MOMENT);
    let quick = Store::new("b", &[("y", "old")]).expiring_after(MOMENT);
    let tree = json!({"x": "${secret:a:x}", "y": "${secret:b:y}"});
    let config = builder(tree, &slow).secret_source(quick.clone()).load().unwrap();
    slow.stall(true);
    slow.await_calls("x", slow.calls("x").len() + 1);
    quick.put(&[("y", "new")]);
    eventually("the other source rotates", || config.get_string("y").unwrap() == "new");
    thread::scope(|scope| {
        let calls = slow.calls("x").len();
        let refresh = scope.spawn(|| config.refresh_secrets());
        slow.await_calls("x", calls + 1);
        config.set("n", 1).unwrap();
        config.reload().unwrap();
        assert_eq!(config.get_string("x").unwrap(), "old");
        slow.put(&[("x", "new")]);
        slow.stall(false);
        refresh.join().unwrap().unwrap();
    });
    assert_eq!((config.get_string("x").unwrap(), config.get_int("n").unwrap()), ("new".into(), 1));
}

#[test]
fn a_saved_file_is_held_until_its_secret_arrives_and_others_pass_it() {
    let store = Store::new("a", &[]);
    let prepare = |folder: &std::path::Path| write(&folder.join("app.yaml"), "n: 0");
    let watched = Watched::built("app.yaml", prepare, |builder, _| builder.secret_source(store.clone()));
    store.stall(true);
    watched.write("app.yaml", "n: 1\nx: ${secret:a:x}");
    store.await_calls("x", 1);
    watched.write("app.local.yaml", "local: 1");
    watched.hears_only(&["2 local: - -> 1"]);

    store.stall(false);
    let error = || watched.config.status().remove(0).last_error;
    eventually("the secret is found missing", || error().is_some_and(|error| error.details().contains("no such")));
    store.put(&[("x", "here")]);
    watched.hears_only(&["3 n: 0 -> 1", "3 x: - -> \"here\""]);
    assert!(error().is_none());
}
