//! A server that is away, silent or wrong.

use std::{fs, os::unix::fs::PermissionsExt};

use dagstack_config::{Reason, limits};
use serde_json::json;
use tempfile::TempDir;

use super::{Heard, becomes, builder, fails, recovers, unavailable};
use crate::{Access, Mode, Proxy, Store, eventually, with};

/// With no cache, or none yet, the load fails.
pub fn is_unavailable_when_stopped<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Open), TempDir::new().unwrap());
    let (spec, id) = (store.direct(), builder::<S>(store.direct()).load().unwrap().source_ids().pop());
    store.stop();
    assert_eq!(unavailable::<S>(spec.clone()).source_id(), id.as_deref());
    if S::HAS_CACHE {
        let error = unavailable::<S>(with(spec, json!({"cache": folder.path().join("none")})));
        assert!(error.details().contains("cannot be used"), "{error}");
    }
}

/// The cache holds the last accepted content, for its owner alone. A load from it catches up later.
pub fn starts_from_its_cache<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Open), TempDir::new().unwrap());
    let cache = folder.path().join("new/cache.json");
    let spec = with(store.direct(), json!({"cache": cache}));
    store.put("db.host", "first");
    let config = builder::<S>(spec.clone()).load().unwrap();
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    config.on_section_change("db.pool_size", |_: u32, _: u32| {}).unwrap();
    store.put("db.host", "second");
    eventually("the cache to be written", || fs::read_to_string(&cache).unwrap().contains("second"));
    store.put("db.pool_size", "rejected");
    fails(&config);
    config.close();
    assert!(!fs::read_to_string(&cache).unwrap().contains("rejected"));

    store.delete("db.pool_size");
    store.put("db.host", "third");
    store.stop();
    let config = builder::<S>(spec).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "second");
    assert!(!config.status().pop().unwrap().healthy);
    store.resume();
    becomes(&config, "db.host", "third");
    recovers(&config);
}

/// The last good tree stays while the server is away.
pub fn catches_up_after_a_restart<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "before");
    let config = builder::<S>(store.direct()).load().unwrap();
    let heard = Heard::on(&config);
    store.stop();
    fails(&config);
    assert_eq!(config.reload().unwrap_err().reason(), Reason::ReloadRejected);
    assert_eq!(config.get_string("db.host").unwrap(), "before");
    store.resume();
    recovers(&config);
    store.put("db.host", "after");
    heard.expect(&["db.host=after"]);
}

/// A connection that stays open and says nothing is given up, at a load and later.
pub fn catches_up_after_a_silence<S: Store>() {
    let mut store = S::start(Mode::Open);
    let proxy = Proxy::before(store.port());
    let spec = with(store.spec(Access::at(proxy.port)), json!({"timeout": 2}));
    let config = builder::<S>(spec.clone()).load().unwrap();
    let heard = Heard::on(&config);
    store.put("db.host", "before");
    heard.expect(&["db.host=before"]);

    proxy.go_silent();
    store.put("db.host", "unheard");
    assert!(unavailable::<S>(spec).details().contains("in time"));
    fails(&config);
    proxy.forward();
    heard.expect(&["db.host=unheard"]);
    recovers(&config);

    // New connections work, and the old one is dead.
    proxy.go_silent();
    proxy.forward();
    store.put("db.host", "after");
    heard.expect(&["db.host=after"]);
}

/// No wrong reply is read as content, or as an empty layer.
pub fn survives_malformed_replies<S: Store>() {
    let mut store = S::start(Mode::Open);
    store.put("db.host", "before");
    let proxy = Proxy::before(store.port());
    let spec = store.spec(Access::at(proxy.port));
    let replies: [&[u8]; 8] = [
        b"",
        b"\x00\xff\xfe not a protocol\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{}",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{\"kvs\": [",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html>Sign in: please</html>",
        b"HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\n{}",
        b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 2\r\n\r\n[]",
    ];
    for reply in replies {
        proxy.forward();
        let config = builder::<S>(spec.clone()).load().unwrap();
        let heard = Heard::on(&config);
        proxy.answer(reply);
        fails(&config);
        assert!(builder::<S>(spec.clone()).load().is_err(), "{}", reply.escape_ascii());
        proxy.forward();
        recovers(&config);
        config.set("name", "last").unwrap();
        heard.expect(&["name=last"]);
    }
}

/// For a source that speaks plain HTTP: it hangs up on a reply of no stated length once that passes the limit.
pub fn refuses_an_endless_reply<S: Store>() {
    let store = S::start(Mode::Open);
    let proxy = Proxy::before(store.port());
    let mut reply = b"HTTP/1.1 200 OK\r\nX-Consul-Index: 1\r\n\r\n".to_vec();
    reply.resize(limits::SOURCE_BYTES * 2, b' ');
    proxy.answer(reply);
    let error = builder::<S>(with(store.spec(Access::at(proxy.port)), json!({"timeout": 60}))).load().unwrap_err();
    assert_eq!(error.reason(), Reason::ParseError, "{error}");
    assert!(error.details().contains("64 MiB"), "{error}");
    assert_eq!(proxy.received(), 0, "the whole reply was taken");
}

/// For a source that speaks plain HTTP to an API: a redirect to another server is not followed.
pub fn follows_no_redirect_elsewhere<S: Store>() {
    let store = S::start(Mode::Open);
    let (proxy, elsewhere) = (Proxy::before(store.port()), Proxy::before(store.port()));
    proxy.answer(format!("HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:{}/\r\n\r\n", elsewhere.port));
    assert!(unavailable::<S>(store.spec(Access::at(proxy.port))).details().contains("redirects"));
    assert_eq!(elsewhere.connections(), 0);
}
