use std::io::{Read, Write};

use serde_json::json;

use crate::rig::{Reply, serving};

#[test]
fn oversized_requests_are_refused() {
    let (_folder, server) = serving();
    server.register("a", json!(1));
    let head = format!("PUT /v1/entries/a/value HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer {}\r\n", server.admin);

    let mut announced = server.connect();
    write!(announced, "{head}Content-Length: 10000000000\r\n\r\n").unwrap();
    assert_eq!(Reply::read(announced).refusal(), "413 SCHEMA_INVALID");

    let mut chunked = server.connect();
    write!(chunked, "{head}Transfer-Encoding: chunked\r\n\r\n400001\r\n{}", " ".repeat(0x400001)).unwrap();
    assert_eq!(Reply::read(chunked).refusal(), "413 SCHEMA_INVALID");

    let mut long_head = server.connect();
    let _ = write!(long_head, "{head}Padding: {}", "x".repeat(200_000));
    assert_eq!(Reply::read(long_head).status, 431);

    let deep = format!("{{\"value\":{}", "[".repeat(100_000));
    assert_eq!(Reply::read(server.send(&server.admin, "PUT /v1/entries/a/value", &deep)).status, 400);
    assert_eq!(server.value("a"), 1);
}

#[test]
fn a_small_request_cannot_ask_for_a_huge_reply() {
    let (_folder, server) = serving();
    server.register("a", json!({format!("{}_password", "x".repeat(100_000)): vec![1; 50_000]}));
    assert_eq!(server.get(&server.admin, "/v1/entries/a?masked=true").refusal(), "422 SCHEMA_INVALID");
    let deep = (0..100).fold(json!(vec![1; 500_000]), |inner, _| json!([inner]));
    assert_eq!(
        server.call(&server.admin, "POST /v1/yaml/format", json!({"value": deep})).refusal(),
        "422 SCHEMA_INVALID"
    );
}

#[test]
fn a_request_that_never_ends_is_given_up() {
    let (_folder, server) = serving();
    let [silent, mut in_head, mut in_body] = [(); 3].map(|()| server.connect());
    write!(in_head, "GET /healthz HTTP/1.1\r\nHost").unwrap();
    let login = format!("Authorization: Bearer {}", server.admin);
    write!(in_body, "POST /v1/yaml/parse HTTP/1.1\r\nHost: t\r\n{login}\r\nContent-Length: 9\r\n\r\n{{").unwrap();
    assert_eq!(server.get("", "/healthz").status, 200);
    assert_eq!(Reply::read(in_body).status, 408);
    for mut socket in [silent, in_head] {
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
}
