//! Which keys may become variables. A name such as `LD_PRELOAD` runs code, so a remote source must not choose one.

use std::collections::HashSet;

use dagstack_config::{Segment, parse_path};
use dagstack_values::{
    lookup::walk,
    secret::built_in,
    state::State,
    tree::{Node, secret::Secret},
};

/// References that a higher layer has overridden may form a cycle.
const MOST_REFERENCES: usize = 32;

pub struct Declared<'a> {
    /// As the sources gave it, without the defaults that a schema supplies inside a map's values.
    root: &'a Node,
    /// Lowest priority first.
    local_layers: Vec<&'a Node>,
    fields: HashSet<&'a [Segment]>,
    is_all_local: bool,
}

impl<'a> Declared<'a> {
    pub fn new(state: &'a State) -> Self {
        let local = state.layers.iter().filter(|layer| layer.origin.is_local());
        let local_layers: Vec<&Node> = local.map(|layer| &layer.root).collect();
        let is_all_local = local_layers.len() == state.layers.len();
        let settings = state.settings.iter().flat_map(|settings| settings.shape.settings());
        Declared {
            root: &state.root,
            fields: settings.map(|setting| setting.path.as_slice()).collect(),
            is_all_local,
            local_layers,
        }
    }

    pub fn has(&self, path: &[Segment]) -> bool {
        if self.is_inside_remote_secret(path) {
            return self.has_leaf(path);
        }
        self.is_all_local
            || std::iter::successors(Some(path.to_vec()), |path| self.referred_to(path))
                .take(MOST_REFERENCES)
                .any(|path| self.has_leaf(&path))
            || self.is_default_in_local_map(path)
    }

    /// A secret that is read as a map chooses its own keys.
    fn is_inside_remote_secret(&self, path: &[Segment]) -> bool {
        let mut parents = (1..path.len()).map_while(|depth| walk(self.root, &path[..depth]).ok());
        parents.any(|parent| match parent.secret() {
            Some(Secret::Resolved(cell)) => !built_in::is_local(&cell.address.scheme),
            _ => false,
        })
    }

    /// The schema chose the rest of such a name.
    fn is_default_in_local_map(&self, path: &[Segment]) -> bool {
        walk(self.root, path).is_err_and(|stop| {
            (stop.node.value.as_map().is_some() || stop.node.is_bare())
                && self.nodes_at(&path[..stop.depth]).next().is_some()
        })
    }

    /// A map does not count, or `path: {data: /srv}` in a file would let a server set `PATH`.
    fn has_leaf(&self, path: &[Segment]) -> bool {
        self.fields.contains(path) || self.nodes_at(path).any(|node| !self.is_map(node))
    }

    fn is_map(&self, node: &Node) -> bool {
        let referred_to = |node: &&Node| self.nodes_at(&target(node)?).last();
        let mut chain = std::iter::successors(Some(node), referred_to).take(MOST_REFERENCES);
        chain.any(|node| node.value.as_map().is_some())
    }

    /// With `replica: ${ref:primary}` in a file, `replica.host` is declared if `primary.host` is.
    fn referred_to(&self, path: &[Segment]) -> Option<Vec<Segment>> {
        self.local_layers.iter().rev().find_map(|root| {
            let stop = walk(root, path).err()?;
            Some([&target(stop.node)?, &path[stop.depth..]].concat())
        })
    }

    fn nodes_at(&self, path: &[Segment]) -> impl Iterator<Item = &'a Node> {
        self.local_layers.iter().filter_map(|root| walk(root, path).ok())
    }
}

/// The path that `node` refers to, if one reference is all there is to it.
fn target(node: &Node) -> Option<Vec<Segment>> {
    parse_path(&node.template()?.whole()?.path).ok()
}
