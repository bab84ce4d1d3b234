use std::{fmt, hash::BuildHasher, sync::Arc};

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table};
use once_cell::race::OnceBox;

use super::{Node, Rank, Text, Value, edits::Edits, loose_index::WrittenNames};
use crate::tree::loose_name::begins_loosely;

/// Up to this size, comparing keys is cheaper than building and asking a hash table.
const SCANNED_LEN: usize = 16;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    pub node: Node,
}

/// The places of two entries with one key.
#[derive(Debug)]
pub struct Duplicate {
    pub key: Text,
    pub first: usize,
    pub second: usize,
}

struct Index {
    slots: HashTable<u32>,
    hasher: RandomState,
    loose_names: OnceBox<WrittenNames>,
}

/// How a map that is too wide to scan finds a key.
enum Lookup {
    Index(Index),
    /// The map's own `entries` are those of the base.
    Edits(Edits),
}

/// Values by key, in the order written.
#[derive(Clone, Default)]
pub struct Map {
    entries: Arc<[Entry]>,
    lookup: Option<Arc<Lookup>>,
}

impl Map {
    #[doc(hidden)]
    pub fn from_entries(entries: impl Iterator<Item = Entry>) -> Result<Map, Duplicate> {
        let entries: Arc<[Entry]> = entries.collect();
        let duplicate = |first, second: usize| Duplicate { key: entries[second].key.clone(), first, second };
        if entries.len() <= SCANNED_LEN {
            for (second, entry) in entries.iter().enumerate() {
                if let Some(first) = scan(&entries[..second], &entry.key) {
                    return Err(duplicate(first, second));
                }
            }
            return Ok(Map { entries, lookup: None });
        }
        let hasher = RandomState::default();
        let mut slots = HashTable::with_capacity(entries.len());
        let key_at = |slot: &u32| entries[*slot as usize].key.as_str();
        for (second, entry) in entries.iter().enumerate() {
            let key = entry.key.as_str();
            match slots.entry(hasher.hash_one(key), |slot| key_at(slot) == key, |slot| hasher.hash_one(key_at(slot))) {
                hash_table::Entry::Occupied(first) => return Err(duplicate(*first.get() as usize, second)),
                hash_table::Entry::Vacant(vacant) => vacant.insert(second as u32),
            };
        }
        let index = Index { slots, hasher, loose_names: OnceBox::new() };
        Ok(Map { entries, lookup: Some(Arc::new(Lookup::Index(index))) })
    }

    /// The first entry of each key, in order.
    pub(crate) fn keeping_first(entries: impl Iterator<Item = Entry>) -> Map {
        let mut seen = foldhash::HashSet::default();
        Map::from_distinct(entries.filter(|entry| seen.insert(entry.key.clone())))
    }

    #[doc(hidden)]
    pub fn from_distinct(entries: impl Iterator<Item = Entry>) -> Map {
        Map::from_entries(entries).expect("the caller gives each key once")
    }

    /// The same keys with other values. The index is shared.
    #[doc(hidden)]
    pub fn with_nodes(&self, mut replace: impl FnMut(usize, &Entry) -> Node) -> Map {
        let flat = self.flat();
        let entries = flat.entries.iter().enumerate();
        let entries = entries.map(|(at, entry)| Entry { key: entry.key.clone(), node: replace(at, entry) });
        Map { entries: entries.collect(), lookup: flat.lookup.clone() }
    }

