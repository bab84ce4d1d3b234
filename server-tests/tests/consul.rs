use std::{thread, time::Instant};

use dagstack_config::source_from_url;
use serde_json::{Value, json};
use server_tests::{
    Access, Mode, Proxy, Store,
    consul::Consul,
    etcd::encode,
    eventually, suite,
    suite::{Heard, base, becomes, builder, fails, recovers, unavailable},
    with,
};

suite!(Consul);
suite!(Consul:
    starts_from_its_cache,
    substitutes_on_request,
    reads_keys_as_paths_and_documents,
    refuses_an_endless_reply,
    follows_no_redirect_elsewhere,
);

#[test]
fn a_prefix_ends_at_its_slash_and_is_escaped() {
    let consul = Consul::start(Mode::Open);
    ["apple/x", "app/mine", "a%20b%3F/odd"].iter().for_each(|key| consul.write(key, "1"));
    let load = |prefix| builder::<Consul>(with(consul.direct(), json!({"prefix": prefix}))).load().unwrap();
    assert_eq!(load("app").get_section::<Value>("").unwrap().as_object().unwrap().len(), 3);
    assert!(load("app/").has("mine") && load("a b?").has("odd") && load("").has("apple.x"));
}

#[test]
fn a_transaction_is_one_change() {
    let consul = Consul::start(Mode::Open);
    let config = builder::<Consul>(consul.direct()).load().unwrap();
    let heard = Heard::on(&config);
    let set = |key| json!({"KV": {"Verb": "set", "Key": key, "Value": encode("new")}});
    consul.admin.json("PUT", "/v1/txn", json!([set("app/db/host"), set("app/name")]));
    heard.expect(&["db.host=new", "name=new"]);
    assert_eq!(config.version(), 2);
}

