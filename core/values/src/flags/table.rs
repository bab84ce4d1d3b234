//! Compiled flags by key. A change to a few of many flags shares the rest with the table before it.

use std::sync::Arc;

use super::evaluate::Flag;
use crate::{Text, tree::SharedMap};

/// The table is made again once one flag in this many has changed, which spreads that cost evenly over the changes.
const FLAGS_PER_CHANGE: usize = 16;

#[derive(Clone)]
pub(super) struct Table {
    indexed: Arc<foldhash::HashMap<Text, Flag>>,
    /// What differs from `indexed`. `None` is a flag that is gone.
    changed: SharedMap<Text, Option<Flag>>,
    /// Has the [`bit`] of each indexed flag that has changed, so that most others take one look-up.
    changed_bits: u64,
}

impl Table {
    pub fn new(flags: foldhash::HashMap<Text, Flag>) -> Table {
        Table { indexed: Arc::new(flags), changed: SharedMap::default(), changed_bits: 0 }
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Flag> {
        match self.indexed.get(key) {
            Some(flag) if self.changed_bits & bit(flag) == 0 => Some(flag),
            indexed => self.changed.get(key).map_or(indexed, Option::as_ref),
        }
    }

    pub fn has_room_for(&self, changes: usize) -> bool {
        (self.changed.len() + changes) * FLAGS_PER_CHANGE <= self.indexed.len()
    }

    pub fn put(&mut self, key: &Text, flag: Option<Flag>) {
        self.changed_bits |= self.indexed.get(key).map_or(0, bit);
        self.changed.insert(key.clone(), flag);
    }
}

#[inline]
fn bit(flag: &Flag) -> u64 {
    1 << (flag.seed % 64)
}
