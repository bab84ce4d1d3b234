//! Runs each `console` block of the manual, in order, in a copy of the example configuration.

mod support;

use std::{fs, path::Path, process::Command};

use support::{Folder, PROGRAM, finish};

#[test]
fn the_manual_shows_what_the_commands_print() {
    run_page("docs/command-line.md", 10);
    run_page("docs/server.md", 4);
}

fn run_page(name: &str, least_steps: usize) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = Folder::with(&[]);
    for file in fs::read_dir(root.join("examples/config")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let search_path = format!("{}:/usr/bin:/bin", Path::new(PROGRAM).parent().unwrap().display());
    let page = fs::read_to_string(root.join(name)).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() >= least_steps);
    for step in steps {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder.path());
        assert_eq!(finish(shell.env_clear().env("PATH", &search_path)).out.trim_end(), expected, "{line}");
    }
}
