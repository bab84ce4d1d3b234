use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    net::TcpStream,
    thread,
    time::Instant,
};

use dagstack_config::{Config, KubernetesSecretSource, KubernetesSource, Reason::*, Result, Tls};
use serde_json::{Value, json};
use server_tests::{
    PATIENCE, Port, Proxy, Store,
    etcd::encode,
    eventually,
    http::url,
    kubernetes::{ADMIN_TOKEN, Cluster, ConfigMap, NAME, Namespace},
    rotation::{assert_fails, recovers, reports, resolve},
    suite::{becomes, builder},
    with,
};

use crate::namespace;

fn load(namespace: &Namespace, options: Value) -> Result<Config> {
    builder::<ConfigMap>(with(with(namespace.spec(), json!({"name": NAME})), options)).load()
}

#[test]
fn text_documents_and_binary_data_are_read() {
    let namespace = namespace();
    let data = json!({"DB_POOLSIZE": "9", "app.yaml": "db: {host: remote}\nlist: [1, 2]", "a.b": "${HOME}", "no": ""});
    namespace.put("configmaps", NAME, json!({"data": data, "binaryData": {"greeting": encode("héllo")}}));
    let config = load(&namespace, json!({})).unwrap();
    assert_eq!(config.get_int("db.pool_size").unwrap(), 9);
    assert_eq!(config.get_int("list[1]").unwrap(), 2);
    for (path, value) in [("db.host", "remote"), ("greeting", "héllo"), (r"a\.b", "${HOME}"), ("no", "")] {
        assert_eq!(config.get_string(path).unwrap(), value);
    }

    namespace.put("configmaps", NAME, json!({"binaryData": {"logo": encode([0xC3, 0x28])}}));
    reports(&config, "'logo' or its value is not UTF-8");
    assert_eq!(config.get_string("db.host").unwrap(), "remote");
    // Nearly the most that a ConfigMap holds, and six times that on the wire.
    let large = "<".repeat(400_000);
    namespace.put_config_map(json!({"large": large}));
    eventually("the large value", || config.get_string("large").is_ok_and(|value| value == large));
    assert_eq!(config.get_string("db.host").unwrap(), "localhost");
}

#[test]
fn a_toml_document_is_read_and_followed() {
    let namespace = namespace();
    namespace.put_config_map(json!({"app.toml": "[db]\nhost = 'first'\n"}));
    let config = load(&namespace, json!({})).unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "first");
    namespace.put_config_map(json!({"app.toml": "[db]\nhost = second\n"}));
    reports(&config, "app.toml:2:8");
    namespace.put_config_map(json!({"app.toml": "db.host = 'third'"}));
    eventually("the mended document", || config.get_string("db.host").is_ok_and(|host| host == "third"));
}

#[test]
fn an_absent_config_map_is_an_error_unless_it_is_optional() {
    let namespace = namespace();
    assert_fails(load(&namespace, json!({})), SourceUnavailable, "no such ConfigMap");
    let nowhere = json!({"namespace": "nowhere", "token": ADMIN_TOKEN});
    assert_fails(load(&namespace, nowhere.clone()), SourceUnavailable, "no such ConfigMap");
    load(&namespace, with(nowhere, json!({"optional": true}))).unwrap();

    let optional = load(&namespace, json!({"optional": true})).unwrap();
    assert_eq!(optional.get_string("db.host").unwrap(), "localhost");
    namespace.put_config_map(json!({"db.host": "first"}));
    becomes(&optional, "db.host", "first");
    let required = load(&namespace, json!({})).unwrap();

    namespace.delete("configmaps", NAME);
    becomes(&optional, "db.host", "localhost");
    reports(&required, "no such ConfigMap");
    assert_eq!(required.get_string("db.host").unwrap(), "first");
    namespace.put_config_map(json!({"db.host": "second"}));
    for config in [&optional, &required] {
        becomes(config, "db.host", "second");
        recovers(config);
    }
}

