//! `flags kill`, `revive` and `set`.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    rig::{Etcd, serving, token},
    support::{Folder, Run, finish},
};

const APPLICATION: &str = "database: {password: '${UNSET}'}
flags:
  new-ui: {percentage: 10}
  old: {killed: true}
  team/beta: {default: true}
";

fn ok(folder: &Folder, arguments: &str) -> Run {
    let run = folder.run(arguments);
    assert_eq!(run.status, 0, "{arguments}: {run:?}");
    run
}

fn fails(folder: &Folder, arguments: &str, status: i32, message: &str) {
    let run = folder.run(arguments);
    assert!(run.status == status && run.err.contains(message), "{arguments}: {run:?}");
}

fn with_store(flags: &str) -> Folder {
    let folder = Folder::with(&[("schema.json", "{}"), ("seed.yaml", flags)]);
    ok(&folder, "store register flags --schema schema.json --seed seed.yaml");
    folder
}

fn stored(folder: &Folder) -> Value {
    ok(folder, "store get flags --json").json()
}

/// Runs the commands all at once.
fn race(folder: &Folder, commands: impl Iterator<Item = String>) -> Vec<Run> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = commands.map(|arguments| scope.spawn(move || folder.run(&arguments))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn a_flag_in_a_store_is_set_killed_and_revived() {
    let folder = with_store("checkout: {percentage: 10, description: Kept}");
    assert_eq!(ok(&folder, "flags kill checkout").out, "checkout is killed in 'flags', at revision 2\n");
    ok(&folder, "flags set checkout percentage=25 allow=[007,ada]");
    let set = json!({"percentage": 25, "description": "Kept", "killed": true, "allow": ["007", "ada"]});
    assert_eq!(stored(&folder)["checkout"], set);
    assert_eq!(ok(&folder, "flags eval checkout 007 --store config --json").json()["reason"], "kill_switch");
    ok(&folder, "flags revive checkout");
    ok(&folder, "flags set checkout allow=null description=[a]");
    assert_eq!(stored(&folder)["checkout"], json!({"percentage": 25, "description": "[a]"}));

    folder.write("layout.yaml", "variants: {a: 1, b: 2}\ndefault: a\nrules: [{when: {plan: pro}, serve: b}]\n");
    ok(&folder, "flags set layout -f layout.yaml");
    assert!(ok(&folder, "flags list --entry flags").out.contains("2 variants, default a, 1 rule"));

    let before = stored(&folder);
    for (arguments, status, message) in [
        ("flags kill chekout", 1, "the nearest is 'checkout'"),
        ("flags revive absent", 1, "there is no flag"),
        ("flags set checkout percentage=101", 1, "checkout.percentage"),
        ("flags set checkout percentge=1", 1, "misspelling"),
        ("flags set layout variants={\"a\":1}", 1, "layout.rules[0].serve"),
        ("flags set checkout killed=false", 2, "flags revive"),
        ("flags set checkout percentage=", 2, "percentage=null"),
        ("flags set $segments a=1", 2, "cannot be the key"),
        ("flags kill checkout --env production", 2, "no effect on a store"),
        ("flags kill checkout --store absent", 1, "there is no store"),
        ("flags kill checkout --store config --source etcd://127.0.0.1:1/app", 2, "not both"),
    ] {
        fails(&folder, arguments, status, message);
    }
    assert_eq!(stored(&folder), before);
    assert!(ok(&folder, "flags set chekout default=true").err.contains("so it is added; the nearest is 'checkout'"));
}

#[test]
fn a_kill_among_other_settings_is_undone_only_on_request() {
    let folder = Folder::with(&[("schema.json", "{}"), ("seed.yaml", "size: 1\nflags: {a: {default: true}}\n")]);
    ok(&folder, "store register shop --schema schema.json --seed seed.yaml");
    ok(&folder, "store set shop --path flags.a.killed true");
    for arguments in ["store rollback shop 1", "store set shop {}", "store delete shop"] {
        fails(&folder, arguments, 1, "undo the kill of 'flags.a'");
    }
    ok(&folder, "store set shop --path size 2");
    ok(&folder, "store set shop --path flags.a.killed false");
}

#[test]
fn a_kill_in_a_store_passes_every_fault_of_the_flags() {
    let folder = Folder::with(&[("schema.json", "{}")]);
    folder.write("seed.yaml", "a: {default: true}\nb: {percentage: 150}\nc: {variants: {x: 1}}\nd: true\n");
    ok(&folder, "store register team --schema schema.json --seed seed.yaml");
    fails(&folder, "flags kill a --entry team", 1, "does not hold flags");
    ok(&folder, "store register team --schema schema.json --metadata {\"kind\":\"flags\"}");
    for key in ["a", "b", "c", "d"] {
        ok(&folder, &format!("flags kill {key} --entry team"));
        assert_eq!(ok(&folder, "store get team --json").json()[key]["killed"], true);
    }
    assert!(ok(&folder, "flags list --entry team").err.contains("b is killed, and cannot be evaluated"));
}

#[test]
fn changes_at_the_same_time_all_last_through_a_server_too() {
    let (folder, server) = serving();
    server.register("flags", json!({"shared": {}}));
    folder.write("token", &token(&folder, "ada"));
    let through =
        |at: usize| if at.is_multiple_of(2) { format!("{} --token-file token", server.url) } else { "config".into() };
    let changes =
        ["kill shared", "set shared percentage=5", "set shared allow=[a]", "set a default=true", "set b deny=[b]"];
    let runs =
        race(&folder, changes.iter().enumerate().map(|(at, change)| format!("flags {change} --store {}", through(at))));
    assert!(runs.iter().all(|run| run.status == 0), "{runs:?}");
    let shared = json!({"killed": true, "percentage": 5, "allow": ["a"]});
    assert_eq!(server.value("flags"), json!({"shared": shared, "a": {"default": true}, "b": {"deny": ["b"]}}));
}

#[test]
fn the_variable_names_the_store_only_for_a_change() {
    let folder = with_store("stored: {}");
    std::fs::rename(folder.path().join("config"), folder.path().join("elsewhere")).unwrap();
    folder.write("app-config.yaml", "flags: {written: {}}");
    let run = |arguments| finish(folder.command(arguments).env("DAGSTACK_STORE", "elsewhere"));
    assert!(run("flags list").out.contains("written") && run("flags list --entry flags").out.contains("stored"));
    assert_eq!(run("flags kill stored").status, 0);
}

struct Prefix {
    folder: Folder,
    etcd: Etcd,
}

impl Prefix {
    fn new() -> Prefix {
        let folder = Folder::with(&[("app-config.yaml", APPLICATION)]);
        Prefix { etcd: Etcd::start(&folder), folder }
    }

    fn command(&self, arguments: &str) -> String {
        format!("flags {arguments} --source etcd://{}/app", self.etcd.address)
    }

    fn etcdctl(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(Etcd::program("etcdctl"));
        let run = finish(command.env_clear().args(["--endpoints", &self.etcd.address.to_string()]).args(arguments));
        assert_eq!(run.status, 0, "{run:?}");
        run.out
    }

    /// Each key and its value, with spaces between.
    fn keys(&self) -> String {
        self.etcdctl(&["get", "--prefix", "/app/"]).replace("/app/", "").replace('\n', " ").trim().into()
    }

    fn eval(&self, arguments: &str) -> String {
        finish(self.folder.command(&self.command(&format!("eval {arguments}"))).env("UNSET", "set")).out
    }
}

#[test]
#[ignore = "needs etcd; `make test-serve` runs it"]
fn a_flag_in_etcd_is_set_killed_and_revived() {
    let prefix = Prefix::new();
    let run = |arguments| ok(&prefix.folder, &prefix.command(arguments));
    prefix.etcdctl(&["put", "/app/FLAGS_NEW_UI_KILLED", "false"]);
    run("kill new-ui");
    assert_eq!(prefix.keys(), "flags/new-ui/killed true");
    run("set new-ui percentage=100 deny=[007]");
    assert_eq!(prefix.eval("new-ui"), "false (kill_switch)\n");
    run("revive new-ui");
    assert_eq!(prefix.keys(), r#"flags/new-ui/deny.json {"deny":["007"]} flags/new-ui/percentage 100"#);
    assert!(prefix.eval("new-ui 007").starts_with("false (deny_list") && prefix.eval("new-ui 7").starts_with("true"));
    run("set new-ui percentage=null deny=null");
    assert_eq!(prefix.keys(), "");

    // A key with `false` would hide every later kill in the file.
    fails(&prefix.folder, &prefix.command("revive old"), 1, "a file or a document kills this flag");
    run("kill absent --force");
    run("revive absent");
    assert_eq!(prefix.keys(), "");

    // This key cannot be a level of a key.
    run("kill team/beta");
    assert_eq!(prefix.eval("team/beta"), "false (kill_switch)\n");

    run("set layout variants={\"a\":1,\"b\":2} default=a rules=[{\"when\":{\"seats\":3},\"serve\":\"b\"}]");
    assert_eq!(prefix.eval("layout -a seats=3"), "2 (rule_match, rules[0], variant b)\n");
    prefix.etcdctl(&["put", "/app/flags/layout/z.yaml", "rules: []"]);
    let before = prefix.keys();
    for (arguments, message) in [
        ("kill newui", "the nearest is 'new-ui'"),
        ("set layout default=c", "flags.layout.default"),
        ("set new-ui percentage=1.234", "two decimals"),
        ("set layout rules=[{\"serve\":\"b\"}]", "would still decide it"),
    ] {
        fails(&prefix.folder, &prefix.command(arguments), 1, message);
    }
    assert_eq!(prefix.keys(), before);
}

#[test]
#[ignore = "needs etcd; `make test-serve` runs it"]
fn a_kill_in_etcd_waits_for_no_repair() {
    let prefix = Prefix::new();
    prefix.etcdctl(&["put", "/app/flags/new-ui/percentage", "150"]);
    assert!(ok(&prefix.folder, &prefix.command("kill new-ui")).err.contains("the kill holds all the same"));
    fails(&prefix.folder, &prefix.command("revive new-ui"), 1, "from 0 to 100");
    prefix.etcdctl(&["put", "/app/broken.yaml", "a: ["]);
    assert!(ok(&prefix.folder, &prefix.command("kill old")).err.contains("could not be checked"));
    fails(&prefix.folder, &prefix.command("set old percentage=1"), 1, "broken.yaml");
    assert!(prefix.keys().ends_with("flags/new-ui/killed true flags/new-ui/percentage 150 flags/old/killed true"));
}

#[test]
#[ignore = "needs etcd; `make test-serve` runs it"]
fn of_two_changes_in_etcd_that_clash_only_one_is_made() {
    let prefix = Prefix::new();
    for round in 0..5 {
        ok(&prefix.folder, &prefix.command(&format!("set f{round} variants={{\"a\":1,\"b\":2}} default=a")));
        let changes = ["default=b", "variants={\"a\":1}", "description=Kept"];
        let runs = race(&prefix.folder, changes.iter().map(|change| prefix.command(&format!("set f{round} {change}"))));
        assert_eq!((runs[0].status + runs[1].status, runs[2].status), (1, 0), "{runs:?}");
        assert!(prefix.eval(&format!("f{round}")).contains("variant"));
    }
    assert_eq!(prefix.keys().matches("Kept").count(), 5);
}

#[test]
fn no_write_to_a_store_undoes_a_kill_unasked() {
    let folder = with_store("f: {percentage: 100}");
    for arguments in [
        "store rollback flags 1",
        "store set flags --file seed.yaml",
        "store set flags {}",
        "store set flags --path f {}",
        "store register flags --schema schema.json --initial-value seed.yaml",
        "store delete flags",
    ] {
        ok(&folder, "flags kill f --force");
        fails(&folder, arguments, 1, "undo the kill of 'f'; pass --revive");
        assert_eq!(stored(&folder)["f"]["killed"], true);
        ok(&folder, &format!("{arguments} --revive"));
        assert!(!folder.run("store get flags").out.contains("killed"), "{arguments}");
    }
    ok(&folder, "store register flags --schema schema.json --seed seed.yaml");
    let killed = ok(&folder, "flags kill f --json").json()["revision"].clone();
    ok(&folder, "store set flags --path f.percentage 5");
    ok(&folder, &format!("store rollback flags {killed}"));
    fails(&folder, "store rollback flags 999", 1, "NOT_FOUND");
    ok(&folder, "store set flags --path f.killed false");
}

#[test]
fn a_stored_template_is_read_as_its_attribute_is() {
    let folder = with_store(
        "own: {rules: [{when: {seats: '${N:5}', beta: '${BETA:yes}', targetingKey: ada}, serve: true}]}
flagd: {state: ENABLED, variants: {'true': true, 'false': false}, targeting: {'===': [{var: seats}, '${N:5}']}}",
    );
    for key in ["own", "flagd"] {
        let run = ok(&folder, &format!("flags eval {key} ada -a seats=5 -a beta=true --store config --json"));
        assert_eq!(run.json()["value"], true, "{key}");
    }
}
