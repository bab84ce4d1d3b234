//! Puts the references in order, so that each is resolved after those that it reads.

use std::sync::Arc;

use super::{Context, Index, Obstacle, Outcome, Paths, Stage, index::target_of};
use crate::{
    Reason,
    error::{Problem, Problems},
    layer::Layer,
    limits::Weight,
    lookup::walk,
    patch::{Applied, Patch},
    path::{Segment, format_path},
    secret::Address,
    tree::{Node, template::KeyReference},
};

/// A chain that is longer than this is shown by its ends.
const SHOWN_LINKS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    /// The sites that it reads are being resolved.
    Open,
    Failed,
}

/// The reference that is in force at a site.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub site: usize,
    pub path: &'a [Segment],
    pub layer: &'a Layer,
    /// It holds the template.
    pub node: &'a Node,
}

/// A site has no value. The cause has been noted.
pub(super) struct Stopped;

pub(super) struct Pass<'a> {
    pub context: Context<'a>,
    pub index: &'a Index,
    earlier: Option<&'a Stage>,
    pub stage: Stage,
    pub values: Patch,
    /// A site that is not here has its value.
    progress: foldhash::HashMap<usize, Progress>,
    /// Present if the pass goes on past faults.
    pub unknown: Option<&'a mut Paths>,
    pub unfetched: Vec<Arc<Address>>,
    problems: Problems,
    pub faults: usize,
    /// The work of finding what is read, which is limited as the values are.
    searched: Weight,
    pub is_past_limit: bool,
}

impl<'a> Pass<'a> {
    pub fn over_all(index: &'a Arc<Index>, context: Context<'a>, unknown: Option<&'a mut Paths>) -> Pass<'a> {
        let mut pass = Pass { unknown, ..Pass::new(index, Stage::idle(index, &context.state.root), context) };
        pass.run((0..index.paths.len()).collect());
        pass
    }

    pub fn over_changes(earlier: &'a Stage, context: Context<'a>) -> Pass<'a> {
        let mut sites = earlier.index.touched(&earlier.input, &context.state.root);
        sites.extend(earlier.volatile.iter().map(|(site, ())| *site));
        let mut pass = Pass { earlier: Some(earlier), ..Pass::new(&earlier.index, earlier.clone(), context) };
        pass.run(earlier.index.with_readers(sites));
        pass
    }

