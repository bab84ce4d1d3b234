use dagstack_config::{Config, InMemorySource, MASKED_PLACEHOLDER, Reason::*};
use serde_json::{Value, json};
use server_tests::{
    Mode,
    rotation::{Rotations, assert_fails, recovers, reports},
};

use crate::{rotate, seeded};

#[test]
fn fields_are_masked_keep_their_types_and_share_one_login() {
    let vault = seeded(Mode::Open);
    let fields = json!({"port": 54329, "hosts": ["host-canary"], "nested": {"note": "${secret:env:HOME}"}});
    vault.write("app/top", fields);
    let backend = vault.secrets(vault.approle("approle", json!({"secret_id_num_uses": 1}))).backend().unwrap();
    let base = json!({"store": {"db": {"host": "localhost"}}, "owner": "${secret:vault:secret/app/db#user}"});
    let config = Config::builder()
        .source(InMemorySource::new(base))
        .source(backend.layer("secret/app/db").at("store.db"))
        .source(backend.layer("secret/app/top"))
        .secret_source(backend)
        .load()
        .unwrap();
    assert_eq!(vault.logins("approle"), 1);

    assert_eq!(config.get_string("owner").unwrap(), "app");
    assert_eq!(config.get_string("store.db.password").unwrap(), "first");
    assert_eq!(config.get("port").unwrap(), 54329.into());
    assert_eq!(config.get_string("nested.note").unwrap(), "${secret:env:HOME}");
    let masked = json!({
        "store": {"db": {"host": "localhost", "user": MASKED_PLACEHOLDER, "password": MASKED_PLACEHOLDER}},
        "owner": MASKED_PLACEHOLDER, "port": MASKED_PLACEHOLDER, "hosts": [MASKED_PLACEHOLDER], "nested": {"note": MASKED_PLACEHOLDER},
    });
    assert_eq!(json!(config.snapshot().unwrap()), masked);
    let errors = (config.get_int("hosts[0]").unwrap_err(), config.get_bool("port").unwrap_err());
    let section = config.get_section::<Vec<u8>>("hosts").unwrap_err();
    let printed = format!("{config:?} {:?} {errors:?} {section:?}", config.explain("").unwrap());
    assert!(!printed.contains("canary") && !printed.contains("54329"), "{printed}");
}

#[test]
fn a_secret_that_cannot_be_read_is_never_an_empty_layer() {
    let mut vault = seeded(Mode::Open);
    let backend = vault.reader().backend().unwrap();
    let load = |path| Config::builder().source(backend.layer(path).at("db")).load();
    assert_fails(load("secret/app/missing"), SourceUnavailable, "no such secret");
    assert_fails(load("secret/other/db"), SourceUnavailable, "permission denied");

    let config = load("secret/app/db").unwrap();
    let rotations = Rotations::of(&config);
    vault.call("DELETE", "secret/data/app/db", Value::Null);
    reports(&config, "deleted");
    rotate(&vault, "second");
    rotations.next_is("first", "second");
    vault.seal();
    reports(&config, "sealed");
    vault.unseal();
    rotate(&vault, "third");
    rotations.next_is("second", "third");
    recovers(&config);
}
