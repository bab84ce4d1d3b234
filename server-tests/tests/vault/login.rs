use std::{fs, thread, time::Duration};

use dagstack_config::{Config, InMemorySource, Reason::*, VaultAuth};
use serde_json::{Value, json};
use server_tests::{
    Mode, eventually,
    kubernetes::{ADMIN_TOKEN, Cluster, Namespace},
    rotation::{assert_fails, reports, resolve, with_password},
};

use crate::{PASSWORD, rotate, seeded};

#[test]
fn a_token_or_an_approle_logs_in() {
    let vault = seeded(Mode::Open);
    let (role_id, secret_id) = vault.new_approle("approle", json!({}));
    let password = |auth| resolve(vault.secrets(auth), &format!("{PASSWORD}:-fallback"));
    // As read from files.
    assert_eq!(password(VaultAuth::token(format!("{}\n", vault.token))).unwrap(), "first");
    assert_eq!(password(VaultAuth::approle(format!("{role_id}\n"), format!("{secret_id}\n"))).unwrap(), "first");

    assert_fails(password(VaultAuth::token("wrong")), SecretPermissionDenied, "invalid token");
    for auth in [VaultAuth::approle(&role_id, "wrong"), VaultAuth::approle("wrong", &secret_id)] {
        assert_fails(password(auth), SecretPermissionDenied, "invalid role or secret ID");
    }
    let auth = VaultAuth::approle(role_id, secret_id);
    assert_fails(password(auth.clone().mount_point("nowhere")), SecretPermissionDenied, "the login failed");
    vault.seal();
    assert_fails(password(auth), SecretBackendUnavailable, "sealed");
}

#[test]
fn a_load_with_a_stale_secret_id_does_not_lock_the_role_out() {
    let vault = seeded(Mode::Open);
    let (role_id, secret_id) = vault.new_approle("approle", json!({}));
    let tree: Value = (0..12).map(|at| (format!("k{at}"), format!("${{secret:vault:secret/app/s{at}}}"))).collect();
    let stale = vault.secrets(VaultAuth::approle(&role_id, "stale"));
    let loaded = Config::builder().source(InMemorySource::new(tree)).secret_source(stale).load();
    assert_fails(loaded, SecretPermissionDenied, "invalid role or secret ID");
    assert_eq!(resolve(vault.secrets(VaultAuth::approle(role_id, secret_id)), PASSWORD).unwrap(), "first");
}

#[test]
fn a_secret_id_that_has_stopped_working_is_tried_once() {
    let vault = seeded(Mode::Open);
    let (role_id, secret_id) = vault.new_approle("approle", json!({"secret_id_num_uses": 1}));
    let backend = vault.secrets(VaultAuth::approle(&role_id, secret_id)).backend().unwrap();
    let config = with_password(backend.clone(), PASSWORD).source(backend.layer("secret/app/db")).load().unwrap();
    vault.call("PUT", "sys/leases/revoke-prefix/auth/approle", json!({"sync": true}));
    reports(&config, "it is not tried again");
    for _ in 0..6 {
        thread::sleep(Duration::from_millis(1100));
        assert_fails(config.refresh_secrets(), ReloadRejected, "invalid role or secret ID");
    }
    assert_eq!(vault.logins("approle"), 2);
    assert_eq!(config.get_string("db.password").unwrap(), "first");

    let next = vault.call("POST", "auth/approle/role/app/secret-id", json!({}));
    let auth = VaultAuth::approle(role_id, next["data"]["secret_id"].as_str().unwrap());
    assert_eq!(resolve(vault.secrets(auth), PASSWORD).unwrap(), "first");
}

#[test]
fn a_403_prompts_a_login_unless_a_new_token_was_denied_the_same_path() {
    let vault = seeded(Mode::Open);
    let backend = vault.secrets(vault.approle("approle", json!({}))).backend().unwrap();
    let is_denied = |path| assert_fails(backend.resolve(path), SecretPermissionDenied, "permission denied");
    is_denied("secret/other/db");
    assert_eq!((vault.logins("approle"), vault.reads("other")), (1, 1), "a new token is not in doubt");
    is_denied("secret/other/next");
    assert_eq!((vault.logins("approle"), vault.reads("other")), (2, 3));
    ["secret/other/db", "secret/other/next"].repeat(3).into_iter().for_each(is_denied);
    assert_eq!(vault.logins("approle"), 2);

    vault.call("PUT", "sys/leases/revoke-prefix/auth/approle", json!({"sync": true}));
    assert_eq!(backend.resolve("secret/app/db#password").unwrap().value, "first");
    assert_eq!(vault.logins("approle"), 3);
}

#[test]
fn a_load_may_need_more_reads_than_a_token_has_uses() {
    let vault = seeded(Mode::Open);
    (0..12).for_each(|at| vault.write(&format!("app/s{at}"), json!({"value": at})));
    let tree: Value = (0..12).map(|at| (format!("k{at}"), format!("${{secret:vault:secret/app/s{at}}}"))).collect();
    let source = vault.secrets(vault.approle("approle", json!({"token_num_uses": 10})));
    let config = Config::builder().source(InMemorySource::new(tree)).secret_source(source).load().unwrap();
    (0..12).for_each(|at| assert_eq!(config.get_int(&format!("k{at}")).unwrap(), at));
}

