//! Schemas that reach out, or that would cost too much. Another process takes them, so that a crash fails one test.

use std::{fs, io::ErrorKind, net::TcpListener};

use conformance::driver::Driver;
use serde_json::{Map, Value as Json, json};

use crate::site::*;

on_every_backend!(a_reference_fetches_nothing, costly_schemas_are_refused, recursive_schemas_work);

/// The revision, or the error's code and message.
fn call(driver: &mut Driver, op: &str, fields: Json) -> Result<Json, String> {
    driver.call(&request(op, fields)).unwrap().map_err(|error| format!("{}: {}", error.reason, error.details))
}

fn register(driver: &mut Driver, id: &str, schema: &Json) -> Result<Json, String> {
    call(driver, "register", json!({"id": id, "name": id, "description": "", "schema": encode(schema)}))
}

/// `link` makes each definition from a reference to the next.
fn chain(length: usize, link: impl Fn(Json) -> Json) -> Json {
    let reference = |at| json!({"$ref": format!("#/$defs/{at}")});
    let mut definitions: Map<_, _> = (0..length).map(|at| (at.to_string(), link(reference(at + 1)))).collect();
    definitions.insert(length.to_string(), json!({"type": "integer"}));
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn a_reference_fetches_nothing(backend: Backend) {
    let site = Site::start(backend);
    let mut driver = site.driver();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    let file = site.home.path().join("schema.json");
    fs::write(&file, "{}").unwrap();
    let schemas = [
        json!({"$ref": url}),
        json!({"$dynamicRef": url}),
        json!({"$id": url, "properties": {"a": {"$ref": "other.json"}}}),
        json!({"$ref": format!("file://{}", file.display())}),
        json!({"$ref": file}),
        json!({"$schema": url}),
    ];
    for schema in schemas {
        assert_mentions(&register(&mut driver, "a", &schema).unwrap_err(), &["SCHEMA_INVALID"]);
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

fn costly_schemas_are_refused(backend: Backend) {
    let site = Site::start(backend);
    let mut driver = site.driver();
    let schemas = [
        (json!({"$ref": "#"}), "refers to itself"),
        (json!({"properties": {"a": {"not": {"$ref": "#/properties/a"}}}}), "refers to itself"),
        (chain(20_000, |next| next), "more than 16"),
        (chain(7, |next| json!({"anyOf": vec![next; 30]})), "more than 10000"),
        (json!({"$ref": "#/$defs/none"}), "#/$defs/none"),
        (json!({"items": {"$id": "urn:a", "$ref": "#"}}), "$id"),
        (json!({"pattern": "(a{1000}){1000}{1000}"}), "cannot be used"),
        (json!({"type": "no"}), "cannot be used"),
        (json!("object"), "cannot be used"),
    ];
    for (schema, why) in schemas {
        assert_mentions(&register(&mut driver, "a", &schema).unwrap_err(), &["SCHEMA_INVALID", why]);
    }
    assert_eq!(site.open().list().unwrap(), []);
}

/// Which of its 40 definitions apply at a path depends on the last 40 keys, so they combine in 2^40 ways.
fn subsets() -> Json {
    let to = |at: usize| json!({"$ref": format!("#/$defs/s{at}")});
    let definition = |at| match at {
        0 => json!({"type": "object", "properties": {"a": {"allOf": [to(0), to(1)]}, "b": to(0)}}),
        40 => json!({}),
        _ => json!({"properties": {"a": to(at + 1), "b": to(at + 1)}}),
    };
    let definitions: serde_json::Map<_, _> = (0..=40).map(|at| (format!("s{at}"), definition(at))).collect();
    json!({"$ref": "#/$defs/s0", "$defs": definitions})
}

fn recursive_schemas_work(backend: Backend) {
    let site = Site::start(backend);
    let mut driver = site.driver();
    let nested = |leaf: Json| (0..60).fold(leaf, |inner, _| json!({"a": inner}));
    let step = json!({"type": "object", "properties": {"a": {"$ref": "#"}}, "x-restart": true});
    let leaf = json!({"type": "integer"});
    let tall = (0..14).fold(json!({"anyOf": [step, leaf]}), |inner, _| json!({"allOf": [inner]}));
    let below = json!({"type": ["object", "integer"], "properties": {"a": {"$ref": "#"}}});
    let cases = [
        ("tree", json!({"anyOf": [step, leaf]}), nested(json!(1)), nested(json!("x"))),
        ("tall", tall, nested(json!(1)), nested(json!("x"))),
        ("long", chain(10_000, |next| json!({"type": "array", "items": next})), json!([[]]), json!([[1]])),
        ("subsets", subsets(), json!({"a": {}}), json!(1)),
        ("pattern", json!({"pattern": "^(a+)+(?=b)"}), json!("ab"), json!("a".repeat(100))),
    ];
    for (id, schema, fitting, unfitting) in cases {
        assert_eq!(register(&mut driver, id, &schema), Ok(json!(1)), "{id}");
        assert_eq!(call(&mut driver, "set", json!({"id": id, "value": encode(&fitting)})), Ok(json!(2)), "{id}");
        let error = call(&mut driver, "set", json!({"id": id, "value": encode(&unfitting)})).unwrap_err();
        assert_mentions(&error, &["SCHEMA_INVALID"]);
    }

    let multiplying = [("either", json!({"anyOf": [step, step, leaf]})), ("both", json!({"allOf": [below, below]}))];
    for (id, schema) in multiplying {
        register(&mut driver, id, &schema).unwrap();
        let mut set = |value| call(&mut driver, "set", json!({"id": id, "value": encode(&value)}));
        assert_eq!(set((0..10).fold(json!(1), |inner, _| json!({"a": inner}))), Ok(json!(2)), "{id}");
        assert_mentions(&set(nested(json!("x"))).unwrap_err(), &["SCHEMA_INVALID", "more cases than can be checked"]);
    }
}
