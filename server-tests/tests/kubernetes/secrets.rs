use std::{fs, time::Duration};

use dagstack_config::{KubernetesSecretSource, Reason::*, Tls};
use server_tests::{
    Ca, Proxy,
    http::url,
    kubernetes::{ADMIN_TOKEN, NAME, Namespace},
    rotation::{Rotations, assert_fails, recovers, reports, resolve, with_password},
};

use crate::namespace;

fn anonymous(namespace: &Namespace) -> KubernetesSecretSource {
    KubernetesSecretSource::new()
        .api_server(namespace.cluster.address())
        .namespace(&namespace.name)
        .tls(Tls::new().ca_file(&namespace.cluster.ca.file))
        .poll_interval(Duration::from_millis(100))
}

#[test]
fn keys_are_decoded_as_they_are() {
    let namespace = namespace();
    let source = anonymous(&namespace).token(&namespace.token);
    let value = |reference: &str| resolve(source.clone(), &format!("k8ssecret:{reference}"));
    namespace.put_secret(&[("only", b"alone")]);
    assert_eq!(value("app").unwrap(), "alone");

    namespace.put_secret(&[("tls.key", "é\n".as_bytes()), ("empty", b""), ("binary", &[0xC3, 0x28])]);
    assert_eq!(value("app#tls.key").unwrap(), "é\n");
    assert_eq!(value("app#empty:-fallback").unwrap(), "");
    assert_fails(value("app#binary:-fallback"), SecretUnresolved, "holds no text");
    assert_fails(value("app:-fallback"), SecretUnresolved, "specify a sub-key");
    let named = format!("k8ssecret:{}/app#tls.key", namespace.name);
    assert_eq!(resolve(source.namespace("elsewhere"), &named).unwrap(), "é\n");
}

#[test]
fn a_default_stands_in_only_for_what_does_not_exist() {
    let (namespace, stranger) = (namespace(), Ca::generate());
    let (reader, admin) = (anonymous(&namespace).token(&namespace.token), anonymous(&namespace).token(ADMIN_TOKEN));
    let is_absent = |source: &KubernetesSecretSource, path: &str, mentions| {
        assert_fails(resolve(source.clone(), &format!("k8ssecret:{path}")), SecretUnresolved, mentions);
        assert_eq!(resolve(source.clone(), &format!("k8ssecret:{path}:-fallback")).unwrap(), "fallback");
    };
    is_absent(&reader, "app#password", "there is no Secret app");
    is_absent(&admin, "nowhere/app#password", "there is no Secret app in nowhere");
    namespace.put_secret(&[]);
    is_absent(&reader, "app#password", "empty");
    namespace.put_secret(&[("user", b"app")]);
    is_absent(&reader, "app#password", "no field 'password'");

    let fails = |source: KubernetesSecretSource, path: &str, reason, mentions| {
        for default in ["", ":-fallback"] {
            assert_fails(resolve(source.clone(), &format!("k8ssecret:{path}{default}")), reason, mentions);
        }
    };
    fails(reader.clone(), "other", SecretPermissionDenied, "forbidden");
    fails(reader.clone(), "nowhere/app", SecretPermissionDenied, "forbidden");
    fails(anonymous(&namespace), "app", SecretPermissionDenied, "system:anonymous");
    fails(anonymous(&namespace).token("wrong"), "app", SecretPermissionDenied, "401");
    fails(reader.clone().tls(Tls::new().ca_file(&stranger.file)), "app", SecretBackendUnavailable, "TLS failed");
    let wrong_path = admin.clone().api_server(format!("{}/wrong", namespace.cluster.address()));
    fails(wrong_path, "app", SecretBackendUnavailable, "404");
    fails(reader, "app?version=1", SecretUnresolved, "no '?query'");
    for path in ["a/b/c", "../app", "App"] {
        fails(admin.clone(), path, SecretUnresolved, "is not a Kubernetes name");
    }
}

#[test]
fn a_rotation_is_heard_once_through_an_outage_and_a_new_token() {
    let (namespace, file) = (namespace(), tempfile::NamedTempFile::new().unwrap());
    let rotate = |password: &str| namespace.put_secret(&[("password", password.as_bytes())]);
    let proxy = Proxy::before(namespace.cluster.port.number);
    rotate("first");
    fs::write(&file, &namespace.token).unwrap();
    let source = anonymous(&namespace).api_server(url(true, proxy.port)).token_file(file.path());
    let config = with_password(source, "k8ssecret:app#password").load().unwrap();
    let rotations = Rotations::of(&config);
    rotate("second");
    rotations.next_is("first", "second");

    proxy.cut();
    assert_eq!(config.refresh_secrets().unwrap_err().cause().unwrap().reason(), SecretBackendUnavailable);
    fs::write(&file, "expired").unwrap();
    proxy.forward();
    reports(&config, "401");
    rotate("third");
    fs::write(&file, &namespace.token).unwrap();
    rotations.next_is("second", "third");
    recovers(&config);

    namespace.delete("secrets", NAME);
    reports(&config, "there is no Secret");
    assert_eq!((config.get_string("db.password").unwrap().as_str(), config.version()), ("third", 3));
}
