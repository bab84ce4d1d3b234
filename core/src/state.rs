//! The merged tree, with the layers that made it.

use std::sync::Arc;

use crate::{flat_index::FlatIndex, Map, Value, layer::Layer, lookup::walk, merge::merge, path::Segment, problem::Place, tree::Node};

pub(crate) struct State {
    pub root: Node,
    /// Lowest priority first.
    pub layers: Vec<Arc<Layer>>,
    pub flat: FlatIndex,
}

impl State {
    pub fn new(layers: Vec<Arc<Layer>>) -> State {
        let empty = Node::from(Value::Map(Map::default()));
        State { root: layers.iter().fold(empty, |lower, layer| merge(&lower, &layer.root)), layers, flat: FlatIndex::default() }
    }

    /// Each layer that sets `path`, with its own value there; the winner first.
    /// Values do not carry their source, because it can be found this way when it is wanted.
    pub fn setters(&self, path: &[Segment]) -> Vec<(&Layer, &Node)> {
        let mut setters: Vec<(&Layer, &Node)> = Vec::new();
        for layer in &self.layers {
            let Ok(node) = walk(&layer.root, path) else { continue };
            let leaves_map_alone =
                node.is_bare() && setters.last().is_some_and(|(_, lower)| lower.value.as_map().is_some());
            if !leaves_map_alone {
                setters.push((layer, node));
            }
        }
        setters.reverse();
        setters
    }

    pub fn place(&self, path: &[Segment]) -> Option<Place> {
        self.setters(path).first().map(|(layer, node)| layer.place_of(node))
    }
}
