//! Finds every failing field of a serde type, although serde stops at the first: after each failure
//! the section is read again with a placeholder in that field.

use serde::de::DeserializeOwned;

use super::{Issue, Mismatch, Site, de::Field};
use crate::{Result, path::Segment, tree::Node};

/// Bounds the cost of a section with very many faults.
const ATTEMPTS: usize = 100;

/// The fields that have failed so far, as a tree.
#[derive(Default)]
pub(super) struct Marks {
    pub treatment: Treatment,
    pub children: Vec<(Segment, Marks)>,
}

/// In the order that a map gives its fields, so that a placeholder that is refused hides no other fault.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Treatment {
    #[default]
    Read,
    Replace,
    /// The key itself was refused.
    Omit,
}

impl Marks {
    pub fn child(&self, segment: &Segment) -> Option<&Marks> {
        self.children.iter().find(|(known, _)| known == segment).map(|(_, marks)| marks)
    }

    fn at(&mut self, path: &[Segment]) -> &mut Marks {
        let Some((first, rest)) = path.split_first() else { return self };
        let known = self.children.iter().position(|(known, _)| known == first);
        let index = known.unwrap_or_else(|| {
            self.children.push((first.clone(), Marks::default()));
            self.children.len() - 1
        });
        self.children[index].1.at(rest)
    }
}

pub fn deserialize<T: DeserializeOwned>(site: &Site) -> Result<T> {
    faults_of(site.node()).map_err(|(failures, issues)| site.error(failures, issues))
}

/// The value, or else the faults that the core found and those that the type itself did.
pub(super) fn faults_of<T: DeserializeOwned>(node: &Node) -> Result<T, (Vec<Mismatch>, Vec<Issue>)> {
    let mut marks = Marks::default();
    let (mut failures, mut issues) = (Vec::new(), Vec::new());
    for attempt in 0..ATTEMPTS {
        let mut refusal = match T::deserialize(Field::new(node, Some(&marks))) {
            Ok(section) if attempt == 0 => return Ok(section),
            Ok(_) => break,
            Err(refusal) => *refusal.0,
        };
        refusal.failure.path.reverse();
        let mut path = refusal.failure.path.clone();
        let mark = marks.at(&path);
        if mark.treatment != Treatment::Read {
            // The type refused the placeholder, so give up on what holds the field.
            path.pop();
        } else if !mark.children.is_empty() {
            // A check of several fields saw placeholders, and its complaint means nothing.
        } else if refusal.is_foreign {
            issues.push(Issue { path: refusal.failure.path, message: refusal.failure.message });
        } else {
            failures.push(refusal.failure);
        }
        if path.is_empty() {
            break;
        }
        marks.at(&path).treatment = if refusal.is_of_key { Treatment::Omit } else { Treatment::Replace };
    }
    Err((failures, issues))
}
