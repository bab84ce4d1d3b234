//! A wide map's keys by their loose names. Each search asks for the keys whose loose name begins a given one.

use std::collections::BTreeSet;

use super::{Entry, SharedMap, Text};
use crate::tree::loose_name::loose_name;

/// Of the keys that were written.
#[derive(Default)]
pub(super) struct WrittenNames {
    places: foldhash::HashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl WrittenNames {
    pub fn of(entries: &[Entry]) -> WrittenNames {
        let mut names = WrittenNames::default();
        for (at, entry) in entries.iter().enumerate() {
            let name = loose_name(&entry.key);
            names.lengths.insert(name.len());
            names.places.entry(name).or_default().push(at);
        }
        names
    }

    /// The length of each name that begins `name`, with the index of its key.
    pub fn beginning(&self, name: &str) -> impl Iterator<Item = (usize, usize)> {
        let heads = self.lengths.range(..=name.len()).filter_map(|length| name.get(..*length));
        heads.flat_map(|head| self.places.get(head).into_iter().flatten().map(|at| (head.len(), *at)))
    }
}

/// Of the keys that edits added.
#[derive(Clone, Default)]
pub(super) struct AddedNames {
    keys: SharedMap<Text, Vec<Text>>,
    longest: usize,
}

impl AddedNames {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn insert(&mut self, key: &Text) {
        let name = Text::from(loose_name(key));
        self.longest = self.longest.max(name.len());
        self.keys.get_or_insert_with(&name, Vec::new).push(key.clone());
    }

    pub fn remove(&mut self, key: &Text) {
        let name = Text::from(loose_name(key));
        let keys = self.keys.get_or_insert_with(&name, Vec::new);
        keys.retain(|other| other != key);
        if keys.is_empty() {
            self.keys.remove(&name);
        }
    }

    /// The length of each name that begins `name`, with its key.
    pub fn beginning<'a>(&'a self, name: &str) -> impl Iterator<Item = (usize, &'a Text)> {
        let heads = (0..=name.len().min(self.longest)).filter_map(|length| name.get(..length));
        heads.flat_map(|head| self.keys.get(head).into_iter().flatten().map(|key| (head.len(), key)))
    }
}
