mod support;

use serde_json::{Value, json};
use support::{Folder, finish};

const FLAGS: &str = "unused: ${secret:env:UNSET}
flags:
  checkout_split_payment: {percentage: '${SHARE:-60}', deny: [007]}
  old: {default: true, killed: true}
";

#[test]
fn flags_are_listed_and_evaluated_as_the_application_would() {
    let folder = Folder::with(&[("app-config.yaml", FLAGS), ("app-config.typo.yaml", "flags: {old: {kiled: true}}")]);
    assert_eq!(folder.run("flags eval checkout_split_payment customer-7").out, "true (percentage, bucket 5853)\n");
    assert_eq!(folder.run("flags eval checkout_split_payment 007 --json").json()["reason"], "deny_list");
    assert_eq!(
        folder.run("flags eval old --json").json(),
        json!({"value": false, "reason": "kill_switch", "bucket": null})
    );
    assert_eq!(folder.run("flags list --json").json()[0]["percentage"], 60.0);
    assert!(folder.run("flags list").out.contains("killed"));
    for (arguments, message) in [("flags eval other", "no such flag"), ("flags list --env typo", "kiled")] {
        let run = folder.run(arguments);
        assert!(run.status == 1 && run.err.contains(message), "{run:?}");
    }
}

#[test]
fn an_evaluation_takes_attributes_and_says_why() {
    let flags = "flags:
  size:
    variants: {small: {rows: 1}, large: {rows: 9}, own: {password: hunter2}}
    default: small
    rules:
      - {when: {plan: pro, company.seats: {gte: 10}}, serve: large}
      - {when: {zip: '01234'}, serve: own}
";
    let folder = Folder::with(&[("app-config.yaml", flags)]);
    let eval = |attributes: &str| folder.run(&format!("flags eval size{attributes}")).out;
    assert_eq!(eval(" -a plan=pro -a company.seats=12 -a zip=0"), "{rows: 9} (rule_match, rules[0], variant large)\n");
    let explained = eval(" -a plan=free -a company.seats=12");
    for line in ["variant small", "rules[0]: 'plan' does not match", "attributes not given: zip"] {
        assert!(explained.contains(line), "{explained}");
    }
    assert!(eval(" -a zip=01234").contains("[MASKED]") && eval(" -a zip=01234 --reveal").contains("hunter2"));
    assert!(!folder.run("flags list --json").out.contains("hunter2"));
    assert_eq!(folder.run("flags eval size -a plan").status, 2);
}

#[test]
fn check_validates_flags() {
    let config = "flags:
  a: {percentge: '${UNSET}'}
  b: {percentage: 33.333}
  c: {killed: '${UNSET}', allow: '${secret:env:UNSET}'}
other: {d: {default: maybe}}
";
    let folder = Folder::with(&[("app-config.yaml", config)]);
    let faults = |options: &str| -> Vec<Value> {
        let report = folder.run(&format!("check --allow-unset --json{options}")).json();
        report["findings"].as_array().unwrap().iter().map(|finding| finding["path"].clone()).collect()
    };
    assert_eq!(faults(""), ["flags.a.percentge", "flags.b.percentage"]);
    assert_eq!(faults(" --flags other"), ["other.d.default"]);
    assert!(faults(" --no-flags").is_empty());
    let run = folder.run("check --allow-unset");
    assert!(run.status == 1 && run.out.contains("app-config.yaml:3:19: error: flags.b.percentage"), "{run:?}");

    let switches = Folder::with(&[("app-config.yaml", "flags: {verbose: true}")]);
    assert_eq!([switches.run("check").status, switches.run("check --flags flags").status], [0, 1]);
}

#[test]
fn a_secret_in_a_flag_is_masked() {
    let flags = "flags:
  a: {description: '${API_TOKEN}', allow: ['${secret:env:PLAIN}']}
  reset_password: {description: Shown, deny: ['${secret:env:PLAIN}']}
";
    let folder = Folder::with(&[("app-config.yaml", flags)]);
    let run = |arguments| finish(folder.command(arguments).envs([("API_TOKEN", "hunter2"), ("PLAIN", "hunter2")])).out;
    for shown in ["flags list", "flags list --json"].map(run) {
        assert!(shown.contains("Shown") && !shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(run("flags list --json --reveal").matches("hunter2").count(), 3);
}

#[test]
fn records_are_checked_to_the_letter() {
    let schema = r#"{"required": ["cents"], "properties": {"cents": {"type": "integer", "default": 0}}}"#;
    let records =
        "\u{FEFF}{\"cents\": 1}\r\n\n{\"id\": \"b\"}\n{\"id\": 3, \"cents\": \"1234\"}\nhunter2\n{\"cents\": 2}";
    let folder = Folder::with(&[("old.json", schema), ("records.jsonl", records), ("good.jsonl", "{\"cents\": 1}\n")]);
    let run = folder.run("flags check-rollback --schema old.json records.jsonl --id id --json");
    let lines: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let places: Vec<_> = lines[..3].iter().map(|line| json!([line["index"], line["line"], line["id"]])).collect();
    assert_eq!(json!(places), json!([[1, 3, "b"], [2, 4, "3"], [3, 5, null]]));
    assert_eq!(lines[3], json!({"ok": false, "records": 5, "violations": 3}));
    assert!(run.status == 1 && run.err.is_empty() && !run.out.contains("hunter2") && !run.out.contains("1234"));

    let run = folder.run("flags check-rollback --schema old.json good.jsonl");
    assert_eq!((run.status, run.out.as_str()), (0, "ok: 0 violations in 1 record\n"));
    assert_eq!(folder.run("flags check-rollback --schema old.json absent.jsonl").status, 2);
}

#[test]
fn a_dump_keeps_what_a_flag_reads_as_written() {
    let flags = "mode: 007
flags:
  $segments: {agents: [{code: {starts_with: 007}}]}
  f: {percentage: 100, deny: [007, 1.10, 0x10]}
  v:
    variants: {'1.10': old, '2.0': new}
    default: 1.10
    rules: [{when: [{$segment: agents}, {targetingKey: 007}, {seats: 007}], serve: 2.0}]
";
    let folder = Folder::with(&[("app-config.yaml", flags)]);
    for format in ["json", "toml", "yaml"] {
        folder.write(&format!("copy.{format}"), folder.run(&format!("dump --reveal --format {format}")).out.as_str());
        for question in
            ["f 007", "f 7", "f 1.10", "f 0x10", "v 7", "v 007", "v -a code=007x", "v -a code=7x", "v -a seats=7"]
        {
            let (original, copy) =
                (format!("flags eval {question}"), format!("flags eval {question} -c copy.{format}"));
            let run = folder.run(&copy);
            assert!(run.status == 0 && run.out == folder.run(&original).out, "{copy}: {run:?}");
        }
    }
    for command in ["dump --json --path flags.f.deny", "get flags.f.deny", "get flags.f.deny --json --type list"] {
        assert_eq!(folder.run(command).json(), json!(["007", "1.10", "0x10"]), "{command}");
    }
    assert_eq!(folder.run("get flags.f.deny[0] --json").json(), "007");
    assert_eq!(folder.run("flags list --json").json()[1]["rules"][0]["serve"], "2.0");
    assert_eq!(folder.run("dump --json").json()["mode"], 7);
    assert!(folder.run("dump --format shell --path flags.f").out.contains(r#"DENY='["007","1.10","0x10"]'"#));
}
