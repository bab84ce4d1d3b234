//! Resolves a candidate's references, to secrets and then to other keys, and keeps the latter up to date with what
//! is laid over the sources.

use std::sync::Arc;

use dagstack_values::{
    Error, Result,
    key_reference::{Context, Index, Obstacle, Paths, Stage, resolve_where_possible},
    layer::Layer,
    merge::merge,
    patch::Patch,
    state::State,
    tree::Node,
};

use super::{
    candidate::{self, Candidate, Stacked},
    engine_state::Plan,
    parts,
    secrets::{Bindings, Resolution},
};

/// A candidate's references to other keys.
pub(super) struct KeyReferences {
    written: Node,
    in_sources: Stage,
    with_overlay: Stage,
}

/// Resolves both kinds in the merge of the sources. The second result is absent if no layer refers to a key.
pub(super) fn resolve(
    plan: &Plan,
    stack: &[Stacked],
    state: &mut State,
    previous: Option<&Candidate>,
    resolution: &mut Resolution<'_>,
    warnings: &mut Vec<String>,
) -> Result<(Bindings, Option<KeyReferences>)> {
    let earlier = previous.and_then(|previous| Some(&previous.references.as_ref()?.in_sources));
    let key_sites = stack.iter().map(|stacked| &stacked.key_sites).filter(|_| !plan.leaves_key_references);
    let index = Index::of(key_sites, earlier.map(Stage::index));
    let (written, known_warnings) = (state.root.clone(), warnings.len());
    let mut referred = foldhash::HashSet::default();
    loop {
        let (sites, bindings) = (stack.iter().flat_map(|it| it.sites.iter()), previous.map(|it| &it.secrets));
        let secrets = resolution.resolve(plan, state, sites, bindings, &referred, warnings)?;
        parts::type_secrets(stack, state)?;
        let Some(index) = &index else { return Ok((secrets, None)) };
        match Stage::first(index, Context { state, written: &written, above: &[], remote: &remote_ids(plan) }, earlier)
        {
            Ok(stage) => {
                state.root = stage.output.clone();
                return Ok((secrets, Some(KeyReferences { written, in_sources: stage.clone(), with_overlay: stage })));
            }
            // A secret that another key is built from cannot be left for a read to fetch.
            Err(Obstacle::Unfetched(addresses)) if addresses.iter().any(|address| !referred.contains(address)) => {
                referred.extend(addresses);
                state.root = written.clone();
                warnings.truncate(known_warnings);
            }
            Err(obstacle) => return Err(error_of(obstacle)),
        }
    }
}

impl KeyReferences {
    /// Redoes the references that frozen keys or the overlay reach.
    pub fn follow_overlay(&mut self, plan: &Plan, state: &mut State, previous: Option<&Candidate>) -> Result<()> {
        let earlier = previous.and_then(|previous| Some(&previous.references.as_ref()?.with_overlay));
        self.with_overlay = self.follow(&self.in_sources, earlier, plan, state)?;
        Ok(())
    }

    /// Redoes those that an enforced kill reaches.
    pub fn follow_kills(&self, plan: &Plan, state: &mut State) -> Result<()> {
        if state.kills.is_empty() { Ok(()) } else { self.follow(&self.with_overlay, None, plan, state).map(drop) }
    }

    fn follow(&self, last: &Stage, earlier: Option<&Stage>, plan: &Plan, state: &mut State) -> Result<Stage> {
        let (mut frozen, mut kills, no_overlay) = <(Patch, Patch, Patch)>::default();
        if let Some(held) = &state.held_back {
            held.paths
                .iter()
                .for_each(|path| frozen.replace(path, Some(Patch::pinned(held.start_up.node(path).cloned()))));
        }
        state.kills.iter().for_each(|(path, kill)| kills.replace(path, Some(Patch::pinned(Some(kill.root.clone())))));
        let overlay = state.overlay.as_ref().map_or(&no_overlay, |(overlay, _)| overlay);
        let context =
            Context { state, written: &self.written, above: &[&frozen, overlay, &kills], remote: &remote_ids(plan) };
        let stage = last.next(context, earlier).map_err(error_of)?;
        state.root = stage.output.clone();
        Ok(stage)
    }
}

/// The merge of the layers, with the references that can be resolved. `rejected` goes directly above the layer source
/// with that number.
pub(super) fn best_effort(plan: &Plan, stack: &[Stacked], rejected: Option<(usize, Layer)>) -> Node {
    let mut state = candidate::state_of(plan, stack);
    if let Some((layer_source, layer)) = rejected {
        let below = stack.iter().take(plan.layer_of(layer_source) + 1).filter(|stacked| stacked.has_layer()).count();
        state.layers.insert(below, Arc::new(layer));
        state.root = state.layers.iter().fold(Node::default(), |lower, layer| merge(&lower, &layer.root));
    }
    resolve_where_possible(&state, &remote_ids(plan), &mut Paths::default()).0
}

fn remote_ids(plan: &Plan) -> Vec<&str> {
    plan.remotes().map(|(_, followed)| followed.link.origin.id.as_str()).collect()
}

fn error_of(obstacle: Obstacle) -> Error {
    match obstacle {
        Obstacle::Broken(error) => error,
        Obstacle::Unfetched(_) => Error::waiting_for_secret(String::new()),
    }
}
