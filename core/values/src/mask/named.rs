//! The further keys that a program asks to have masked.

use std::sync::Arc;

use crate::{Error, Reason, Result, tree::loose_name::loose_name};

/// As the first name of a path, it ties the path to the top of the configuration.
pub(crate) const ROOT: &str = "$";

/// One level of the way to a value. A key with dots in it has several.
#[derive(Clone)]
pub(super) struct Step {
    loose_name: String,
    /// How many levels of the same key come before it.
    offset: usize,
}

/// The rule for masking, with the keys that a program adds to it.
#[derive(Clone, Debug, Default)]
pub struct Masking {
    /// The loose names in each path. `None` spares every load an allocation.
    paths: Option<Arc<[Vec<String>]>>,
}

impl Masking {
    pub(crate) const BUILT_IN: &Masking = &Masking { paths: None };

    /// Each of `keys` is a name or a dotted path, which may start at any depth unless it starts with `$.`.
    /// `*` stands for any one key.
    ///
    /// # Errors
    /// `validation_failed` for one that could match nothing, as that would leave a secret in view.
    pub fn new(keys: &[String]) -> Result<Masking> {
        let parse = |key: &String| {
            let path: Vec<String> = key.replace("[*]", "").split('.').map(loose_name).collect();
            if path.iter().any(|name| name.is_empty() || name != "*" && name.contains(['*', '[', '\\'])) {
                let message = format!(
                    "cannot mask '{key}': expected a key or a dotted path with no index, such as 'partners.*.code'"
                );
                return Err(Error::new(Reason::ValidationFailed, "", message));
            }
            Ok(path)
        };
        let paths = (!keys.is_empty()).then(|| keys.iter().map(parse).collect());
        Ok(Masking { paths: paths.transpose()? })
    }

    pub(crate) fn names_keys(&self) -> bool {
        self.paths.is_some()
    }

    /// The keys, in a form that [`new`](Self::new) takes.
    pub fn keys(&self) -> Vec<String> {
        self.paths.iter().flat_map(|paths| paths.iter()).map(|path| path.join(".")).collect()
    }

    /// Adds `key` to the loose names that lead to it, and says whether it completes a named path.
    pub(super) fn enters_named(&self, trail: &mut Vec<Step>, key: &str) -> bool {
        let Some(paths) = &self.paths else { return false };
        let whole = [loose_name(key)];
        let mut is_named = paths.iter().any(|path| *path == whole);
        // One key may spell several levels, as Spring's `datasource.pin` does.
        for (offset, name) in key.split('.').enumerate() {
            trail.push(Step { loose_name: loose_name(name), offset });
            is_named |= paths.iter().any(|path| ends_with(trail, path));
        }
        is_named
    }
}

fn ends_with(trail: &[Step], path: &[String]) -> bool {
    let Some((wanted, earlier)) = path.split_last() else { return true };
    if earlier.is_empty() && wanted == ROOT {
        return trail.is_empty();
    }
    let Some((last, before)) = trail.split_last() else { return false };
    if wanted != "*" {
        return *wanted == last.loose_name && ends_with(before, earlier);
    }
    // It stands for one level, or for a whole key such as `example.com`.
    ends_with(before, earlier) || last.offset > 0 && ends_with(&before[..before.len() - last.offset], earlier)
}
