use std::time::Duration;

use dagstack_config::Reason::*;
use serde_json::{Value, json};
use server_tests::{
    Mode, Store, eventually,
    rotation::{Rotations, recovers, reports, with_password},
    vault::Vault,
};

use crate::{PASSWORD, rotate, seeded};

const NEVER: Duration = Duration::from_secs(3600);

fn is_read_twice_more(vault: &Vault) {
    let reads = vault.reads("app/db");
    eventually("two more reads", || vault.reads("app/db") >= reads + 2);
}

#[test]
fn by_refresh() {
    let mut vault = seeded(Mode::Open);
    let config = with_password(vault.reader().poll_interval(NEVER), PASSWORD).load().unwrap();
    let (rotations, view) = (Rotations::of(&config), config.view());
    rotate(&vault, "second");
    assert_eq!(config.get_string("db.password").unwrap(), "first");
    config.refresh_secrets().unwrap();
    rotations.next_is("first", "second");
    assert_eq!(view.get_string("db.password").unwrap(), "first");

    // A new version with the same value is no change.
    rotate(&vault, "second");
    config.refresh_secrets().unwrap();
    rotate(&vault, "third");
    vault.seal();
    let error = config.refresh_secrets().unwrap_err();
    assert_eq!((error.reason(), error.cause().unwrap().reason()), (ReloadRejected, SecretBackendUnavailable));
    assert_eq!(config.get_string("db.password").unwrap(), "second");
    vault.unseal();
    config.refresh_secrets().unwrap();
    rotations.next_is("second", "third");
    assert_eq!(config.version(), 3);
}

#[test]
fn by_expiry() {
    let vault = seeded(Mode::Open);
    vault.call("POST", "secret/metadata/app/db", json!({"custom_metadata": {"ttl_seconds": "1"}}));
    let config = with_password(vault.reader().poll_interval(NEVER), PASSWORD).load().unwrap();
    let rotations = Rotations::of(&config);
    rotate(&vault, "second");
    rotations.next_is("first", "second");
    is_read_twice_more(&vault);
    rotate(&vault, "third");
    rotations.next_is("second", "third");
    assert_eq!(config.version(), 3);
}

#[test]
fn by_polling_through_a_seal_and_a_restart() {
    let mut vault = seeded(Mode::Open);
    let source = vault.secrets(vault.approle("approle", json!({})));
    let config = with_password(source, &format!("{PASSWORD}:-fallback")).load().unwrap();
    let rotations = Rotations::of(&config);
    rotate(&vault, "second");
    rotations.next_is("first", "second");
    is_read_twice_more(&vault);

    vault.seal();
    reports(&config, "sealed");
    assert_eq!(config.get_string("db.password").unwrap(), "second");
    vault.stop();
    vault.resume();
    rotate(&vault, "third");
    rotations.next_is("second", "third");
    recovers(&config);
    assert_eq!(vault.logins("approle"), 1);
}

#[test]
fn a_deletion_and_a_fresh_start_keep_the_version_number_and_are_seen() {
    let vault = seeded(Mode::Open);
    let required = with_password(vault.reader(), PASSWORD).load().unwrap();
    let optional = with_password(vault.reader(), &format!("{PASSWORD}:-fallback")).load().unwrap();
    let rotations = [&required, &optional].map(Rotations::of);
    vault.call("DELETE", "secret/data/app/db", Value::Null);
    for config in [&required, &optional] {
        reports(config, "deleted");
        assert_eq!(config.get_string("db.password").unwrap(), "first");
    }

    vault.call("DELETE", "secret/metadata/app/db", Value::Null);
    rotate(&vault, "again version 1");
    rotations.iter().for_each(|rotation| rotation.next_is("first", "again version 1"));
}
