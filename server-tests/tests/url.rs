//! URLs that need no server. Each source's own tests load from one.

use dagstack_config::{Reason, host::source_from_options, source_from_url, store::Store};
use serde_json::json;

#[test]
fn a_url_gives_an_id_with_no_credential() {
    for (url, id) in [
        ("etcd://user:s3cret@a.test:2379,b.test:2379/my%20app", "etcd:http://a.test:2379,http://b.test:2379/my app/"),
        ("etcd://[::1]:2379#prefix=app", "etcd:http://[::1]:2379 app/"),
        ("consul+https://a.test/app#token=s3cret", "consul:https://a.test/app/"),
        ("consul://a.test/app?dc=dc2", "consul:http://a.test/app/?dc=dc2"),
        ("consul://a.test/what%3F", "consul:http://a.test/what?/"),
        ("consul://a.test/app#ca_file=ca.pem", "consul:https://a.test/app/"),
        ("etcd://a.test/app#insecure=true", "etcd:https://a.test/app/"),
        ("sqlite:app.db?mode=ro#table=t", "sqlite:app.db#t"),
        ("sqlite:what?.db#table=t", "sqlite:what?.db#t"),
        ("postgres://user:s3cret@a.test/db?sslmode=disable#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres://a.test/db?user=me@corp&password=a@s3cret#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres://user:a?s3cret@a.test/db#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres:///db?host=a.test&port=5433#table=t", "postgresql://a.test:5433/db#t"),
        ("postgres://a.test/db?host=b.test#table=t", "postgresql://b.test:5432/db#t"),
        ("consul://a.test/app?partition=p&ns=n", "consul:http://a.test/app/?ns=n&partition=p"),
        ("sqlite:app.db#table=t&poll_interval=5s", "sqlite:app.db#t"),
        ("https://user:s3cret@a.test/app.yaml?key=s3cret#interpolate=true", "https://a.test/app.yaml"),
    ] {
        let source = source_from_url(url, &[]).unwrap();
        assert_eq!(source.id(), id);
        assert!(!format!("{source:?}").contains("s3cret"), "{source:?}");
    }
}

#[test]
fn a_wrong_url_is_explained_with_no_credential() {
    for (url, message) in [
        ("redis://user:s3cret@a.test", "starts with"),
        ("etcd:///app", "address"),
        ("etcd://a.test/app#timeuot=2s", "timeuot"),
        ("etcd://a.test/app#timeout=soon", "timeout"),
        ("etcd://a.test/app#timeout=0s", "above zero"),
        ("consul://a.test/../agent", "'..'"),
        ("consul://a.test/app?token=s3cret", "?dc=NAME"),
        ("consul://a.test?dc=a#datacenter=b", "datacenter twice"),
        ("etcd://a.test/app?timeout=2s", "no query"),
        ("etcd://user:a?s3cret@a.test/app", "%3F"),
        ("etcd://a.test/app#timeout=1s&timeout=2s", "timeout twice"),
        ("etcd://a.test/app#prefix=other", "would replace"),
        ("kubernetes://shop/app?watch=1", "no query"),
        ("vault://secret/app?version=2", "no query"),
        ("vault+https://secret/app", "starts with"),
        ("sqlite:app.db?immutable=1#table=t", "?mode=ro"),
        ("postgres://user:s3cret@a.test/db", "table"),
        ("postgres://user:a#s3cret@a.test/db#table=t", "name=value"),
        ("postgres://user:a@s3cret@a.test/db#table=t", "percent-encoded"),
        ("postgres://user:1/s3cret@a.test/db#table=t", "percent-encoded"),
        ("postgres://user:s3cret@a.test/db?gssencmode=require#table=t", "parameter 'gssencmode'"),
        ("postgres://user:s3cret@a.test/db?sslmode=require&sslmode=disable#table=t", "'sslmode' twice"),
        ("postgres://user:s3cret@/db?host=a.test&port=1,2#table=t", "as many as its hosts"),
        ("https://user:1/s3cret@a.test/app.yaml", "percent-encoded"),
        ("https://user:1/s3cret@a.test/app.yaml?v=1", "percent-encoded"),
    ] {
        let error = source_from_url(url, &[]).and_then(|source| source.check()).expect_err(url);
        assert_eq!(error.reason(), Reason::ValidationFailed, "{url}");
        assert!(error.details().contains(message) && !error.details().contains("s3cret"), "{url}: {error}");
    }
}

#[test]
fn a_path_may_hold_an_at_sign() {
    for url in ["https://a.test/npm/app@1.0/app.json", "https://a.test:8443/@team/app.json"] {
        assert_eq!(source_from_url(url, &[]).unwrap().id(), url);
    }
}

#[test]
fn an_address_with_a_query_or_a_fragment_that_would_be_dropped_is_refused() {
    for spec in [
        json!({"kind": "consul", "address": "http://a.test?dc=s3cret", "prefix": "app"}),
        json!({"kind": "etcd", "endpoints": ["http://a.test#s3cret"], "prefix": "app"}),
        json!({"kind": "kubernetes", "api_server": "https://a.test?s3cret", "namespace": "shop", "name": "app"}),
        json!({"kind": "http", "url": "https://a.test/app.yaml#token=s3cret"}),
        json!({"kind": "sql", "url": "sqlite:app.db#key=s3cret", "table": "t"}),
    ] {
        let error = source_from_options(spec.clone()).unwrap().check().expect_err("it is refused");
        assert!(error.details().contains("takes") && !error.details().contains("s3cret"), "{spec}: {error}");
    }
    let dead = server_tests::Port::free();
    for rest in ["/app?token=s3cret", "/app#token=s3cret"] {
        for scheme in ["etcd", "http"] {
            let opened = Store::options().location(format!("{scheme}://127.0.0.1:{dead}{rest}")).open_with([]);
            let error = opened.expect_err("it is refused").to_string();
            assert!(error.contains("takes no") && !error.contains("s3cret"), "{error}");
        }
    }
}

#[test]
fn a_login_in_a_stores_address_is_sent_unless_a_token_needs_its_header() {
    let gateway = server_tests::Proxy::before(0);
    gateway.answer("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    let options = || Store::options().location(format!("http://user:s3cret@127.0.0.1:{}", gateway.port));
    let error = options().open_with([]).and_then(|store| store.list()).expect_err("the mock refuses").to_string();
    assert!(error.contains("401") && !error.contains("s3cret"), "{error}");
    assert!(gateway.sent().contains(&format!("Basic {}", server_tests::etcd::encode("user:s3cret"))));
    let error = options().token("s3cret").open_with([]).expect_err("it is refused").to_string();
    assert!(error.contains("only one") && !error.contains("s3cret"), "{error}");
}
