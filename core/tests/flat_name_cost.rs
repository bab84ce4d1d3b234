//! The cost of variables grows with their number. Allocations are counted, since time depends on the machine.

#[path = "support/allocations.rs"]
mod allocations;

use std::collections::BTreeMap;

use allocations::allocated_by;
use dagstack_config::{
    Map,
    host::{Loader, SourceSpec},
};

/// The bytes that a load allocates for `count` keys under `db`, and as many variables that each cause a warning.
fn cost(count: usize, name: fn(usize) -> String) -> usize {
    let keys: Map = (0..count).map(|at| (format!("setting_{at}"), 1)).collect();
    let variables: BTreeMap<String, &str> = (0..count).map(|at| (name(at), "2")).collect();
    let mut warnings = Vec::new();
    let cost = allocated_by(|| {
        let mut loader = Loader::new();
        loader.add_tree("base", Map::from_iter([("db", keys)]).into(), false, &variables).unwrap();
        loader.add(&SourceSpec::Env { prefix: "APP_".into() }, &variables).unwrap();
        warnings = loader.finish().unwrap().warnings;
    });
    assert_eq!(warnings.len(), count);
    let warning = warnings.iter().find(|warning| warning.contains(&format!("{} ", name(123)))).unwrap();
    assert!(warning.contains("the nearest is 'db.setting_123'"), "{warning}");
    cost
}

#[track_caller]
fn assert_linear(name: fn(usize) -> String) {
    let (small, large) = (cost(500, name), cost(2000, name));
    assert!(large <= 5 * small, "{small} bytes, then {large}");
}

#[test]
fn variables_that_match_no_key() {
    assert_linear(|at| format!("APP_DB_SETING_{at}"));
}

#[test]
fn variables_that_add_keys() {
    assert_linear(|at| format!("APP_DB__SETING_{at}"));
}
