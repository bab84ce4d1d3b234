//! Tells a source which of its parts the configuration runs, and which it has refused.

use std::{ops::Range, sync::Arc};

use arc_swap::ArcSwap;
use dagstack_values::mask::Scrubber;

use super::{engine_state::EngineState, layer_source::Content};
use crate::source::{Verdict, Verdicts};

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
