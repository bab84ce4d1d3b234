//! What the layers' references say about where secrets are. A layer outlives many versions, so it is searched once.

use indexmap::IndexSet;

use super::Masking;
use crate::{
    Text, Value,
    lookup::{step, visit_noted, walk},
    path::Segment,
    tree::{Node, secret::Secret, template::KeyReference},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Leads {
    /// The path of each secret reference. A list that replaces another may be in any order, so `[*]` is each index.
    secret_references: IndexSet<Vec<Segment>, foldhash::fast::RandomState>,
    /// The variables that it reads as `${secret:env:NAME}`.
    pub variables: Vec<Text>,
    /// Each key whose whole value is a reference to another key.
    key_references: Vec<(Vec<Segment>, KeyReference)>,
    /// Those of them that have a secret's name, as in `password: ${ref:code}`.
    pub named_secrets: Vec<KeyReference>,
}

/// A layer's tree, with what has been found in it.
pub(crate) struct Searched<'a> {
    pub root: &'a Node,
    pub leads: &'a Leads,
}

impl Leads {
    pub fn in_layer(root: &Node) -> Leads {
        let mut leads = Leads::default();
        visit_noted(root, &mut Vec::new(), &mut |path, node| {
            if let Some(Secret::Written(reference)) = node.secret() {
                let address = &reference.address;
                leads.secret_references.insert(with_any_index(path));
                leads.variables.extend((address.scheme == "env").then(|| address.path.as_str().into()));
            } else if let Some(reference) = node.template().and_then(|template| template.whole()) {
                leads.key_references.push((path.to_vec(), reference.clone()));
                let cover = Masking::BUILT_IN.at(root, path);
                if cover.secret_name().is_some() && cover.hides(&node.value) {
                    leads.named_secrets.push(reference.clone());
                }
            }
        });
        leads
    }

    pub fn is_empty(&self) -> bool {
        self.secret_references.is_empty() && self.named_secrets.is_empty()
    }
}

/// The paths at which one of `layers`, or the `overlay`, has a value in place of a lower layer's secret reference.
/// `spell` gives the path that a reference to a key names.
pub(crate) fn replaced_references(
    layers: &[Searched<'_>],
    overlay: Option<&Node>,
    spell: &dyn Fn(&str) -> Vec<Segment>,
) -> Vec<Vec<Segment>> {
    let secrets = || layers.iter().flat_map(|layer| &layer.leads.secret_references);
    let mut found = Vec::new();
    if secrets().next().is_none() {
        return found;
    }
    for (at, layer) in layers.iter().enumerate() {
        for higher in layers[at + 1..].iter().map(|higher| higher.root).chain(overlay) {
            for pattern in &layer.leads.secret_references {
                find_values(higher, pattern, &mut Vec::new(), &mut found);
            }
            // A section that is a copy of another has that one's secret references too.
            for (path, reference) in &layer.leads.key_references {
                let Ok(node) = walk(higher, path) else { continue };
                let target = with_any_index(&spell(&reference.path));
                for rest in secrets().filter_map(|pattern| pattern.strip_prefix(&target[..])) {
                    find_values(node, rest, &mut path.clone(), &mut found);
                }
            }
        }
    }
    found
}

/// Adds the path of each value that `pattern` leads to from `node`, which is at `path`, unless it is a secret anyway.
fn find_values(node: &Node, pattern: &[Segment], path: &mut Vec<Segment>, found: &mut Vec<Vec<Segment>>) {
    let Some((first, rest)) = pattern.split_first().filter(|_| !node.is_whole_reference()) else {
        if node.secret().is_none() && !node.is_gap() {
            found.push([path, pattern].concat());
        }
        return;
    };
    let mut enter = |segment: Segment, child: &Node| {
        path.push(segment);
        find_values(child, rest, path, found);
        path.pop();
    };
    match (first, &node.value) {
        (Segment::All, Value::List(list)) => {
            list.nodes().iter().enumerate().for_each(|(at, item)| enter(Segment::Index(at), item))
        }
        (Segment::All, _) => {}
        (key, _) => step(node, key).into_iter().for_each(|child| enter(key.clone(), child)),
    }
}

fn with_any_index(path: &[Segment]) -> Vec<Segment> {
    path.iter().map(|step| if step.as_key().is_some() { step.clone() } else { Segment::All }).collect()
}
