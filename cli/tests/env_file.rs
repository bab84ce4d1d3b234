//! `--env-file`.

mod support;

use support::{Folder, finish, serve};

const FILES: [(&str, &str); 3] = [
    ("app-config.yaml", "host: ${HOST}\nport: 1\n"),
    (".env", "HOST=low\nAPP_PORT=2\nPASSWORD=canary#1\n"),
    ("more.env", "\nHOST=top\n"),
];

#[test]
fn a_later_file_wins_and_the_process_wins_over_both() {
    let folder = Folder::with(&FILES);
    let dump = "dump --json --env-prefix APP_ --env-file .env --env-file absent.env --env-file more.env";
    assert_eq!(folder.run(dump).out, "{\"host\":\"top\",\"port\":\"2\"}\n");
    assert_eq!(finish(folder.command(dump).env("HOST", "process")).json()["host"], "process");
    assert_eq!(folder.run("dump").status, 1);
    folder.write("dagstack.toml", "env_file = \".env\"\n");
    assert_eq!(folder.run("get host").out, "low\n");
}

#[test]
fn explain_gives_the_line() {
    let explain = |rest: &str| Folder::with(&FILES).run(&format!("explain --env-prefix APP_ --env-file .env {rest}"));
    assert_eq!(explain("host").out, "host = low\n  set at app-config.yaml:1:7, from variable HOST at .env:1\n");
    assert_eq!(explain("host --json").json()["env_file_lines"], serde_json::json!([".env:1"]));
    assert!(explain("port").out.contains("set at .env:2:10, from variable APP_PORT\n"));
}

#[test]
fn check_warns_of_a_doubtful_line_without_quoting_it() {
    let folder = Folder::with(&FILES);
    let run = folder.run("check --env-file .env --strict");
    assert!(run.status == 1 && run.out.starts_with(".env:3:10: warning") && !run.out.contains("canary"), "{run:?}");
    assert_eq!(folder.run("check --env-file .env --strict --allow ambiguous_env_line").status, 0);
    folder.write(".env", "HOST=${UNSET}\n");
    assert_eq!(folder.run("check --env-file .env").status, 1);
    assert_eq!(folder.run("check --env-file .env --allow-unset").status, 0);
}

#[test]
fn a_source_takes_its_credentials_from_the_file() {
    let (sender, requests) = std::sync::mpsc::channel();
    let address = serve(move |head| {
        sender.send(head.to_owned()).unwrap();
        (403, String::new())
    });
    let folder = Folder::with(&[(".env", "CONSUL_HTTP_TOKEN=canary\n")]);
    let run = folder.run(&format!("get a --env-file .env --source consul://{address}/app"));
    assert!(requests.try_recv().unwrap().contains("canary") && !run.err.contains("canary"), "{run:?}");
}

#[test]
fn the_file_chooses_no_server_and_no_file_to_send() {
    let (sender, requests) = std::sync::mpsc::channel();
    let address = serve(move |head| {
        sender.send(head.to_owned()).unwrap();
        (403, String::new())
    });
    let variables = format!("VAULT_ADDR=http://{address}\nCONSUL_HTTP_TOKEN_FILE=private\n");
    let files =
        [(".env", variables.as_str()), ("private", "canary"), ("app-config.yaml", "a: ${secret:vault:kv/a#b}\n")];
    let folder = Folder::with(&files);
    let run = finish(folder.command("get a --reveal --env-file .env").env("VAULT_TOKEN", "canary"));
    assert!(run.status != 0 && requests.try_recv().is_err(), "{run:?}");
    folder.write("app-config.yaml", "a: 1\n");
    folder.run(&format!("get a --env-file .env --source consul://{address}/app"));
    assert!(!requests.try_recv().unwrap().contains("canary"));
}
