//! Undoes edits of the overlay, in any order.

use std::{
    ops::Bound::{Excluded, Unbounded},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use dagstack_values::{patch::Patch, path::Segment};
use rpds::RedBlackTreeMapSync;

/// An edit's path, and its place among all edits. In this order, the edits under a path follow those at it.
type EditId = (Arc<[Segment]>, u64);

/// Names the edits of one change. They can be undone for as long as it is held.
#[derive(Clone, Default)]
pub struct Restore(Arc<Vec<EditId>>);

impl Restore {
    pub(super) fn paths(&self) -> impl Iterator<Item = &[Segment]> {
        self.0.iter().map(|(path, _)| &**path)
    }
}

#[derive(Clone)]
struct Undo {
    holder: Weak<Vec<EditId>>,
    /// What the overlay held at the edit's path before it.
    earlier: Option<Patch>,
}

/// The edits that can still be undone.
#[derive(Clone, Default)]
pub(super) struct Undos {
    edits: RedBlackTreeMapSync<EditId, Undo>,
    /// How many were left by the last sweep for those that nobody holds.
    swept_to: usize,
}

impl Undos {
    pub fn record(&mut self, earlier: Vec<(Vec<Segment>, Option<Patch>)>) -> Restore {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if self.edits.size() > 2 * self.swept_to {
            let unheld = self.edits.iter().filter(|(_, undo)| !undo.is_held());
            let unheld: Vec<EditId> = unheld.map(|(id, _)| id.clone()).collect();
            unheld.iter().for_each(|id| _ = self.edits.remove_mut(id));
            self.swept_to = self.edits.size();
        }
        let ids = earlier.iter().map(|(path, _)| (path.as_slice().into(), NEXT.fetch_add(1, Relaxed)));
        let restore = Restore(Arc::new(ids.collect()));
        for (id, (_, earlier)) in restore.0.iter().zip(earlier) {
            self.edits.insert_mut(id.clone(), Undo { holder: Arc::downgrade(&restore.0), earlier });
        }
        restore
    }

    pub fn has_any(&self) -> bool {
        self.edits.values().any(Undo::is_held)
    }

    /// Later changes stay in force, and will not bring this one back.
    pub fn undo(&mut self, restore: &Restore, overlay: &mut Patch) {
        for id in restore.0.iter().rev() {
            let Some(Undo { earlier, .. }) = self.edits.get(id).cloned() else { continue };
            self.edits.remove_mut(id);
            let cover = self.first_to_cover(id);
            let restored = |replaced: &Patch, undos: &mut Undos, depth: usize| {
                let mut restored = earlier.clone().unwrap_or_default();
                let until = cover.as_ref().map_or(u64::MAX, |(_, number)| *number);
                undos.redo_under(id, until, replaced.get(&id.0[depth..]).cloned().unwrap_or_default(), &mut restored);
                Some(restored)
            };
            let Some(cover) = &cover else {
                let restored = restored(overlay, self, 0);
                overlay.replace(&id.0, restored);
                continue;
            };
            // The edit no longer shows, and lives on only in what the covering one would put back.
            let mut replaced = self.earlier(cover).clone().unwrap_or_default();
            let restored = restored(&replaced, self, cover.0.len());
            replaced.replace(&id.0[cover.0.len()..], restored);
            *self.earlier(cover) = Some(replaced);
        }
    }

    /// The first later edit at the same path or above it.
    fn first_to_cover(&self, (path, number): &EditId) -> Option<EditId> {
        let first_at = |length: usize| {
            let later = self.edits.range((Excluded((path[..length].into(), *number)), Unbounded));
            later.take_while(|((other, _), _)| **other == path[..length]).find(|(_, undo)| undo.is_held())
        };
        (0..=path.len()).filter_map(first_at).map(|(id, _)| id).min_by_key(|(_, number)| number).cloned()
    }

    /// Takes the edits under `id`'s path that came after it and before `until` off `from`, and makes them in `onto`.
    /// Both patches start at that path.
    fn redo_under(&mut self, (path, number): &EditId, until: u64, mut from: Patch, onto: &mut Patch) {
        let under = self.edits.range((Excluded((path.clone(), u64::MAX)), Unbounded));
        let under = under.take_while(|((other, _), _)| other.starts_with(path));
        let later = under.filter(|((_, other), undo)| (*number..until).contains(other) && undo.is_held());
        let mut later: Vec<EditId> = later.map(|(id, _)| id.clone()).collect();
        later.sort_unstable_by_key(|(_, number)| *number);
        let mut exchange = |id: &EditId, patch: &mut Patch| {
            let rest = &id.0[path.len()..];
            let held = patch.get(rest).cloned();
            patch.replace(rest, std::mem::replace(self.earlier(id), held));
        };
        later.iter().rev().for_each(|id| exchange(id, &mut from));
        later.iter().for_each(|id| exchange(id, onto));
    }

    fn earlier(&mut self, id: &EditId) -> &mut Option<Patch> {
        &mut self.edits.get_mut(id).expect("the id was just found").earlier
    }
}

impl Undo {
    fn is_held(&self) -> bool {
        self.holder.strong_count() > 0
    }
}
