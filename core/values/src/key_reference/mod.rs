//! References to other keys, which are resolved after the merge.
//!
//! A [`Stage`] resolves them in one tree. A later stage starts from the result of the one before, once the overlay or
//! a kill has changed it. Each redoes only the references that a change reaches.

mod carry;
mod evaluate;
mod index;
mod pass;

use std::sync::Arc;

pub use index::{Index, Site};
use pass::Pass;

use crate::{
    Error,
    error::Problems,
    limits::Weight,
    patch::Patch,
    path::Segment,
    secret::Address,
    state::State,
    tree::{Node, SharedMap},
};

pub type Paths = foldhash::HashSet<Vec<Segment>>;

/// What a stage works from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Its root is the tree to resolve.
    pub state: &'a State,
    /// The merge of the layers, which has the references as they were written.
    pub written: &'a Node,
    /// What has been laid over the sources, lowest first. It wins over a reference's value too.
    pub above: &'a [&'a Patch],
    /// The ids of the sources that may not refer to another source's secrets.
    pub remote: &'a [&'a str],
}

/// Why a stage has no result.
pub enum Obstacle {
    /// References lead to these secrets, which were left for a read to fetch.
    Unfetched(Vec<Arc<Address>>),
    Broken(Error),
}

/// One tree, and what its references made of it.
#[derive(Clone)]
pub struct Stage {
    index: Arc<Index>,
    input: Node,
    values: Arc<Patch>,
    pub output: Node,
    /// What each site has put in `values`, by its number.
    outcomes: SharedMap<usize, Outcome>,
    /// The sites that depend on more than the index knows of, and so are always redone.
    volatile: SharedMap<usize, ()>,
    added: Weight,
}

#[derive(Clone, Default)]
struct Outcome {
    paths: Vec<Vec<Segment>>,
    added: Weight,
}

impl Stage {
    /// Resolves every reference. `earlier` is the first stage of another version.
    pub fn first(index: &Arc<Index>, context: Context<'_>, earlier: Option<&Stage>) -> Result<Stage, Obstacle> {
        match earlier.filter(|earlier| Arc::ptr_eq(&earlier.index, index)) {
            Some(earlier) => earlier.redone(context),
            None => Pass::over_all(index, context, None).finish(),
        }
    }

    /// Follows what has changed since this stage's output. `earlier` is the same later stage of another version.
    pub fn next(&self, context: Context<'_>, earlier: Option<&Stage>) -> Result<Stage, Obstacle> {
        let is_changed = !context.state.root.is_same(&self.output);
        match earlier.filter(|earlier| is_changed && Arc::ptr_eq(&earlier.index, &self.index)) {
            Some(earlier) => earlier.redone(context),
            None => Stage { volatile: self.volatile.clone(), ..Stage::idle(&self.index, &self.output) }.redone(context),
        }
    }

    pub fn index(&self) -> &Arc<Index> {
        &self.index
    }

    /// A stage that leaves `root` as it is.
    fn idle(index: &Arc<Index>, root: &Node) -> Stage {
        let (values, outcomes, volatile, added) = Default::default();
        Stage { index: index.clone(), input: root.clone(), values, output: root.clone(), outcomes, volatile, added }
    }

    fn redone(&self, context: Context<'_>) -> Result<Stage, Obstacle> {
        if context.state.root.is_same(&self.input) {
            return Ok(self.clone());
        }
        Pass::over_changes(self, context).finish()
    }
}

/// The tree with each reference resolved that can be, and the faults of the rest. `unknown` has the paths whose values
/// are only stand-ins. It gains those that are built from them, and those whose references are broken.
pub fn resolve_where_possible(state: &State, remote: &[&str], unknown: &mut Paths) -> (Node, Problems) {
    let sites: Vec<Arc<[Site]>> = state.layers.iter().map(|layer| Site::all_in(&layer.root)).collect();
    let Some(index) = Index::of(sites.iter(), None) else { return (state.root.clone(), Problems::default()) };
    let context = Context { state, written: &state.root, above: &[], remote };
    Pass::over_all(&index, context, Some(unknown)).finish_leniently()
}
