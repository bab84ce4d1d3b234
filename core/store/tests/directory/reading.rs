//! What a reader makes of a stored value: templates, and properties that wait for a restart.

use dagstack_config::store::{Registration, StoreErrorCode};
use serde_json::json;

use crate::site::*;

#[test]
fn templates() {
    let site = Site::new();
    let (reader, writer) = (site.open_with(json!({"variables": ["APP_*"]})), site.open());
    let variables = [("HTTP_PORT", "8080"), ("APP_HOST", "web"), ("APP_PORT", "70000"), ("PRIVATE", "canary")];
    let deployed = reader.with_environment(variables);
    let heard = Heard::of(&deployed, None, &[]);
    reader.register("http", http().seed(port("${HTTP_PORT:3111}"))).unwrap();
    assert_eq!(heard.change(), json!(["registered", "http", 1, null, port(8080)]));
    assert_eq!((get(&reader, "http"), get(&deployed, "http")), (port(3111), port(8080)));
    assert_eq!(plain(&writer.entry("http").unwrap().value), port("${HTTP_PORT:3111}"));
    assert_mentions(&refused(writer.get("http"), StoreErrorCode::ExpandFailed).message, &["HTTP_PORT", "'variables'"]);

    for wrong in ["${HTTP_PORT:eighty}", "${HTTP_PORT:-70000}", "80${HTTP_PORT}", "${HTTP_PORT"] {
        assert_eq!(
            paths(&refused(writer.set("http", port(wrong)), StoreErrorCode::SchemaInvalid)),
            ["port"],
            "{wrong}"
        );
    }
    let unreadable = [
        (json!({"port": 1, "host": "${PRIVATE}"}), StoreErrorCode::ExpandFailed),
        (json!({"port": 1, "host": "${PRIVATE:-a}"}), StoreErrorCode::ExpandFailed),
        (json!({"port": 1, "host": "${secret:env:APP_HOST}"}), StoreErrorCode::ExpandFailed),
        (port("${APP_UNSET}"), StoreErrorCode::ExpandFailed),
        (port("${APP_PORT}"), StoreErrorCode::SchemaInvalid),
    ];
    for (value, code) in unreadable {
        let revision = writer.set("http", value).unwrap();
        assert!(!refused(deployed.get("http"), code).message.contains("canary"));
        assert_warns(&reader, &[&format!("revision {revision} ")]);
    }
    writer.set("http", json!({"port": 1, "host": "${APP_HOST}-$${PRIVATE}"})).unwrap();
    assert_eq!(heard.change(), json!(["updated", "http", 7, port(8080), {"port": 1, "host": "web-${PRIVATE}"}]));

    let trusting = site.open_with(json!({"variables": ["APP_HOST"], "secrets": true})).with_environment(variables);
    writer.set("http", json!({"port": 1, "host": "${secret:env:APP_HOST}"})).unwrap();
    assert_eq!(get(&trusting, "http")["host"], "web");
    writer.set("http", json!({"port": 1, "host": "${secret:env:PRIVATE}"})).unwrap();
    refused(trusting.get("http"), StoreErrorCode::ExpandFailed);
}

#[test]
fn restart_properties() {
    let site = Site::new();
    let (reader, writer) = (site.open(), site.open());
    let schema = json!({
        "properties": {"listen": {"$ref": "#/$defs/listen"}},
        "$defs": {"listen": {"properties": {"port": {"x-restart": true}}}},
    });
    let value = |port: i64, workers: i64| json!({"listen": {"port": port}, "workers": workers});
    reader.register("http", Registration::new(schema, "HTTP", "").seed(value(80, 1))).unwrap();
    let heard = Heard::of(&reader, Some("http"), &[]);

    writer.set("http", value(81, 1)).unwrap();
    assert_warns(&reader, &["listen.port", "restart"]);
    writer.set("http", value(81, 2)).unwrap();
    assert_eq!(heard.change(), json!(["updated", "http", 3, value(80, 1), value(80, 2)]));
    assert_eq!(get(&reader, "http"), value(80, 2));
    assert_eq!(get(&site.open(), "http"), value(81, 2));
}
