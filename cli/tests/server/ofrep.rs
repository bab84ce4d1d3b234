use std::fs;

use dagstack_config::{Config, Map, store::Store};
use serde_json::{Value, json};

use crate::{
    rig::{Reply, Server, eventually, serving, token},
    support::Folder,
};

pub const FLAGS: &str = "POST /ofrep/v1/evaluate/flags";

fn sample() -> Value {
    json!({
        "$segments": {"eu": [{"country": ["DE", "FR"]}]},
        "plain": {"percentage": 40, "allow": ["customer-1"], "deny": ["customer-2"]},
        "off": {"default": true, "killed": true},
        "team/layout": {
            "variants": {"classic": "c", "wizard": "w"},
            "default": "classic",
            "rules": [
                {"when": {"plan": "enterprise", "$segment": "eu"}, "serve": "wizard"},
                {"when": {"seats": {"gte": 10}}, "split": {"classic": 50, "wizard": 50}},
            ],
        },
        "limits": {"variants": {"low": {"rate": 1}, "high": {"rate": 9}}, "default": "low", "killed": true,
                   "rules": [{"serve": "high"}]},
        "theirs": {"state": "ENABLED", "variants": {"a": 1, "b": 2}, "defaultVariant": "a", "metadata": {"team": "web"},
                   "targeting": {"fractional": [["a", 50], ["b", 50]]}},
    })
}

pub fn ask(server: &Server, token: &str, key: &str, context: Value) -> Reply {
    server.call(token, &format!("{FLAGS}/{key}"), json!({"context": context}))
}

fn header<'a>(reply: &'a Reply, name: &str) -> Option<&'a str> {
    reply.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

#[test]
fn every_answer_is_the_librarys() {
    let (folder, server) = serving();
    server.register("flags", sample());
    let web = token(&folder, "web --evaluate-only");
    let store = Store::open(folder.path().join("config").to_string_lossy()).unwrap();
    let config = Config::builder().source(store.source(["flags"])).load().unwrap();
    let flags = config.flags("flags").unwrap().snapshot();
    let (mut random, mut reasons) = (fastrand::Rng::with_seed(1), std::collections::BTreeSet::new());
    for number in 0..60 {
        let id = if number == 0 { String::new() } else { format!("customer-{number}") };
        let mut context = json!({
            "plan": random.choice(["free", "enterprise"]),
            "country": random.choice(["DE", "US"]),
            "seats": random.u8(..20),
        });
        let attributes: Map = dagstack_config::Value::from(context.clone()).as_map().unwrap().clone();
        context["targetingKey"] = json!(id);
        let bulk = server.call(&web, FLAGS, json!({"context": context})).json();
        let bulk = bulk["flags"].as_array().unwrap();
        assert_eq!(bulk.len(), 5);
        for answer in bulk {
            let key = answer["key"].as_str().unwrap();
            let ours = flags.evaluate_with(key, &id, &attributes).unwrap();
            let reason = ours.reason.open_feature().replace("DEFAULT", "STATIC");
            assert_eq!(
                json!([answer["value"], answer["variant"], answer["reason"]]),
                json!([ours.value, ours.variant.as_deref(), reason]),
                "{key} for {context}"
            );
            assert_eq!(&ask(&server, &web, key, context.clone()).json(), answer);
            reasons.insert(reason);
        }
    }
    assert_eq!(Vec::from_iter(reasons), ["DISABLED", "SPLIT", "STATIC", "TARGETING_MATCH"]);
    assert_eq!(ask(&server, &web, "theirs", json!({})).json()["metadata"], json!({"team": "web"}));
    assert_eq!(ask(&server, &web, "team%2Flayout", json!({})).json()["value"], "c");
}

#[test]
fn a_tag_follows_the_answers() {
    let (_folder, server) = serving();
    server.register("flags", sample());
    let bulk = |id: &str, known: &str| {
        server.call(
            &server.admin,
            &format!("{FLAGS}\nIf-None-Match: {known}"),
            json!({"context": {"targetingKey": id}}),
        )
    };
    let first = bulk("customer-1", "\"other\"");
    let tag = header(&first, "etag").unwrap();
    for known in [tag, &format!("W/{tag}"), &format!("\"other\", {tag}")] {
        let reply = bulk("customer-1", known);
        assert_eq!((reply.status, &*reply.text, header(&reply, "etag")), (304, "", Some(tag)));
    }
    assert_eq!(bulk("customer-2", tag).status, 200);

    let mut flags = sample();
    flags["plain"]["description"] = json!("No answer changes");
    server.set("flags", flags.clone());
    assert_eq!(bulk("customer-1", tag).status, 304);
    flags["plain"]["killed"] = json!(true);
    server.set("flags", flags);
    let killed = json!({"key": "plain", "value": false, "reason": "DISABLED", "variant": "off"});
    assert!(bulk("customer-1", tag).json()["flags"].as_array().unwrap().contains(&killed));
}

