mod support;

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc,
    time::Duration,
};

use serde_json::{Value as Json, json};
use support::{Folder, finish};

const BASE: &str = "db:\n  port: ${PORT:-5432}\n  pool_size: 20\n  timeout: 1m30s\n  hosts: [a, b]\n";

fn project() -> Folder {
    Folder::with(&[
        ("app-config.yaml", BASE),
        ("app-config.production.yaml", "db:\n  pool_size: 100\n  tls: yes\n"),
        ("app-config.staging.yaml", "db:\n  pool_sise: 50\n"),
    ])
}

#[test]
fn get_prints_a_bare_value() {
    let folder = project();
    for (arguments, expected) in [
        ("db.port", "5432\n"),
        ("db.port --json", "\"5432\"\n"),
        ("db.port --json --type int", "5432\n"),
        ("db.tls --type bool --env production", "true\n"),
        ("db.timeout --type duration", "90\n"),
        ("db.hosts", "[\"a\",\"b\"]\n"),
        ("db.hosts --type list", "a\nb\n"),
        ("db.pool_size -c app-config.production.yaml -c app-config.yaml", "20\n"),
    ] {
        assert_eq!(folder.run(&format!("get {arguments}")).out, expected, "{arguments}");
    }
    let mut command = folder.command("get db.pool_size --env-prefix APP_");
    assert_eq!(finish(command.env("APP_DB_POOLSIZE", "7")).out, "7\n");
    assert_eq!(finish(folder.command("get db.pool_size").env("DAGSTACK_ENV", "production")).out, "100\n");
}

#[test]
fn the_status_says_who_is_at_fault() {
    let folder = project();
    folder.write("broken.json", "{\"type\": 5}");
    let fine = ["check --all-envs", "check --all-envs --strict --allow misspelt_key", "diff staging staging"];
    let at_fault =
        ["get nope", "get db.hosts -t int", "dump -c absent.yaml", "diff staging production", "check -e x --strict"];
    let misused = [
        "get",
        "get a..b",
        "get db -e ../x",
        "get db -e x -c a -c b",
        "diff a b -e c",
        "check --all-envs -c a -c b",
        "check --schema absent.json",
        "check --schema broken.json",
    ];
    for (status, commands) in [(0, &fine[..]), (1, &at_fault), (2, &misused)] {
        for command in commands {
            assert_eq!(folder.run(command).status, status, "{command}");
        }
    }
}

#[test]
fn a_misspelt_key_fails_a_strict_check() {
    let run = project().run("check --all-envs --strict --json");
    assert_eq!(run.status, 1);
    let [finding] = run.json()["findings"].as_array().unwrap().clone().try_into().unwrap();
    assert_eq!((&finding["source"], &finding["line"]), (&json!("app-config.staging.yaml"), &json!(2)));
    assert!(finding["help"].as_str().unwrap().contains("'pool_size'"));
}

#[test]
fn a_schema_error_names_the_environments_that_have_it() {
    let folder = project();
    let fields = json!({"port": {"type": "integer"}, "pool_size": {"minimum": 30}});
    folder.write("db.json", &json!({"properties": fields}).to_string());
    let run = folder.run("check --all-envs --schema db=db.json --allow unknown_key");
    let expected = "app-config.yaml:3:14: error: db.pool_size: expected at least 30 [validation_failed]\n  \
        note: only in staging\n\nfailed: 1 error in 2 environments (production, staging)\n";
    assert_eq!((run.status, run.out.as_str()), (1, expected));
}

#[test]
fn json_has_the_origins() {
    let folder = project();
    let explained = folder.run("explain db.pool_size --json -e production").json();
    assert_eq!((&explained["value"], &explained["overridden"][0]["line"]), (&json!(100), &json!(3)));
    let dumped = folder.run("dump --json --origins").json();
    assert_eq!(dumped["origins"]["db.port"]["variables"], json!(["PORT"]));
    let added = &folder.run("diff staging production --json").json()["differences"][1];
    assert_eq!((&added["path"], &added["old"]), (&json!("db.tls"), &Json::Null));
}

#[test]
fn a_dotenv_template_that_is_not_filled_in_sets_no_variable_to_nothing() {
    let folder = Folder::with(&[("app-config.yaml", "password: ${PASSWORD}\ntoken: ${TOKEN:-fallback}\n")]);
    folder.write(".env", &folder.run("vars --format dotenv").out);
    let run = folder.run("dump --env-file .env");
    assert!(run.status == 1 && run.err.contains("PASSWORD is not set"), "{run:?}");
    let run = finish(folder.command("get token --reveal --env-file .env").env("PASSWORD", "p"));
    assert_eq!(run.out, "fallback\n");
}

#[test]
fn get_gives_a_size_in_bytes() {
    assert_eq!(Folder::with(&[("app-config.yaml", "size: 2KiB")]).run("get size --type bytes").out, "2048\n");
}

#[test]
fn eval_shows_no_bucket_if_a_kill_or_a_list_decided() {
    let folder = Folder::with(&[("app-config.yaml", "flags: {f: {killed: true}, g: {percentage: 5, allow: [ada]}}")]);
    assert_eq!(folder.run("flags eval f ada").out, "false (kill_switch)\n");
    assert_eq!(folder.run("flags eval g ada").out, "true (allow_list)\n");
}

#[test]
fn the_dotenv_template_changes_nothing_when_a_shell_reads_it() {
    let text =
        "a: ${A:-x y}\nb: ${B:-it's}\nc: \"${C:-$(echo c) #\\n}\"\nd: ${D:-1}${D:-2}\npassword: ${E:-e}\nf: ${F:-$x}";
    let folder = Folder::with(&[("app-config.yaml", text)]);
    folder.write(".env", &folder.run("vars --format dotenv").out);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "set -a; . ./.env; test \"$A\" = 'x y' && \"$0\" dump --reveal", support::PROGRAM]);
    assert_eq!(finish(shell.current_dir(folder.path())).out, folder.run("dump --reveal").out);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    for (arguments, status) in [("dump", 0), ("completions bash", 0), ("diff staging production", 1), ("watch", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let folder = project();
        let run = finish(folder.command(arguments).stdout(writer));
        assert_eq!((run.status, run.err.as_str()), (status, ""), "{arguments}");
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn watch_reports_each_change_and_each_rejection() {
    let folder = Folder::with(&[("app-config.yaml", "a: 1\npassword: one\n")]);
    let mut watch = Running(folder.command("watch --json").stdout(Stdio::piped()).spawn().unwrap());
    let (sender, lines) = mpsc::channel();
    let output = BufReader::new(watch.0.stdout.take().unwrap());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let next = || serde_json::from_str::<Json>(&lines.recv_timeout(Duration::from_secs(60)).unwrap()).unwrap();
    assert_eq!(next()["event"], "watching");

    folder.write("app-config.yaml", "a: 2\npassword: two\n");
    let changes = next()["differences"].clone();
    assert_eq!((&changes[0]["new"]["value"], &changes[1]["new"]["value"]), (&json!(2), &json!("[MASKED]")));

    folder.write("app-config.yaml", "a: 2\na: 3\n");
    let rejected = next();
    assert_eq!((&rejected["event"], &rejected["findings"][0]["line"]), (&json!("rejected"), &json!(2)));

    folder.write("app-config.yaml", "a: 2\npassword: two\n");
    assert_eq!(next()["event"], "recovered");
}
