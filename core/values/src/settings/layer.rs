//! Fits one layer to the schema before it is merged, so that getters see what the settings do.

use super::{Settings, has_parts};
use crate::{
    List, Map, Text, Value,
    path::Segment,
    shape::Expected,
    tree::{Entry, Node},
};

enum Fitted {
    Same,
    Changed(Node),
    Unset,
}

impl Settings {
    /// `root`, with its aliases renamed, and with the text of its variables read as the fields need it.
    pub fn fitted(&self, root: Node) -> Node {
        match fit(&self.shape.root(), &root) {
            Fitted::Same => root,
            Fitted::Changed(node) => node,
            Fitted::Unset => root.with_value(Map::default().into()),
        }
    }
}

fn fit(expected: &Expected<'_>, node: &Node) -> Fitted {
    match &node.value {
        Value::Map(map) if has_parts(expected, &node.value) => fit_map(expected, node, map),
        Value::List(list) if has_parts(expected, &node.value) => {
            let fitted = |(at, item): (usize, &Node)| match fit_child(expected, Segment::Index(at), item) {
                Fitted::Same => item.clone(),
                Fitted::Changed(item) => item,
                // The items after it must keep their places.
                Fitted::Unset if item.value.is_container() => item.with_value(Map::default().into()),
                Fitted::Unset => item.clone(),
            };
            let items = List::from_nodes(list.nodes().iter().enumerate().map(fitted));
            let is_same = items.nodes().iter().zip(list.nodes()).all(|(new, old)| new.is_same(old));
            if is_same { Fitted::Same } else { Fitted::Changed(node.with_value(items.into())) }
        }
        Value::String(_) if expected.counts_as_unset(node) => Fitted::Unset,
        Value::String(_) => match expected.read(node) {
            read if read.is_same(node) => Fitted::Same,
            read if read.value.as_str().is_some() => Fitted::Changed(read),
            read => match fit(expected, &read) {
                Fitted::Same => Fitted::Changed(read),
                further => further,
            },
        },
        _ => Fitted::Same,
    }
}

fn fit_child(parent: &Expected<'_>, step: Segment, node: &Node) -> Fitted {
    // A reference to a secret or a key is not its value yet.
    let is_variable = !node.variables().is_empty() && node.secret().is_none() && node.template().is_none();
    if is_variable || node.value.is_container() { fit(&parent.child(&step), node) } else { Fitted::Same }
}

fn fit_map(expected: &Expected<'_>, node: &Node, map: &Map) -> Fitted {
    let mut entries = Vec::with_capacity(map.len());
    let mut renamed_to = Vec::new();
    let mut is_same = true;
    for Entry { key, node } in map.entries() {
        // If one layer has two keys of a field, the host's validator chooses between them.
        let name = expected.name_for(key).filter(|name| map.node(name).is_none() && !renamed_to.contains(name));
        renamed_to.extend(name);
        let key = name.map_or_else(|| key.clone(), Text::from);
        let fitted = fit_child(expected, Segment::Key(key.clone()), node);
        is_same &= name.is_none() && matches!(fitted, Fitted::Same);
        match fitted {
            Fitted::Same => entries.push(Entry { key, node: node.clone() }),
            Fitted::Changed(node) => entries.push(Entry { key, node }),
            Fitted::Unset => {}
        }
    }
    match entries.len() {
        _ if is_same => Fitted::Same,
        0 => Fitted::Unset,
        _ => Fitted::Changed(node.with_value(Map::from_distinct(entries.into_iter()).into())),
    }
}
