//! One hash look-up from a path to its value, for a tree that is read often.

use std::{
    fmt::Write,
    hash::{BuildHasher, Hasher},
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Value, path::push_key, tree::Node};

/// A program that reads a few keys at start-up never pays for the index.
const READS_BEFORE_BUILDING: u32 = 1000;
/// Every path repeats its parents' keys, so long ones would make the index far larger than the tree.
const LONGEST_PATH: usize = 200;

#[derive(Default)]
pub struct FlatIndex {
    scalars: OnceLock<Scalars>,
    reads: AtomicU32,
}

impl FlatIndex {
    /// `None` says nothing about the tree: the caller walks it instead.
    #[inline]
    pub fn get(&self, root: &Node, path: &str) -> Option<&Node> {
        match self.scalars.get() {
            Some(scalars) => scalars.get(path.as_bytes()),
            None => {
                self.count_read(root);
                None
            }
        }
    }

    /// One reader builds the index, and the others do not wait for it.
    #[cold]
    fn count_read(&self, root: &Node) {
        if self.reads.fetch_add(1, Ordering::Relaxed) == READS_BEFORE_BUILDING {
            let mut scalars = Scalars::default();
            collect(root, &mut String::new(), &mut scalars);
            let _ = self.scalars.set(scalars);
        }
    }
}

/// The paths lie end to end and the table holds only numbers, so that as much as possible stays in the cache.
#[derive(Default)]
struct Scalars {
    slots: HashTable<Slot>,
    hasher: RandomState,
    paths: Vec<u8>,
    nodes: Vec<Node>,
}

struct Slot {
    path: Range<u32>,
    node: u32,
}

impl Slot {
    #[inline]
    fn path<'a>(&self, paths: &'a [u8]) -> &'a [u8] {
        &paths[self.path.start as usize..self.path.end as usize]
    }
}

impl Scalars {
    #[inline]
    fn get(&self, path: &[u8]) -> Option<&Node> {
        let slot = self.slots.find(hash(&self.hasher, path), |slot| slot.path(&self.paths) == path)?;
        self.nodes.get(slot.node as usize)
    }

    fn insert(&mut self, path: &[u8], node: &Node) {
        let Scalars { slots, hasher, paths, nodes } = self;
        let Ok(end) = u32::try_from(paths.len() + path.len()) else { return };
        let slot = Slot { path: paths.len() as u32..end, node: nodes.len() as u32 };
        paths.extend_from_slice(path);
        nodes.push(node.clone());
        slots.insert_unique(hash(hasher, path), slot, |slot| hash(hasher, slot.path(paths)));
    }
}

#[inline]
fn hash(hasher: &RandomState, path: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(path);
    hasher.finish()
}

fn collect(node: &Node, path: &mut String, scalars: &mut Scalars) {
    let length = path.len();
    match &node.value {
        _ if length > LONGEST_PATH => {}
        Value::Map(map) => {
            for entry in map.entries() {
                push_key(path, &entry.key);
                collect(&entry.node, path, scalars);
                path.truncate(length);
            }
        }
        Value::List(list) => {
            for (at, item) in list.nodes().iter().enumerate() {
                let _ = write!(path, "[{at}]");
                collect(item, path, scalars);
                path.truncate(length);
            }
        }
        _ => scalars.insert(path.as_bytes(), node),
    }
}