    fn new(index: &'a Index, stage: Stage, context: Context<'a>) -> Pass<'a> {
        Pass {
            context,
            index,
            earlier: None,
            values: Patch::clone(&stage.values),
            stage,
            progress: Default::default(),
            unknown: None,
            unfetched: Vec::new(),
            problems: Problems::default(),
            faults: 0,
            searched: Weight::default(),
            is_past_limit: false,
        }
    }

    pub fn finish(self) -> Result<Stage, Obstacle> {
        let output = self.output();
        if let Some(error) = self.problems.into_error() {
            return Err(Obstacle::Broken(error));
        }
        if !self.unfetched.is_empty() {
            return Err(Obstacle::Unfetched(self.unfetched));
        }
        Ok(Stage { input: self.context.state.root.clone(), values: Arc::new(self.values), output, ..self.stage })
    }

    pub fn finish_leniently(mut self) -> (Node, Problems) {
        if let Some(unknown) = &mut self.unknown {
            unknown.extend(self.progress.keys().map(|site| self.index.paths[*site].clone()));
        }
        (self.output(), self.problems)
    }

    fn output(&self) -> Node {
        let earlier = self.earlier.map(|earlier| Applied {
            patch: &earlier.values,
            lower: Some(&earlier.input),
            result: Some(&earlier.output),
        });
        self.values.reapply(Some(&self.context.state.root), earlier).expect("the root is never removed")
    }

    fn run(&mut self, sites: Vec<usize>) {
        for site in &sites {
            if let Some(Outcome { paths, added }) = self.stage.outcomes.get(site).cloned() {
                paths.iter().for_each(|path| self.values.replace(path, None));
                self.stage.added = self.stage.added.since(added);
                self.stage.outcomes.remove(site);
            }
            self.stage.volatile.remove(site);
            self.progress.insert(*site, Progress::Waiting);
        }
        for site in sites {
            self.resolve(site);
        }
    }

    /// It keeps its own stack, since a chain of references may be as long as the configuration.
    fn resolve(&mut self, first: usize) {
        let mut open: Vec<(Written<'a>, std::vec::IntoIter<usize>)> = Vec::new();
        let mut next = Some(first);
        while !self.is_past_limit {
            if let Some(site) = next.take().filter(|site| self.progress.get(site) == Some(&Progress::Waiting)) {
                if let Some(written) = self.written(site) {
                    self.progress.insert(site, Progress::Open);
                    open.push((written, self.sites_read(written).into_iter()));
                    continue;
                }
                self.progress.remove(&site);
            }
            let Some((written, read)) = open.last_mut() else { return };
            let written = *written;
            // A site stays first in the list until it has an outcome.
            let outcome = match read.as_slice().first().map(|site| (*site, self.progress.get(site).copied())) {
                None => self.evaluate(written),
                Some((_, None)) => {
                    read.next();
                    continue;
                }
                Some((site, Some(Progress::Waiting))) => {
                    next = Some(site);
                    continue;
                }
                Some((_, Some(Progress::Failed))) => Err(Stopped),
                Some((site, Some(Progress::Open))) => {
                    let chain = || open.iter().map(|(link, _)| *link).skip_while(|link| link.site != site);
                    self.faults += 1;
                    self.problems.push(|| cycle(&chain().collect::<Vec<_>>()));
                    Err(Stopped)
                }
            };
            open.pop();
            match outcome {
                Ok(()) => self.progress.remove(&written.site),
                Err(Stopped) => self.progress.insert(written.site, Progress::Failed),
            };
        }
    }

    /// `None` if something overrides the site. A map does not: it merges with what the reference gives.
    pub fn written(&self, site: usize) -> Option<Written<'a>> {
        let (Context { state, written, above, .. }, index) = (self.context, self.index);
        let path = index.paths[site].as_slice();
        let merged = walk(written, path).ok()?;
        if state.node(path).is_none() || above.iter().any(|patch| patch.replacing(path).is_some()) {
            return None;
        }
        for layer in state.layers.iter().rev() {
            let node = match walk(&layer.root, path) {
                Ok(node) => node,
                Err(stop) if stop.node.value.as_map().is_some() || stop.node.is_partial() || stop.node.is_bare() => {
                    continue;
                }
                Err(_) => return None,
            };
            let is_in_force = match merged.template() {
                Some(template) => node.template().is_some_and(|own| Arc::ptr_eq(own, template)),
                None => merged.value.as_map().is_some() && node.is_whole_reference(),
            };
            if is_in_force {
                return Some(Written { site, path, layer, node });
            }
            if node.value.as_map().is_none() && !node.is_gap() && !node.is_bare() {
                return None;
            }
        }
        None
    }

    /// The path that a reference names, as the tree spells it.
    pub fn locate(&mut self, written: Written<'_>, reference: &KeyReference) -> Vec<Segment> {
        let (state, path) = (self.context.state, target_of(reference));
        let is_exact = state.loose.is_none() || state.node(&path).is_some();
        let spelled = if is_exact { path.clone() } else { state.spelled(&path) };
        if spelled != path || crate::mask::depends_on_neighbours(&path) {
            self.stage.volatile.insert(written.site, ());
        }
        spelled
    }

    /// The sites that have a part in what `written` refers to.
    fn sites_read(&mut self, written: Written<'a>) -> Vec<usize> {
        let mut sites = Vec::new();
        for reference in written.node.template().into_iter().flat_map(|template| template.references()) {
            let target = self.locate(written, reference);
            // A reference on the way adds keys to a map, and cannot change any other value that is written.
            if !walk(self.context.written, &target).is_ok_and(|node| node.value.as_map().is_none()) {
                sites.extend(self.index.sites_above(&target));
            }
            self.searched.nodes += self.index.sites_within(&target, &mut sites).saturating_sub(1);
            if self.check_limit(written, self.searched).is_err() {
                break;
            }
        }
        sites
    }

    pub fn check_limit(&mut self, written: Written<'_>, total: Weight) -> Result<(), Stopped> {
        total.check_added("references").map_err(|message| {
            self.is_past_limit = true;
            self.refuse(written, Reason::ParseError, message)
        })
    }

    pub fn refuse(&mut self, written: Written<'_>, reason: Reason, message: String) -> Stopped {
        self.faults += 1;
        self.problems.push(|| written.problem(reason, message));
        Stopped
    }
}

impl Written<'_> {
    fn problem(&self, reason: Reason, message: String) -> Problem {
        Problem::new(reason, format_path(self.path), message).at(self.layer.place_of(self.node))
    }
}

/// The last of `chain` reads the first.
fn cycle(chain: &[Written<'_>]) -> Problem {
    let mut names: Vec<String> = chain.iter().chain(&chain[..1]).map(|link| format_path(link.path)).collect();
    if names.len() > SHOWN_LINKS {
        let hidden = SHOWN_LINKS / 2..names.len() - SHOWN_LINKS / 2;
        names.splice(hidden.clone(), [format!("({} more)", hidden.len())]);
    }
    chain[0].problem(Reason::ValidationFailed, format!("references form a cycle: {}", names.join(" -> ")))
}
