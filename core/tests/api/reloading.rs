//! A reload beside a writer that no event has announced.

use std::{
    fs,
    time::{Duration, Instant},
};

use dagstack_config::Config;

/// How long after `change` began the reload took the file's new content.
fn time_to_accept(change: impl FnOnce(&std::path::Path), expected: i64) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let [base, local] = ["app.yaml", "app.local.yaml"].map(|name| folder.path().join(name));
    fs::write(&base, "n: 0").unwrap();
    fs::write(&local, "n: 1").unwrap();
    let config = Config::builder().layered(base).dagstack_env("").load().unwrap();
    let began = Instant::now();
    change(&local);
    config.reload().unwrap();
    assert_eq!(config.get_int("n").unwrap(), expected);
    began.elapsed()
}

// A file's time comes from a coarser clock, so each bound is a little below the promised one.

#[test]
fn new_content_must_stay_the_same_for_half_a_second() {
    assert!(time_to_accept(|path| fs::write(path, "n: 2").unwrap(), 2) > Duration::from_millis(400));
}

#[test]
fn a_file_must_stay_empty_for_two_seconds() {
    assert!(time_to_accept(|path| fs::write(path, "").unwrap(), 0) > Duration::from_millis(1900));
}

#[test]
fn a_file_must_stay_absent_for_two_seconds() {
    assert!(time_to_accept(|path| fs::remove_file(path).unwrap(), 0) > Duration::from_millis(1900));
}
