//! What the targets in `fuzz/` call, where the public way to it goes through a store on disk.

use std::path::Path;

use dagstack_values::{Text, Value};

use crate::{bootstrap::Bootstrap, yaml_edit};

const NO_VARIABLES: [(&str, &str); 0] = [];

/// `text`, edited in place to hold `new`.
pub fn edited(text: &str, new: &Value) -> Option<String> {
    yaml_edit::edited_with(text, |_| new.clone())
}

/// The workers that have a block in a bootstrap file, and the variables that the file allows.
pub fn read_bootstrap(path: &Path) -> Option<(Vec<String>, Vec<Text>)> {
    let bootstrap = Bootstrap::read(path, &NO_VARIABLES).ok()?;
    Some((bootstrap.seeds.into_keys().collect(), bootstrap.variables))
}

/// The text of a bootstrap file once a store has taken over these workers' blocks.
pub fn retired(path: &Path, workers: &[&String]) -> Option<String> {
    Bootstrap::read(path, &NO_VARIABLES).ok()?.without(workers, "./config").ok()
}
