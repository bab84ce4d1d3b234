use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use dagstack_config::{Config, HttpSource, Reason, Tls, limits, source_from_url};
use serde_json::json;
use server_tests::{
    Ca, Mode, Store, eventually,
    nginx::Nginx,
    suite,
    suite::{Heard, base, becomes, builder, fails, unavailable},
    with,
};

suite!(Nginx);
suite!(Nginx: starts_from_its_cache, substitutes_on_request, refuses_an_endless_reply);

fn load(source: HttpSource) -> dagstack_config::Result<Config> {
    base().source(source).watch(false).load()
}

#[test]
fn an_unchanged_document_is_not_sent_again() {
    let mut nginx = Nginx::start(Mode::Open);
    let config = builder::<Nginx>(nginx.direct()).load().unwrap();
    eventually("a poll with a tag", || nginx.requests().iter().any(|line| line.starts_with("304")));
    nginx.put("name", "changed");
    becomes(&config, "name", "changed");
}

#[test]
fn changes_of_one_size_within_one_second_are_all_seen() {
    let mut nginx = Nginx::start(Mode::Open);
    let config = builder::<Nginx>(nginx.direct()).load().unwrap();
    for n in 10..30 {
        nginx.put("name", &n.to_string());
        becomes(&config, "name", &n.to_string());
    }
}

#[test]
fn a_document_keeps_its_types_and_a_bad_one_changes_nothing() {
    let nginx = Nginx::start(Mode::Open);
    let path = nginx.serve("app.yaml", "db: {pool_size: 7}\nname: yaml");
    let spec = with(nginx.direct(), json!({"url": nginx.url("app.yaml")}));
    let config = builder::<Nginx>(spec.clone()).load().unwrap();
    assert_eq!(config.get("db.pool_size").unwrap(), 7.into());
    let heard = Heard::on(&config);
    for (n, bad) in ["name: [", "", "just text"].into_iter().enumerate() {
        nginx.serve("app.yaml", bad);
        fails(&config);
        nginx.serve("app.yaml", format!("db: {{pool_size: 7}}\nname: v{n}"));
        heard.expect(&[&format!("name=v{n}")]);
    }
    std::fs::remove_file(path).unwrap();
    assert!(fails(&config).details().contains("404"));
    unavailable::<Nginx>(spec);
}

#[test]
fn a_document_that_says_it_is_too_large_is_refused() {
    let nginx = Nginx::start(Mode::Open);
    File::create(nginx.serve("large", "")).unwrap().set_len(limits::SOURCE_BYTES as u64 + 1).unwrap();
    assert_eq!(load(HttpSource::new(nginx.url("large"))).unwrap_err().reason(), Reason::ParseError);
}

#[test]
fn credentials_follow_a_redirect_only_to_the_same_server() {
    let mut other = Nginx::start(Mode::Open);
    other.put("name", "other");
    let redirects = format!(
        "location /near {{ return 302 /app.json; }} location /far {{ return 307 {}; }}
         location /loop {{ return 301 /loop; }}",
        other.url("app.json")
    );
    let nginx = Nginx::with(Mode::Open, &redirects);
    let source = |name| HttpSource::new(nginx.url(name)).token("t0ken").header("X-Api-Key", "k3y");
    load(source("near")).unwrap();
    eventually("the log", || nginx.requests() == ["302 /near Bearer t0ken k3y", "200 /app.json Bearer t0ken k3y"]);

    assert_eq!(load(source("far")).unwrap().get_string("name").unwrap(), "other");
    load(HttpSource::new(nginx.url("far").replace("://", "://user:pw@"))).unwrap();
    eventually("the other's log", || other.requests() == ["200 /app.json - -"; 2]);
    assert!(load(source("loop")).unwrap_err().details().contains("more than 5"));
}

