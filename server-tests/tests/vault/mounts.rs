use dagstack_config::{Config, Reason::*, VaultAuth, VaultSource};
use serde_json::{Value, json};
use server_tests::{
    Mode, Store, eventually,
    http::url,
    nginx::Nginx,
    rotation::{Rotations, assert_fails, resolve, with_password},
    vault::Vault,
};

use crate::seeded;

const QUESTIONS: &str = "sys/internal/ui/mounts";

fn mount(vault: &Vault, path: &str, version: &str) {
    vault.call("POST", &format!("sys/mounts/{path}"), json!({"type": "kv", "options": {"version": version}}));
}

/// A new version 2 mount refuses writes for a moment.
fn write(vault: &Vault, path: &str, body: Value) {
    eventually("the mount to take a write", || vault.accepts("POST", path, &body));
}

fn allow(vault: &Vault, paths: &[&str]) {
    let rules: Vec<_> = paths.iter().map(|path| format!(r#"path "{path}" {{ capabilities = ["read"] }}"#)).collect();
    vault.call("PUT", "sys/policies/acl/reader", json!({"policy": rules.join("\n")}));
}

#[test]
fn both_versions_are_read_at_any_depth_with_the_least_rights() {
    let vault = Vault::start(Mode::Open);
    let mounts = [("old", "1", ""), ("team/old", "1", ""), ("team/a b/kv", "2", "data/")];
    for (name, version, infix) in mounts {
        let (escaped, fields) = (name.replace(' ', "%20"), json!({"user": "app", "password": name}));
        mount(&vault, &escaped, version);
        write(
            &vault,
            &format!("{escaped}/{infix}app/db"),
            if version == "1" { fields } else { json!({"data": fields}) },
        );
    }
    allow(&vault, &["old/app/*", "team/old/app/*", "team/a b/kv/data/app/*"]);
    let once = json!({"secret_id_num_uses": 1, "token_no_default_policy": true});
    for auth in [VaultAuth::token(&vault.root_token), vault.approle("approle", once)] {
        let backend = vault.secrets(auth).backend().unwrap();
        for (name, ..) in mounts {
            let value = |rest| resolve(backend.clone(), &format!("vault:{name}/app/{rest}"));
            assert_eq!(value("db#password:-fallback").unwrap(), name);
            assert_eq!(value("missing:-fallback").unwrap(), "fallback");
            assert_fails(value("missing"), SecretUnresolved, "no such secret");

            let asked = vault.requests(QUESTIONS).len();
            let layer = Config::builder().source(backend.layer(format!("{name}/app/db"))).load().unwrap();
            assert_eq!(layer.get_string("password").unwrap(), name);
            assert_eq!(vault.requests(QUESTIONS).len(), asked, "the mount is remembered");
        }
    }
    assert_eq!(vault.logins("approle"), 1);
    assert_fails(resolve(vault.reader(), "vault:old/other:-fallback"), SecretPermissionDenied, "permission denied");
}

#[test]
fn what_a_mount_cannot_give_takes_no_default() {
    let vault = seeded(Mode::Open);
    mount(&vault, "team/old", "1");
    write(&vault, "team/old/db", json!({"value": "x"}));
    vault.call("POST", "sys/mounts/keys", json!({"type": "transit"}));
    let root = vault.secrets(VaultAuth::token(&vault.root_token));
    for (path, mentions) in [
        ("team/old/db?version=1", "KV version 1, which has no ?version"),
        ("team/old", "a Vault path is mount/key"),
        ("keys/db", "the engine at 'keys/' is transit"),
        ("cubbyhole/db", "is cubbyhole"),
    ] {
        assert_fails(resolve(root.clone(), &format!("vault:{path}:-fallback")), SecretUnresolved, mentions);
    }
}

#[test]
fn a_version_1_secret_under_data_is_not_taken_for_another() {
    let vault = Vault::start(Mode::Open);
    mount(&vault, "old", "1");
    write(&vault, "old/db", json!({"password": "right"}));
    write(&vault, "old/data/db", json!({"data": {"password": "wrong"}, "metadata": {"version": 1}}));
    let root = vault.secrets(VaultAuth::token(&vault.root_token));
    assert_eq!(resolve(root, "vault:old/db#password").unwrap(), "right");
}

#[test]
fn an_upgrade_to_version_2_is_followed() {
    let vault = Vault::start(Mode::Open);
    mount(&vault, "old", "1");
    write(&vault, "old/db", json!({"password": "first"}));
    allow(&vault, &["old/db", "old/data/db"]);
    let config = with_password(vault.reader(), "vault:old/db#password:-fallback").load().unwrap();
    let rotations = Rotations::of(&config);
    write(&vault, "old/db", json!({"password": "second"}));
    rotations.next_is("first", "second");
    vault.call("POST", "sys/mounts/old/tune", json!({"options": {"version": "2"}}));
    write(&vault, "old/data/db", json!({"data": {"password": "third"}}));
    rotations.next_is("second", "third");
}

#[test]
fn a_gateway_that_hides_the_mounts_leaves_both_versions_working() {
    let vault = seeded(Mode::Open);
    for name in ["old", "team/old"] {
        mount(&vault, name, "1");
        write(&vault, &format!("{name}/app/db"), json!({"password": name}));
    }
    allow(&vault, &["secret/data/app/*", "old/app/*", "team/old/app/*"]);
    let rules = format!("location /v1/sys {{ deny all; }} location / {{ proxy_pass {}; }}", vault.address());
    let gateway = Nginx::with(Mode::Open, &rules);
    for token in [&vault.token, &vault.root_token] {
        let source = VaultSource::new(url(false, gateway.port()), VaultAuth::token(token));
        let value = |reference: &str| resolve(source.clone(), &format!("vault:{reference}:-fallback"));
        for (name, password) in [("secret", "first"), ("old", "old"), ("team/old", "team/old")] {
            assert_eq!(value(&format!("{name}/app/db#password")).unwrap(), password);
            let missing = value(&format!("{name}/app/missing"));
            if name == "secret" || *token == vault.root_token {
                assert_eq!(missing.unwrap(), "fallback");
            } else {
                assert_fails(missing, SecretPermissionDenied, "permission denied");
            }
        }
        assert_fails(value("old/app/db?version=1"), SecretUnresolved, "no ?version");
    }
}
