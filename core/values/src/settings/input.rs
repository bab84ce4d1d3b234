//! Makes a validator's input out of the merged tree.

use super::{Settings, has_parts};
use crate::{
    List, Map, Value,
    lookup::step,
    path::Segment,
    shape::{Descent, Expected, Shape, field, is_own_default},
    tree::{Entry, Node, loose_name::loose_name},
};

impl Settings {
    /// A field that still has its default is left out for a host's validator, whose own default may be more than
    /// plain data can say.
    pub(crate) fn input(&self, root: &Node) -> Node {
        let without_reserved = |map: &Map| {
            let entries = map.entries().iter().filter(|entry| !self.is_reserved(&entry.key));
            root.with_value(Map::from_distinct(entries.cloned()).into())
        };
        let map = root.value.as_map().filter(|map| map.iter().any(|(key, _)| self.is_reserved(key)));
        let root = map.map_or_else(|| root.clone(), without_reserved);
        let defaults = self.has_validator.then(|| self.defaults());
        Input { fills_defaults: !self.has_validator }.of(&self.shape.root(), &root, defaults, &mut Descent::default())
    }
}

/// What stands for an absent section: a map that has only the sections which `shape` requires.
pub(crate) fn with_sections(shape: &Shape) -> Node {
    Input { fills_defaults: false }.of(&shape.root(), &empty(), None, &mut Descent::default())
}

fn is_from_outside(node: &Node) -> bool {
    node.secret().is_some() || !node.variables().is_empty()
}

/// `node`, with the defaults of `shape` for the keys that it lacks.
#[cfg(feature = "schema")]
pub(crate) fn with_defaults(shape: &Shape, node: &Node) -> Node {
    Input { fills_defaults: true }.of(&shape.root(), node, None, &mut Descent::default())
}

fn empty() -> Node {
    Value::from(Map::default()).into()
}

#[derive(Clone, Copy)]
struct Input {
    fills_defaults: bool,
}

impl Input {
    fn of(self, expected: &Expected<'_>, node: &Node, defaults: Option<&Node>, descent: &mut Descent) -> Node {
        match &node.value {
            Value::Map(map) if has_parts(expected, &node.value) => {
                node.with_value(self.of_map(expected, map, defaults, descent).into())
            }
            Value::List(list) if has_parts(expected, &node.value) => {
                let item = |(at, item)| self.of_child(expected, Segment::Index(at), item, None);
                node.with_value(List::from_nodes(list.nodes().iter().enumerate().map(item)).into())
            }
            // A secret's text comes after the merge, too late for its layer to be fitted. So does that of a variable
            // which a reference has brought from another key.
            Value::String(_) if is_from_outside(node) => expected.read(node),
            Value::Null if node.is_bare() && expected.section().is_some() => {
                self.of(expected, &node.with_value(Map::default().into()), None, descent)
            }
            _ => node.clone(),
        }
    }

    fn of_child(self, parent: &Expected<'_>, step: Segment, node: &Node, defaults: Option<&Node>) -> Node {
        let may_change = node.value.is_container() || is_from_outside(node) || node.is_bare();
        if may_change { self.of(&parent.child(&step), node, defaults, &mut Descent::default()) } else { node.clone() }
    }

    fn of_map(self, expected: &Expected<'_>, map: &Map, defaults: Option<&Node>, descent: &mut Descent) -> Map {
        let of_union = || expected.record_for(map).filter(|_| self.fills_defaults);
        let fields = expected.record().or_else(of_union).unwrap_or_default();
        let kept = |Entry { key, node }: &Entry| {
            let name = Segment::Key(key.clone());
            let default = defaults.and_then(|defaults| step(defaults, &name));
            if default.is_some_and(|default| is_own_default(node, default) && field(fields, key).is_some()) {
                return None;
            }
            Some(Entry { key: key.clone(), node: self.of_child(expected, name, node, default) })
        };
        // A key that a variable added fills its field in any spelling, and a default must not take its place.
        let added = map.entries().iter().filter(|entry| entry.node.is_loosely_named());
        let added: Vec<_> = added.map(|entry| loose_name(&entry.key)).collect();
        let is_added = |name: &str| !added.is_empty() && added.contains(&loose_name(name));
        let absent = fields
            .iter()
            .filter(|field| !field.is_alias() && map.node(&field.name).is_none() && !is_added(&field.name));
        let supplied = absent.filter_map(|field| {
            let inner = expected.of_field(field);
            let node = match &field.facts.default {
                Some(default) if self.fills_defaults || field.facts.filled => inner.read_default(default),
                None if field.is_required() && inner.section().is_some() => empty(),
                _ => return None,
            };
            let node = match inner.record().filter(|_| node.value.as_map().is_some()) {
                Some(fields) => descent.enter(fields, |descent| self.of(&inner, &node, None, descent))?,
                None => node,
            };
            Some(Entry { key: field.name.as_str().into(), node })
        });
        let (kept, supplied) = (map.entries().iter().filter_map(kept), supplied.collect::<Vec<_>>());
        if supplied.is_empty() { Map::from_distinct(kept) } else { Map::keeping_first(kept.chain(supplied)) }
    }
}
