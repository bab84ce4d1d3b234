//! Finds the other places of a declared secret: the values that share a variable or a YAML anchor with it, and the
//! keys that it refers to. A secret that only its name gives away is followed through its YAML anchor, and
//! through a reference that is its whole value.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{Cover, Masking, leads::Searched, text::secret_ranges};
use crate::{
    Text, Value, limits,
    lookup::walk,
    path::Segment,
    tree::{
        Node, Position,
        template::{KeyReference, Part, Template},
    },
};

/// References may form a cycle, which is reported elsewhere, so the search through them must end by itself.
const MOST_STEPS: usize = 2_000_000;

/// A key that a secret-looking key refers to is masked as if it had this name.
pub(super) const SECRET_NAME: &str = "password";

#[derive(Default)]
pub struct Copies {
    /// For each variable, the secret texts that it may hold. The empty text stands for whatever it holds.
    variables: HashMap<Text, BTreeSet<Text>>,
    /// An alias has the position and the value of its anchor.
    written: HashSet<(Position, Text)>,
    pub(super) targets: Targets,
}

/// The paths that secrets refer to, as a tree.
#[derive(Default)]
pub(super) struct Targets {
    pub lead: Option<Lead>,
    pub children: HashMap<Segment, Targets>,
}

/// Why a path is a secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lead {
    Declared,
    /// It stands in for a secret reference, as a developer's own database does.
    StandIn,
    /// A key with a secret's name refers to it, so it may show if it is a boolean or the like.
    Named,
}

impl Copies {
    /// `replaced` are the values in place of secret references. `uses` has each variable of a `.env` file with one
    /// that it refers to, and `spell` gives a reference's path.
    pub(crate) fn among<'a>(
        layers: &'a [Searched<'a>],
        masking: &'a Masking,
        replaced: Vec<Vec<Segment>>,
        uses: &[&(Text, Text)],
        spell: &'a dyn Fn(&str) -> Vec<Segment>,
    ) -> Copies {
        let mut search = Search {
            layers,
            masking,
            spell,
            found: Copies::default(),
            pending: Vec::new(),
            steps: 0,
            lead: Lead::Declared,
        };
        for layer in layers {
            if masking.names_keys() {
                search.visit(layer.root, &masking.root(), false, &mut Vec::new(), 0);
            }
            if layer.root.has_aliases() {
                search.found.add_hidden(layer.root, &masking.root());
            }
        }
        search.add_targets(Lead::Declared, []);
        search.add_targets(Lead::StandIn, replaced);
        let named = layers.iter().flat_map(|layer| &layer.leads.named_secrets);
        search.add_targets(Lead::Named, named.map(|reference| spell(&reference.path)));
        let mut found = search.found;
        for name in layers.iter().flat_map(|layer| &layer.leads.variables) {
            found.variables.entry(name.clone()).or_default().insert("".into());
        }
        // A line of a `.env` file refers only to those before it, so one pass each way is enough.
        uses.iter().rev().for_each(|(user, used)| found.spread(user, used));
        uses.iter().for_each(|(user, used)| found.spread(used, user));
        found
    }

    /// Whether this scalar is, or was made from, one of the secrets.
    pub(super) fn has(&self, node: &Node) -> bool {
        let is_placed = node.position != Position::default() && !self.written.is_empty();
        let mut secrets = node.variables().iter().filter_map(|name| self.variables.get(name)).flatten().peekable();
        if !is_placed && secrets.peek().is_none() {
            return false;
        }
        let Some(text) = text_of(&node.value) else { return false };
        secrets.any(|secret| text.contains(secret.as_str())) || self.written.contains(&(node.position, text))
    }

    /// Notes where each scalar that its place hides is written.
    fn add_hidden<'a>(&mut self, node: &'a Node, cover: &Cover<'a>) {
        cover.children(&node.value).for_each(|(cover, child)| self.add_hidden(child, &cover));
        if let Some(text) = text_of(&node.value).filter(|_| node.position != Position::default())
            && cover.hides(&node.value)
        {
            self.written.insert((node.position, text));
        }
    }

    fn spread(&mut self, from: &Text, to: &Text) {
        if let Some(secrets) = self.variables.get(from).cloned() {
            self.variables.entry(to.clone()).or_default().extend(secrets);
        }
    }
}

struct Search<'a> {
    layers: &'a [Searched<'a>],
    masking: &'a Masking,
    spell: &'a dyn Fn(&str) -> Vec<Segment>,
    found: Copies,
    /// Targets that have not been looked at.
    pending: Vec<Vec<Segment>>,
    steps: usize,
    /// Why the pending targets are secrets.
    lead: Lead,
}

