//! A directory whose reader cannot write, because the disk is full.

use std::{
    fs::{self, File},
    io::Write,
};

use conformance::driver::{Driver, REPLY_TIMEOUT};
use serde_json::json;
use server_tests::Language;

use crate::site::*;

/// The disk is a small tmpfs, in a namespace of the reader's own. It is reached from outside through `/proc`.
#[test]
fn an_edit_by_hand_is_read_on_a_full_disk_and_recorded_later() {
    let site = Site::start(Backend::Directory);
    let (home, disk) = (site.home.path().to_str().unwrap(), site.file(""));
    fs::create_dir(&disk).unwrap();
    let script = r#"mount -t tmpfs -o size=256k disk "$0/config" && echo $$ > "$0/pid" && exec "$1""#;
    let program = &Language::Rust.default_command().unwrap()[0];
    let command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home, program];
    let mut driver = Driver::new(Language::Rust, command.map(String::from).into(), REPLY_TIMEOUT);
    let mut call = |op, fields| {
        let reply = driver.call(&request(op, fields)).expect("unshare must be able to mount a tmpfs");
        reply.unwrap_or_else(|error| panic!("{op}: {}", error.printed))
    };
    call("open", site.options.clone());
    let pid = fs::read_to_string(site.home.path().join("pid")).unwrap();
    let disk = format!("/proc/{}/root{}", pid.trim(), disk.display());
    let registration = json!({"id": "a", "name": "", "description": "", "schema": {"map": []}, "seed": "first"});
    call("register", registration.clone());

    let mut filler = File::create(format!("{disk}filler")).unwrap();
    while filler.write_all(&[1; 4096]).is_ok() {}
    for text in ["second", "third"] {
        fs::write(format!("{disk}a.yaml"), format!("value: {text}\n")).unwrap();
        call("open", site.options.clone());
        assert_eq!(call("register", registration.clone()), 1);
        assert_eq!(call("get", json!({"id": "a"})), text);
        assert_eq!(call("list", json!({}))[0]["revision"], 1);
    }

    filler.set_len(0).unwrap();
    let history = call("history", json!({"id": "a"}));
    assert_eq!([&history[1]["action"], &history[1]["value"]], ["edit", "third"]);
}
