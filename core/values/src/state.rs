//! One version of the configuration: the merged tree, with the layers that made it.

use std::sync::Arc;

use once_cell::race::OnceBox;

use crate::{
    Result, Value,
    error::Place,
    flat_index::FlatIndex,
    layer::Layer,
    local::env_file::EnvFiles,
    lookup::{walk, written_for},
    loose::Matcher,
    mask::{Copies, Cover, Masking, replaced_references, with_advice},
    patch::Patch,
    path::{Segment, parse_path},
    secret::deferred,
    settings::{Built, Settings},
    tree::Node,
};

pub struct State {
    pub root: Node,
    pub version: u64,
    /// The sources' layers, lowest priority first.
    pub layers: Vec<Arc<Layer>>,
    /// The runtime overlay, and what it sets as a layer.
    pub overlay: Option<(Arc<Patch>, Option<Layer>)>,
    pub held_back: Option<HeldBack>,
    /// The kills of flags that are in force against the layers and the overlay, by path. Each layer's root is the kill.
    pub kills: foldhash::HashMap<Vec<Segment>, Layer>,
    /// Present if reads fall back on loose names, for every key or for those that variables added.
    pub loose: Option<Matcher>,
    pub masking: Masking,
    /// Where else the layers have their secrets. The first cover finds them.
    pub copies: OnceBox<Copies>,
    /// The schema of the load.
    pub settings: Option<Arc<Settings>>,
    /// The states of one version share it.
    pub built: Option<Arc<Built>>,
    pub env_files: EnvFiles,
    pub flat: FlatIndex,
    pub has_references: bool,
    /// Some secret is deferred, or may have to be fetched again by the read that finds it expired.
    pub checks_reads: bool,
    pub refreshes_on_read: bool,
}

/// Frozen keys whose sources have changed.
pub struct HeldBack {
    pub paths: Vec<Vec<Segment>>,
    pub start_up: Arc<State>,
    /// What a restart would load.
    pub pending: Box<State>,
}

impl State {
    pub fn new(root: Node, layers: Vec<Arc<Layer>>) -> State {
        State {
            root,
            version: 1,
            layers,
            overlay: None,
            held_back: None,
            kills: Default::default(),
            loose: None,
            masking: Masking::default(),
            copies: OnceBox::new(),
            settings: None,
            built: None,
            env_files: EnvFiles::default(),
            flat: FlatIndex::default(),
            has_references: false,
            checks_reads: false,
            refreshes_on_read: false,
        }
    }

    pub fn node(&self, path: &[Segment]) -> Option<&Node> {
        walk(&self.root, path).ok()
    }

    pub fn value(&self, path: &[Segment]) -> Option<&Value> {
        self.node(path).map(|node| &node.value)
    }

    /// The node's value, if it can be had without looking for secrets in it.
    #[inline]
    pub fn ready<'a>(&self, node: &'a Node) -> Option<&'a Value> {
        if self.checks_reads { deferred::ready(node) } else { Some(&node.value) }
    }

    /// The node at `path` as a read gives it, with its deferred secrets' values.
    pub fn revealed(&self, node: &Node, path: &[Segment], is_live: bool) -> Result<Node> {
        if !self.checks_reads {
            return Ok(node.clone());
        }
        deferred::revealed(node, path, is_live && self.refreshes_on_read, |path| self.place(path))
    }

    /// `base`, then `rest` as the tree spells it. A loose name never leads out of `base`.
    pub fn resolve(&self, mut base: Vec<Segment>, rest: &[Segment]) -> Result<Vec<Segment>> {
        match &self.loose {
            Some(matcher) => matcher.respell(base, rest),
            None => {
                base.extend_from_slice(rest);
                Ok(base)
            }
        }
    }

    /// As [`resolve`](Self::resolve), but an ambiguous path stays as written.
    pub fn spelled(&self, path: &[Segment]) -> Vec<Segment> {
        self.resolve(Vec::new(), path).unwrap_or_else(|_| path.to_vec())
    }

    /// The one place that a path given for an edit or an option names.
    pub fn target(&self, path: &str) -> Result<Vec<Segment>> {
        let mut segments = self.resolve(Vec::new(), &parse_path(path)?)?;
        segments.retain(|segment| *segment != Segment::All);
        Ok(match &self.settings {
            Some(settings) => settings.respelled(segments),
            None => segments,
        })
    }

    /// Whether `unset` covers the path.
    pub fn is_hidden(&self, path: &[Segment]) -> bool {
        self.overlay.as_ref().is_some_and(|(patch, _)| patch.hides(path))
    }

    /// Each layer that sets `path`, with its own value there; the winner first.
    /// Values do not carry their source, because it can be found this way when it is wanted.
    pub fn setters(&self, path: &[Segment]) -> Vec<(&Layer, &Node)> {
        let mut setters = self.layered_setters(path);
        if let Some(kill) = self.kills.get(path) {
            setters.retain(|(layer, _)| layer.origin.id != kill.origin.id);
            setters.insert(0, (kill, &kill.root));
        }
        setters
    }

    fn layered_setters(&self, path: &[Segment]) -> Vec<(&Layer, &Node)> {
        if let Some(held) = &self.held_back
            && held.paths.iter().any(|frozen| path.starts_with(frozen))
        {
            return held.start_up.setters(path);
        }
        let overlay = self.overlay.as_ref().and_then(|(_, layer)| layer.as_ref());
        let mut setters: Vec<(&Layer, &Node)> = Vec::new();
        for layer in self.layers.iter().map(Arc::as_ref).chain(overlay) {
            let Some(node) = written_for(&layer.root, path) else { continue };
            let leaves_map_alone =
                node.is_bare() && setters.last().is_some_and(|(_, lower)| lower.value.as_map().is_some());
            if !leaves_map_alone && !node.is_gap() {
                setters.push((layer, node));
            }
        }
        setters.reverse();
        setters
    }

    pub fn place(&self, path: &[Segment]) -> Option<Place> {
        self.setters(path).first().map(|(layer, node)| self.place_in(layer, node))
    }

    /// Where a layer's node is written, with the `.env` lines of its variables.
    pub fn place_in(&self, layer: &Layer, node: &Node) -> Place {
        self.env_files.locate(layer.place_of(node))
    }
}

