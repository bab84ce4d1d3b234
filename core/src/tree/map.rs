use std::{fmt, hash::BuildHasher, sync::Arc};

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table};

use super::{Node, Text, Value};

/// Up to this size, comparing keys is cheaper than building and asking a hash table.
const SCANNED_LEN: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Text,
    pub node: Node,
}

/// The places of two entries with one key.
#[derive(Debug)]
pub(crate) struct Duplicate {
    pub key: Text,
    pub first: usize,
    pub second: usize,
}

struct Index {
    slots: HashTable<u32>,
    hasher: RandomState,
}

/// Values by key, in the order written.
#[derive(Clone, Default)]
pub struct Map {
    entries: Arc<[Entry]>,
    index: Option<Arc<Index>>,
}

impl Map {
    pub(crate) fn from_entries(entries: impl Iterator<Item = Entry>) -> Result<Map, Duplicate> {
        let entries: Arc<[Entry]> = entries.collect();
        let duplicate = |first, second: usize| Duplicate { key: entries[second].key.clone(), first, second };
        if entries.len() <= SCANNED_LEN {
            for (second, entry) in entries.iter().enumerate() {
                if let Some(first) = scan(&entries[..second], &entry.key) {
                    return Err(duplicate(first, second));
                }
            }
            return Ok(Map { entries, index: None });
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
        Ok(Map { entries, index: Some(Arc::new(Index { slots, hasher })) })
    }

    /// The first entry of each key, in order.
    pub(crate) fn keeping_first(entries: impl Iterator<Item = Entry>) -> Map {
        let mut seen = foldhash::HashSet::default();
        Map::from_distinct(entries.filter(|entry| seen.insert(entry.key.clone())))
    }

    pub(crate) fn from_distinct(entries: impl Iterator<Item = Entry>) -> Map {
        Map::from_entries(entries).expect("the caller gives each key once")
    }

    /// The same keys with other values. The index is shared.
    pub(crate) fn with_nodes(&self, mut replace: impl FnMut(usize, &Entry) -> Node) -> Map {
        let entries = self.entries.iter().enumerate();
        let entries = entries.map(|(at, entry)| Entry { key: entry.key.clone(), node: replace(at, entry) });
        Map { entries: entries.collect(), index: self.index.clone() }
    }

    /// In the same order.
    pub(crate) fn has_same_keys(&self, other: &Map) -> bool {
        matches!((&self.index, &other.index), (Some(a), Some(b)) if Arc::ptr_eq(a, b))
            || self.entries.iter().map(|entry| &entry.key).eq(other.entries.iter().map(|entry| &entry.key))
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    #[inline]
    pub(crate) fn index_of(&self, key: &str) -> Option<usize> {
        let Some(index) = &self.index else { return scan(&self.entries, key) };
        let found = index.slots.find(index.hasher.hash_one(key), |slot| self.entries[*slot as usize].key == key);
        found.map(|slot| *slot as usize)
    }

    #[inline]
    pub(crate) fn node(&self, key: &str) -> Option<&Node> {
        self.index_of(key).map(|at| &self.entries[at].node)
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value of `key`, which is a name and not a path.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.node(key).map(|node| &node.value)
    }

    /// The keys and values in the order written.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.entries.iter().map(|entry| (entry.key.as_str(), &entry.node.value))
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
        if Arc::ptr_eq(&self.entries, &other.entries) {
            return true;
        }
        if self.has_same_keys(other) {
            return self.entries.iter().zip(other.entries()).all(|(a, b)| a.node.value == b.node.value);
        }
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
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