#[test]
fn a_redirect_cannot_leave_tls() {
    let plain = Nginx::start(Mode::Open);
    let nginx = Nginx::with(Mode::Locked, &format!("return 302 {};", plain.url("app.json")));
    assert!(unavailable::<Nginx>(nginx.direct()).details().contains("not followed"));
    assert!(plain.requests().is_empty());
}

#[test]
fn a_certificate_must_name_the_host_unless_the_check_is_off() {
    let nginx = Nginx::with(Mode::Locked, "location / { auth_basic off; }");
    let by_name = || HttpSource::new(nginx.url("app.json").replace("127.0.0.1", "localhost"));
    let error = load(by_name().tls(Tls::new().ca_file(&nginx.ca().unwrap().file))).unwrap_err();
    assert!(error.details().contains("not valid for name"), "{error}");
    load(by_name().tls(Tls::new().insecure(true))).unwrap();
}

#[test]
fn a_client_certificate_is_presented() {
    let clients = Ca::generate();
    let verify = format!("ssl_verify_client on; ssl_client_certificate {};", clients.file.display());
    let nginx = Nginx::with(Mode::Locked, &verify);
    unavailable::<Nginx>(nginx.direct());
    let (mut spec, identity) = (nginx.direct(), clients.issue("client"));
    spec["tls"] = with(spec["tls"].take(), json!({"cert_file": identity.cert_file, "key_file": identity.key_file}));
    builder::<Nginx>(spec).load().unwrap();
}

#[test]
fn a_url_shows_neither_its_password_nor_its_query() {
    let nginx = Nginx::start(Mode::Open);
    let url = |name| nginx.url(name).replace("://", "://user:pa55@") + "?signature=s1gned#poll_interval=1m";
    let source = source_from_url(&url("app.json"), &[]).unwrap();
    let config = base().source(source.clone()).load().unwrap();
    assert_eq!(config.source_ids().pop().unwrap(), nginx.url("app.json"));
    let error = base().source(source_from_url(&url("none"), &[]).unwrap()).load().unwrap_err();
    let printed = format!("{source:?} {config:?} {error} {error:?}");
    assert!(!printed.contains("pa55") && !printed.contains("s1gned"), "{printed}");
}

#[test]
fn the_cache_of_one_query_does_not_serve_another() {
    let (nginx, folder) = (Nginx::start(Mode::Open), tempfile::TempDir::new().unwrap());
    let url = nginx.url("app.json");
    let cached = |query| load(HttpSource::new(format!("{url}?env={query}")).cache(folder.path().join("cache")));
    cached("staging").unwrap();
    drop(nginx);
    cached("staging").unwrap();
    assert!(cached("production").unwrap_err().details().contains("it belongs to"));
}

#[test]
fn a_toml_document_is_cached_as_toml() {
    let (nginx, folder) = (Nginx::start(Mode::Open), tempfile::TempDir::new().unwrap());
    nginx.serve("app.toml", "db.host = 'cached'");
    let url = nginx.url("app.toml");
    let cached = || load(HttpSource::new(&url).cache(folder.path().join("cache"))).unwrap();
    cached();
    drop(nginx);
    assert_eq!(cached().get_string("db.host").unwrap(), "cached");
}

fn serve_at(nginx: &Nginx, name: &str, content: &str, modified: SystemTime) {
    let draft = nginx.serve("dated", content);
    File::open(&draft).unwrap().set_modified(modified).unwrap();
    std::fs::rename(&draft, draft.with_file_name(name)).unwrap();
}

#[test]
fn a_tag_is_not_believed_after_a_redirect_has_moved() {
    let rules = "location /latest { if (-f $document_root/released) { return 302 /v2.yaml; } return 302 /v1.yaml; }";
    let nginx = Nginx::with(Mode::Open, rules);
    // One time and one size, as in a container's image, make one tag.
    let built = SystemTime::now() - Duration::from_secs(60);
    ["v1", "v2"].iter().for_each(|name| serve_at(&nginx, &format!("{name}.yaml"), &format!("name: {name}"), built));
    let config = builder::<Nginx>(with(nginx.direct(), json!({"url": nginx.url("latest")}))).load().unwrap();
    eventually("a poll with a tag", || nginx.requests().iter().any(|line| line.starts_with("304")));
    nginx.serve("released", "");
    becomes(&config, "name", "v2");
}

