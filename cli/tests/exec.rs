//! `exec` without `--watch`.

mod support;

use std::{os::unix::process::ExitStatusExt, process::Stdio};

use support::{Folder, Run, finish, serve};

fn config(text: &str) -> Folder {
    Folder::with(&[("app-config.yaml", text)])
}

#[track_caller]
fn assert_refused(run: &Run, words: &[&str]) {
    assert!(run.status == 1 && run.out.is_empty() && words.iter().all(|word| run.err.contains(word)), "{run:?}");
}

#[test]
fn each_value_is_a_variable() {
    let folder = config(
        "database: {pool_size: 5, max-idle: 1.10, sslMode: on, umask: 0640, empty: '', none: null, bare: {}}\n\
         hosts: [a, {b: 1.10, a: null}]\ndebug: true\npassword: ${secret:env:PASS}\n",
    );
    let run = finish(folder.command("exec /usr/bin/env").env("PASS", "hunter2").env("DEBUG", "inherited"));
    let expected = "DATABASE_EMPTY=\nDATABASE_MAX_IDLE=1.10\nDATABASE_POOL_SIZE=5\nDATABASE_SSL_MODE=on\n\
                    DATABASE_UMASK=0640\nDEBUG=true\nHOSTS=[\"a\",{\"b\":1.10,\"a\":null}]\nPASS=hunter2\nPASSWORD=hunter2\n";
    assert_eq!((run.out.as_str(), run.err.as_str()), (expected, ""));
}

#[test]
fn a_section_is_named_from_its_path_on() {
    let folder = config("database: {host: db, port: 5432}\nother: 1\n");
    assert_eq!(folder.run("exec --path database --prefix PG -- /usr/bin/env").out, "PGHOST=db\nPGPORT=5432\n");
    assert_refused(&folder.run("exec --path databse -- /usr/bin/env"), &["[missing]"]);
    assert_refused(&folder.run("exec --path other -- /usr/bin/env"), &["must name a map"]);
    assert_eq!(folder.run("exec --prefix A=B -- /usr/bin/env").status, 2);
}

#[test]
fn the_options_after_the_program_are_its_own() {
    assert_eq!(config("a: 1").run("exec /bin/echo -c x --json --help").out, "-c x --json --help\n");
}

#[test]
fn what_no_variable_can_hold_runs_nothing() {
    let refusals: [(&str, &[&str]); 6] = [
        (
            "db:\n  pool_size: 1\ndb_pool:\n  size: 2\n",
            &["4:9", "db_pool.size", "'db.pool_size'", "2:14", "DB_POOL_SIZE"],
        ),
        ("a: \"hunter2\\0\"", &["NUL"]),
        ("größe: 1", &["ASCII"]),
        ("404: page", &["--prefix"]),
        ("a: [.nan]", &["NaN"]),
        (&format!("a: {}", "hunter2".repeat(20_000)), &["128 KiB"]),
    ];
    for (text, words) in refusals {
        let run = config(text).run("exec /bin/echo ran");
        assert_refused(&run, words);
        assert!(!run.err.contains("hunter2"));
    }
}

#[test]
fn the_command_takes_the_place_of_the_process() {
    let folder = config("a: 1");
    let shell = |script: &str| {
        let child = folder.command("exec /bin/sh -c").arg(script).stdout(Stdio::piped()).spawn().unwrap();
        (child.id(), child.wait_with_output().unwrap())
    };
    let (id, output) = shell("echo $$; exit 7");
    assert_eq!((output.stdout, output.status.code()), (format!("{id}\n").into_bytes(), Some(7)));
    // Rust programs ignore SIGPIPE, which the command must not inherit.
    assert_eq!(shell("kill -PIPE $$").1.status.signal(), Some(13));
    assert_eq!(folder.run("exec ./absent").status, 127);
    assert_eq!(folder.run("exec ./app-config.yaml").status, 126);
}

#[test]
fn a_remote_source_changes_variables_but_adds_none() {
    let document = "port: 2\ntoken: t\nld_preload: /evil.so\nld: {library_path: /evil}\npath: /evil\nPORT: 3";
    let address = serve(move |_| (200, document.into()));
    let folder = config("port: 1\ntoken: null\nld: 1\npath: {data: /srv}\n");
    let source = format!("--source http://{address}/app.yaml");
    let run = folder.run(&format!("exec {source} /usr/bin/env"));
    assert_eq!(run.out, "PORT=2\nTOKEN=t\n", "{run:?}");
    assert!(run.err.contains("a remote source cannot add a variable") && run.err.contains("3 more"), "{run:?}");
    assert_eq!(folder.run(&format!("dump --format env --reveal {source}")).out, "PORT=2\nTOKEN=t\n");
    assert_eq!(Folder::with(&[]).run(&format!("exec {source} /usr/bin/env")).out, "");
}

#[test]
fn a_schema_or_a_reference_declares_a_variable_too() {
    let address = serve(|_| (200, "token: t\nprimary: {host: b, preload: evil}\ndirs: /evil".into()));
    let folder = config("primary: {host: a}\nld: ${ref:primary}\ndirs: {data: /srv}\npath: ${ref:dirs}\n");
    folder.write("schema.json", r#"{"properties": {"token": {"type": "string"}}, "additionalProperties": true}"#);
    let run = folder.run(&format!("exec --schema schema.json --source http://{address}/app.yaml /usr/bin/env"));
    assert_eq!(run.out, "LD_HOST=b\nPRIMARY_HOST=b\nTOKEN=t\n", "{run:?}");
}

#[test]
fn the_command_gets_the_variables_of_an_env_file_below_its_own_and_the_keys() {
    let folder = Folder::with(&[(".env", "A=file\nB=file\nC=file\n")]);
    let run = || finish(folder.command("exec --env-file .env /usr/bin/env").env("B", "own")).out;
    assert_eq!(run(), "A=file\nB=own\nC=file\n");
    folder.write("app-config.yaml", "c: key-${A}");
    assert_eq!(run(), "A=file\nB=own\nC=key-file\n");
    assert_eq!(Folder::with(&[]).run("check --env-file .env").status, 1);
}

#[test]
fn the_command_is_told_the_environment() {
    let folder = Folder::with(&[("app-config.yaml", "name: dev"), ("app-config.prod.yaml", "name: prod")]);
    for watch in ["", "--watch "] {
        let run = |options: &str| {
            let mut command = folder.command(&format!("exec {watch}{options}{} get name", support::PROGRAM));
            finish(command.env("DAGSTACK_ENV", if options == "--env prod " { "" } else { "prod" })).out
        };
        assert_eq!([run("--env prod "), run("--env= "), run("")], ["prod\n", "dev\n", "prod\n"]);
    }
}
