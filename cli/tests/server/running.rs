use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    rig::{Process, Reply, Server, eventually, serving},
    support::{Folder, finish},
};

#[test]
fn the_first_start_keeps_its_link_out_of_a_log() {
    let folder = Folder::with(&[]);
    let start = || {
        let mut process = Process(folder.command("serve --listen 0").stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        (process, lines.take(2).map(Result::unwrap).collect::<Vec<_>>())
    };
    let (process, lines) = start();
    let url = lines[0].strip_prefix("listening on ").unwrap();
    assert!(!lines.concat().contains("dsc_"));
    let (_, path) = lines[1].split_once(": ").unwrap();
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    let link = fs::read_to_string(path).unwrap();
    let admin = link.trim_end().strip_prefix(&format!("{url}/#token=")).unwrap();
    assert!(url.starts_with("http://127.0.0.1:"));
    let server = Server { process, url: url.into(), admin: admin.into() };
    assert_eq!(server.get(admin, "/v1/session").json()["name"], "admin");
    assert!(start().1[1].starts_with("log in with a token"));

    let taken = folder.run(&format!("serve --listen {}", url.strip_prefix("http://").unwrap()));
    assert!(taken.status == 1 && taken.err.contains("cannot listen on"), "{taken:?}");
    assert_eq!(folder.run(&format!("serve --listen 0 --store {url}")).status, 2);
}

#[test]
fn the_console_needs_no_token() {
    let (_folder, server) = serving();
    let page = server.get("", "/");
    assert!(page.status == 200 && page.head.contains("text/html") && page.head.contains("script-src 'self';"));
    let script = page.text.split("src=\"").nth(1).unwrap().split('"').next().unwrap().trim_start_matches(['.', '/']);
    assert!(server.get("", &format!("/{script}")).head.contains("text/javascript"));
    let tag = page.head.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    assert_eq!(server.get("", &format!("/\nIf-None-Match: {tag}")).status, 304);
}

#[test]
fn a_stop_ends_the_streams_and_finishes_the_requests_under_way() {
    let (folder, mut server) = serving();
    server.register("a", json!(1));
    let (mut stream, mut request) = (server.listen(&server.admin, ""), server.connect());
    let headers =
        format!("Host: t\r\nAuthorization: Bearer {}\r\nExpect: 100-continue\r\nContent-Length: 11", server.admin);
    write!(request, "PUT /v1/entries/a/value HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    request.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    let terminate = format!("kill -TERM {}", server.process.0.id());
    assert!(Command::new("sh").args(["-c", &terminate]).status().unwrap().success());
    assert!(stream.nth(1).is_none());
    assert!(TcpStream::connect(request.peer_addr().unwrap()).is_err());
    request.write_all(br#"{"value":2}"#).unwrap();
    assert_eq!(Reply::read(request).json(), json!({"revision": 2}));
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(folder.run("store get a").out, "2\n");
}

#[test]
fn a_bootstrap_file_gives_the_location_and_the_seeds() {
    let text = "workers:\n  - name: configuration\n    config: {location: ./live}\n  - name: a\n    config:\n      port: ${SERVER_ONLY:1}\n";
    let folder = Folder::with(&[("boot.yaml", text)]);
    let server = Server::start(&folder, "--bootstrap boot.yaml");
    server.register("a", json!({"port": 2}));
    assert_eq!(server.value("a"), json!({"port": "${SERVER_ONLY:1}"}));
    assert!(folder.path().join("live/a.yaml").exists());
}

#[test]
fn tls_is_served_and_a_renewed_certificate_is_picked_up() {
    let folder = Folder::with(&[]);
    let issue = |copy: &str| {
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
                         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
                         -keyout key.pem -out cert.pem";
        assert_eq!(finish(Command::new("openssl").args(arguments.split(' ')).current_dir(folder.path())).status, 0);
        std::fs::copy(folder.path().join("cert.pem"), folder.path().join(copy)).unwrap();
    };
    issue("first.pem");
    let server = Server::start(&folder, "--tls-cert cert.pem --tls-key key.pem");
    let list = |url: &str, trusted: &str| {
        let mut command = folder.command(&format!("store list --store {url} --ca-file {trusted}"));
        finish(command.env("DAGSTACK_STORE_TOKEN", &server.admin)).status
    };
    assert!(server.url.starts_with("https://"));
    assert_eq!(list(&server.url, "first.pem"), 0);
    assert_eq!(list(&server.url.replace("https", "http"), "first.pem"), 1);

    issue("second.pem");
    eventually("the new certificate is served", || list(&server.url, "second.pem") == 0);
    assert_eq!(list(&server.url, "first.pem"), 1);
    folder.write("key.pem", "hunter2");
    assert_eq!(list(&server.url, "second.pem"), 0);
    let refused = folder.run("serve --listen 0 --tls-cert cert.pem --tls-key key.pem");
    assert!(refused.status == 2 && refused.err.contains("key.pem") && !refused.err.contains("hunter2"), "{refused:?}");
}
