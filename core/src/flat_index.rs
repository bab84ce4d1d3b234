//! One hash look-up from a path to its value, for a tree that is read often.

use std::{
    fmt::Write,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
};

use crate::{Text, Value, path::is_plain_key, tree::Node};

/// A program that reads a few keys at start-up never pays for the index.
const READS_BEFORE_BUILDING: u32 = 1000;
/// Every path repeats its parents' keys, so long ones would make the index far larger than the tree.
const LONGEST_PATH: usize = 200;

#[derive(Default)]
pub(crate) struct FlatIndex {
    scalars: OnceLock<foldhash::HashMap<Text, Node>>,
    reads: AtomicU32,
}

impl FlatIndex {
    /// `None` says nothing about the tree: the caller walks it instead.
    #[inline]
    pub fn get(&self, root: &Node, path: &str) -> Option<&Node> {
        match self.scalars.get() {
            Some(scalars) => scalars.get(path),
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
            let mut scalars = Default::default();
            collect(root, &mut String::new(), &mut scalars);
            let _ = self.scalars.set(scalars);
        }
    }
}

fn collect(node: &Node, path: &mut String, scalars: &mut foldhash::HashMap<Text, Node>) {
    let length = path.len();
    match &node.value {
        _ if length > LONGEST_PATH => {}
        Value::Map(map) => {
            for entry in map.entries().iter().filter(|entry| is_plain_key(&entry.key)) {
                path.extend((length > 0).then_some('.'));
                path.push_str(&entry.key);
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
        _ => drop(scalars.insert(path.as_str().into(), node.clone())),
    }
}
