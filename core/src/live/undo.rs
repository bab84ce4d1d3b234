//! Undoes edits of the overlay, in any order.

use std::sync::{Arc, Weak};

use crate::{patch::Patch, path::Segment};

/// Names the edits of one change. They can be undone for as long as it is held.
#[derive(Clone, Default)]
pub struct Restore(Arc<()>);

/// What the overlay held at the paths of some edits, before each.
type Earlier = Arc<[(Vec<Segment>, Option<Patch>)]>;

/// The changes that can still be undone, oldest first.
#[derive(Clone, Default)]
pub(super) struct Undos(Vec<(Weak<()>, Earlier)>);

impl Undos {
    pub fn record(&mut self, earlier: Vec<(Vec<Segment>, Option<Patch>)>) -> Restore {
        let restore = Restore::default();
        self.0.retain(|(held, _)| held.strong_count() > 0);
        self.0.push((Arc::downgrade(&restore.0), earlier.into()));
        restore
    }

    /// Later changes are taken off and put on again, so that they stay in force and will not bring this one back.
    pub fn undo(&mut self, restore: &Restore, overlay: &mut Patch) {
        self.0.retain(|(held, _)| held.strong_count() > 0);
        let Some(at) = self.0.iter().position(|(held, _)| held.as_ptr() == Arc::as_ptr(&restore.0)) else { return };
        self.0[at..].iter_mut().rev().for_each(|(_, earlier)| *earlier = exchange(earlier, overlay));
        self.0.remove(at);
        self.0[at..].iter_mut().for_each(|(_, later)| *later = exchange(later, overlay));
    }
}

/// Puts `patches` in the overlay, the last first, and gives what reverses that.
fn exchange(patches: &Earlier, overlay: &mut Patch) -> Earlier {
    let swap = |(path, patch): &(Vec<Segment>, Option<Patch>)| {
        let held = overlay.get(path).cloned();
        overlay.replace(path, patch.clone());
        (path.clone(), held)
    };
    patches.iter().rev().map(swap).collect()
}