    /// The map with these keys replaced, added in the order of their ranks, or removed. Each key comes once.
    /// A wide map is not copied, so the cost is that of the changes.
    #[doc(hidden)]
    pub fn edited(&self, mut changes: Vec<(&Text, Rank, Option<Node>)>) -> Map {
        if changes.is_empty() {
            return self.clone();
        }
        if self.edits().is_none() && self.entries.len() + changes.len() <= SCANNED_LEN {
            changes.sort_unstable_by_key(|(_, rank, _)| *rank);
            let mut entries: Vec<_> = Vec::with_capacity(self.entries.len() + changes.len());
            for entry in self.entries.iter() {
                let change = changes.iter_mut().find(|(key, ..)| **key == entry.key);
                let node = change.map_or_else(|| Some(entry.node.clone()), |(.., node)| node.take());
                entries.extend(node.map(|node| Entry { key: entry.key.clone(), node }));
            }
            entries
                .extend(changes.into_iter().filter_map(|(key, _, node)| Some(Entry { key: key.clone(), node: node? })));
            return Map { entries: entries.into(), lookup: None };
        }
        let mut edits = self.edits().map_or_else(|| Edits::of(self.clone()), Edits::next_version);
        changes.into_iter().for_each(|(key, rank, node)| edits.put(key, rank, node));
        Map { entries: self.entries.clone(), lookup: Some(Arc::new(Lookup::Edits(edits))) }
    }

    /// Whether it remembers the places of the keys that [`edited`](Self::edited) has removed.
    pub(crate) fn is_edited(&self) -> bool {
        self.edits().is_some()
    }

    /// Each key whose node may not be the same in both, once and in no order. `None` if that cannot be told without
    /// going through a wide map.
    #[doc(hidden)]
    pub fn changed_keys<'a>(&'a self, other: &'a Map) -> Option<Vec<&'a Text>> {
        let is_one_base = Arc::ptr_eq(&self.entries, &other.entries);
        if !is_one_base && (self.entries.len() > SCANNED_LEN || !self.written_keys().eq(other.written_keys())) {
            return None;
        }
        let mut keys = Edits::changed_keys(self.edits(), other.edits());
        if !is_one_base {
            keys.extend(self.written_keys());
        }
        keys.sort_unstable();
        keys.dedup();
        Some(keys)
    }

    /// Whether both have the same keys, in any order, with nodes that `are_alike`. Nodes that they share count as alike.
    #[doc(hidden)]
    pub fn matches(&self, other: &Map, are_alike: impl Fn(&Node, &Node) -> bool) -> bool {
        if self.is_same(other) || self.len() != other.len() {
            return self.len() == other.len();
        }
        if (self.is_edited() || other.is_edited())
            && let Some(keys) = self.changed_keys(other)
        {
            return keys.into_iter().all(|key| match (self.node(key), other.node(key)) {
                (Some(ours), Some(theirs)) => are_alike(ours, theirs),
                (ours, theirs) => ours.or(theirs).is_none(),
            });
        }
        self.entries().iter().zip(other.entries()).all(|(ours, theirs)| {
            let theirs = if ours.key == theirs.key { Some(&theirs.node) } else { other.node(&ours.key) };
            theirs.is_some_and(|theirs| are_alike(&ours.node, theirs))
        })
    }

    /// Whether both are one map, or copies of one.
    #[doc(hidden)]
    pub fn is_same(&self, other: &Map) -> bool {
        Arc::ptr_eq(&self.entries, &other.entries)
            && self.lookup.as_ref().map(Arc::as_ptr) == other.lookup.as_ref().map(Arc::as_ptr)
    }

    /// In the same order.
    pub(crate) fn has_same_keys(&self, other: &Map) -> bool {
        let (ours, theirs) = (self.flat(), other.flat());
        matches!((&ours.lookup, &theirs.lookup), (Some(a), Some(b)) if Arc::ptr_eq(a, b))
            || ours.written_keys().eq(theirs.written_keys())
    }

    #[doc(hidden)]
    pub fn entries(&self) -> &[Entry] {
        &self.flat().entries
    }

