//! Makes a layer of flat names and text values, by matching each name to a key of the layers below.

use std::{cell::OnceCell, sync::Arc};

pub use super::placing::Naming;
use super::{draft::Draft, near::NearKeys, placing::Placer};
use crate::{
    Map, Reason, Result, Value,
    error::Problem,
    flag_fields::is_id_list,
    flag_operand,
    layer::Origin,
    limits,
    lookup::walk,
    parse,
    patch::Patch,
    path::{Segment, format_path},
    settings::Settings,
    shape::list_in,
    substitute::written_at,
    tree::{Entry, Node, Notes},
};

/// A layer made from flat names.
#[derive(Clone)]
pub struct Nested {
    pub flat: Map,
    pub root: Node,
    /// The keys that variables added; see [`mark_loosely_named`].
    pub loosely_named: Arc<[Vec<Segment>]>,
    /// For each name, the path that it alone sets, to something other than a map.
    leaves: Arc<[Option<Vec<Segment>>]>,
    warnings: Arc<[String]>,
}

pub struct Nesting<'a> {
    pub origin: &'a Origin,
    pub lower: &'a Node,
    pub exact: &'a Arc<[Vec<Segment>]>,
    pub settings: Option<&'a Settings>,
    pub warnings: &'a mut Vec<String>,
}

impl Nesting<'_> {
    pub fn nest(&mut self, flat: &Map, naming: &dyn Naming) -> Result<Nested> {
        let paths = OnceCell::new();
        let outline = self.settings.filter(|_| !flat.is_empty()).map(|settings| settings.outline(self.lower));
        let lower = outline.as_ref().unwrap_or(self.lower);
        let mut placer = Placer::new(naming, lower, self.exact.clone(), NearKeys::new(lower, &paths));
        placer.settings = self.settings;
        let (mut placed, mut declared, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for (at, entry) in flat.entries().iter().enumerate() {
            let paths = naming.declared(&entry.key);
            if !paths.is_empty() {
                shared.extend((paths.len() > 1).then_some(at));
                for path in paths {
                    declared.extend(self.typed(&path, entry)?.map(|node| (node, path, at)));
                }
                continue;
            }
            let path = placer.place(&entry.key).map_err(|error| {
                let message = format!("{}: {}", entry.key, error.details());
                Problem::new(error.reason(), error.path(), message).at(self.origin.place(Default::default(), &[]))
            })?;
            if let Some(path) = path {
                // Two names of one field must meet at one path.
                let path = match self.settings {
                    Some(settings) => settings.respelled(path),
                    None => path,
                };
                placer.warn_of_new_keys(&entry.key, &path, &entry.node.value);
                placed.extend(self.typed(&path, entry)?.map(|node| (node, path, at)));
            }
        }
        let outranked = outranked(flat, placed.iter().chain(&declared));
        let counts = |(_, path, at): &(Node, Vec<Segment>, usize)| {
            outranked.is_empty() || !outranked.contains(&(*at, path.clone()))
        };
        placed.retain(counts);
        declared.retain(counts);
        // A name with the prefix is the more specific of the two.
        declared.retain(|(_, path, _)| placed.iter().all(|(_, taken, _)| taken != path));
        placed.extend(declared);
        let warnings: Arc<[String]> =
            placer.warnings.iter().map(|warning| format!("{}: {warning}", self.origin.label)).collect();
        self.warnings.extend_from_slice(&warnings);
        // A whole map first, so that one of its keys can be set over it.
        placed.sort_by_key(|(_, path, at)| (path.len(), std::cmp::Reverse(depth(flat, *at))));
        let mut scalars: foldhash::HashMap<&[Segment], usize> = Default::default();
        let mut is_leaf = vec![false; flat.len()];
        let mut draft = Draft::default();
        for (node, path, at) in &placed {
            let entry = &flat.entries()[*at];
            let clash = |depth: usize, rival: usize| {
                self.fault(
                    &path[..depth],
                    entry,
                    format!("{} and {} both set it; remove one", flat.entries()[rival].key, entry.key),
                )
            };
            match scalars.get(path.as_slice()) {
                Some(&rival) if flat.entries()[rival].node.value != entry.node.value => {
                    return Err(clash(path.len(), rival));
                }
                Some(&rival) => is_leaf[rival] = false,
                None if node.value.as_map().is_none() => is_leaf[*at] = scalars.insert(path, *at).is_none(),
                None => {}
            }
            draft.put(path, node, *at).map_err(|blocked| clash(blocked.depth, blocked.name))?;
        }
        shared.into_iter().for_each(|at| is_leaf[at] = false);
        let mut leaves = vec![None; flat.len()];
        placed.into_iter().filter(|(.., at)| is_leaf[*at]).for_each(|(_, path, at)| leaves[at] = Some(path));
        Ok(Nested {
            flat: flat.clone(),
            root: draft.finish().with_aliases_if(flat.entries().iter().any(|entry| entry.node.has_aliases())),
            loosely_named: placer.loosely_named.into(),
            leaves: leaves.into(),
            warnings,
        })
    }

    /// What [`nest`](Self::nest) would give over the same layers, at the cost of what changed. `None` if more has
    /// changed than the values of leaves.
    pub fn renest(&mut self, earlier: &Nested, flat: &Map) -> Option<Nested> {
        if !flat.has_same_keys(&earlier.flat) {
            return None;
        }
        let mut patch = Patch::default();
        for ((old, new), leaf) in earlier.flat.entries().iter().zip(flat.entries()).zip(earlier.leaves.iter()) {
            // A document may differ in what equality overlooks: its lines, or how an id is spelt.
            if old.node.value != new.node.value
                || old.node.notes.is_some()
                || new.node.notes.is_some()
                || new.node.value.is_container()
            {
                let path = leaf.as_ref()?;
                let node = self.typed(path, new).ok()?.filter(|node| node.value.as_map().is_none())?;
                patch.replace(path, Some(Patch::pinned(Some(node))));
            }
        }
        let root = patch.apply(Some(&earlier.root))?.with_aliases_if(earlier.root.has_aliases());
        self.warnings.extend_from_slice(&earlier.warnings);
        Some(Nested { flat: flat.clone(), root, ..earlier.clone() })
    }

    /// The text, read as a list or a map if that is what the schema wants or what it overrides. `None` if it counts
    /// as unset.
    fn typed(&self, path: &[Segment], entry: &Entry) -> Result<Option<Node>> {
        let text =
            entry.node.value.as_str().filter(|_| entry.node.secret().is_none() && entry.node.template().is_none());
        let expected =
            self.settings.map(|settings| settings.shape.at(path)).filter(|it| it.is_typed() && text.is_some());
        let operand = text.and_then(|_| flag_operand::overriding(self.lower, path, &entry.node.value));
        let value = match (expected, text, walk(self.lower, path).map(|node| &node.value)) {
            (Some(expected), ..) if expected.counts_as_unset(&entry.node) => return Ok(None),
            (Some(expected), ..) => Ok(expected.read(&entry.node).value),
            _ if operand.is_some() => Ok(operand.unwrap_or_default()),
            (_, Some(text), Ok(Value::List(_))) => {
                list_in(text).ok_or("it overrides a list, so it takes a JSON array or items with commas between")
            }
            (_, Some(text), Ok(Value::Map(_))) => parse::json_value(text)
                .filter(|value| value.as_map().is_some())
                .ok_or("it overrides a map, so it takes a JSON object"),
            (_, Some(text), _) if is_id_list(path) => Ok(list_in(text).unwrap_or_else(|| text.into())),
            _ => Ok(entry.node.value.clone()),
        };
        match value.map_err(|why| self.fault(path, entry, format!("{}: {why}", entry.key)))? {
            value if path.len() > limits::DEPTH || !value.fits_at_depth(path.len()) => {
                Err(self.fault(&[], entry, limits::too_deep()))
            }
            _ if entry.node.value.is_container() => Ok(Some(entry.node.clone())),
            value => Ok(Some(written_at(&entry.node, &value))),
        }
    }

    fn fault(&self, path: &[Segment], entry: &Entry, message: String) -> crate::Error {
        Problem::new(Reason::ValidationFailed, format_path(path), message)
            .at(self.origin.place(entry.node.position, &[]))
            .into()
    }
}

