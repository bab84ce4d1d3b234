//! Advice that quotes a number, unless that is a secret.

use super::Masking;
use crate::{lookup::walk, numeral::TWO_READINGS, path::Segment, tree::Node};

/// Adds the two ways to write the number at `path`, if `message` is [`TWO_READINGS`]. A secret's digits stay out of it.
pub(crate) fn with_advice(message: String, root: &Node, path: &[Segment]) -> String {
    let Some(node) = walk(root, path).ok().filter(|_| message == TWO_READINGS) else { return message };
    let text = node.value.as_str().filter(|_| Masking::BUILT_IN.at(root, path).masked(node) == node.value);
    let readings = text.and_then(|text| Some((i128::from_str_radix(text, 8).ok()?, text.parse::<i128>().ok()?)));
    match readings {
        // YAML 1.2 has no negative octal numbers.
        Some((octal @ ..0, decimal)) => format!("{message}; write {octal} or {decimal}"),
        Some((octal, decimal)) => format!("{message}; write 0o{octal:o} or {decimal}"),
        None => format!("{message}; start it with 0o, or leave the zero out"),
    }
}