impl State {
    /// Hides every secret and substituted value of this version.
    pub fn scrubber(&self) -> crate::mask::Scrubber {
        crate::mask::Scrubber::for_node(&self.root, &self.cover(&[]))
    }

    /// The cover of `path` in the merged tree.
    pub fn cover<'a>(&'a self, path: &'a [Segment]) -> Cover<'a> {
        let find_copies = || self.copies.get_or_init(|| Box::new(self.find_copies(self.replaced_references())));
        self.cover_with(self.may_have_copies().then(find_copies), path)
    }

    /// `node`, which is at `path`, masked except for the values of secret references and what stands in their place.
    pub(crate) fn masked_by_key(&self, node: &Node, path: &[Segment]) -> Value {
        self.cover_with(Some(&self.find_copies(Vec::new())), path).masked_by_key(node)
    }

    fn cover_with<'a>(&'a self, copies: Option<&'a Copies>, path: &'a [Segment]) -> Cover<'a> {
        let is_merged = self.layers.len() > 1 || self.overlay.as_ref().is_some_and(|(_, layer)| layer.is_some());
        let layers = self.layers.iter().filter(|_| is_merged).map(|layer| &layer.root);
        self.masking.at_in_layers(&self.root, layers.collect(), copies, path)
    }

    /// Whether more may be masked than the built-in names and the nodes' own notes say.
    pub(crate) fn may_have_copies(&self) -> bool {
        self.masking.names_keys()
            || self.layers_in_force().any(|layer| layer.root.has_aliases() || !layer.searched().leads.is_empty())
    }

    /// A frozen key may still have its value from a layer of the start.
    fn layers_in_force(&self) -> impl Iterator<Item = &Layer> {
        self.layers.iter().chain(self.held_back.iter().flat_map(|held| &held.start_up.layers)).map(Arc::as_ref)
    }

    /// The paths at which a higher layer or the overlay has a value in place of a secret reference.
    fn replaced_references(&self) -> Vec<Vec<Segment>> {
        let layers: Vec<_> = self.layers.iter().map(|layer| layer.searched()).collect();
        let overlay = self.overlay.as_ref().and_then(|(_, layer)| Some(&layer.as_ref()?.root));
        let mut paths = replaced_references(&layers, overlay, &|path| self.referred(path));
        paths.extend(self.held_back.iter().flat_map(|held| held.start_up.replaced_references()));
        paths
    }

    fn find_copies(&self, replaced: Vec<Vec<Segment>>) -> Copies {
        let layers: Vec<_> = self.layers_in_force().map(Layer::searched).collect();
        let uses: Vec<_> = self.env_files.0.iter().flat_map(|file| &file.uses).collect();
        Copies::among(&layers, &self.masking, replaced, &uses, &|path| self.referred(path))
    }

    /// The path that a reference to a key names.
    fn referred(&self, path: &str) -> Vec<Segment> {
        self.target(path).or_else(|_| parse_path(path)).unwrap_or_default()
    }

    /// As [`with_advice`], which here sees only the masked value and so cannot quote a named key's digits.
    pub(crate) fn with_advice(&self, message: String, path: &[Segment]) -> String {
        match self.node(path).filter(|_| message == crate::numeral::TWO_READINGS) {
            Some(node) => with_advice(message, &self.cover(path).masked(node).into(), &[]),
            None => message,
        }
    }

    /// The cover of what one layer has at `path`. Its list there may differ from the one in force.
    pub(crate) fn cover_in<'a>(&'a self, layer: &'a Layer, path: &'a [Segment]) -> Cover<'a> {
        self.cover(path).or(self.masking.at(&layer.root, path))
    }
}