fn depth(flat: &Map, at: usize) -> u16 {
    flat.entries()[at].node.notes.as_ref().map_or(0, |notes| notes.depth)
}

/// The variables of `.env` files whose value is set, under another name, by the process or a later file.
fn outranked<'a>(
    flat: &Map,
    placed: impl Iterator<Item = &'a (Node, Vec<Segment>, usize)> + Clone,
) -> foldhash::HashSet<(usize, Vec<Segment>)> {
    if placed.clone().all(|(.., at)| depth(flat, *at) == 0) {
        return Default::default();
    }
    let mut by_path = foldhash::HashMap::<&[Segment], Vec<(&Node, u16)>>::default();
    for (node, path, at) in placed.clone() {
        by_path.entry(path).or_default().push((node, depth(flat, *at)));
    }
    let is_outranked = |(_, path, at): &&(Node, Vec<Segment>, usize)| {
        (0..=path.len()).any(|length| {
            let mut higher = by_path.get(&path[..length]).into_iter().flatten().filter(|it| it.1 < depth(flat, *at));
            // Maps merge, so only a value that is no map takes another's place.
            higher
                .any(|(node, _)| walk(node, &path[length..]).unwrap_or_else(|stop| stop.node).value.as_map().is_none())
        })
    };
    placed.filter(is_outranked).map(|(_, path, at)| (*at, path.clone())).collect()
}

/// Notes which keys variables added, and says whether there are any. It is done on the finished tree, because the
/// note must outlast whatever overrides a key's value. A parent comes before its children in `paths`.
pub fn mark_loosely_named<'a>(root: &mut Node, paths: impl Iterator<Item = &'a Vec<Segment>>) -> bool {
    let (mut marks, mut is_any) = (Patch::default(), false);
    for (path, node) in paths.filter_map(|path| Some((path, walk(root, path).ok()?))) {
        is_any = true;
        if !node.is_loosely_named() && marks.get(path).is_none() {
            let notes = Notes { loosely_named: true, ..node.notes.as_deref().cloned().unwrap_or_default() };
            marks.replace(path, Some(Patch::pinned(Some(node.clone().noted(notes)))));
        }
    }
    if !marks.is_empty() {
        *root = marks.apply(Some(root)).expect("the root is never removed");
    }
    is_any
}
