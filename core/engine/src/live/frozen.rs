//! Keys that keep their start-up values.

use std::sync::Arc;

use dagstack_values::{
    Error, Reason, Result,
    diff::are_alike,
    patch::Patch,
    path::{Segment, format_path},
    state::{HeldBack, State},
};

pub(super) struct Frozen {
    paths: Vec<Vec<Segment>>,
    start_up: Arc<State>,
}

impl Frozen {
    pub fn new(paths: &[String], start_up: &Arc<State>) -> Result<Option<Frozen>> {
        let paths = paths.iter().map(|path| start_up.target(path)).collect::<Result<Vec<_>>>()?;
        Ok((!paths.is_empty()).then(|| Frozen { paths, start_up: start_up.clone() }))
    }

    /// Puts back the start-up value of each frozen key that the sources have changed.
    pub fn hold(&self, state: &mut State, warnings: &mut Vec<String>) {
        let mut pins = Patch::default();
        let mut paths: Vec<Vec<Segment>> = Vec::new();
        for path in self.changed_in(state) {
            warnings.push(format!("'{}' is frozen, so its change waits for a restart", format_path(path)));
            // A list that has lost or gained the frozen item is held whole.
            let is_unmatched = |length: &usize| {
                path[*length].as_key().is_none()
                    && [&*self.start_up, state].iter().any(|side| side.node(&path[..=*length]).is_none())
            };
            let pinned = &path[..(0..path.len()).find(is_unmatched).unwrap_or(path.len())];
            if !pins.hides(pinned) {
                pins.replace(pinned, Some(Patch::pinned(self.start_up.node(pinned).cloned())));
                paths.push(pinned.to_vec());
            }
        }
        if !paths.is_empty() {
            let pending = Box::new(State {
                masking: state.masking.clone(),
                env_files: state.env_files.clone(),
                ..State::new(state.root.clone(), state.layers.clone())
            });
            state.root = pins.apply(Some(&state.root)).expect("the root is never removed");
            state.held_back = Some(HeldBack { paths, start_up: self.start_up.clone(), pending });
        }
    }

    /// Refuses an overlay that changes a frozen key from above.
    pub fn check_unchanged(&self, state: &State) -> Result<()> {
        self.changed_in(state).next().map_or(Ok(()), |path| Err(refusal(path)))
    }

    pub fn check_editable(&self, path: &[Segment]) -> Result<()> {
        if self.paths.iter().any(|frozen| path.starts_with(frozen)) { Err(refusal(path)) } else { Ok(()) }
    }

    fn changed_in(&self, state: &State) -> impl Iterator<Item = &Vec<Segment>> {
        self.paths.iter().filter(|path| !are_alike(state.node(path), self.start_up.node(path)))
    }
}

fn refusal(path: &[Segment]) -> Error {
    Error::new(Reason::ReloadRejected, format_path(path), "the key is frozen, and changes only at a restart")
}
