//! References to other keys, and `--set`.

mod support;

use support::{Folder, finish};

const FILE: &str =
    "db:\n  host: h\n  login: ${secret:env:LOGIN}\nurl: x://${ref:db.host}/${ref:db.login|url}\nhost: ${ref:db.host}\n";

#[test]
fn a_text_built_from_a_secret_is_shown_only_when_asked_for() {
    let folder = Folder::with(&[("app-config.yaml", FILE)]);
    let run = |arguments| finish(folder.command(arguments).env("LOGIN", "canary/1"));
    for arguments in ["dump", "dump --json", "explain url", "explain url --json", "vars", "check"] {
        let run = run(arguments);
        assert!(run.status == 0 && !format!("{run:?}").contains("canary"), "{arguments}: {run:?}");
    }
    assert_eq!(run("get url --reveal --set db.host=other").out, "x://other/canary%2F1\n");
}

#[test]
fn check_finds_a_broken_reference_without_the_variables() {
    let folder = Folder::with(&[("app-config.yaml", "db: {host: '${HOST}'}\nurl: ${NAME}@${ref:db.hots}\n")]);
    let run = folder.run("check --allow-unset");
    let said = format!("{}{}", run.out, run.err);
    assert!(
        run.status == 1 && said.contains("app-config.yaml:2") && said.contains("the nearest is 'db.host'"),
        "{run:?}"
    );
}

#[test]
fn set_is_named_by_explain_and_must_match_a_key() {
    let folder = Folder::with(&[("app-config.yaml", "db: {pool_size: 1}\n")]);
    let run = folder.run("explain db.pool_size --set db.pool-size=2");
    assert!(run.out.contains("argument --db.pool-size"), "{run:?}");
    let run = folder.run("check --set db.pool-sise=2");
    assert!(run.status == 1 && format!("{run:?}").contains("the nearest is --db.pool-size"), "{run:?}");
}

#[test]
fn vars_hides_the_default_of_a_key_that_a_secret_refers_to() {
    let folder =
        Folder::with(&[("app-config.yaml", "licence: ${ref:code}\ncode: ${CODE:-canary}\nhost: ${HOST:-local}\n")]);
    for arguments in ["vars --mask licence", "vars --mask licence --format env"] {
        let run = folder.run(arguments);
        assert!(run.out.contains("local") && !run.out.contains("canary"), "{run:?}");
    }
}