/// The cases share one wait.
#[test]
fn a_token_of_three_seconds_works_for_twenty() {
    let vault = seeded(Mode::Open);
    let load = |auth| with_password(vault.secrets(auth), PASSWORD).watch(false).load().unwrap();
    let token = || VaultAuth::token(vault.new_token(json!({"ttl": "3s"})));
    let role = |mount, settings| load(vault.approle(mount, server_tests::with(json!({"token_ttl": 3}), settings)));

    let (busy, idle, closed) = (load(token()), load(token()), token());
    load(closed.clone()).close();
    let renewed = role("renewed", json!({"secret_id_num_uses": 1}));
    let capped = role("capped", json!({"token_max_ttl": 6}));
    let batch = role("batch", json!({"token_type": "batch"}));
    let unrenewed = role("unrenewed", json!({"token_no_default_policy": true}));
    let spent = role("spent", json!({"token_max_ttl": 4, "secret_id_num_uses": 1}));
    for _ in 0..40 {
        thread::sleep(Duration::from_millis(500));
        busy.refresh_secrets().unwrap();
    }

    assert_eq!(vault.logins("renewed"), 1);
    for mount in ["capped", "batch", "unrenewed"] {
        let logins = vault.logins(mount);
        assert!(logins >= 4, "{mount} logged in {logins} times, with no read to prompt it");
    }
    assert_eq!(vault.logins("spent"), 2);
    rotate(&vault, "second");
    for config in [busy, idle, renewed, capped, batch, unrenewed] {
        config.refresh_secrets().unwrap();
        assert_eq!(config.get_string("db.password").unwrap(), "second");
    }
    assert_eq!(spent.refresh_secrets().unwrap_err().cause().unwrap().reason(), SecretPermissionDenied);
    assert_eq!(spent.get_string("db.password").unwrap(), "first");
    assert_fails(resolve(vault.secrets(closed), PASSWORD), SecretPermissionDenied, "invalid token");
}

#[test]
fn a_token_that_cannot_be_renewed_is_asked_about_once() {
    let vault = seeded(Mode::Open);
    let tokens = [json!({"renewable": false}), json!({"type": "batch"}), json!({"no_default_policy": true})];
    let tokens = tokens.map(|settings| vault.new_token(settings)).into_iter().chain([vault.root_token.clone()]);
    let load = |token| with_password(vault.secrets(VaultAuth::token(token)), PASSWORD).load().unwrap();
    let configs: Vec<Config> = tokens.map(load).collect();
    eventually("a renewal of each", || vault.requests("auth/token/renew-self").len() >= 4);
    thread::sleep(Duration::from_secs(2));
    assert_eq!(vault.requests("auth/token/renew-self").len(), 4);
    configs.iter().for_each(|config| config.refresh_secrets().unwrap());
}

#[test]
fn a_service_account_logs_in_with_the_token_that_its_file_holds_then() {
    let (vault, namespace) = (seeded(Mode::Open), Namespace::within(Cluster::shared()));
    vault.call("POST", "sys/auth/kubernetes", json!({"type": "kubernetes"}));
    let cluster = json!({
        "kubernetes_host": namespace.cluster.address(),
        "kubernetes_ca_cert": fs::read_to_string(&namespace.cluster.ca.file).unwrap(),
        "token_reviewer_jwt": ADMIN_TOKEN,
        "disable_local_ca_jwt": true,
    });
    vault.call("POST", "auth/kubernetes/config", cluster);
    let role = json!({
        "bound_service_account_names": ["app"],
        "bound_service_account_namespaces": [namespace.name],
        "token_policies": ["reader"],
    });
    vault.call("POST", "auth/kubernetes/role/app", role);
    let file = tempfile::NamedTempFile::new().unwrap();
    let source = |role| vault.secrets(VaultAuth::kubernetes(role).jwt_path(file.path()));

    fs::write(&file, namespace.new_account("stranger", &["list"])).unwrap();
    assert_fails(resolve(source("app"), PASSWORD), SecretPermissionDenied, "service account name not authorized");
    fs::write(&file, format!("{}\n", namespace.token)).unwrap();
    assert_fails(resolve(source("other"), PASSWORD), SecretPermissionDenied, "invalid role name");
    let config = with_password(source("app"), PASSWORD).load().unwrap();
    assert_eq!(config.get_string("db.password").unwrap(), "first");

    rotate(&vault, "second");
    vault.call("PUT", "sys/leases/revoke-prefix/auth/kubernetes", json!({"sync": true}));
    fs::write(&file, "expired").unwrap();
    assert_fails(config.refresh_secrets(), ReloadRejected, "the login failed");
    fs::write(&file, &namespace.token).unwrap();
    eventually("a login with the new token", || config.refresh_secrets().is_ok());
    assert_eq!(config.get_string("db.password").unwrap(), "second");

    fs::remove_file(&file).unwrap();
    assert_fails(resolve(source("app"), PASSWORD), SecretBackendUnavailable, "cannot read");
}
