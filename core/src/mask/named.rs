//! The further keys that a program asks to have masked.

use std::sync::Arc;

use crate::loose::loose_name;

/// The rule for masking, with the keys that a program adds to it.
#[derive(Clone, Debug, Default)]
pub struct Masking {
    /// The loose names in each path. `None` spares every load an allocation.
    paths: Option<Arc<[Vec<String>]>>,
}

impl Masking {
    pub(crate) const BUILT_IN: &Masking = &Masking { paths: None };

    /// Adds `key` to the loose names that lead to it, and says whether it completes a named path.
    pub(super) fn enters_named(&self, trail: &mut Vec<String>, key: &str) -> bool {
        let Some(paths) = &self.paths else { return false };
        let whole = [loose_name(key)];
        let mut is_named = paths.iter().any(|path| *path == whole);
        // One key may spell several levels, as Spring's `datasource.pin` does.
        for name in key.split('.') {
            trail.push(loose_name(name));
            is_named |= paths.iter().any(|path| ends_with(trail, path));
        }
        is_named
    }
}

fn ends_with(trail: &[String], path: &[String]) -> bool {
    path.len() <= trail.len()
        && path.iter().rev().zip(trail.iter().rev()).all(|(wanted, name)| wanted == "*" || wanted == name)
}