#[test]
fn a_role_for_one_name_is_enough_and_a_denial_is_never_an_empty_layer() {
    let namespace = namespace();
    namespace.put_config_map(json!({"db.host": "first"}));
    namespace.put("configmaps", "other", json!({"data": {"db.host": "other"}}));
    assert_fails(load(&namespace, json!({"name": "other", "optional": true})), SourceUnavailable, "forbidden");
    let only_gets = json!({"token": namespace.new_account("getter", &["get"]), "optional": true});
    assert_fails(load(&namespace, only_gets), SourceUnavailable, "cannot list resource");

    let only_lists = load(&namespace, json!({"token": namespace.new_account("lister", &["list"])})).unwrap();
    reports(&only_lists, "cannot watch resource");
    // Even one who may read both hears only of the one.
    let admin = load(&namespace, json!({"token": ADMIN_TOKEN})).unwrap();
    namespace.put("configmaps", "other", json!({"data": {"db.host": "changed"}}));
    namespace.put_config_map(json!({"db.host": "second"}));
    becomes(&admin, "db.host", "second");
    assert_eq!(admin.version(), 2);

    for name in ["app,metadata.name=other", "app&watch=1", "../secrets", ""] {
        assert_fails(load(&namespace, json!({"name": name})), ValidationFailed, "is not a Kubernetes name");
    }
}

#[test]
fn a_rotated_token_file_is_read_again() {
    let (namespace, file) = (namespace(), tempfile::NamedTempFile::new().unwrap());
    namespace.put_config_map(json!({"db.host": "first"}));
    fs::write(&file, format!("{}\n", namespace.token)).unwrap();
    let config = load(&namespace, json!({"token": null, "token_file": file.path(), "timeout": 1})).unwrap();
    fs::write(&file, "expired").unwrap();
    reports(&config, "401");
    namespace.put_config_map(json!({"db.host": "second"}));
    fs::write(&file, namespace.new_account("next", &["list", "watch"])).unwrap();
    becomes(&config, "db.host", "second");
    recovers(&config);
}

#[test]
fn a_pod_finds_the_server_by_its_variables() {
    let (namespace, file) = (namespace(), tempfile::NamedTempFile::new().unwrap());
    namespace.put_config_map(json!({"fresh": "new"}));
    fs::write(&file, &namespace.token).unwrap();
    let tls = Tls::new().ca_file(&namespace.cluster.ca.file);
    let source = KubernetesSource::new(&namespace.name, NAME).token_file(file.path()).tls(tls);
    let load = |variables: HashMap<String, String>| Config::builder().source(source.clone()).env(variables).load();
    assert_fails(load(HashMap::new()), ValidationFailed, "this is not a pod");
    let variables = [("HOST", "127.0.0.1".to_owned()), ("PORT", namespace.cluster.port.to_string())];
    let config = load(variables.map(|(name, value)| (format!("KUBERNETES_SERVICE_{name}"), value)).into()).unwrap();
    assert_eq!(config.get_string("fresh").unwrap(), "new");
}

