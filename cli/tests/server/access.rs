use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::{
    rig::{Server, serving, token},
    support::Folder,
};

/// Each call that the server describes, on the entry `id`, with a body that would be accepted.
fn calls(server: &Server, id: &str) -> Vec<(String, Value)> {
    let description = server.ok("GET /openapi.json", Value::Null);
    let mut calls = Vec::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
            let body = match operation["operationId"].as_str().unwrap() {
                "register" => json!({"schema": {}, "name": "changed", "initial_value": {}}),
                "set" | "check" | "mask" | "formatYaml" => json!({"value": {}}),
                "rollback" => json!({"revision": 1}),
                "evaluate" => json!({"key": "beta"}),
                name if name.starts_with("ofrep") => json!({}),
                "eventsOf" => json!({"ids": [id]}),
                "report" => json!({
                    "secret": "0123456789abcdef", "sequence": 1, "name": "a", "seat": "a", "labels": {}, "started_at": 0,
                    "entries": {id: {"revision": 1}}, "ended": "exited",
                }),
                "parseYaml" => json!({"text": "a"}),
                _ => Value::Null,
            };
            let query = match operation["operationId"].as_str().unwrap() {
                "events" => format!("?id={id}"),
                "compare" => "?from=1&to=1".into(),
                _ => String::new(),
            };
            // These are for the entry `flags`, whatever `id` is.
            if !path.starts_with("/ofrep") {
                let path = path.replace("{id}", id).replace("{key}", "beta");
                calls.push((format!("{} {path}{query}", method.to_uppercase()), body));
            }
        }
    }
    assert_eq!(calls.len(), 30);
    calls
}

fn revision(server: &Server, id: &str) -> Value {
    server.ok(&format!("GET /v1/entries/{id}"), Value::Null)["revision"].take()
}

#[test]
fn without_a_valid_token_only_health_answers() {
    let (folder, server) = serving();
    server.register("payroll", json!({"beta": {}}));
    let kept: Value =
        serde_json::from_slice(&fs::read(folder.path().join("config/.store/tokens.json")).unwrap()).unwrap();
    let hash = kept["tokens"][0]["sha256"].as_str().unwrap();
    for wrong in ["", "dsc_", &server.admin[..60], &format!("{}0", server.admin), hash] {
        for (request, body) in calls(&server, "payroll") {
            let reply = server.call(wrong, &request, body);
            if request == "GET /healthz" {
                assert_eq!((reply.status, reply.json()), (200, json!({"status": "ok"})));
            } else {
                assert_eq!(reply.refusal(), "401 ADAPTER_ERROR", "{request}");
                assert!(!reply.text.contains("payroll") && reply.head.contains("www-authenticate: bearer"));
            }
        }
    }
    assert_eq!(revision(&server, "payroll"), 1);
}

#[test]
fn a_read_only_token_changes_nothing() {
    let (folder, server) = serving();
    server.register("flags", json!({"beta": {}}));
    let reader = token(&folder, "reader --read-only");
    for (request, body) in calls(&server, "flags").into_iter().filter(|(request, _)| !request.contains("events")) {
        let only_reads = request.starts_with("GET")
            || ["yaml", "evaluate", "mask", "instances"].iter().any(|call| request.contains(call));
        assert_eq!(server.call(&reader, &request, body).status, if only_reads { 200 } else { 403 }, "{request}");
    }
    assert_eq!(revision(&server, "flags"), 1);
}

#[test]
fn a_token_that_only_evaluates_can_make_no_other_call() {
    let (folder, server) = serving();
    server.register("flags", json!({"beta": {}}));
    let web = token(&folder, "web --evaluate-only");
    for (request, body) in calls(&server, "flags") {
        let is_allowed = request.contains("/ofrep/") || request == "GET /healthz";
        assert_eq!(server.call(&web, &request, body).status, if is_allowed { 200 } else { 403 }, "{request}");
    }
}

