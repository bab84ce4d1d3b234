//! The server and the commands mask alike.

use std::{
    fs::File,
    io::{BufRead, BufReader},
};

use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

use crate::{
    rig::{Process, Server},
    support::Folder,
};

#[test]
fn the_schema_and_named_keys_count_on_every_route() {
    let folder = Folder::with(&[]);
    let server = Server::start(&folder, "--mask door");
    let schema = json!({"properties": {
        "login": {"writeOnly": true},
        "credentials": {"oneOf": [{"properties": {"via": {"const": "file"}}}, {"properties": {"via": {"const": "inline"}}}]},
    }});
    let seed = json!({"login": "hunter2", "door": "hunter2", "credentials": {"via": "inline", "text": "hunter2"}});
    server.ok("PUT /v1/entries/a", json!({"schema": schema, "name": "A", "seed": seed}));

    let expected =
        json!({"login": "[MASKED]", "door": "[MASKED]", "credentials": {"via": "inline", "text": "[MASKED]"}});
    assert_eq!(server.ok("GET /v1/entries/a?masked=true", Value::Null)["value"], expected);
    assert_eq!(server.ok("GET /v1/entries/a/history", Value::Null)["revisions"][0]["value"], expected);
    for command in ["get a", "get a --expand"] {
        assert_eq!(folder.run(&format!("store {command} --json --mask door")).json(), expected, "{command}");
    }
    server.ok("DELETE /v1/entries/a", Value::Null);
    let history = folder.run("store history a --mask door").out;
    assert!(history.contains("inline") && !history.contains("hunter2"), "{history}");
}

#[test]
fn every_command_hides_a_named_key() {
    let folder = Folder::with(&[("app-config.yaml", "door: hunter2\nback: {door: '${CODE:-hunter2}'}\n")]);
    for command in ["dump", "dump --allow-unset", "explain door", "vars"] {
        assert!(folder.run(command).out.contains("hunter2"), "{command}");
        let run = folder.run(&format!("{command} --mask door"));
        assert!(run.out.contains("[MASKED]") && !run.out.contains("hunter2"), "{command}: {run:?}");
    }
    assert_eq!(folder.run("check --json --mask door").json()["findings"][0]["code"], "literal_secret");
    assert!(folder.run("get door --mask door").err.contains("--reveal"));
}

#[test]
fn a_terminal_is_shown_the_first_link() {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let terminal = File::options().write(true).open(pty::ptsname(&master, []).unwrap().to_str().unwrap()).unwrap();
    let folder = Folder::with(&[]);
    let _server = Process(folder.command("serve --listen 0").stdout(terminal).spawn().unwrap());
    let second_line = BufReader::new(File::from(master)).lines().nth(1).unwrap().unwrap();
    assert!(second_line.contains("/#token=dsc_"), "{second_line}");
}