#[test]
fn a_watch_that_ends_on_time_resumes_from_its_bookmark_with_no_list() {
    let namespace = namespace();
    namespace.put_config_map(json!({}));
    let gateway = namespace.cluster.gateway(r#"if ($arg_watch) { set $args "timeoutSeconds=4&$args"; }"#);
    let proxy = Proxy::before(gateway.port());
    let config = load(&namespace, json!({"api_server": url(false, proxy.port), "timeout": 60})).unwrap();
    let versions = || -> Vec<String> {
        let sent = proxy.sent();
        sent.split("resourceVersion=").skip(1).filter_map(|rest| Some(rest.split_once(' ')?.0.into())).collect()
    };
    namespace.put("configmaps", "other", json!({}));
    eventually("a watch from a later version", || versions().windows(2).any(|pair| pair[0] != pair[1]));
    namespace.put_config_map(json!({"fresh": "new"}));
    becomes(&config, "fresh", "new");
    assert_eq!(config.version(), 2);
    let sent = proxy.sent();
    assert_eq!(sent.matches("GET ").count() - sent.matches("watch=1").count(), 1, "{sent}");
}

#[test]
fn a_silent_watch_is_checked_and_kept() {
    let namespace = namespace();
    namespace.put_config_map(json!({"large": "x".repeat(100_000)}));
    let gateway = namespace.cluster.gateway("");
    let proxy = Proxy::before(gateway.port());
    let config = load(&namespace, json!({"api_server": url(false, proxy.port), "timeout": 3})).unwrap();
    eventually("the list and a check of the version", || gateway.requests().len() >= 2);
    assert!(proxy.received() < 150_000, "a check transfers no data");
    namespace.put_config_map(json!({"fresh": "new"}));
    becomes(&config, "fresh", "new");
    let sent = proxy.sent();
    assert_eq!((sent.matches("GET ").count(), sent.matches("watch=1").count()), (3, 1), "{sent}");
    let seconds = sent.split_once("timeoutSeconds=").and_then(|(_, rest)| rest.split_once('&')).unwrap().0;
    assert!(seconds.parse::<u32>().unwrap() >= 300);
}

#[test]
fn a_watch_that_is_turned_away_waits_and_resumes_with_no_list() {
    let namespace = namespace();
    namespace.put_config_map(json!({"db.host": "first"}));
    let rules = "add_header Retry-After 2 always; if (-f $document_root/busy$arg_watch) { return 429; }";
    let gateway = namespace.cluster.gateway(rules);
    let (busy, began) = (gateway.serve("busy1", ""), Instant::now());
    let proxy = Proxy::before(gateway.port());
    let config = load(&namespace, json!({"api_server": url(false, proxy.port), "timeout": 60})).unwrap();
    namespace.put_config_map(json!({"db.host": "second"}));
    eventually("three watches", || proxy.sent().matches("watch=1").count() >= 3);
    assert!(began.elapsed().as_secs() >= 4, "each pause is kept");
    fs::remove_file(busy).unwrap();
    becomes(&config, "db.host", "second");
    let sent = proxy.sent();
    assert_eq!(sent.matches("GET ").count() - sent.matches("watch=1").count(), 1, "{sent}");
}

#[test]
fn a_restart_and_410_gone_lose_no_change() {
    let namespace = Namespace::within(Cluster::start());
    namespace.put_config_map(json!({"db.host": "first"}));
    let config = load(&namespace, json!({})).unwrap();
    namespace.cluster.restart();
    namespace.put_config_map(json!({"db.host": "second"}));
    becomes(&config, "db.host", "second");
    recovers(&config);

    // Every watch through this gateway starts before the restart.
    let gateway = namespace.cluster.gateway(r#"if ($arg_watch) { set $args "resourceVersion=2&$args"; }"#);
    let mut probe = TcpStream::connect(("127.0.0.1", gateway.port())).unwrap();
    probe.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(probe, "GET /api/v1/configmaps?watch=1 HTTP/1.0\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\r\n").unwrap();
    let reply = io::read_to_string(probe).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200") && reply.contains(r#""code":410"#), "{reply}");

    let config = load(&namespace, json!({"api_server": url(false, gateway.port())})).unwrap();
    for host in ["third", "fourth", "fifth", "sixth"] {
        namespace.put_config_map(json!({"db.host": host}));
        becomes(&config, "db.host", host);
        assert!(config.status().iter().all(|status| status.healthy));
    }
}

#[test]
fn a_load_comes_back_when_a_busy_server_says_so() {
    let namespace = namespace();
    namespace.put_config_map(json!({"db.host": "remote"}));
    namespace.put_secret(&[("password", b"remote")]);
    let gateway =
        namespace.cluster.gateway("add_header Retry-After 1 always; if (-f $document_root/busy) { return 429; }");
    let api_server = url(false, gateway.port());
    let busy = gateway.serve("busy", "");
    assert_fails(load(&namespace, json!({"api_server": api_server, "timeout": 1})), SourceUnavailable, "429");

    let secrets = KubernetesSecretSource::new().api_server(&api_server).token(&namespace.token).timeout(PATIENCE);
    let patient = json!({"api_server": api_server, "timeout": PATIENCE.as_secs()});
    thread::scope(|scope| {
        let loading = scope.spawn(|| load(&namespace, patient));
        let resolving = scope.spawn(|| resolve(secrets, &format!("k8ssecret:{}/{NAME}", namespace.name)));
        let refusals = |kind| gateway.requests().iter().filter(|line| line.contains(kind)).count();
        eventually("each to be turned away", || refusals("/configmaps") >= 2 && refusals("/secrets") >= 1);
        fs::remove_file(busy).unwrap();
        assert_eq!(loading.join().unwrap().unwrap().get_string("db.host").unwrap(), "remote");
        assert_eq!(resolving.join().unwrap().unwrap(), "remote");
    });
}

#[test]
fn the_cache_of_one_cluster_does_not_serve_another() {
    let (namespace, folder, elsewhere) = (namespace(), tempfile::TempDir::new().unwrap(), Port::free());
    namespace.put_config_map(json!({"db.host": "staging"}));
    let cached = json!({"cache": folder.path().join("cache")});
    load(&namespace, cached.clone()).unwrap();
    let other = with(cached, json!({"api_server": url(true, elsewhere.number)}));
    assert_fails(load(&namespace, other), SourceUnavailable, "it belongs to");
}
