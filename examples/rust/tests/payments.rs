use std::process::Command;

#[test]
fn the_kill_does_not_repair_the_payment() {
    let output = Command::new(env!("CARGO_BIN_EXE_payments")).output().unwrap();
    assert!(output.status.success());
    let expected =
        ["before", "after"].map(|when| format!("{when} the kill: record 1 (p-2): missing field `amount_cents`\n"));
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected.concat());
}
