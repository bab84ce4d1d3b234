//! Builds a whole configuration from each slot's content and the overlay.

use std::sync::Arc;

use super::{
    ledger::Plan,
    overlay,
    slot::{Content, Feed, Slot},
};
use crate::{
    Error, Map, Reason, Result, Value, layer::Layer, loose::Matcher, merge::merge, patch::Patch,
    source::flat_keys::Nesting, state::State, tree::Node,
};

pub(super) struct Candidate {
    pub stack: Vec<Stacked>,
    pub overlay: Arc<Patch>,
    pub state: Arc<State>,
    /// Each is logged when it first appears.
    pub warnings: Vec<String>,
}

/// One slot's layer, and the merge of it with those below.
#[derive(Clone)]
pub(super) struct Stacked {
    pub content: Arc<Content>,
    layer: Option<Arc<Layer>>,
    merged: Node,
    warnings: Vec<String>,
}

impl Candidate {
    /// The work for the slots below the first one that differs from `previous` is not done again.
    pub fn build(
        plan: &Plan,
        contents: Vec<Arc<Content>>,
        overlay: Arc<Patch>,
        previous: Option<&Candidate>,
    ) -> Result<Candidate> {
        let known = previous.map_or(&[][..], |previous| &previous.stack).iter().zip(&contents);
        let mut stack: Vec<Stacked> =
            known.take_while(|(old, new)| Arc::ptr_eq(&old.content, new)).map(|(old, _)| old.clone()).collect();
        let empty = Node::from(Value::Map(Map::default()));
        for (slot, content) in plan.slots.iter().zip(contents).skip(stack.len()) {
            stack.push(stack_on(stack.last().map_or(&empty, |below| &below.merged), plan, slot, content)?);
        }
        require_a_file(plan, &stack)?;

        let layers = stack.iter().filter_map(|stacked| stacked.layer.clone()).collect();
        let mut state = State::new(stack.last().map_or(empty, |top| top.merged.clone()), layers);
        let mut warnings: Vec<String> = stack.iter().flat_map(|stacked| stacked.warnings.clone()).collect();
        if let Some(frozen) = &plan.frozen {
            frozen.hold(&mut state, &mut warnings);
        }
        overlay::lay_over(&mut state, &overlay);
        if let Some(frozen) = &plan.frozen {
            frozen.check_unchanged(&state)?;
        }
        state.loose = plan.loose_keys.then(|| Matcher::new(state.root.clone(), plan.exact.clone()));
        if let Some(previous) = previous {
            state.version = previous.state.version + u64::from(state.root.value != previous.state.root.value);
        }
        Ok(Candidate { stack, overlay, state: Arc::new(state), warnings })
    }
}

fn stack_on(lower: &Node, plan: &Plan, slot: &Slot, content: Arc<Content>) -> Result<Stacked> {
    let mut warnings = Vec::new();
    let (Some(raw), Some(root)) = (&content.reading, content.root.clone()?) else {
        return Ok(Stacked { content, layer: None, merged: lower.clone(), warnings });
    };
    let mut nesting = Nesting { origin: &raw.origin, lower, exact: &plan.exact, warnings: &mut warnings };
    let root = match (&slot.feed, &root.value) {
        (Feed::Variables(variables), Value::Map(flat)) => nesting.nest(flat, variables)?,
        _ => root,
    };
    let merged = merge(lower, &root);
    Ok(Stacked { layer: Some(Arc::new(Layer { origin: raw.origin.clone(), root })), content, merged, warnings })
}

/// Each file of a directory source is optional, but one must be there.
fn require_a_file(plan: &Plan, stack: &[Stacked]) -> Result<()> {
    let mut start = 0;
    for slots in plan.slots.chunk_by(|a, b| a.source == b.source) {
        if stack[start..start + slots.len()].iter().all(|stacked| stacked.layer.is_none()) {
            let names: Vec<&str> = slots.iter().flat_map(Slot::files).map(|file| file.origin.label.as_str()).collect();
            return Err(Error::new(
                Reason::SourceUnavailable,
                "",
                format!("none of these files exists: {}", names.join(", ")),
            ));
        }
        start += slots.len();
    }
    Ok(())
}
