//! The command line reads them too, and shows or writes no plain text unasked.

use std::{fs, process::Command};

use crate::Project;

#[test]
fn only_a_program_and_a_request_for_secrets_get_the_plain_text() {
    let project = Project::new();
    project.encrypt(
        "app-config.yaml",
        "db: {password: 'canary${UNSET}', host: canary-host}\nurl_unencrypted: x/${NAME}\n",
    );
    project.encrypt("app.env", "NAME=canary${ALSO_UNSET}\n");
    let files = || fs::read_dir(project.home.path()).unwrap().count();
    let before = files();
    let run = |words: &str| {
        let mut cli =
            Command::new(std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("dagstack-config"));
        cli.args(["--env-file", "app.env"]).args(words.split(' ')).current_dir(project.home.path());
        let output =
            cli.env_clear().envs(project.key_file("key0")).env("TMPDIR", project.home.path()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for words in ["check --strict", "dump", "explain db", "explain url_unencrypted", "vars"] {
        let shown = run(words);
        assert!(!shown.contains("canary") && !shown.contains("UNSET"), "{words}: {shown}");
    }
    assert_eq!(run("get db.host --reveal"), "canary-host\n");
    let variables = run("exec --path db --prefix DB_ -- /usr/bin/env");
    assert!(variables.contains("DB_PASSWORD=canary${UNSET}\n"), "{variables}");
    assert!(run("exec -- /usr/bin/env").contains("NAME=canary${ALSO_UNSET}\n"));
    assert_eq!(files(), before);
}
