//! Which keys may become variables. A name such as `LD_PRELOAD` runs code, so a remote source must not choose one.

use dagstack_config::Segment;
use dagstack_values::{lookup::walk, state::State, tree::Node};

/// How the ids of files and of variables start. A kind that is not listed counts as remote.
const LOCAL_KINDS: [&str; 4] = ["yaml:", "json:", "toml:", "env:"];

pub struct Declared<'a> {
    local_layers: Vec<&'a Node>,
    is_all_local: bool,
}

impl<'a> Declared<'a> {
    pub fn new(state: &'a State) -> Self {
        let local =
            state.layers.iter().filter(|layer| LOCAL_KINDS.iter().any(|kind| layer.origin.id.starts_with(kind)));
        let local_layers: Vec<&Node> = local.map(|layer| &layer.root).collect();
        Declared { is_all_local: local_layers.len() == state.layers.len(), local_layers }
    }

    /// A map does not count, or `path: {data: /srv}` in a file would let a server set `PATH`.
    pub fn has(&self, path: &[Segment]) -> bool {
        let has_leaf = |root: &&Node| walk(root, path).is_ok_and(|node| node.value.as_map().is_none());
        self.is_all_local || self.local_layers.iter().any(has_leaf)
    }
}
