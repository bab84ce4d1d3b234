//! A persistent hash map that can say in which keys two of its versions may differ.

use std::{borrow::Borrow, hash::Hash, ptr};

use archery::ArcTK;
use foldhash::fast::RandomState;
use rpds::{HashTrieMap, ListSync};

/// The children of a node of the trie. A change copies one node at each level.
const DEGREE: u8 = 16;

/// It clones in constant time, and a clone shares whatever is not changed afterwards.
#[derive(Clone)]
pub(crate) struct SharedMap<K: Eq + Hash, V>(Option<Filled<K, V>>);

#[derive(Clone)]
struct Filled<K: Eq + Hash, V> {
    entries: HashTrieMap<K, V, ArcTK, RandomState>,
    /// The key of each change, newest first. It names every key of the map, and versions share its tail.
    log: ListSync<K>,
}

impl<K: Eq + Hash, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        SharedMap(None)
    }
}

impl<K: Clone + Eq + Hash, V: Clone> SharedMap<K, V> {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |filled| filled.entries.size())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.as_ref()?.entries.get(key)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().flat_map(|filled| filled.entries.iter())
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.changing(&key).insert_mut(key, value);
    }

    pub fn get_or_insert_with(&mut self, key: &K, make: impl FnOnce() -> V) -> &mut V {
        let entries = self.changing(key);
        if !entries.contains_key(key) {
            entries.insert_mut(key.clone(), make());
        }
        entries.get_mut(key).expect("it is there by now")
    }

    pub fn remove(&mut self, key: &K) {
        if self.get(key).is_some() {
            self.changing(key).remove_mut(key);
            self.0.take_if(|filled| filled.entries.is_empty());
        }
    }

    /// Every key that is not the same in both, and perhaps others, perhaps twice. The cost is that of the changes
    /// since the version that both were made from.
    pub fn changed_keys<'a>(&'a self, other: &'a Self) -> Vec<&'a K> {
        let mut logs = [self, other].map(|map| {
            let log = map.0.as_ref().map(|filled| &filled.log);
            (log.map_or(0, ListSync::len), log.into_iter().flatten().peekable())
        });
        let mut keys = Vec::new();
        loop {
            let [ours, theirs] = logs.each_mut().map(|(_, log)| log.peek().map(|key| ptr::from_ref(*key)));
            if ours == theirs {
                return keys;
            }
            let (length, longer) = &mut logs[usize::from(logs[0].0 < logs[1].0)];
            *length -= 1;
            keys.extend(longer.next());
        }
    }

    fn changing(&mut self, key: &K) -> &mut HashTrieMap<K, V, ArcTK, RandomState> {
        let Filled { entries, log } = self.0.get_or_insert_with(|| Filled {
            entries: HashTrieMap::new_with_hasher_and_degree_and_ptr_kind(RandomState::default(), DEGREE),
            log: ListSync::new_sync(),
        });
        // Starting the log again keeps it in proportion to the map, however often a key changes.
        if log.len() > 2 * entries.size() + usize::from(DEGREE) {
            *log = entries.keys().cloned().collect();
        }
        log.push_front_mut(key.clone());
        entries
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn any_two_versions_name_every_key_in_which_they_differ() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut versions = vec![(SharedMap::<u8, u32>::default(), BTreeMap::new())];
        for step in 0..2000 {
            let recent = versions.len().saturating_sub(3);
            let (mut map, mut model) = versions[random.usize(recent..versions.len())].clone();
            let key = random.u8(..if step < 1000 { 3 } else { 40 });
            if random.bool() {
                map.insert(key, step);
                model.insert(key, step);
            } else {
                map.remove(&key);
                model.remove(&key);
            }
            assert_eq!(map.iter().map(|(key, value)| (*key, *value)).collect::<BTreeMap<_, _>>(), model);
            let (other, other_model) = &versions[random.usize(..versions.len())];
            let changed = map.changed_keys(other);
            assert!((0..40).all(|key| model.get(&key) == other_model.get(&key) || changed.contains(&&key)));
            versions.push((map, model));
        }
    }
}
