use std::{thread, time::Duration};

use dagstack_config::{Config, InMemorySource, Reason::*, VaultAuth, VaultSource};
use serde_json::{Value, json};
use server_tests::{
    Mode, Proxy, Store, eventually,
    http::url,
    rotation::{assert_fails, resolve},
};

use crate::{PASSWORD, rotate, seeded};

#[test]
fn a_default_stands_in_only_for_what_does_not_exist() {
    let vault = seeded(Mode::Open);
    for key in ["app/deleted", "app/destroyed"] {
        vault.write(key, json!({"value": "older"}));
        vault.write(key, json!({"value": "newer"}));
    }
    vault.call("DELETE", "secret/data/app/deleted", Value::Null);
    vault.call("POST", "secret/destroy/app/destroyed", json!({"versions": [2]}));
    vault.write("app/empty", json!({}));
    vault.write("other/db", json!({"value": "theirs"}));
    let (reader, root) = (vault.reader(), vault.secrets(VaultAuth::token(&vault.root_token)));

    for (source, path, mentions) in [
        (&reader, "secret/app/missing", "no such secret"),
        (&reader, "secret/app/deleted", "the latest version of the secret was deleted"),
        (&reader, "secret/app/destroyed?version=2", "that version of the secret was destroyed"),
        (&reader, "secret/app/destroyed", "was destroyed"),
        (&reader, "secret/app/db?version=9#user", "no such secret or version"),
        (&reader, "secret/app/db#pass", "no field 'pass'"),
        (&reader, "secret/app/empty", "empty"),
        (&root, "secret/data/app/db#user", "leave 'data/' out"),
    ] {
        assert_fails(resolve(source.clone(), &format!("vault:{path}")), SecretUnresolved, mentions);
        assert_eq!(resolve(source.clone(), &format!("vault:{path}:-fallback")).unwrap(), "fallback");
    }

    let fails = |source: &VaultSource, path: &str, reason, mentions| {
        for default in ["", ":-fallback"] {
            assert_fails(resolve(source.clone(), &format!("vault:{path}{default}")), reason, mentions);
        }
    };
    fails(&root, "nowhere/app/db", SecretUnresolved, "no KV version 2 engine at 'nowhere/'");
    fails(&reader, "nowhere/app/db", SecretPermissionDenied, "permission denied");
    fails(&reader, "secret/other/db", SecretPermissionDenied, "permission denied");
    fails(&reader, "secret/other/missing", SecretPermissionDenied, "permission denied");
    fails(&reader, "secret/app/db", SecretUnresolved, "specify a sub-key with '#field'");
    fails(&reader, "secret/app/db?version=last#user", SecretUnresolved, "?version=N");
    for path in ["secret", "secret//app/db", "secret/app//db", "secret/app/../other/db"] {
        fails(&root, path, SecretUnresolved, "a Vault path is mount/key");
    }
    vault.seal();
    fails(&reader, "secret/app/db#user", SecretBackendUnavailable, "Vault is sealed");
    fails(&reader, "secret/app/missing", SecretBackendUnavailable, "Vault is sealed");
}

#[test]
fn versions_fields_and_unusual_names() {
    let vault = seeded(Mode::Open);
    rotate(&vault, "second");
    let fields = json!({"port": 5432, "ratio": 0.5, "on": true, "hosts": ["a", "b"], "text": " é\n${HOME} "});
    vault.write("app/a%20b%25%3F%C3%A9", fields);
    vault.write("app/single", json!({"anything": "alone"}));
    for (path, value) in [
        ("db#password", "second"),
        ("db?version=1#password", "first"),
        ("db?version=2#password", "second"),
        ("single", "alone"),
        ("a b%??é#port", "5432"),
        ("a b%??é#ratio", "0.5"),
        ("a b%??é#on", "true"),
        ("a b%??é#hosts", r#"["a","b"]"#),
        ("a b%??é#text", " é\n${HOME} "),
    ] {
        assert_eq!(resolve(vault.reader(), &format!("vault:secret/app/{path}")).unwrap(), value);
    }
    let secret = vault.reader().backend().unwrap().resolve("secret/app/db#password").unwrap();
    assert_eq!((secret.version.as_deref(), secret.expires_at), (Some("2"), None));

    vault.call("DELETE", "secret/data/app/db", Value::Null);
    assert_fails(resolve(vault.reader(), PASSWORD), SecretUnresolved, "deleted");
    assert_eq!(resolve(vault.reader(), "vault:secret/app/db?version=1#password").unwrap(), "first");
}

#[test]
fn fifty_references_to_five_secrets_make_five_reads_side_by_side() {
    let vault = seeded(Mode::Open);
    for secret in 0..5 {
        vault.write(&format!("app/s{secret}"), (0..10).map(|at| (format!("f{at}"), format!("{secret}{at}"))).collect());
    }
    let reference = |at| (format!("k{at}"), format!("${{secret:vault:secret/app/s{}#f{}}}", at / 10, at % 10));
    let tree = InMemorySource::new((0..50).map(reference).collect::<Value>());
    let load = |source: VaultSource| Config::builder().source(tree.clone()).secret_source(source).load();

    let config = load(vault.secrets(vault.approle("approle", json!({})))).unwrap();
    (0..50).for_each(|at| assert_eq!(config.get_string(&format!("k{at}")).unwrap(), format!("{at:02}")));
    assert_eq!((vault.reads("app/s"), vault.logins("approle")), (5, 1));

    // All five are asked for while none has been answered.
    let proxy = Proxy::before(vault.port());
    proxy.go_silent();
    let source = VaultSource::new(url(false, proxy.port), VaultAuth::token(&vault.token));
    thread::scope(|scope| {
        let loading = scope.spawn(|| load(source.timeout(Duration::from_secs(90))));
        eventually("five requests at once", || proxy.connections() == 5);
        proxy.cut();
        assert_eq!(loading.join().unwrap().unwrap_err().reason(), SecretBackendUnavailable);
    });
}

#[test]
fn a_number_in_a_secret_keeps_its_text() {
    let vault = seeded(Mode::Open);
    // Version 2 of the engine turns every number into a float before it replies.
    vault.call("POST", "sys/mounts/plain", json!({"type": "kv", "options": {"version": "1"}}));
    vault.call("POST", "plain/numbers", json!({"version": 2.0}));
    let root = vault.secrets(VaultAuth::token(&vault.root_token));
    assert_eq!(resolve(root, "vault:plain/numbers#version").unwrap(), "2.0");
    vault.write("app/numbers", json!({"version": 2.0}));
    assert!(vault.call("GET", "secret/data/app/numbers", Value::Null)["data"]["data"]["version"].is_u64());
}
