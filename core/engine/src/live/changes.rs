//! What differs between two versions, leaf by leaf.

use std::{fmt, sync::Arc, time::SystemTime};

use dagstack_values::{
    Reader, Value,
    diff::{Difference, differences},
    layer::OVERLAY_ID,
    mask::Scrubber,
    path::{Segment, format_path},
    state::State,
};

/// One accepted change.
#[derive(Clone)]
pub(super) struct Change {
    pub old: Arc<State>,
    pub new: Arc<State>,
    pub timestamp: SystemTime,
}

/// One leaf that a change set, altered or removed. A list is one leaf.
#[derive(Clone)]
#[non_exhaustive]
pub struct ChangeEvent {
    /// The leaf's full path.
    pub path: String,
    /// `None` if the leaf is new.
    pub old_value: Option<Value>,
    /// `None` if the leaf is gone.
    pub new_value: Option<Value>,
    /// The source that gives the new value, or that dropped or hid the old one.
    pub source_id: String,
    /// The same for every event of one change: the version that it made, as text.
    pub change_id: String,
    /// When the change was accepted.
    pub timestamp: SystemTime,
    masked: [Option<Value>; 2],
}

impl ChangeEvent {
    /// Whether the leaf is new.
    pub fn added(&self) -> bool {
        self.old_value.is_none()
    }

    /// Whether the leaf is gone.
    pub fn removed(&self) -> bool {
        self.new_value.is_none()
    }

    /// For a host: the old and the new value as a log may show them.
    #[doc(hidden)]
    pub fn masked_values(&self) -> [Option<&Value>; 2] {
        self.masked.each_ref().map(Option::as_ref)
    }

    /// Hides every secret of the old and the new value, for a message that a callback wrote.
    #[doc(hidden)]
    pub fn scrubber(&self) -> Scrubber {
        let sides = [&self.old_value, &self.new_value].into_iter().zip(&self.masked);
        Scrubber::for_hidden(sides.filter_map(|(real, shown)| real.as_ref().zip(shown.as_ref())))
    }
}

/// Shows the masked values.
impl fmt::Debug for ChangeEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old_value, new_value] = self.masked_values();
        f.debug_struct("ChangeEvent")
            .field("path", &self.path)
            .field("old_value", &old_value)
            .field("new_value", &new_value)
            .field("source_id", &self.source_id)
            .field("change_id", &self.change_id)
            .finish_non_exhaustive()
    }
}

/// The path of each leaf in which two versions differ.
pub fn changed_paths(old: &Reader, new: &Reader) -> Vec<String> {
    let [old, new] = [old, new].map(|reader| reader.with_state(|state, _| state.clone()));
    differences(Vec::new(), old.node(&[]), new.node(&[])).iter().map(|leaf| format_path(&leaf.path)).collect()
}

impl Change {
    pub fn events(&self, path: &[Segment]) -> Vec<ChangeEvent> {
        let [old_path, new_path] = [&self.old, &self.new].map(|state| state.spelled(path));
        let [old, new] = [self.old.node(&old_path), self.new.node(&new_path)];
        let base = if new.is_some() { new_path } else { old_path };
        differences(base, old, new).into_iter().map(|difference| self.event(difference)).collect()
    }

    fn event(&self, Difference { path, old, new }: Difference<'_>) -> ChangeEvent {
        let source_id = match new {
            None if self.new.is_hidden(&path) => Some(OVERLAY_ID.into()),
            None => self.old.place(&path).map(|place| place.source_id),
            Some(_) => self.new.place(&path).map(|place| place.source_id),
        };
        ChangeEvent {
            path: format_path(&path),
            old_value: old.map(|node| node.value.clone()),
            new_value: new.map(|node| node.value.clone()),
            source_id: source_id.unwrap_or_default(),
            change_id: self.new.version.to_string(),
            timestamp: self.timestamp,
            masked: [(&self.old, old), (&self.new, new)].map(|(state, node)| Some(state.cover(&path).masked(node?))),
        }
    }
}
