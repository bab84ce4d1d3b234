//! Finds likely mistakes in how each layer sits on those below it.

use std::{cell::LazyCell, sync::Arc};

use dagstack_values::{
    Map, Value,
    error::Place,
    inspect::children,
    layer::Layer,
    local::dotted,
    lookup::{step, walk},
    merge::merge,
    path::Segment,
    tree::Node,
    vocabulary::Vocabulary,
};

use crate::{Code, Finding, Lint};

/// `unknown` has the paths of each source's stand-ins, by its id.
pub(super) fn lint(
    layers: &[Arc<Layer>],
    unknown: &foldhash::HashMap<String, Vec<Vec<Segment>>>,
    findings: &mut Vec<Finding>,
) {
    let mut lower = Node::from(Value::Map(Map::default()));
    for (at, layer) in layers.iter().enumerate() {
        let merged = merge(&lower, &layer.root);
        let unknown = unknown.get(&layer.origin.id).into_iter().flatten().map(Vec::as_slice).collect();
        let mut comparison = Comparison { layer, below: &layers[..at], unknown, findings, path: Vec::new() };
        comparison.node(&layer.root, Some(&lower), &merged);
        lower = merged;
    }
}

struct Comparison<'a> {
    layer: &'a Layer,
    below: &'a [Arc<Layer>],
    unknown: foldhash::HashSet<&'a [Segment]>,
    findings: &'a mut Vec<Finding>,
    path: Vec<Segment>,
}

impl Comparison<'_> {
    fn node(&mut self, own: &Node, lower: Option<&Node>, merged: &Node) {
        let lower = lower.and_then(|lower| lower.value.as_map()).filter(|map| !map.is_empty());
        // An explicit null is how a layer removes a map.
        if let Some(lower) = lower
            && !matches!(own.value, Value::Map(_) | Value::Null)
            && !own.is_whole_reference()
            && !self.unknown.contains(self.path.as_slice())
        {
            self.map_replaced(own, lower);
        }
        let known = LazyCell::new(|| Vocabulary::new(lower.into_iter().flat_map(Map::iter).map(|(key, _)| key)));
        for (segment, child) in children(&own.value) {
            let below = lower.zip(segment.as_key()).and_then(|(lower, key)| lower.node(key));
            self.path.push(segment.clone());
            if let Segment::Key(key) = &segment
                && below.is_none()
                && !self.dotted_key(key, child, merged)
                && let Some(meant) = lower.and_then(|_| known.resembling(key))
            {
                self.misspelt_key(child, meant);
            }
            self.node(child, below, step(merged, &segment).unwrap_or(child));
            self.path.pop();
        }
    }

    fn misspelt_key(&mut self, node: &Node, meant: &str) {
        let path = self.sibling(&[Segment::Key(meant.into())]);
        let set_at = self.place_below(&path).map(|place| format!(", set at {place}")).unwrap_or_default();
        let message = "no lower layer has this key, so it overrides nothing";
        self.warn(Lint::MisspeltKey, node, message, format!("did you mean '{meant}'{set_at}?"));
    }

    /// Says whether it warned. The load has refused such a key if the path is a lower layer's.
    fn dotted_key(&mut self, key: &str, node: &Node, parent: &Node) -> bool {
        let Some(steps) = dotted::path_in(parent, key) else { return false };
        let message = dotted::message(&self.sibling(&[]), &steps);
        self.findings
            .push(Finding::new(Code::Warning(Lint::DottedKey), &self.path, &message).at(self.layer.place_of(node)));
        true
    }

    fn map_replaced(&mut self, node: &Node, lower: &Map) {
        let set_at = self.place_below(&self.path).map(|place| format!(" at {place}")).unwrap_or_default();
        let message = format!("{} replaces the whole map{set_at}", node.value.kind());
        let example = lower.iter().next().map(|(key, _)| key).unwrap_or_default();
        let help = format!("set a key under it, such as '{example}', or write null to remove the map");
        self.warn(Lint::MapReplaced, node, &message, help);
    }

    fn sibling(&self, steps: &[Segment]) -> Vec<Segment> {
        [&self.path[..self.path.len() - 1], steps].concat()
    }

    fn place_below(&self, path: &[Segment]) -> Option<Place> {
        let place = |layer: &Arc<Layer>| Some(layer.origin.place(walk(&layer.root, path).ok()?.position, &[]));
        self.below.iter().rev().find_map(place)
    }

    fn warn(&mut self, lint: Lint, node: &Node, message: &str, help: String) {
        let finding = Finding::new(Code::Warning(lint), &self.path, message);
        self.findings.push(finding.help(help).at(self.layer.place_of(node)));
    }
}