    #[inline]
    #[doc(hidden)]
    pub fn index_of(&self, key: &str) -> Option<usize> {
        let flat = self.flat();
        match flat.lookup.as_deref() {
            Some(Lookup::Index(index)) => index.find(&flat.entries, key),
            _ => scan(&flat.entries, key),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn find(&self, key: &str) -> Option<(Rank, &Entry)> {
        let at = match self.lookup.as_deref() {
            None => scan(&self.entries, key),
            Some(Lookup::Index(index)) => index.find(&self.entries, key),
            Some(Lookup::Edits(edits)) => return edits.find(key),
        };
        at.map(|at| (at as Rank, &self.entries[at]))
    }

    #[inline]
    #[doc(hidden)]
    pub fn node(&self, key: &str) -> Option<&Node> {
        self.find(key).map(|(_, entry)| &entry.node)
    }

    /// The entries whose loose names begin the loose name `name`, each with that length, by length and then in order.
    pub(crate) fn beginning_loosely(&self, name: &str) -> Vec<(usize, &Entry)> {
        let base = self.edits().map_or(self, |edits| &edits.base);
        let mut keys: Vec<(usize, &Text)> = match base.lookup.as_deref() {
            Some(Lookup::Index(index)) => {
                let names = index.loose_names.get_or_init(|| Box::new(WrittenNames::of(&base.entries)));
                names.beginning(name).map(|(length, at)| (length, &base.entries[at].key)).collect()
            }
            _ => base.written_keys().filter_map(|key| Some((begins_loosely(name, key)?, key))).collect(),
        };
        keys.extend(self.edits().into_iter().flat_map(|edits| edits.added.beginning(name)));
        let mut found: Vec<_> = keys.into_iter().filter_map(|(length, key)| Some((length, self.find(key)?))).collect();
        found.sort_unstable_by_key(|(length, (rank, _))| (*length, *rank));
        found.into_iter().map(|(length, (_, entry))| (length, entry)).collect()
    }

    fn edits(&self) -> Option<&Edits> {
        match self.lookup.as_deref() {
            Some(Lookup::Edits(edits)) => Some(edits),
            _ => None,
        }
    }

    /// The same map without edits.
    #[inline]
    fn flat(&self) -> &Map {
        self.edits().map_or(self, Edits::flat)
    }

    fn written_keys(&self) -> impl Iterator<Item = &Text> {
        self.entries.iter().map(|entry| &entry.key)
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.edits().map_or(self.entries.len(), |edits| edits.len)
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`, which is a name and not a path.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.node(key).map(|node| &node.value)
    }

    /// For a host: the keys and values that it may not share with `earlier`, without going through those that it does.
    #[doc(hidden)]
    pub fn unshared_with<'a>(&'a self, earlier: Option<&'a Map>) -> Vec<(&'a str, &'a Value)> {
        match earlier.and_then(|earlier| self.changed_keys(earlier)) {
            Some(keys) => keys.into_iter().filter_map(|key| Some((key.as_str(), self.get(key)?))).collect(),
            None => self.iter().collect(),
        }
    }

    /// The keys and values in the order written.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.entries().iter().map(|entry| (entry.key.as_str(), &entry.node.value))
    }
}

impl Index {
    #[inline]
    fn find(&self, entries: &[Entry], key: &str) -> Option<usize> {
        self.slots.find(self.hasher.hash_one(key), |slot| entries[*slot as usize].key == key).map(|slot| *slot as usize)
    }
}

#[inline]
fn scan(entries: &[Entry], key: &str) -> Option<usize> {
    // Sibling keys tend to share a start, so the last byte tells most apart without a call to memcmp.
    let key = key.as_bytes();
    entries.iter().position(|entry| {
        let other = entry.key.as_bytes();
        other.len() == key.len() && other.last() == key.last() && other == key
    })
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.matches(other, |ours, theirs| ours.value == theirs.value)
    }
}

/// Of two equal keys, the later gives the value.
impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Map {
        let mut places = foldhash::HashMap::default();
        let mut entries: Vec<Entry> = Vec::new();
        for (key, value) in pairs {
            let entry = Entry { key: key.into(), node: Node::from(value.into()) };
            match *places.entry(entry.key.clone()).or_insert(entries.len()) {
                at if at < entries.len() => entries[at] = entry,
                _ => entries.push(entry),
            }
        }
        Map::from_distinct(entries.into_iter())
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
