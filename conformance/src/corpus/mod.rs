//! Cases built from public test data, which is read where it lies.
//! The files in `conformance/corpus/` hold only this project's expectations about it.

mod flagd_schemas;
mod real;
mod rfc8785;
mod spec;
mod toml_test;
mod yaml_suite;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::case::Case;

pub const SETS: [&str; 6] = ["dagstack-spec", "yaml-test-suite", "toml-test", "rfc8785", "flagd-schemas", "real"];

pub fn read_set(corpus: &Path, set: &str) -> Result<Vec<Case>> {
    let folder = corpus.join(set);
    match set {
        "dagstack-spec" => spec::cases(&folder),
        "yaml-test-suite" => yaml_suite::cases(&folder),
        "toml-test" => toml_test::cases(&folder),
        "rfc8785" => rfc8785::cases(&folder),
        "flagd-schemas" => flagd_schemas::cases(&folder),
        "real" => Ok(real::cases(&folder)?.into_iter().chain([flagd_schemas::real_flags(&folder)?]).collect()),
        _ => bail!("unknown set {set:?}; the sets are {}", SETS.join(", ")),
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A partial copy of a set must not pass for the whole.
fn expect_count(what: &str, found: usize, expected: usize) -> Result<()> {
    ensure!(found == expected, "expected {expected} {what}, found {found}");
    Ok(())
}
