//! The runtime overlay, which sits above every source and survives reloads.

use std::sync::Arc;

use dagstack_values::{
    Error, Reason, Result, Value,
    layer::{Layer, OVERLAY_ID, Origin},
    limits,
    lookup::walk,
    patch::{Applied, Patch},
    path::{Segment, format_path, parse_path},
    state::State,
    tree::{Node, Secrecy},
};

use super::{
    FlagEdit,
    candidate::Candidate,
    engine_state::{EngineState, Plan},
    undo::{Restore, Undos},
};

/// One change to the overlay.
#[derive(Clone)]
pub enum Edit {
    /// Overrides a path. A map merges over the sources' map, as any layer's does.
    Set(String, Value),
    /// The same for a scalar that is masked whatever its key.
    SetSecret(String, Value),
    /// Hides a path, whatever the sources say.
    Unset(String),
    /// Withdraws every edit at or under a path.
    Reset(String),
    /// Undoes earlier edits.
    Restore(Restore),
    /// Sets or kills a flag.
    Flag(FlagEdit),
}

pub(super) struct Edited {
    pub overlay: Arc<Patch>,
    pub undos: Undos,
    pub restore: Restore,
}

pub(super) fn edited(plan: &Plan, engine_state: &EngineState, edits: &[Edit]) -> Result<Edited> {
    let (current, mut undos) = (&engine_state.accepted, engine_state.undos.clone());
    if edits.is_empty() {
        return Ok(Edited { overlay: current.overlay.clone(), undos, restore: Restore::default() });
    }
    let mut overlay = Patch::clone(&current.overlay);
    let mut earlier = Vec::new();
    for edit in edits {
        let path = match edit {
            Edit::Set(path, _) | Edit::SetSecret(path, _) | Edit::Unset(path) | Edit::Reset(path) => {
                current.state.target(path)?
            }
            Edit::Flag(edit) => {
                edit.apply(engine_state, &mut overlay)?;
                continue;
            }
            Edit::Restore(restore) => {
                let kills: Vec<_> = restore.paths().flat_map(|path| kills_under(&overlay, path)).collect();
                undos.undo(restore, &mut overlay);
                kills.into_iter().for_each(|(path, kill)| overlay.set(&path, kill));
                continue;
            }
        };
        check_whole_lists(edit)?;
        if path.len() > limits::DEPTH {
            return Err(Error::new(Reason::ParseError, format_path(&path), limits::too_deep()));
        }
        if let (Some(frozen), Edit::Set(..) | Edit::SetSecret(..) | Edit::Unset(_)) = (&plan.frozen, edit) {
            frozen.check_editable(&path)?;
        }
        earlier.push((path.clone(), overlay.get(&path).cloned()));
        match edit {
            Edit::Set(_, value) => overlay.set(&path, checked(&current.state, &path, value)?.into()),
            Edit::SetSecret(_, value) => {
                overlay.set(&path, Secrecy::Secret.mark(&checked(&current.state, &path, value)?.into()))
            }
            Edit::Unset(_) if path.last().and_then(Segment::as_key).is_none() => {
                return Err(Error::new(Reason::TypeMismatch, format_path(&path), "only a key of a map can be unset"));
            }
            Edit::Unset(_) => overlay.replace(&path, Some(Patch::pinned(None))),
            _ => overlay.replace(&path, None),
        }
    }
    let restore = undos.record(earlier);
    Ok(Edited { overlay: Arc::new(overlay), undos, restore })
}

fn kills_under(overlay: &Patch, path: &[Segment]) -> Vec<(Vec<Segment>, Node)> {
    let is_kill = |node: &Node| node.notes.as_ref().is_some_and(|notes| notes.is_kill);
    let kills = overlay.get(path).map(|patch| patch.find(is_kill)).unwrap_or_default();
    kills.into_iter().map(|(rest, kill)| ([path, &rest].concat(), kill)).collect()
}

/// An edit's target leaves `[*]` out, which is right only where it stands for a list.
fn check_whole_lists(edit: &Edit) -> Result<()> {
    let (Edit::Set(path, _) | Edit::SetSecret(path, _) | Edit::Unset(path) | Edit::Reset(path)) = edit else {
        return Ok(());
    };
    if !path.contains("[*]") {
        return Ok(());
    }
    let steps = parse_path(path)?;
    let sets_other = matches!(edit, Edit::Set(_, value) | Edit::SetSecret(_, value) if value.as_list().is_none());
    if steps.windows(2).any(|pair| matches!(pair, [Segment::All, Segment::Key(_)]))
        || (sets_other && steps.last() == Some(&Segment::All))
    {
        let message = "'[*]' is the whole list and not each item, so it takes a list and has no keys";
        return Err(Error::new(Reason::TypeMismatch, path, message));
    }
    Ok(())
}

fn checked(state: &State, path: &[Segment], value: &Value) -> Result<Value> {
    // Keys are created on the way to a new value. Items of a list are not, and a list is not turned into a map.
    if let Err(stop) = walk(&state.root, path)
        && (stop.node.value.as_list().is_some() || path[stop.depth..].iter().any(|step| step.as_key().is_none()))
    {
        return Err(stop.problem(path, format_path(path)).into());
    }
    if !value.fits_at_depth(path.len()) {
        return Err(Error::new(Reason::ParseError, format_path(path), limits::too_deep()));
    }
    if path.is_empty() && value.as_map().is_none() {
        return Err(Error::new(Reason::TypeMismatch, "", format!("expected a map at the top, found {}", value.kind())));
    }
    Ok(value.clone())
}

pub(super) fn lay_over(state: &mut State, overlay: &Arc<Patch>, previous: Option<&Candidate>) {
    if overlay.is_empty() {
        return;
    }
    let earlier = previous.map(|previous| Applied {
        patch: &previous.overlay,
        lower: Some(&previous.below_overlay),
        result: Some(&previous.with_overlay),
    });
    let earlier_own = previous.and_then(|previous| Some(&previous.state.overlay.as_ref()?.1.as_ref()?.root));
    let own = overlay.own_part(Some(&state.root), earlier.map(|earlier| Applied { result: earlier_own, ..earlier }));
    state.overlay = Some((overlay.clone(), own.map(|root| Layer::new(Origin::named(OVERLAY_ID), root))));
    state.root = overlay.reapply(Some(&state.root), earlier).expect("the root is never removed");
}
