//! Takes a value from one key to another. What is masked where it was stays masked where it goes.

use std::sync::Arc;

use super::Paths;
use crate::{
    inspect::{children, from_children},
    layer::OVERLAY_ID,
    limits::Weight,
    lookup::walk,
    mask::Cover,
    path::{Segment, format_path},
    secret::{Address, Secret},
    state::State,
    tree::{
        Node, Notes, Secrecy,
        template::{KeyReference, Link, Part, Template},
    },
};

pub(super) struct Carrier<'a> {
    state: &'a State,
    /// Where the walk is, and how many of those steps lead to the value.
    path: Vec<Segment>,
    depth: usize,
    /// The id of the remote source that asks for the value, if one does.
    remote: Option<&'a str>,
    stand_ins: Option<&'a Paths>,
    pub weight: Weight,
    /// Whether any of the value is masked for more than being a secret source's.
    pub is_hidden: bool,
    pub unfetched: Vec<Arc<Address>>,
    /// The first secret that the remote source may not have.
    pub forbidden: Option<Vec<Segment>>,
    /// The stand-ins, by their paths within the value.
    pub unknown: Vec<Vec<Segment>>,
}

impl<'a> Carrier<'a> {
    pub fn new(state: &'a State, path: &[Segment], remote: Option<&'a str>, stand_ins: Option<&'a Paths>) -> Self {
        let (weight, is_hidden, unfetched, forbidden, unknown) = Default::default();
        let (path, depth) = (path.to_vec(), path.len());
        Carrier { state, path, depth, remote, stand_ins, weight, is_hidden, unfetched, forbidden, unknown }
    }

    /// `None` if the node can go as it is, and so be shared.
    pub fn carry<'n>(&mut self, node: &'n Node, cover: &Cover<'n>) -> Option<Node> {
        self.weight.nodes += 1 + node.variables().len();
        if !node.value.is_container() {
            return self.scalar(node, cover);
        }
        let mut carried = Vec::new();
        for ((step, child), (cover, _)) in children(&node.value).zip(cover.children(&node.value)) {
            self.weight.bytes += step.as_key().map_or(0, str::len);
            self.path.push(step);
            carried.push(self.carry(child, &cover));
            self.path.pop();
        }
        carried.iter().any(Option::is_some).then(|| {
            let pairs = children(&node.value).zip(carried);
            let pairs = pairs.map(|((step, child), carried)| (step, carried.unwrap_or_else(|| child.clone())));
            node.with_value(from_children(node.value.as_list().is_some(), pairs))
        })
    }

    fn scalar(&mut self, node: &Node, cover: &Cover<'_>) -> Option<Node> {
        let text = node.value.as_str().unwrap_or_default();
        self.weight.bytes += text.len();
        if self.stand_ins.is_some_and(|paths| paths.contains(&self.path)) {
            self.unknown.push(self.path[self.depth..].to_vec());
        }
        if let Some(Secret::Deferred(_, cell)) = node.secret() {
            self.unfetched.push(cell.address.clone());
        }
        let is_hidden_whole = cover.hides_whole(node);
        // A secret that shows by its form, as in a URL, may not once it is encoded or has text around it.
        let is_hidden = is_hidden_whole || self.state.masking.mask_text(text) != text;
        self.is_hidden |= is_hidden;
        if (is_hidden || node.secret().is_some()) && self.forbidden.is_none() && !self.may_have_secret() {
            self.forbidden = Some(self.path.clone());
        }
        (is_hidden_whole || node.secret().is_some()).then(|| {
            let mut notes: Notes = node.notes.as_deref().cloned().unwrap_or_default();
            notes.secrecy = is_hidden_whole.then_some(Secrecy::Secret).or(notes.secrecy);
            notes.link = node.secret().map(|_| {
                let reference = KeyReference { path: format_path(&self.path).into(), is_percent_encoded: false };
                Link::Built(Arc::new(Template { parts: vec![Part::Key(reference)], tag: None }))
            });
            node.clone().noted(notes)
        })
    }

    /// Whoever can write to a server must not be able to move a local secret into, say, a webhook's address.
    fn may_have_secret(&self) -> bool {
        self.remote.is_none_or(|remote| {
            let setter = self.state.setters(&self.path).into_iter().find(|(layer, _)| layer.origin.id != OVERLAY_ID);
            // A map that the server only refers to may hold a schema's secret defaults.
            setter.is_some_and(|(layer, _)| layer.origin.id == remote && walk(&layer.root, &self.path).is_ok())
        })
    }
}
