//! Reads a section that is absent as a serde struct, whose fields may all have defaults.

use serde::de::DeserializeOwned;

use super::{Issue, Mismatch, retry, trace::shape_of};
use crate::{Map, Value, limits, patch::Patch, shape::Shape, tree::Node};

/// `None` unless `T` is a struct that needs no value. An absent list or map is not an empty one.
pub(crate) fn defaults_of<T: DeserializeOwned>() -> Option<T> {
    let shape = shape_of::<T>();
    shape.root().section().filter(|fields| !fields.is_empty())?;
    with_absent_sections(&shape, &mut empty()).ok()
}

/// Reads `input`, and adds to it an empty map for each section that `T` requires. Serde tells that a section is
/// required only by missing it.
pub(super) fn with_absent_sections<T: DeserializeOwned>(
    shape: &Shape,
    input: &mut Node,
) -> Result<T, (Vec<Mismatch>, Vec<Issue>)> {
    loop {
        let (failures, issues) = match retry::faults_of(input) {
            Ok(read) => return Ok(read),
            Err(faults) => faults,
        };
        let is_section = |Mismatch { path, message, .. }: &&Mismatch| {
            message == Mismatch::REQUIRED && path.len() < limits::DEPTH && shape.at(path).section().is_some()
        };
        let mut sections = Patch::default();
        for failure in failures.iter().filter(is_section) {
            sections.replace(&failure.path, Some(Patch::pinned(Some(empty()))));
        }
        match sections.apply(Some(input)).filter(|filled| filled.value != input.value) {
            Some(filled) => *input = filled,
            None => return Err((failures, issues)),
        }
    }
}

fn empty() -> Node {
    Value::from(Map::default()).into()
}
