//! Secrets in the tree: the note on their nodes, and those that are fetched only when they are read.

use std::{fmt, sync::Arc};

use super::{Address, Answer, Cell, Miss, Reference, Secret};
use crate::{
    Error, List, Reason, Result, Value,
    error::{Place, Problem},
    lookup::visit_noted,
    path::{Segment, format_path},
    tree::Node,
};

impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cell({})", self.address)
    }
}

/// The node that takes the place of the reference at `node`.
pub fn resolved(node: &Node, reference: &Reference, cell: &Arc<Cell>, answer: &Answer) -> Result<Node, Miss> {
    let value = match (answer, &reference.default) {
        (Ok(found), _) => found.value.clone(),
        (Err(Miss::Absent(_)), Some(default)) => default.clone().into(),
        (Err(miss), _) => return Err(miss.clone()),
    };
    let value = match node.notes.as_ref().and_then(|notes| notes.pending_tag) {
        Some(tag) => {
            value.as_str().and_then(|text| tag.resolve(text)).ok_or(Miss::Failed(Reason::ParseError, tag.misfit()))?
        }
        None => value,
    };
    Ok(Secret::Resolved(cell.clone()).mark(node, value))
}

pub fn problem(miss: Miss, address: &Address, path: &[Segment], place: Option<Place>) -> Problem {
    let (reason, message) = miss.into_parts();
    Problem::new(reason, format_path(path), format!("{message}, for the secret {address}")).at(place)
}

/// The backend's words come first, where a program may look for them.
pub fn error(problem: Problem) -> Error {
    let at = problem.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
    let details = format!("{}{at}", problem.message);
    Error::from_problems(vec![problem], details)
}

/// A scalar's value, if nothing has to be fetched or converted for it.
pub fn ready(node: &Node) -> Option<&Value> {
    let Some(notes) = &node.notes else { return (!node.value.is_container()).then_some(&node.value) };
    match &notes.secret {
        Some(secret) if secret.cell().is_some_and(|cell| cell.is_due()) => None,
        Some(Secret::Deferred(_, cell)) if notes.pending_tag.is_none() => {
            Some(&cell.answer.get()?.as_ref().ok()?.value)
        }
        Some(Secret::Deferred(..)) => None,
        _ => (!node.value.is_container()).then_some(&node.value),
    }
}

/// Calls `visit` for each secret at or under `node`, which is at `path`.
pub fn visit<'a>(node: &'a Node, path: &mut Vec<Segment>, visit: &mut dyn FnMut(&[Segment], &'a Node, &'a Secret)) {
    visit_noted(node, path, &mut |path, node| node.secret().into_iter().for_each(|secret| visit(path, node, secret)));
}

/// `node` with each deferred secret's value in place. `refreshes` makes an expired one wait as well.
pub fn revealed(
    node: &Node,
    path: &[Segment],
    refreshes: bool,
    place: impl Fn(&[Segment]) -> Option<Place>,
) -> Result<Node> {
    let waiting = || Error::waiting_for_secret(format_path(path));
    let mut values = Vec::new();
    visit(node, &mut path.to_vec(), &mut |path, node, secret| match secret {
        _ if refreshes && secret.cell().is_some_and(|cell| cell.is_due()) => values.push(Err(waiting())),
        Secret::Deferred(reference, cell) => values.push(cell.answer.get().ok_or_else(waiting).and_then(|answer| {
            let failed = |miss| error(problem(miss, &cell.address, path, place(path)));
            resolved(node, reference, cell, answer).map_err(failed)
        })),
        _ => {}
    });
    let values = values.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(if values.is_empty() { node.clone() } else { with_values(node, &mut values.into_iter()) })
}

/// Replaces the deferred nodes, in the order of [`visit`].
fn with_values(node: &Node, values: &mut impl Iterator<Item = Node>) -> Node {
    match (&node.value, node.secret()) {
        (Value::List(list), _) => {
            node.with_value(List::from_nodes(list.nodes().iter().map(|item| with_values(item, values))).into())
        }
        (Value::Map(map), _) => node.with_value(map.with_nodes(|_, entry| with_values(&entry.node, values)).into()),
        (_, Some(Secret::Deferred(..))) => values.next().expect("each deferred node has been visited"),
        _ => node.clone(),
    }
}