#[test]
fn a_tag_made_from_a_time_that_has_not_passed_is_not_used() {
    let (nginx, ahead) = (Nginx::start(Mode::Open), SystemTime::now() + Duration::from_secs(600));
    serve_at(&nginx, "app.json", r#"{"name": "a"}"#, ahead);
    let config = builder::<Nginx>(nginx.direct()).load().unwrap();
    serve_at(&nginx, "app.json", r#"{"name": "b"}"#, ahead);
    becomes(&config, "name", "b");
}

#[test]
fn a_server_is_left_alone_for_as_long_as_it_asks() {
    for time in ["300", "Fri, 01 Jan 2100 00:00:00 GMT", "1"] {
        let rules = format!(r#"add_header Retry-After "{time}" always; if (-f $document_root/busy) {{ return 429; }}"#);
        let mut nginx = Nginx::with(Mode::Open, &rules);
        let config = builder::<Nginx>(nginx.direct()).load().unwrap();
        let busy = nginx.serve("busy", "");
        assert!(fails(&config).details().contains("429"));
        if time == "1" {
            std::fs::remove_file(busy).unwrap();
            nginx.put("name", "later");
            becomes(&config, "name", "later");
        } else {
            assert!(config.reload().unwrap_err().details().contains("429"));
            eventually("one refusal", || nginx.requests().iter().filter(|line| line.starts_with("429")).count() == 1);
        }
    }
}

#[test]
fn a_request_asks_for_a_fresh_reply() {
    let echo = r#"location /echo { return 200 "name: $http_cache_control and $http_accept_encoding"; }
                  location /packed { add_header Content-Encoding gzip; return 200 "packed"; }"#;
    let nginx = Nginx::with(Mode::Open, echo);
    let sent = |source| load(source).unwrap().get_string("name").unwrap();
    assert_eq!(sent(HttpSource::new(nginx.url("echo"))), "no-cache and gzip");
    assert_eq!(sent(HttpSource::new(nginx.url("echo")).header("cache-control", "max-age=9")), "max-age=9 and gzip");
    assert!(load(HttpSource::new(nginx.url("packed"))).unwrap_err().details().contains("damaged"));
}

#[test]
fn a_gzip_reply_is_read_within_the_size_limit() {
    let rules =
        "gzip on; gzip_types *; gzip_min_length 0; location /br { add_header Content-Encoding br; return 200 x; }";
    let nginx = Nginx::with(Mode::Open, rules);
    let proxy = server_tests::Proxy::before(nginx.port());
    let source =
        |name| HttpSource::new(format!("http://127.0.0.1:{}/{name}", proxy.port)).timeout(server_tests::PATIENCE);
    let long = "x".repeat(1 << 20);
    nginx.serve("long.yaml", format!("name: {long}"));
    assert_eq!(load(source("long.yaml")).unwrap().get_string("name").unwrap(), long);
    nginx.serve("past.yaml", vec![b' '; limits::SOURCE_BYTES + 1]);
    let error = load(source("past.yaml")).unwrap_err();
    assert!(error.reason() == Reason::ParseError && error.details().contains("64 MiB"), "{error}");
    assert!(proxy.received() < long.len(), "the replies were compressed");
    assert!(load(source("br")).unwrap_err().details().contains("compressed with br"));
}

#[test]
fn two_logins_for_one_header_are_refused() {
    let with_token = |url| HttpSource::new(url).token("t");
    for source in
        [with_token("http://u:p@127.0.0.1:1/"), with_token("http://127.0.0.1:1/").header("authorization", "x")]
    {
        assert_eq!(load(source).unwrap_err().reason(), Reason::ValidationFailed);
    }
}