#[test]
fn a_limited_token_learns_nothing_of_other_entries() {
    let (folder, server) = serving();
    ["pay", "payroll"].iter().for_each(|id| server.register(id, json!({"beta": {}})));
    let limited = token(&folder, "limited --id pay");
    for ((request, body), (absent, absent_body)) in calls(&server, "payroll").into_iter().zip(calls(&server, "missing"))
    {
        let reply = server.call(&limited, &request, body.clone());
        if (&request, &body) == (&absent, &absent_body) {
            assert!(reply.status == 200 && !reply.text.contains("payroll"), "{request}: {reply:?}");
        } else {
            assert_eq!(reply.refusal(), "403 ADAPTER_ERROR", "{request}");
            assert_eq!(reply.text.replace("payroll", "missing"), server.call(&limited, &absent, absent_body).text);
        }
    }
    for id in ["pay%2F..%2Fpayroll", "pay%00", "PAY", "%FF", "..%2F.store%2Ftokens.json"] {
        assert_eq!(server.get(&limited, &format!("/v1/entries/{id}")).refusal(), "400 INVALID_ID");
    }
    assert_eq!(revision(&server, "payroll"), 1);
    assert!(server.get(&limited, "/metrics").text.contains("entry_revision{id=\"pay\"} 1"));
    assert!(server.get(&server.admin, "/metrics").text.contains("entry_revision{id=\"payroll\"} 1"));

    let (mut all, mut stream) = (server.listen(&server.admin, ""), server.listen(&limited, ""));
    assert_eq!(stream.heard(), r#"sync {"pay":1}"#);
    server.set("payroll", json!(2));
    assert_eq!(server.call(&limited, "PUT /v1/entries/pay/value", json!({"value": 2})).status, 200);
    let own = stream.next().unwrap();
    assert_eq!((&own.data["id"], &own.data["by"]), (&json!("pay"), &json!("limited")));

    server.set("payroll", json!(3));
    assert_eq!(all.by_ref().skip(1).take(3).count(), 3);
    server.set("pay", json!(3));
    assert_eq!(server.listen(&limited, &format!("\nLast-Event-ID: {}", own.id)).heard(), "updated pay 3");
}

#[test]
fn a_revoked_token_stops_at_once_and_hears_no_more() {
    let (folder, server) = serving();
    server.register("a", json!(1));
    let (first, second) = (token(&folder, "first"), token(&folder, "second"));
    let mut streams = [server.listen(&first, ""), server.listen(&first, "?id=a"), server.listen(&second, "")];
    streams.iter_mut().for_each(|stream| assert_eq!(stream.heard(), r#"sync {"a":1}"#));

    assert_eq!(folder.run("token revoke first").status, 0);
    assert_eq!(folder.run("store set a 2").status, 0);
    assert!(streams[0].next().is_none() && streams[1].next().is_none());
    assert_eq!(streams[2].heard(), "updated a 2");
    assert_eq!(server.get(&first, "/v1/entries").status, 401);

    // With no request and no event to prompt the server, and with the name in use again.
    assert_eq!(folder.run("token revoke second").status, 0);
    token(&folder, "second");
    assert!(streams[2].next().is_none());
}

#[test]
fn tokens_are_kept_as_hashes_for_their_owner_alone() {
    let folder = Folder::with(&[]);
    let server = Server::start(&folder, "--tokens tokens.json");
    let other = token(&folder, "ci --tokens tokens.json --read-only --id a,b");
    let path = folder.path().join("tokens.json");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let (kept, listed) = (fs::read_to_string(&path).unwrap(), folder.run("token list --tokens tokens.json --json"));
    for secret in [&server.admin, &other] {
        assert!(secret.len() == 68 && !kept.contains(&secret[4..]) && !listed.out.contains(&secret[4..]));
    }
    assert_eq!(listed.json()[1]["ids"], json!(["a", "b"]));
    assert_eq!(server.get(&other, "/v1/session").json()["read_only"], true);
    for (arguments, status) in [("create ci", 1), ("create file", 2), ("create x --id A", 1), ("revoke none", 1)] {
        assert_eq!(folder.run(&format!("token {arguments} --tokens tokens.json")).status, status, "{arguments}");
    }

    folder.write("tokens.json", "damaged");
    assert_eq!((server.get(&other, "/v1/session").status, server.get("", "/healthz").status), (401, 503));
    folder.write("tokens.json", &kept);
    assert_eq!((server.get(&other, "/v1/session").status, server.get("", "/healthz").status), (200, 200));

    ["ci", "admin"].iter().for_each(|name| drop(folder.run(&format!("token revoke {name} --tokens tokens.json"))));
    assert_eq!(Server::start(&folder, "--tokens tokens.json").admin, "");
}

#[test]
fn tokens_that_are_created_at_once_all_last() {
    let folder = &Folder::with(&[]);
    std::thread::scope(|scope| (0..8).for_each(|at| drop(scope.spawn(move || token(folder, &format!("t{at}"))))));
    assert_eq!(folder.run("token list --json").json().as_array().unwrap().len(), 8);
}

#[test]
fn another_origin_gets_no_permission_and_has_no_login_to_ride_on() {
    let (_folder, server) = serving();
    server.register("a", json!(1));
    let (admin, origin) = (&server.admin, "Origin: https://elsewhere.example");
    let asks = "Access-Control-Request-Method: PUT\nAccess-Control-Request-Headers: authorization";
    let replies = [
        server.call("", &format!("OPTIONS /v1/entries/a/value\n{origin}\n{asks}"), Value::Null),
        server.call(
            "",
            &format!("POST /v1/entries/a/rollback\n{origin}\nCookie: token={admin}"),
            json!({"revision": 1}),
        ),
        server.get("", &format!("/v1/entries/a?token={admin}\n{origin}")),
        server.get(admin, &format!("/v1/session\n{origin}")),
        server.get("", "/../config/.store/tokens.json"),
    ];
    assert_eq!(replies.each_ref().map(|reply| reply.status), [405, 401, 401, 200, 404]);
    for head in replies.map(|reply| reply.head) {
        assert!(!head.contains("access-control") && !head.contains("set-cookie") && !head.contains("unsafe-"));
        for header in ["script-src 'self';", "frame-ancestors 'none'", "nosniff", "cache-control: no-store"] {
            assert!(head.contains(header), "{head}");
        }
    }
}

#[test]
fn no_template_reads_the_server() {
    let (folder, server) = serving();
    folder.write("private", "hunter2");
    let file = folder.path().join("private");
    let mut stream = server.listen(&server.admin, "");
    stream.next();
    for template in [
        "${SERVER_ONLY}".into(),
        "${SERVER_ONLY:none}".into(),
        "${secret:env:SERVER_ONLY}".into(),
        "${secret:file:private}".into(),
        format!("${{secret:file:{}}}", file.display()),
    ] {
        let value = json!({"beta": {"description": template}});
        server.ok("PUT /v1/entries/flags", json!({"schema": {}, "name": template, "initial_value": value}));
        assert_eq!((&server.value("flags"), &stream.next().unwrap().data["new_value"]), (&value, &value));
        for rest in ["?masked=true", "/history?reveal=true", "/flags"] {
            let shown = server.ok(&format!("GET /v1/entries/flags{rest}"), Value::Null).to_string();
            assert!(!shown.contains("hunter2"), "{shown}");
        }
        let text = server.ok("POST /v1/yaml/format", json!({"value": value}))["text"].take();
        assert_eq!(server.ok("POST /v1/yaml/parse", json!({"text": text}))["value"], value);
    }
    // Nor does a check tell whether a guess is right.
    server.ok("PUT /v1/entries/guess", json!({"schema": {"const": "hunter2"}, "name": ""}));
    let guess = server.call(&server.admin, "POST /v1/entries/guess/check", json!({"value": "${SERVER_ONLY:-none}"}));
    assert_eq!(guess.refusal(), "422 SCHEMA_INVALID");

    folder.write("schema.json", "{}");
    let schema = json!({"$ref": format!("file://{}", folder.path().join("schema.json").display())});
    let fetching = server.call(&server.admin, "PUT /v1/entries/b", json!({"schema": schema, "name": ""}));
    assert_eq!(fetching.refusal(), "422 SCHEMA_INVALID");
}
