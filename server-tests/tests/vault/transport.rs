use std::{fs, thread, time::Duration};

use dagstack_config::{Config, MASKED_PLACEHOLDER, Reason::*, Tls, VaultAuth, VaultSource};
use serde_json::json;
use server_tests::{
    Ca, Mode, Proxy, Store, eventually,
    http::url,
    rotation::{assert_fails, resolve, with_password},
    vault::Vault,
};

use crate::{PASSWORD, rotate, seeded};

fn answering(status: &str, body: &str) -> Proxy {
    let mock = Proxy::before(0);
    mock.answer(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
    mock
}

fn source_at(proxy: &Proxy, auth: VaultAuth) -> VaultSource {
    VaultSource::new(url(false, proxy.port), auth)
}

#[test]
fn a_private_authority_is_trusted_and_no_other() {
    let (vault, stranger) = (seeded(Mode::Locked), Ca::generate());
    let password = |tls| resolve(vault.reader().tls(tls), &format!("{PASSWORD}:-fallback"));
    let ca_file = &vault.ca().unwrap().file;
    assert_eq!(password(Tls::new().ca_file(ca_file)).unwrap(), "first");
    assert_eq!(password(Tls::new().ca_pem(fs::read_to_string(ca_file).unwrap())).unwrap(), "first");
    let reads = vault.reads("app/db");
    for tls in [Tls::new(), Tls::new().ca_file(&stranger.file)] {
        assert_fails(password(tls), SecretBackendUnavailable, "TLS failed");
    }
    assert_eq!(vault.reads("app/db"), reads);
    assert_eq!(password(Tls::new().insecure(true)).unwrap(), "first");
    let plain = VaultSource::new(url(false, vault.port()), VaultAuth::token("unused"));
    assert_fails(resolve(plain, PASSWORD), SecretBackendUnavailable, "HTTPS server");
}

#[test]
fn a_client_certificate_is_presented() {
    let ca = Ca::generate();
    let (vault, client) = (Vault::asking_certificates(&ca), ca.issue("client"));
    rotate(&vault, "first");
    let source = |tls| VaultSource::new(url(true, vault.port()), VaultAuth::token(&vault.token)).tls(tls);
    let tls = Tls::new().ca_file(&ca.file);
    assert_eq!(resolve(source(tls.clone()), PASSWORD).unwrap_err().reason(), SecretBackendUnavailable);
    assert_eq!(resolve(source(tls.identity(client.cert_file, client.key_file)), PASSWORD).unwrap(), "first");
}

#[test]
fn a_replaced_authority_is_read_again() {
    let (vault, file) = (seeded(Mode::Locked), tempfile::NamedTempFile::new().unwrap());
    fs::copy(&Ca::generate().file, &file).unwrap();
    let backend = vault.reader().tls(Tls::new().ca_file(file.path())).backend().unwrap();
    let _keeps_connections = Config::builder().secret_source(backend.clone()).load().unwrap();
    assert_fails(backend.resolve("secret/app/db#password"), SecretBackendUnavailable, "TLS failed");
    fs::copy(&vault.ca().unwrap().file, &file).unwrap();
    eventually("the new authority to be trusted", || backend.resolve("secret/app/db#password").is_ok());
}

#[test]
fn closing_one_configuration_spares_the_load_of_another() {
    let vault = seeded(Mode::Open);
    let backend = vault.reader().backend().unwrap();
    let loads = || (0..40).for_each(|_| assert_eq!(resolve(backend.clone(), PASSWORD).unwrap(), "first"));
    thread::scope(|scope| {
        scope.spawn(loads);
        loads();
    });
}

/// This edition ignores the header, so it is looked for on the wire.
#[test]
fn every_request_names_the_namespace() {
    let vault = seeded(Mode::Open);
    let proxy = Proxy::before(vault.port());
    let source = source_at(&proxy, vault.approle("approle", json!({"token_ttl": 3}))).namespace("team/a");
    let config = with_password(source, PASSWORD).load().unwrap();
    eventually("a renewal", || !vault.requests("auth/token/renew-self").is_empty());
    config.close();
    let sent = proxy.sent().to_lowercase();
    assert!(["/login", "/secret/data/app/db", "/renew-self"].iter().all(|path| sent.contains(path)));
    assert_eq!(sent.matches("\r\nx-vault-namespace: team/a\r\n").count(), sent.matches(" http/1.1\r\n").count());
}

#[test]
fn a_credential_that_the_server_quotes_is_masked() {
    let jwt = tempfile::NamedTempFile::new().unwrap();
    fs::write(&jwt, "canary-jwt\n").unwrap();
    for (auth, quoted) in [
        (VaultAuth::token("canary-token"), "canary-token"),
        (VaultAuth::approle("canary-role", "canary-id"), "canary-role canary-id"),
        (VaultAuth::kubernetes("app").jwt_path(jwt.path()), "canary-jwt"),
    ] {
        for status in ["400 Bad Request", "403 Forbidden", "500 Error"] {
            for body in [json!({"errors": [format!("refused {quoted}")]}).to_string(), format!("refused {quoted}")] {
                let mock = answering(status, &body);
                let source = source_at(&mock, auth.clone());
                let error = resolve(source.clone(), PASSWORD).unwrap_err();
                let printed = format!("{source:?} {error} {error:?}");
                assert!(error.details().contains(&format!("refused {MASKED_PLACEHOLDER}")), "{printed}");
                assert!(!printed.contains("canary"), "{printed}");
            }
        }
    }
}

#[test]
fn what_is_not_vaults_answer_takes_no_default() {
    let token = VaultAuth::token("canary-token");
    let password = |mock: &Proxy| resolve(source_at(mock, token.clone()), &format!("{PASSWORD}:-fallback"));
    assert_fails(password(&answering("404 Not Found", "no such route")), SecretBackendUnavailable, "404");
    assert_fails(password(&answering("200 OK", "{}")), SecretBackendUnavailable, "malformed");

    let elsewhere = answering("200 OK", "{}");
    let standby = answering(&format!("307 Redirect\r\nLocation: {}/v1/x", url(false, elsewhere.port)), "");
    assert_fails(password(&standby), SecretBackendUnavailable, "not followed");
    assert_eq!(elsewhere.connections(), 0);

    let lagging = answering("412 Precondition Failed", r#"{"errors":["required index state not present"]}"#);
    assert_fails(password(&lagging), SecretBackendUnavailable, "412");
    assert_eq!(lagging.connections(), 5);

    lagging.go_silent();
    let impatient = source_at(&lagging, token).timeout(Duration::from_millis(300));
    assert_fails(resolve(impatient, PASSWORD), SecretBackendUnavailable, "did not answer in time");
}

#[test]
fn a_rate_limit_is_waited_out() {
    let vault = seeded(Mode::Open);
    vault.call("POST", "sys/quotas/rate-limit/slow", json!({"path": "secret/", "rate": 1}));
    let backend = vault.reader().backend().unwrap();
    (0..3).for_each(|_| assert_eq!(backend.resolve("secret/app/db#password").unwrap().value, "first"));
}

#[test]
fn a_start_outlasts_a_failover() {
    let vault = seeded(Mode::Open);
    let auth = vault.approle("approle", json!({}));
    for status in [Some("502 Bad Gateway"), Some("503 Service Unavailable"), None] {
        for auth in [VaultAuth::token(&vault.token), auth.clone()] {
            let proxy = status.map_or_else(|| Proxy::before(0), |status| answering(status, "{}"));
            thread::scope(|scope| {
                let loading = scope.spawn(|| resolve(source_at(&proxy, auth), PASSWORD));
                eventually("a second try", || proxy.connections() >= 2);
                proxy.lead_to(vault.port());
                assert_eq!(loading.join().unwrap().unwrap(), "first");
            });
        }
    }
}

#[test]
fn an_outage_is_waited_for_only_once() {
    let sealed = answering("503 Service Unavailable", r#"{"errors":["Vault is sealed"]}"#);
    let backend = source_at(&sealed, VaultAuth::token("unused")).backend().unwrap();
    for tries in [5, 6] {
        assert_fails(backend.resolve("secret/app/db"), SecretBackendUnavailable, "sealed");
        assert_eq!(sealed.connections(), tries);
    }
}

#[test]
fn a_login_in_the_address_is_sent_to_a_gateway() {
    let vault = seeded(Mode::Open);
    let rules =
        format!("auth_basic test; auth_basic_user_file users; location / {{ proxy_pass {}; }}", vault.address());
    let gateway = server_tests::nginx::Nginx::with(Mode::Open, &rules);
    let read = |login| {
        resolve(
            VaultSource::new(format!("http://{login}127.0.0.1:{}", gateway.port()), VaultAuth::token(&vault.token)),
            PASSWORD,
        )
    };
    assert_eq!(read("reader:reader-pa55word@").unwrap(), "first");
    assert_fails(read(""), SecretPermissionDenied, "401");
}
