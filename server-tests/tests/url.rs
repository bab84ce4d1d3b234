//! URLs that need no server. Each source's own tests load from one.

use dagstack_config::{Reason, source_from_url};

#[test]
fn a_url_gives_an_id_with_no_credential() {
    for (url, id) in [
        ("etcd://user:s3cret@a.test:2379,b.test:2379/my%20app", "etcd:http://a.test:2379,http://b.test:2379/my app/"),
        ("etcd://[::1]:2379#prefix=app", "etcd:http://[::1]:2379 app/"),
        ("consul+https://a.test/app#token=s3cret", "consul:https://a.test/app/"),
        ("postgres://user:s3cret@a.test/db?sslmode=disable#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres://a.test/db?user=me@corp&password=a@s3cret#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres://user:a?s3cret@a.test/db#table=t", "postgresql://a.test:5432/db#t"),
        ("postgres:///db?host=a.test&port=5433#table=t", "postgresql://a.test:5433/db#t"),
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
        ("postgres://user:s3cret@a.test/db", "table"),
        ("postgres://user:a#s3cret@a.test/db#table=t", "name=value"),
        ("postgres://user:a@s3cret@a.test/db#table=t", "percent-encoded"),
        ("postgres://user:1/s3cret@a.test/db#table=t", "percent-encoded"),
        ("postgres://user:s3cret@a.test/db?gssencmode=require#table=t", "parameter 'gssencmode'"),
        ("postgres://user:s3cret@a.test/db?host=b.test#table=t", "not both"),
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