#[test]
fn a_failure_has_the_protocols_form() {
    let (_folder, server) = serving();
    let code = |reply: Reply| format!("{} {}", reply.status, reply.json()["errorCode"].as_str().unwrap());
    assert_eq!(server.call(&server.admin, FLAGS, json!({})).json(), json!({"flags": []}));
    server.register("flags", sample());
    for key in ["absent", "$segments"] {
        assert_eq!(code(ask(&server, &server.admin, key, json!({}))), "404 FLAG_NOT_FOUND");
    }
    for request in [FLAGS.to_owned(), format!("{FLAGS}/plain")] {
        for (body, expected) in [
            ("{", "400 PARSE_ERROR"),
            ("[]", "400 PARSE_ERROR"),
            (&"[".repeat(10_000), "400 PARSE_ERROR"),
            (r#"{"context": 1}"#, "400 INVALID_CONTEXT"),
            (r#"{"context": {"targetingKey": 7}}"#, "400 INVALID_CONTEXT"),
        ] {
            assert_eq!(code(Reply::read(server.send(&server.admin, &request, body))), expected);
        }
    }
    assert_eq!(ask(&server, &server.admin, "plain", json!({"padding": "x".repeat(60_000)})).status, 200);
    // The length alone is refused. A body that followed could reset the connection before the reply is read.
    let mut socket = server.connect();
    let head = format!("{FLAGS} HTTP/1.0\r\nX-API-Key: {}\r\nContent-Length: 65537\r\n\r\n", server.admin);
    std::io::Write::write_all(&mut socket, head.as_bytes()).unwrap();
    assert_eq!(code(Reply::read(socket)), "400 INVALID_CONTEXT");
}

#[test]
fn a_flag_that_cannot_be_read_fails_alone_and_its_kill_holds() {
    let (folder, server) = serving();
    let variants = json!({"a": "first", "b": "${UNSET}"});
    let flags = json!({
        "$segments": {"staff": [{"email": "${UNSET}"}], "eu": [{"country": "DE"}]},
        "fine": {"percentage": "${SHARE:100}", "description": "${UNSET}", "rules": [{"when": {"$segment": "eu"}, "serve": false}]},
        "denies": {"default": true, "deny": ["${UNSET}"]},
        "for_staff": {"rules": [{"when": {"$segment": "staff"}, "serve": true}]},
        "killed": {"percentage": "${UNSET}", "killed": true},
        "killed_variants": {"variants": variants, "default": "a", "killed": true},
        "killed_unknown": {"variants": variants, "default": "b", "killed": true},
        "disabled": {"state": "DISABLED", "variants": {"a": 1}, "defaultVariant": "a"},
        "ratio": {"variants": {"all": 1, "half": 0.5}, "default": "all"},
    });
    server.register("flags", flags);
    let answer = |key| {
        let reply = ask(&server, &server.admin, key, json!({"targetingKey": "ada"})).json();
        format!("{} {}", reply["value"], reply["reason"].as_str().or(reply["errorCode"].as_str()).unwrap())
    };
    for (key, expected) in [
        ("fine", "true SPLIT"),
        ("denies", "null PARSE_ERROR"),
        ("for_staff", "null PARSE_ERROR"),
        ("killed", "false DISABLED"),
        ("killed_variants", "\"first\" DISABLED"),
        ("killed_unknown", "null DISABLED"),
        ("disabled", "null DISABLED"),
        ("ratio", "1.0 STATIC"),
    ] {
        assert_eq!(answer(key), expected, "{key}");
    }
    folder.write("config/flags.yaml", "value:\n  fine: {killed: true}\n  other: {percentge: 1}\n");
    eventually("the kill in the refused edit holds", || answer("fine") == "false DISABLED");
}

#[test]
fn a_token_that_only_evaluates_sees_no_rule_list_or_secret() {
    let (folder, server) = serving();
    let flags = json!({
        "password_reset": {"variants": {"a": "classic"}, "default": "a"},
        "listed": {"allow": ["hunter2"], "description": "hunter2", "rules": [{"when": {"hunter2": "hunter2"}, "serve": true}]},
        "backend": {"variants": {"open": {"host": "a"}, "shut": {"password": "hunter2"}}, "default": "shut",
                    "rules": [{"when": {"plan": "free"}, "serve": "open"}]},
        "by_default": {"variants": {"a": "${API_TOKEN:hunter2}"}, "default": "a"},
        "broken": {"variants": {"a": "postgres://app:hunter2@db/app", "b": "${UNSET}"}, "default": "a", "killed": true},
        "theirs": {"state": "ENABLED", "variants": {"a": 1}, "defaultVariant": "a", "metadata": {"api_key": "hunter2"},
                   "targeting": {"cat": ["hunter2", {"var": "plan"}]}},
    });
    server.register("flags", flags);
    server.register("payroll", json!({"rate": {"variants": {"a": "hunter2"}, "default": "a"}}));
    let web = token(&folder, "web --evaluate-only");
    let bulk = server.call(&web, FLAGS, json!({"context": {"targetingKey": "ada"}}));
    assert!(bulk.status == 200 && !bulk.text.contains("hunter2"), "{bulk:?}");
    assert_eq!(ask(&server, &web, "password_reset", json!({})).json()["value"], "classic");
    assert_eq!(ask(&server, &web, "backend", json!({})).json()["errorCode"], "GENERAL");
    assert_eq!(ask(&server, &web, "backend", json!({"plan": "free"})).json()["value"], json!({"host": "a"}));
    assert_eq!(ask(&server, &server.admin, "backend", json!({})).json()["value"], json!({"password": "hunter2"}));

    let of = |token: &str, id: &str| {
        server.call(token, &format!("POST /v1/entries/{id}/ofrep/v1/evaluate/flags"), json!({}))
    };
    assert_eq!(of(&web, "payroll").text, of(&web, "absent").text);
    assert_eq!(of(&token(&folder, "other --evaluate-only --id other"), "flags").status, 403);

    // The console's own calls hide a variant as its form does.
    let shown = server.ok("POST /v1/entries/flags/flags/evaluate", json!({"key": "backend"}));
    assert_eq!(shown["value"], json!({"password": "[MASKED]"}));
    let listed = server.ok("GET /v1/entries/flags/flags", Value::Null);
    let backend = listed["flags"].as_array().unwrap().iter().find(|flag| flag["key"] == "backend").unwrap();
    assert_eq!(backend["variants"]["shut"], shown["value"]);

    assert_eq!(folder.run("token revoke web").status, 0);
    assert_eq!(ask(&server, &web, "listed", json!({})).status, 401);
}

#[test]
fn the_file_of_tokens_stays_one_that_the_first_release_reads() {
    // That release refuses a file with any other field, and admits a secret whose SHA-256 is all of `sha256`.
    let released = json!({"name": "old", "read_only": false, "ids": null, "created_at": "2026-01-01T00:00:00Z",
                          "sha256": "77291319b8b1ce12452e67213b532f859dee892f57d228cad3310e7696849908"});
    let folder = Folder::with(&[("tokens.json", &json!({"tokens": [released]}).to_string())]);
    let web = token(&folder, "web --evaluate-only --tokens tokens.json");
    let kept: Value = serde_json::from_slice(&fs::read(folder.path().join("tokens.json")).unwrap()).unwrap();
    let names = |token: &Value| std::collections::BTreeSet::from_iter(token.as_object().unwrap().keys().cloned());
    assert_eq!((&kept["tokens"][0], names(&kept["tokens"][1])), (&released, names(&released)));
    assert!(!kept["tokens"][1]["sha256"].as_str().unwrap().bytes().all(|byte| byte.is_ascii_hexdigit()));

    let server = Server::start(&folder, "--tokens tokens.json");
    assert_eq!([server.get("dsc_released", "/v1/entries").status, server.get(&web, "/v1/entries").status], [200, 403]);
    assert!(folder.run("token list --tokens tokens.json").out.contains("evaluate-only"));
}

#[test]
fn only_the_named_origins_may_evaluate_and_none_may_do_more() {
    let folder = Folder::with(&[]);
    let server = Server::start(&folder, "--allow-origin HTTPS://Shop.example:443/,capacitor://localhost");
    server.register("flags", sample());
    let from = |origin: &str, token: &str, request: &str| {
        let asks = "Access-Control-Request-Method: POST\nAccess-Control-Request-Headers: authorization,if-none-match";
        server.call(token, &format!("{request}\nOrigin: {origin}\n{asks}"), json!({}))
    };
    let (preflight, shop) = ("OPTIONS /ofrep/v1/evaluate/flags", "https://shop.example");
    let requests = [("", preflight), (&server.admin, FLAGS), ("", FLAGS), (&server.admin, &format!("{FLAGS}/absent"))];
    for (token, request) in requests {
        for origin in [shop, "capacitor://localhost"] {
            assert_eq!(header(&from(origin, token, request), "access-control-allow-origin"), Some(origin), "{request}");
        }
        for origin in ["http://shop.example", "https://shop.example.org", "https://shop.example:8443", "null"] {
            let reply = from(origin, token, request);
            assert!(!reply.head.contains("access-control") && header(&reply, "vary") == Some("origin"), "{reply:?}");
        }
    }
    assert_eq!(header(&from(shop, "", preflight), "access-control-allow-headers"), Some("authorization,if-none-match"));
    for request in ["OPTIONS /v1/entries/flags/value", "GET /v1/entries/flags", "POST /v1/entries/flags/flags/evaluate"]
    {
        assert!(!from(shop, &server.admin, request).head.contains("access-control"), "{request}");
    }
    for origin in
        ["*", "null", "shop.example", "https://*.example", "https://shop.example/app", "https://a@shop.example"]
    {
        assert_eq!(folder.run(&format!("serve --listen 0 --allow-origin {origin}")).status, 2, "{origin}");
    }
}