#[test]
fn a_denied_read_is_an_error() {
    let mut consul = Consul::start(Mode::Locked);
    consul.put("db/host", "remote");
    let elsewhere = consul.grant("elsewhere", r#"key_prefix "other/" { policy = "read" }"#).1;
    let partial = consul.grant("partial", r#"key_prefix "app/db/" { policy = "read" }"#).1;
    for token in [Value::Null, json!(elsewhere), json!(partial)] {
        let error = unavailable::<Consul>(with(consul.direct(), json!({"token": token})));
        assert!(error.details().contains("403"), "{error}");
    }
}

#[test]
fn a_right_that_is_withdrawn_is_not_a_delete() {
    let mut consul = Consul::start(Mode::Locked);
    consul.put("a", "1");
    consul.put("db/host", "remote");
    let allowed = r#"key_prefix "app/" { policy = "read" }"#;
    let (policy, token) = consul.grant("changing", allowed);
    let set_rules = |consul: &Consul, rules: &str| {
        consul.admin.json("PUT", &format!("/v1/acl/policy/{policy}"), json!({"Name": "changing", "Rules": rules}));
    };
    let config = builder::<Consul>(with(consul.direct(), json!({"token": token, "timeout": 2}))).load().unwrap();
    let heard = Heard::on(&config);
    set_rules(&consul, "");
    assert!(fails(&config).details().contains("403"));
    set_rules(&consul, allowed);
    recovers(&config);
    consul.put("a", "2");
    heard.expect(&["a=2"]);
}

#[test]
fn a_key_that_a_new_rule_hides_is_not_a_delete() {
    let mut consul = Consul::start(Mode::Locked);
    consul.put("zone/host", "remote");
    // More than one transaction can ask about, and all before the hidden one.
    (0..70).for_each(|n| consul.put(&format!("many/{n}"), "1"));
    let allowed = r#"key_prefix "app/" { policy = "read" }"#;
    let (policy, token) = consul.grant("changing", allowed);
    let set_rules = |rules: &str| {
        consul.admin.json("PUT", &format!("/v1/acl/policy/{policy}"), json!({"Name": "changing", "Rules": rules}));
    };
    let spec = with(consul.direct(), json!({"token": token, "timeout": 2}));
    let [config, unwatched] = [true, false].map(|watch| builder::<Consul>(spec.clone()).watch(watch).load().unwrap());
    set_rules(&format!(r#"{allowed} key_prefix "app/zone/" {{ policy = "deny" }}"#));
    consul.admin.json("DELETE", "/v1/kv/app/many/?recurse", Value::Null);
    assert!(fails(&config).details().contains("may no longer read the key 'zone/host'"));
    assert!(unwatched.reload().unwrap_err().details().contains("zone/host"));
    assert_eq!(config.get_string("zone.host").unwrap(), "remote");

    set_rules(allowed);
    unwatched.reload().unwrap();
    assert!(!unwatched.has("many") && unwatched.has("zone.host"));
    recovers(&config);
}

#[test]
fn keys_that_never_rest_are_asked_for_four_times_a_second() {
    let mut consul = Consul::start(Mode::Open);
    let proxy = Proxy::before(consul.port());
    let began = Instant::now();
    let config = builder::<Consul>(consul.spec(Access::at(proxy.port))).load().unwrap();
    (0..200).for_each(|n| consul.put("name", &n.to_string()));
    becomes(&config, "name", "199");
    let queries = proxy.sent().matches("&index=").count() as u128;
    assert!(queries <= 2 + began.elapsed().as_millis() / 250, "{queries}");
}

#[test]
fn a_reply_that_a_newer_server_marks_as_filtered_is_an_error() {
    let consul = Consul::start(Mode::Open);
    let proxy = Proxy::before(consul.port());
    proxy.answer("HTTP/1.1 200 OK\r\nX-Consul-Index: 5\r\nX-Consul-Results-Filtered-By-ACLs: true\r\n\r\n[]");
    assert!(unavailable::<Consul>(consul.spec(Access::at(proxy.port))).details().contains("only some"));
}

#[test]
fn other_writes_neither_change_an_empty_prefix_nor_make_it_spin() {
    let mut consul = Consul::start(Mode::Open);
    let proxy = Proxy::before(consul.port());
    let began = Instant::now();
    let config = builder::<Consul>(consul.spec(Access::at(proxy.port))).load().unwrap();
    (0..200).for_each(|n| consul.write("other", &n.to_string()));
    let requests = proxy.sent().matches("GET ").count() as u128;
    assert!(requests <= 4 + began.elapsed().as_millis() / 100, "{requests}");
    consul.put("name", "after");
    becomes(&config, "name", "after");
    assert_eq!(config.version(), 2);
}

#[test]
fn an_index_that_falls_is_followed() {
    let (mut old, mut restored) = (Consul::start(Mode::Open), Consul::start(Mode::Open));
    (0..50).for_each(|n| old.put("name", &n.to_string()));
    restored.put("name", "restored");
    let proxy = Proxy::before(old.port());
    let config = builder::<Consul>(with(old.spec(Access::at(proxy.port)), json!({"timeout": 2}))).load().unwrap();
    proxy.cut();
    proxy.lead_to(restored.port());
    becomes(&config, "name", "restored");
    restored.put("name", "later");
    becomes(&config, "name", "later");
}

#[test]
fn a_server_that_is_replaying_its_log_gives_no_old_content() {
    let mut consul = Consul::start(Mode::Open);
    for n in 0..300 {
        let set = |at| json!({"KV": {"Verb": "set", "Key": format!("other/{n}/{at}"), "Value": encode("x")}});
        consul.admin.json("PUT", "/v1/txn", (0..64).map(set).collect());
    }
    consul.put("name", "last");
    let spec = consul.direct();
    consul.stop();
    thread::scope(|scope| {
        scope.spawn(|| {
            eventually("a load", || {
                let loaded = builder::<Consul>(spec.clone()).watch(false).load();
                loaded.map(|config| assert_eq!(config.get_string("name").unwrap(), "last")).is_ok()
            });
        });
        consul.resume();
    });
}

#[test]
fn a_url_takes_consuls_variables_and_a_datacenter() {
    let mut consul = Consul::start(Mode::Locked);
    consul.put("name", "by url");
    let spec = consul.direct();
    let text = |pointer| spec.pointer(pointer).unwrap().as_str().unwrap();
    let variables = [("CONSUL_HTTP_TOKEN", text("/token")), ("CONSUL_CACERT", text("/tls/ca_file"))];
    let load = |datacenter| {
        let url = format!("consul+https://127.0.0.1:{}/app#datacenter={datacenter}", consul.port());
        base().source(source_from_url(&url, &variables).unwrap()).load()
    };
    assert_eq!(load("dc1").unwrap().get_string("name").unwrap(), "by url");
    assert!(load("nowhere").unwrap_err().details().contains("datacenter"));
}

#[test]
fn a_token_file_and_a_login_serve_as_they_serve_consuls_own_client() {
    let (mut consul, home) = (Consul::start(Mode::Locked), tempfile::TempDir::new().unwrap());
    consul.put("name", "found");
    let (spec, file) = (consul.direct(), home.path().join("token"));
    let (token, server) = (spec["token"].as_str().unwrap(), spec["address"].as_str().unwrap());
    let rules = format!("auth_basic test; auth_basic_user_file users; location / {{ proxy_pass {server}; }}");
    let gateway = server_tests::nginx::Nginx::with(Mode::Open, &rules);
    let address = format!("127.0.0.1:{}", gateway.port());
    for (in_file, in_variable, login, is_read) in [
        (&*format!("{token}\n"), "canary", "reader:reader-pa55word", true),
        ("", token, "reader:reader-pa55word", true),
        ("canary", token, "reader:reader-pa55word", false),
        (token, "", "reader:canary@/:", false),
    ] {
        std::fs::write(&file, in_file).unwrap();
        let variables = [
            ("CONSUL_HTTP_ADDR", &*address),
            ("CONSUL_HTTP_TOKEN_FILE", file.to_str().unwrap()),
            ("CONSUL_HTTP_TOKEN", in_variable),
            ("CONSUL_HTTP_AUTH", login),
        ];
        let mut client = server_tests::command("consul", home.path());
        let theirs = client.envs(variables).args(["kv", "get", "app/name"]).output().unwrap();
        let ours = base().source(source_from_url(&format!("consul://{address}/app"), &variables).unwrap()).load();
        assert_eq!(ours.is_ok(), is_read, "{in_file}: {ours:?}");
        assert!(!format!("{ours:?}").contains("canary"), "{ours:?}");
        // Consul 1.7 has the variable win over the file, and later versions the file.
        if in_file.is_empty() || in_variable.is_empty() {
            assert_eq!(theirs.status.success(), is_read, "{theirs:?}");
        }
    }
}

/// This edition has neither, so they are looked for on the wire.
#[test]
fn a_namespace_and_a_partition_are_sent() {
    let consul = Consul::start(Mode::Open);
    let proxy = Proxy::before(consul.port());
    let variables = [("CONSUL_NAMESPACE", "team a"), ("CONSUL_PARTITION", "east")];
    let source = source_from_url(&format!("consul://127.0.0.1:{}/app", proxy.port), &variables).unwrap();
    assert!(base().source(source).load().unwrap_err().details().contains("Enterprise"));
    assert!(proxy.sent().contains("&ns=team%20a&partition=east "), "{}", proxy.sent());
}

#[test]
fn a_key_that_the_server_finds_invalid_is_no_outage() {
    let (consul, folder) = (Consul::start(Mode::Open), tempfile::TempDir::new().unwrap());
    let proxy = Proxy::before(consul.port());
    let spec = with(consul.spec(Access::at(proxy.port)), json!({"cache": folder.path().join("cache")}));
    let load = || builder::<Consul>(spec.clone()).watch(false).load();
    load().unwrap();
    let answer =
        |body: &str| proxy.answer(format!("HTTP/1.1 500 Error\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
    answer("No cluster leader");
    load().unwrap();
    answer("invalid key name, leading/trailing spaces are not allowed");
    assert!(load().unwrap_err().details().contains("invalid key name"));
}
