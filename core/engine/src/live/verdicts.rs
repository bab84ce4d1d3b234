//! Tells a source which of its parts the configuration runs, and which it has refused.

use std::{ops::Range, sync::Arc, time::SystemTime};

use arc_swap::ArcSwap;
use dagstack_values::{
    Error, Reader,
    mask::Scrubber,
    path::{Segment, parse_path},
};

use super::{ChangeEvent, Engine, changes::Change, engine_state::EngineState, layer_source::Content};
use crate::{
    source::{Objection, Verdict, Verdicts},
    sync::lock,
};

pub(super) struct PartVerdicts {
    pub engine_state: Arc<ArcSwap<EngineState>>,
    /// The layer sources of the parts.
    pub parts: Range<usize>,
}

impl Verdicts for PartVerdicts {
    fn now(&self) -> Vec<Verdict> {
        let engine_state = self.engine_state.load();
        let part_of = |content: &Content| content.reading.as_ref()?.part.clone();
        let verdict = |at: usize| {
            let record = &engine_state.records[at];
            Some(Verdict {
                in_force: part_of(&engine_state.accepted.stack[at].content)?,
                held: record.held.as_deref().and_then(part_of),
                error: record.error.clone().filter(|error| !error.waits_for_secret()),
            })
        };
        self.parts.clone().filter_map(verdict).collect()
    }

    fn scrubber(&self) -> Scrubber {
        self.engine_state.load().accepted.state.scrubber()
    }
}

impl Engine {
    /// Hears that a callback has failed at this change of what is at `path`.
    pub fn note_failed_change(&self, path: &[Segment], old: &Reader, new: &Reader) {
        let [old, new] = [old, new].map(|reader| reader.with_state(|state, _| state.clone()));
        self.note_failed_leaves(&Change { old, new, timestamp: SystemTime::now() }.events(path));
    }

    /// Hears that a callback has failed at these leaves. A part answers for those that it gave and that still hold,
    /// since a callback may be slower than the next change.
    pub fn note_failed_leaves(&self, leaves: &[ChangeEvent]) {
        let now = self.shared.engine_state.load_full();
        let standing = leaves.iter().filter_map(|leaf| {
            let path = parse_path(&leaf.path).ok()?;
            (now.accepted.state.value(&path) == leaf.new_value.as_ref()).then_some((path, &leaf.source_id))
        });
        let standing = Vec::from_iter(standing);
        self.object(&now, None, |key, source_id| {
            standing.iter().any(|(path, source)| *source == source_id && path.starts_with(key))
        });
    }

    /// Hears that the section at `path` was invalid when the program subscribed to it.
    pub(super) fn note_invalid_section(&self, judged: &EngineState, path: &[Segment], error: &Error) {
        let named = error.problems().iter().map(|problem| problem.path.as_str()).chain([error.path()]);
        let paths = named.filter_map(|path| parse_path(path).ok()).chain([path.to_vec()]);
        let paths = Vec::from_iter(paths.map(|path| judged.accepted.state.spelled(&path)));
        self.object(judged, Some(error), |key, _| paths.iter().any(|path| path.starts_with(key)));
    }

    /// `is_at_fault` is given each part's path, and the id of its source.
    fn object(&self, judged: &EngineState, error: Option<&Error>, is_at_fault: impl Fn(&[Segment], &str) -> bool) {
        let (plan, accepted) = (&self.shared.plan, &judged.accepted);
        let at_fault = |at: usize| {
            let part = accepted.stack[at].content.reading.as_ref()?.part.clone()?;
            let source_id = &accepted.stack[plan.layer_of(at)].content.reading.as_ref()?.origin.id;
            let key = [Segment::Key(part.key.clone())];
            is_at_fault(&accepted.state.spelled(&key), source_id).then_some(part)
        };
        let objection = Objection { parts: (0..plan.layer_sources.len()).filter_map(at_fault).collect(), error };
        if !objection.parts.is_empty() {
            lock(&self.shared.runtime.load().observers).iter().for_each(|observer| observer(Some(&objection)));
        }
    }
}
