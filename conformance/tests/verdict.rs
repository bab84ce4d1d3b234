//! The runner must fail when it should. The faulty drivers are the real one behind a shell filter.

use std::process::Command;
use std::time::Duration;

use conformance::driver::{Driver, Language};
use conformance::report::Report;
use conformance::{case_file, property, run};

const RUST_DRIVER: &str = env!("CARGO_BIN_EXE_conformance-rust");
const PATIENT: Duration = Duration::from_secs(60);

fn shell(language: Language, script: &str, timeout: Duration) -> Driver {
    Driver::new(language, ["sh", "-c", script, RUST_DRIVER].map(String::from).to_vec(), timeout)
}

fn honest() -> Driver {
    Driver::new(Language::Rust, vec![RUST_DRIVER.to_owned()], PATIENT)
}

/// The real driver, with `from` replaced by `to` in each reply.
fn altered(from: &str, to: &str) -> Driver {
    let edit = format!("printf '%s\\n' \"$line\" | sed 's/{from}/{to}/g'");
    shell(Language::Python, &format!("\"$0\" | while IFS= read -r line; do {edit}; done"), PATIENT)
}

fn check(fields: &str, drivers: &mut [Driver]) -> Report {
    let text = format!("- {{name: sample, yaml: 'port: 5432', {fields}}}");
    run::run(&case_file::parse("topic", &text).unwrap(), drivers).unwrap()
}

#[track_caller]
fn assert_fails(report: &Report, reason: &str) {
    let text = report.render(false);
    assert!(!report.succeeded(), "{text}");
    assert!(text.contains(reason) && text.ends_with("0 passed, 1 failed\n"), "{text}");
}

const READS_THE_PORT: &str = "expect: [{get: port, is: 5432}]";

#[test]
fn right_answers_pass() {
    let report = check(READS_THE_PORT, &mut [honest(), altered("absent", "text")]);
    assert!(report.succeeded());
    assert!(report.render(false).ends_with("1 passed, 0 failed\n"));
}

#[test]
fn a_scenario_fails_on_what_is_missing_or_unexpected() {
    const CHANGE: &str = "{on_change: port, name: s}, {set: port, value: 1}";
    for (steps, reason) in [
        ("{events: s, like: [{new_value: 2}]}", "expected 2, got 1"),
        ("{events: s, like: [{new_value: 1}, {new_value: 1}]}", "expected [{"),
        ("{events: s, like: [{new_value: 1}]}, {warnings: , mention: [[x]]}", "expected 1 warnings"),
        ("{get: port, is: 2, eventually: true}", "expected 2, got 1"),
        ("{on_change: port, name: t}, {set: port, value: 2}, {events: t, like: [{}]}, {pause_ms: 500}", "expected []"),
        ("{close: }, {reload: , error: {reason: reload_rejected, cause: missing}}", "expected the cause"),
        ("{remove: absent.yaml}", "No such file"),
    ] {
        let mut impatient = [Driver::new(Language::Rust, vec![RUST_DRIVER.to_owned()], Duration::from_secs(3))];
        assert_fails(&check(&format!("expect: [{CHANGE}, {steps}]"), &mut impatient), reason);
    }
}

#[test]
fn a_wrong_answer_fails() {
    for (fields, reason) in [
        ("expect: [{get: port, is: 5433}]", "expected 5433, got 5432"),
        ("expect: [{get: port, is: '5432'}]", "expected \"5432\", got 5432"),
        ("expect: [{get: port, is: 5432.0}]", "expected 5432.0, got 5432"),
        ("expect: [{get: '', is: {}}]", "expected keys []"),
        ("expect: [{get: port, error: missing}]", "expected missing"),
        ("expect: [{get: host, is: null}]", "got missing"),
        ("expect: [{get: host, error: type_mismatch}]", "expected the reason"),
        ("expect: [{get: host, error: {reason: missing, path: other}}]", "expected the path"),
        ("expect: [{get_bool: port, error: {reason: type_mismatch, line: 2}}]", "expected the line"),
        ("expect: [{get: host, error: {reason: missing, mentions: [zebra]}}]", "not mentioned"),
        ("expect: [{get: port, is: 5432, rust: {is: 1}}]", "expected 1, got 5432"),
        ("expect: [{has: port, is: true}], warnings: [[x]]", "expected 1 warnings"),
        ("expect: [{unknown_op: port, is: true}]", "reports a fault"),
        ("load_error: {reason: parse_error}", "expected parse_error"),
    ] {
        assert_fails(&check(fields, &mut [honest()]), reason);
    }
}

