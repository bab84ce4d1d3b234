//! Changes reach running programs in every language.

use serde_json::{Value as Json, json};
use server_tests::{Language, Program, eventually, output};

use crate::site::*;

on_every_backend!(valid_changes_reach_all_and_invalid_ones_none);

fn start(site: &Site, language: Language) -> Program {
    let mut program = site.program(language);
    let schema = encode(&plain(&http().schema));
    let entry = json!({"id": "http", "name": "HTTP", "description": "", "schema": schema, "seed": encode(&port(80))});
    program.call(request("register", entry));
    program.load(json!({"sources": [{"kind": "store", "store": "store", "ids": ["http"]}]}));
    program.call(request("subscribe", json!({"name": "store", "id": "http", "events": ["updated"]})));
    program
}

/// `ports` are all that each has heard of.
#[track_caller]
fn assert_at(programs: &mut [Program], now: i64, ports: &[i64]) {
    for program in programs {
        let mut heard = Vec::new();
        eventually("the change", || {
            let events = program.call(request("events", json!({"name": "store"})));
            heard = events.as_array().unwrap().iter().map(|event| event["new_value"].clone()).collect();
            heard.len() >= ports.len()
                && program.call(json!({"op": "get_int", "path": "http.port"})) == encode(&json!(now))
        });
        assert_eq!(heard, ports.iter().map(|number| encode(&port(*number))).collect::<Vec<Json>>());
    }
}

fn valid_changes_reach_all_and_invalid_ones_none(backend: Backend) {
    let site = Site::start(backend);
    let mut programs = Language::ALL.map(|language| start(&site, language));
    assert_at(&mut programs, 80, &[]);

    let wrong = site.command(&["set", "http", "{port: 70000}"]).output().unwrap();
    assert!(!wrong.status.success());
    assert_mentions(&String::from_utf8_lossy(&wrong.stderr), &["port", "at most 65535"]);
    output(&mut site.command(&["set", "http", "{port: 81}"]));
    assert_at(&mut programs, 81, &[81]);
    // etcd has no files.
    if backend == Backend::Etcd {
        return;
    }

    site.write("http.yaml", &site.read("http.yaml").replace("81", "82"));
    assert_at(&mut programs, 82, &[81, 82]);
    site.write("http.yaml", &site.read("http.yaml").replace("82", "70000"));
    let why = "port: expected at most 65535";
    match &site.server {
        Some(server) => eventually("the warning", || server.process.log().contains(why)),
        None => programs.iter_mut().for_each(|program| {
            eventually("the warning", || program.call(json!({"op": "warnings"})).to_string().contains(why));
        }),
    }
    let mut restarted = Language::ALL.map(|language| start(&site, language));
    assert_at(&mut restarted, 82, &[]);

    site.write("http.yaml", &site.read("http.yaml").replace("70000", "83"));
    assert_at(&mut programs, 83, &[81, 82, 83]);
    assert_at(&mut restarted, 83, &[83]);
}