impl<'a> Search<'a> {
    /// `node` is written at `path`, and `hops` references bring it to the place that has `cover`.
    fn visit(&mut self, node: &'a Node, cover: &Cover<'a>, is_part: bool, path: &mut Vec<Segment>, hops: usize) {
        self.steps += usize::from(hops > 0);
        if cover.is_declared() {
            return if hops > 0 { self.pending.push(path.clone()) } else { self.add(node, is_part) };
        }
        // The map that it refers to may have a key that is a secret here.
        if let Some(reference) = node.template().and_then(|template| template.whole())
            && hops < limits::DEPTH
            && self.steps < MOST_STEPS
        {
            let mut target = self.target(reference);
            for layer in self.layers {
                if let Ok(node) = walk(layer.root, &target) {
                    self.visit(node, cover, false, &mut target, hops + 1);
                }
            }
        }
        for (at, (cover, child)) in cover.children(&node.value).enumerate() {
            path.push(
                node.value.as_map().map_or(Segment::Index(at), |map| Segment::Key(map.entries()[at].key.clone())),
            );
            self.visit(child, &cover, !node.variables().is_empty(), path, hops);
            path.pop();
        }
    }

    /// Notes where a secret came from. It `is_part` if its variable holds a whole map or list.
    fn add(&mut self, node: &Node, is_part: bool) {
        if node.value.is_container() {
            return node.value.children().for_each(|child| self.add(child, is_part));
        }
        let is_hidden = self.lead != Lead::Named || self.masking.root().named(SECRET_NAME).hides(&node.value);
        let Some(text) = text_of(&node.value).filter(|_| is_hidden) else { return };
        if node.position != Position::default() {
            self.found.written.insert((node.position, text.clone()));
        }
        // The host and the name in such an address are in use elsewhere, and are worth seeing there.
        if self.lead == Lead::StandIn && text.contains("://") && secret_ranges(&text, self.masking).is_empty() {
            return;
        }
        let mut secrets = Vec::new();
        match node.template() {
            Some(template) => self.add_references(template),
            None if is_part => secrets.push(text.clone()),
            // Where an address has its password, the variable of its host is no secret.
            None => secrets.extend(secret_ranges(&text, self.masking).into_iter().map(|at| text[at].into())),
        }
        if secrets.is_empty() {
            secrets.push("".into());
        }
        for name in node.variables() {
            self.found.variables.entry(name.clone()).or_default().extend(secrets.iter().cloned());
        }
    }

    /// Each key that a secret is built from is one too, unless the text shows which of them is its password.
    fn add_references(&mut self, template: &Template) {
        let (mut text, mut references) = (String::new(), Vec::new());
        for part in &template.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Key(reference) => {
                    references.push((text.len(), reference));
                    text.push_str("value");
                }
            }
        }
        let ranges = secret_ranges(&text, self.masking);
        references.retain(|(at, _)| ranges.is_empty() || ranges.iter().any(|range| range.contains(at)));
        let targets: Vec<_> = references.into_iter().map(|(_, reference)| self.target(reference)).collect();
        self.pending.extend(targets);
    }

    /// Adds `paths`, the pending targets, and all that they lead to.
    fn add_targets(&mut self, lead: Lead, paths: impl IntoIterator<Item = Vec<Segment>>) {
        self.lead = lead;
        self.pending.extend(paths);
        while let Some(path) = self.pending.pop() {
            self.add_target(&path);
        }
    }

    fn add_target(&mut self, path: &[Segment]) {
        self.steps += path.len();
        if path.is_empty() || path.len() > limits::DEPTH || self.steps > 2 * MOST_STEPS {
            return;
        }
        let targets = &mut self.found.targets;
        let target = path.iter().fold(targets, |parent, step| parent.children.entry(step.clone()).or_default());
        if target.lead.is_some() {
            return;
        }
        target.lead = Some(self.lead);
        for layer in self.layers {
            match walk(layer.root, path) {
                Ok(node) => {
                    let parent = walk(layer.root, &path[..path.len() - 1]);
                    self.add(node, parent.is_ok_and(|parent| !parent.variables().is_empty()));
                }
                Err(stop) => {
                    let further = stop.node.template().and_then(|template| template.whole());
                    let further = further.map(|reference| [&self.target(reference), &path[stop.depth..]].concat());
                    self.pending.extend(further);
                }
            }
        }
    }

    fn target(&self, reference: &KeyReference) -> Vec<Segment> {
        (self.spell)(&reference.path)
    }
}

/// `None` for what is never masked.
fn text_of(value: &Value) -> Option<Text> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
        Value::Bool(flag) => Some(flag.to_string().into()),
        Value::Int(number) => Some(number.to_string().into()),
        Value::Float(number) => Some(number.to_string().into()),
    }
}