#[test]
fn one_wrong_language_fails_the_case() {
    let report = check(READS_THE_PORT, &mut [honest(), altered("5432", "5433")]);
    assert_fails(&report, "python: ");
}

#[test]
fn details_that_differ_between_languages_fail() {
    let fields = "expect: [{get_bool: port, error: type_mismatch}]";
    assert!(check(fields, &mut [altered("boolean", "truth")]).succeeded());
    assert_fails(&check(fields, &mut [honest(), altered("boolean", "truth")]), "disagrees with rust");
}

#[test]
fn a_value_that_the_case_leaves_open_must_still_agree() {
    let report = check("expect: [{get: '', like: {}}]", &mut [honest(), altered("5432", "5433")]);
    assert_fails(&report, "disagrees with rust");
}

#[test]
fn hidden_text_in_an_output_fails() {
    assert_fails(&check("hidden: ['5432'], expect: [{snapshot: , like: {}}]", &mut [honest()]), "leaks");
}

#[test]
fn a_dead_driver_fails() {
    assert_fails(&check(READS_THE_PORT, &mut [shell(Language::Go, "exit 3", PATIENT)]), "died");
}

#[test]
fn a_driver_that_cannot_start_fails() {
    let absent = Driver::new(Language::Go, vec!["./no-such-driver".to_owned()], PATIENT);
    assert_fails(&check(READS_THE_PORT, &mut [absent]), "cannot start");
}

#[test]
fn a_hung_driver_fails() {
    let hung = shell(Language::Go, "exec sleep 60", Duration::from_millis(100));
    assert_fails(&check(READS_THE_PORT, &mut [hung]), "hung");
}

#[test]
fn a_malformed_reply_fails() {
    assert_fails(&check(READS_THE_PORT, &mut [shell(Language::Go, "exec cat", PATIENT)]), "malformed");
}

#[test]
#[cfg(target_os = "linux")]
fn a_load_that_takes_too_long_fails() {
    let spin = "until [ $(cut -d' ' -f14 /proc/$$/stat) -gt 120 ]; do i=0; \
        while [ $i -lt 20000 ]; do i=$((i+1)); done; done";
    let script = format!("read l; echo '{{\"ok\":null}}'; read l; {spin}; echo '{{}}'; read l");
    let fields = format!("bounded: true, {READS_THE_PORT}");
    assert_fails(&check(&fields, &mut [shell(Language::Go, &script, PATIENT)]), "processor time");
}

#[test]
fn the_property_test_notices_a_wrong_rule() {
    let cases: Vec<_> = (0..20).map(property::case).collect();
    assert!(run::run(&cases, &mut [honest()]).unwrap().succeeded());
    assert!(!run::run(&cases, &mut [altered("type_mismatch", "missing")]).unwrap().succeeded());
}

#[test]
fn a_case_that_checks_nothing_or_is_misspelled_is_refused() {
    for fields in [
        "yaml: ''",
        "expect: [{get: a}]",
        "expect: [{get: a, is: 1, error: missing}]",
        "expect: [{get: a, is: 1, defualt: 1}]",
        "expect: [{get: a, is: 1}], hiden: [x]",
        "load_error: {reason: parse_error, mention: [x]}",
    ] {
        assert!(case_file::parse("topic", &format!("- {{name: n, {fields}}}")).is_err(), "{fields}");
    }
}

#[test]
fn the_exit_status_follows_the_verdict() {
    let succeeds = |arguments: &[&str]| {
        let mut runner = Command::new(env!("CARGO_BIN_EXE_conformance"));
        runner.args(["--languages", "rust", "--cases", "cases"]).args(arguments);
        runner.output().unwrap().status.success()
    };
    assert!(succeeds(&["--filter", "paths/"]));
    assert!(!succeeds(&["--filter", "paths/", "--driver", "rust=false"]));
    assert!(!succeeds(&["--filter", "no case has this name"]));
    assert!(!succeeds(&["--corpus", "no-such-folder"]));
}
