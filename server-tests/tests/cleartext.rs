//! No credential goes in clear when the variables of a server's own tools ask for TLS.

use std::collections::BTreeMap;

use dagstack_config::{
    AnySource, Config, ConsulSource, EtcdSource, SecretBackend, SecretSpec, SqlSource, source_from_url,
    store::Store as EntryStore,
};
use server_tests::{Ca, Mode, Proxy, Store, consul::Consul, etcd::Etcd, postgres::Postgres};

const SECRET: &str = "canary-s3cret";

type Variables = BTreeMap<String, String>;

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

fn load(source: impl Into<AnySource>, variables: &Variables) -> dagstack_config::Result<Config> {
    Config::builder().source(source.into()).env(variables.clone()).watch(false).load()
}

fn load_url(url: &str, variables: &Variables) -> dagstack_config::Result<Config> {
    load(source_from_url(url, variables)?, &Variables::new())
}

/// Whether `call`, given the `host:port` of a server that speaks no TLS, sends it the secret.
fn leaks(server: u16, call: impl FnOnce(String)) -> bool {
    let tap = Proxy::before(server);
    call(format!("127.0.0.1:{}", tap.port));
    assert!(tap.connections() > 0);
    tap.sent().contains(SECRET)
}

#[test]
fn consuls_variables_ask_for_tls() {
    let (consul, ca) = (Consul::start(Mode::Open), Ca::generate());
    let (file, folder) = (ca.file.to_str().unwrap(), ca.file.parent().unwrap().to_str().unwrap());
    for (setting, is_secure) in [
        (("CONSUL_HTTP_SSL", "true"), true),
        (("CONSUL_HTTP_SSL", "1"), true),
        (("CONSUL_CACERT", file), true),
        (("CONSUL_CAPATH", folder), true),
        (("CONSUL_HTTP_ADDR", "https://consul.test:8501"), true),
        (("CONSUL_HTTP_SSL", "false"), false),
        (("CONSUL_CACERT", ""), false),
    ] {
        let variables = variables(&[setting, ("CONSUL_HTTP_TOKEN", SECRET)]);
        let by_url = |scheme| leaks(consul.port(), |at| drop(load_url(&format!("{scheme}://{at}/app"), &variables)));
        assert_eq!(by_url("consul"), !is_secure, "{setting:?}");
        assert!(by_url("consul+http"), "{setting:?}");
        let in_code = |at| drop(load(ConsulSource::new(at, "app").token(SECRET), &variables));
        assert_eq!(leaks(consul.port(), in_code), !is_secure, "{setting:?}");
    }
}

#[test]
fn etcdctls_variables_ask_for_tls() {
    let (etcd, ca) = (Etcd::start(Mode::Open), Ca::generate());
    for (setting, is_secure) in [
        (("ETCDCTL_CACERT", ca.file.to_str().unwrap()), true),
        (("ETCDCTL_ENDPOINTS", "https://etcd.test:2379"), true),
        (("ETCDCTL_INSECURE_TRANSPORT", "false"), true),
        (("ETCDCTL_INSECURE_SKIP_TLS_VERIFY", "true"), true),
        (("ETCDCTL_ENDPOINTS", "http://etcd.test:2379"), false),
    ] {
        let variables = variables(&[setting, ("ETCDCTL_USER", "reader"), ("ETCDCTL_PASSWORD", SECRET)]);
        let by_url = |scheme| leaks(etcd.port(), |at| drop(load_url(&format!("{scheme}://{at}/app"), &variables)));
        assert_eq!(by_url("etcd"), !is_secure, "{setting:?}");
        assert!(by_url("etcd+http"), "{setting:?}");
        let in_code = |at| drop(load(EtcdSource::new([at], "/app").login("reader", SECRET), &variables));
        assert_eq!(leaks(etcd.port(), in_code), !is_secure, "{setting:?}");
        let store = EntryStore::options().login("reader", SECRET);
        let as_store = |at| drop(store.location(format!("etcd://{at}")).open_with(variables.clone()));
        assert_eq!(leaks(etcd.port(), as_store), !is_secure, "{setting:?}");
    }
}

#[test]
fn one_https_endpoint_decides_for_those_with_no_scheme() {
    let etcd = Etcd::start(Mode::Open);
    let source = |at| EtcdSource::new([format!("https://{at},{at}")], "/app").login("reader", SECRET);
    assert!(!leaks(etcd.port(), |at| drop(load(source(at), &Variables::new()))));
}

#[test]
fn the_variables_certificates_are_used() {
    let mut consul = Consul::start(Mode::Locked);
    consul.put("name", "over TLS");
    let (address, token) = (format!("127.0.0.1:{}", consul.port()), consul.direct()["token"].take());
    let token = token.as_str().unwrap();
    let variables =
        variables(&[("CONSUL_CACERT", consul.ca().unwrap().file.to_str().unwrap()), ("CONSUL_HTTP_TOKEN", token)]);
    let by_url = load_url(&format!("consul://{address}/app?dc=dc1"), &variables);
    for config in [by_url, load(ConsulSource::new(address, "app").token(token), &variables)] {
        assert_eq!(config.unwrap().get_string("name").unwrap(), "over TLS");
    }
}

#[test]
fn libpqs_variables_ask_for_tls() {
    let postgres = Postgres::start(Mode::Open);
    let url = postgres.direct()["url"].as_str().unwrap().to_owned();
    for setting in [("PGSSLMODE", "require"), ("PGREQUIRESSL", "1"), ("PGCHANNELBINDING", "require")] {
        let variables = variables(&[setting]);
        for loaded in
            [load_url(&format!("{url}#table=settings"), &variables), load(SqlSource::new(&url, "settings"), &variables)]
        {
            assert!(loaded.unwrap_err().details().contains("server does not support TLS"), "{setting:?}");
        }
        // As in libpq, channel binding stays a must when the URL switches TLS off.
        let in_clear = load(SqlSource::new(format!("{url}?sslmode=disable"), "settings"), &variables);
        assert_eq!(in_clear.is_err(), setting.0 == "PGCHANNELBINDING", "{setting:?}");
    }
}

#[test]
fn vaults_variables_ask_for_tls() {
    let (mock, ca) = (Proxy::before(0), Ca::generate());
    mock.answer("HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    let folder = ca.file.parent().unwrap().to_str().unwrap();
    for (setting, is_secure) in
        [(("VAULT_CAPATH", folder), true), (("VAULT_SKIP_VERIFY", "true"), true), (("VAULT_NAMESPACE", "a"), false)]
    {
        let read = |at: String| {
            let vault = SecretSpec::vault_from(&[setting, ("VAULT_ADDR", &at), ("VAULT_TOKEN", SECRET)]);
            SecretBackend::new(vault.unwrap().unwrap()).unwrap().resolve("secret/app#password").unwrap_err();
        };
        assert_eq!(leaks(mock.port, read), !is_secure, "{setting:?}");
    }
}
