//! A wide map as changes to another, so that a version of it costs only what changed.

use once_cell::race::OnceBox;

use super::{Entry, Map, Node, SharedMap, Text, loose_index::AddedNames};

/// Orders the keys of a map. A key that was written has its index, and one that was added has something larger.
pub(crate) type Rank = u64;

#[derive(Clone)]
struct Edit {
    rank: Rank,
    /// `None` hides a key of the base.
    entry: Option<Entry>,
}

pub(super) struct Edits {
    /// It has no edits of its own.
    pub base: Map,
    edits: SharedMap<Text, Edit>,
    /// Bit `index % 64` is set for each edited key of the base, so that reading most others takes one look-up.
    edited: u64,
    pub added: AddedNames,
    pub len: usize,
    /// The same entries side by side, made for the first caller that goes through them all.
    flat: OnceBox<Map>,
}

impl Edits {
    pub fn of(base: Map) -> Edits {
        let (edits, added, flat) = Default::default();
        Edits { len: base.len(), base, edits, edited: 0, added, flat }
    }

    /// A copy to make further edits in.
    pub fn next_version(&self) -> Edits {
        let (base, edits, added) = (self.base.clone(), self.edits.clone(), self.added.clone());
        Edits { base, edits, added, flat: OnceBox::new(), ..*self }
    }

    pub fn find(&self, key: &str) -> Option<(Rank, &Entry)> {
        let written = self.base.index_of(key);
        let may_be_edited = written.map_or(!self.added.is_empty(), |at| self.edited & (1 << (at % 64)) != 0);
        match may_be_edited.then(|| self.edits.get(key)).flatten() {
            Some(edit) => Some((edit.rank, edit.entry.as_ref()?)),
            None => written.map(|at| (at as Rank, &self.base.entries()[at])),
        }
    }

    /// `rank` counts only for a key that the base lacks.
    pub fn put(&mut self, key: &Text, rank: Rank, node: Option<Node>) {
        let (was_there, is_there) = (self.find(key).is_some(), node.is_some());
        self.len = self.len + usize::from(is_there) - usize::from(was_there);
        let entry = node.map(|node| Entry { key: key.clone(), node });
        if let Some(at) = self.base.index_of(key) {
            self.edited |= 1 << (at % 64);
            return self.edits.insert(key.clone(), Edit { rank: at as Rank, entry });
        }
        match (was_there, is_there) {
            (false, true) => self.added.insert(key),
            (true, false) => self.added.remove(key),
            _ => {}
        }
        if is_there { self.edits.insert(key.clone(), Edit { rank, entry }) } else { self.edits.remove(key) }
    }

    /// The keys whose edits may differ, perhaps twice. `None` stands for a map without edits.
    pub fn changed_keys<'a>(a: Option<&'a Edits>, b: Option<&'a Edits>) -> Vec<&'a Text> {
        match (a, b) {
            (Some(a), Some(b)) => a.edits.changed_keys(&b.edits),
            _ => a.or(b).into_iter().flat_map(|only| only.edits.iter()).map(|(key, _)| key).collect(),
        }
    }

    pub fn flat(&self) -> &Map {
        self.flat.get_or_init(|| {
            let mut edits: Vec<&Edit> = self.edits.iter().map(|(_, edit)| edit).collect();
            edits.sort_unstable_by_key(|edit| edit.rank);
            let mut edits = edits.into_iter().peekable();
            let mut edit_at = |at: usize| edits.next_if(|edit| edit.rank == at as Rank).map(|edit| edit.entry.as_ref());
            if self.added.is_empty() && self.len == self.base.len() {
                return Box::new(self.base.with_nodes(|at, entry| edit_at(at).flatten().unwrap_or(entry).node.clone()));
            }
            let written = self.base.entries().iter().enumerate();
            let mut entries: Vec<&Entry> =
                written.filter_map(|(at, entry)| edit_at(at).unwrap_or(Some(entry))).collect();
            entries.extend(edits.filter_map(|edit| edit.entry.as_ref()));
            Box::new(Map::from_distinct(entries.into_iter().cloned()))
        })
    }
}
