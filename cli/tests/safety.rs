//! What no command may print.

mod support;

use std::{fs::File, io::Read};

use rustix::pty::{self, OpenptFlags};
use support::{Folder, finish};

const COMMANDS: [&str; 12] = [
    "get a",
    "get a.b",
    "dump",
    "dump --origins",
    "dump --allow-unset --origins",
    "explain a",
    "explain a.b",
    "explain a.b --allow-unset",
    "check --all-envs --schema schema.json",
    "diff other none",
    "diff other none --allow-unset",
    "vars --all-envs",
];

fn commands() -> impl Iterator<Item = String> {
    let both = COMMANDS.into_iter().flat_map(|command| [command.into(), format!("{command} --json")]);
    both.chain(["vars --format dotenv".into()])
}

fn project(value: &str) -> Folder {
    Folder::with(&[
        ("app-config.yaml", &format!("a:\n  b: {value}\n")),
        ("app-config.other.yaml", "a:\n  b: other\n"),
        ("schema.json", r#"{"properties": {"a": {"properties": {"b": {"enum": [1, {}]}}}}}"#),
    ])
}

#[test]
fn no_secret_shows_without_reveal() {
    let loadable = [
        "{password: hunter2}",
        "{credentials: [{user: hunter2}]}",
        "{token: '${UNSET:-hunter2}'}",
        "{token: '${PLAIN}'}",
        "${UNSET_PASSWORD:-hunter2}",
        "${secret:env:PLAIN}",
        "${secret:vault:a/b:-hunter2}",
        "Bearer ${API_TOKEN}",
        "!!seq ${LIST_TOKEN}",
        "postgres://app:hunter2@db",
        "postgres://app:${UNSET:-hunter2}@db",
        "${UNSET:-postgres://app:hunter2@db}",
        "host=db password=${UNSET:-hunter2}",
    ];
    let faulty = [
        "${UNSET}/${UNSET_TOKEN:-hunter2}",
        "postgres://app:${UNSET:-hunter2}@${UNSET_HOST}",
        "postgres://app:${UNSET:hunter2}@db",
        "{password: '${UNSET:hunter2}'}",
        "!!int ${API_TOKEN}",
    ];
    for value in loadable.into_iter().chain(faulty) {
        let folder = project(value);
        let variables = [("PLAIN", "hunter2"), ("API_TOKEN", "hunter2"), ("LIST_TOKEN", "[hunter2]")];
        let run = |arguments: &str| finish(folder.command(arguments).envs(variables));
        for command in commands().chain(["explain a.b --env other".into()]) {
            let run = run(&command);
            assert!(run.status < 2 && !format!("{run:?}").contains("hunter2"), "{command} on {value}: {run:?}");
        }
        if loadable.contains(&value) {
            let refused = run("get a.b");
            assert!(refused.status == 1 && refused.out.is_empty() && refused.err.contains("--reveal"), "{refused:?}");
            // A secret that a higher layer overrides is never fetched.
            let explain = if value.starts_with("${secret:") { "explain a.b" } else { "explain a.b --env other" };
            for command in ["get a.b", "dump", explain, "diff other none"] {
                assert!(run(&format!("{command} --reveal")).out.contains("hunter2"), "{command} on {value}");
            }
        }
    }
}

/// What a command writes to a real terminal.
fn on_terminal(folder: &Folder, arguments: &str, no_color: &str) -> String {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let name = pty::ptsname(&master, []).unwrap();
    let terminal = || File::options().write(true).open(name.to_str().unwrap()).unwrap();
    let variables = [("TERM", "xterm"), ("NO_COLOR", no_color)];
    let mut child = folder.command(arguments).envs(variables).stdout(terminal()).stderr(terminal()).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux reports the end of a terminal's output as an error.
    let _ = File::from(master).read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

#[test]
fn no_text_from_a_file_drives_the_terminal() {
    let codes = r"\e[2J\e]0;x\a\x9b\x7f\r\u202e";
    for value in
        [format!("\"{codes}\""), format!("{{\"{codes}\": \"${{A:-{codes}}}\"}}"), format!("\"${{A:?{codes}}}\"")]
    {
        let folder = project(&value);
        assert!(on_terminal(&folder, "dump", "1").contains(r"\u001b[2J"));
        for command in commands() {
            let shown = on_terminal(&folder, &command, "1");
            let is_harmful = |character: char| character != '\n' && (character.is_control() || character == '\u{202e}');
            assert!(!shown.contains(is_harmful), "{command} on {value}: {shown:?}");
        }
    }
}

#[test]
fn a_program_gets_the_exact_value_and_no_colour() {
    let folder = project(r#""\e[1m\r""#);
    assert_eq!(folder.run("get a.b").out, "\u{1b}[1m\r\n");
    assert!(!folder.run("check").out.contains('\u{1b}'));
    assert!(on_terminal(&folder, "check", "").contains('\u{1b}'));
}
