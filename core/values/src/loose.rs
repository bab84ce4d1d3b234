//! Loose names: `COMMON_CHANNAMEPREFIX` finds `common.chanNamePrefix`.

use std::sync::Arc;

use crate::{
    Reason, Result, Value,
    error::Problem,
    limits,
    lookup::{step, walk},
    numeral::is_digits,
    path::{Segment, format_path},
    tree::{Node, loose_name::loose_name},
};

/// How a level of a name is spelt as a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Kept,
    /// A variable's name is in capitals by custom.
    Lowered,
}

impl Case {
    pub fn apply(self, segment: &Segment) -> Segment {
        match (self, segment) {
            (Case::Lowered, Segment::Key(key)) => Segment::Key(key.to_lowercase().into()),
            _ => segment.clone(),
        }
    }
}

#[derive(Clone)]
struct Found<'t> {
    path: Vec<Segment>,
    node: &'t Node,
}

/// Finds keys by loose name in one tree.
#[derive(Clone)]
pub struct Matcher {
    root: Node,
    /// Subtrees that no loose name matches.
    exact: Arc<[Vec<Segment>]>,
    /// Whether it finds only the keys that variables added, each by one level of a path.
    is_narrow: bool,
}

impl Matcher {
    pub fn new(root: Node, exact: Arc<[Vec<Segment>]>) -> Matcher {
        Matcher { root, exact, is_narrow: false }
    }

    /// For a tree whose paths are exact, except for the keys that variables added.
    pub fn of_loosely_named(root: Node) -> Matcher {
        Matcher { is_narrow: true, ..Matcher::new(root, Arc::default()) }
    }

    /// The one key, at any depth of maps, whose path has the loose name of `name`.
    pub fn find(&self, name: &str) -> Result<Option<Vec<Segment>>> {
        let mut found = Vec::new();
        self.search(&self.root, &loose_name(name), &mut Vec::new(), &mut found);
        Ok(only_one(name, found)?.map(|found| found.path))
    }

    /// `base` and then `rest`, with as much of `rest` as can be respelled as the tree has it.
    pub fn respell(&self, mut base: Vec<Segment>, rest: &[Segment]) -> Result<Vec<Segment>> {
        let unmatched = self.follow(&mut base, rest, Case::Kept)?;
        base.extend_from_slice(unmatched);
        Ok(base)
    }

    /// Extends `path` by as much of `rest` as the tree has, and gives what is left. An exact name wins at each level.
    pub fn follow<'a>(&self, path: &mut Vec<Segment>, mut rest: &'a [Segment], case: Case) -> Result<&'a [Segment]> {
        let Ok(mut node) = walk(&self.root, path) else { return Ok(rest) };
        while let Some(first) = rest.first() {
            let child = |segment: Segment| Some((step(node, &segment)?, segment));
            let exact = child(first.clone()).or_else(|| child(case.apply(first)));
            if let Some((child, segment)) = exact.as_ref().filter(|(child, _)| leads_to(child, &rest[1..])) {
                path.push(segment.clone());
                (node, rest) = (child, &rest[1..]);
                continue;
            }
            let exact = exact.map(|(node, segment)| Found { node, path: [path.as_slice(), &[segment]].concat() });
            let Some((found, length)) = self.loose_step(node, path, rest, exact)? else { break };
            (node, *path, rest) = (found.node, found.path, &rest[length..]);
        }
        Ok(rest)
    }

    /// The key under `node` that the fewest levels of `rest` name together, and how many those are. A key that
    /// cannot hold the levels after it, as `exact` cannot, is the last resort.
    fn loose_step<'t>(
        &self,
        node: &'t Node,
        path: &mut Vec<Segment>,
        rest: &[Segment],
        exact: Option<Found<'t>>,
    ) -> Result<Option<(Found<'t>, usize)>> {
        let depth = path.len();
        let name_at = |found: &Found<'_>| found.path[depth].as_key().map(loose_name);
        let taken = exact.as_ref().and_then(name_at);
        let mut otherwise = Ok(exact.map(|exact| (exact, 1)));
        let mut name = String::new();
        let most_levels = if self.is_narrow { 1 } else { limits::DEPTH };
        for (key, length) in rest.iter().map_while(Segment::as_key).zip(1..=most_levels) {
            name.extend([if length > 1 { "." } else { "" }, key]);
            let mut found = Vec::new();
            self.search(node, &loose_name(&name), path, &mut found);
            found.retain(|found| taken.is_none() || name_at(found) != taken);
            let dead_end = found.extract_if(.., |found| !leads_to(found.node, &rest[length..])).last();
            match (only_one(&name, found), &otherwise) {
                (Ok(Some(found)), _) => return Ok(Some((found, length))),
                (Err(ambiguity), Ok(_)) => otherwise = Err(ambiguity),
                (Ok(None), Ok(None)) => otherwise = Ok(dead_end.map(|found| (found, length))),
                _ => {}
            }
        }
        otherwise
    }

    fn search<'t>(&self, node: &'t Node, name: &str, path: &mut Vec<Segment>, found: &mut Vec<Found<'t>>) {
        let Value::Map(map) = &node.value else { return };
        let mut entries = map.beginning_loosely(name);
        entries.retain(|(_, entry)| !self.is_narrow || entry.node.is_loosely_named());
        for namesakes in entries.chunk_by(|(a, _), (b, _)| a == b) {
            let tail = &name[namesakes[0].0..];
            let before = found.len();
            let mut twin = None;
            for (_, entry) in namesakes {
                path.push(Segment::Key(entry.key.clone()));
                if !self.is_exact(path) {
                    let count = found.len();
                    if tail.is_empty() {
                        found.push(Found { path: path.clone(), node: &entry.node });
                    } else if !self.is_narrow {
                        self.search(&entry.node, tail, path, found);
                    }
                    if found.len() == count && matches!(entry.node.value, Value::Map(_) | Value::Null) {
                        twin = Some(&entry.key);
                    }
                }
                path.pop();
            }
            // Beside `new-ui`, the name may as well mean `new_ui`, although that has no such key yet.
            if let (Some(twin), Some(mut rival)) = (twin, found.get(before).cloned()) {
                rival.path[path.len()] = Segment::Key(twin.clone());
                found.push(rival);
            }
        }
    }

    /// Whether `path` is in a subtree that no loose name matches.
    pub fn is_exact(&self, path: &[Segment]) -> bool {
        self.exact.iter().any(|exact| path.starts_with(exact))
    }
}

/// Whether a path can go on from `node` with `rest`.
fn leads_to(node: &Node, rest: &[Segment]) -> bool {
    match (&node.value, rest.first()) {
        (Value::Map(_) | Value::Null, _) | (_, None) => true,
        (Value::List(_), Some(next)) => next.as_key().is_none_or(is_digits),
        _ => false,
    }
}

fn only_one<'t>(name: &str, mut found: Vec<Found<'t>>) -> Result<Option<Found<'t>>> {
    if let [first, second, ..] = found.as_slice() {
        let (first, second) = (format_path(&first.path), format_path(&second.path));
        let message = format!("'{name}' could mean '{first}' or '{second}'; rename one, or list it in exact_keys");
        return Err(Problem::new(Reason::ValidationFailed, first, message).into());
    }
    Ok(found.pop())
}
