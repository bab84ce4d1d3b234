//! Puts secrets' values in place of the references that the merge has left visible.

use std::{
    ops::Deref,
    sync::{Arc, atomic::AtomicUsize},
    time::SystemTime,
};

use dagstack_values::{
    Error, Result,
    error::Problems,
    key_reference,
    lookup::visit_noted,
    patch::Patch,
    path::{Segment, format_path},
    secret::{Address, Answer, Cell, Miss, Reference, Secret, deferred},
    state::State,
    tree::Node,
};
use once_cell::race::OnceBox;

use super::Records;
use crate::live::engine_state::Plan;

/// Where a layer has a reference.
#[derive(Clone)]
pub(in crate::live) struct Site {
    pub path: Vec<Segment>,
    pub reference: Arc<Reference>,
}

pub(in crate::live) fn sites_in(root: &Node) -> Arc<[Site]> {
    all_sites_in(root).0
}

/// The references to secrets, and those to other keys.
pub(in crate::live) fn all_sites_in(root: &Node) -> (Arc<[Site]>, Arc<[key_reference::Site]>) {
    let (mut sites, mut key_sites) = (Vec::new(), Vec::new());
    visit_noted(root, &mut Vec::new(), &mut |path, node| match node.secret() {
        Some(Secret::Written(reference)) => sites.push(Site { path: path.to_vec(), reference: reference.clone() }),
        _ => key_sites.extend(key_reference::Site::at(path, node)),
    });
    (sites.into(), if key_sites.is_empty() { Arc::default() } else { key_sites.into() })
}

/// How one candidate uses one secret.
#[derive(Clone)]
pub(in crate::live) struct Binding {
    pub cell: Arc<Cell>,
    /// The tree was built with the cell's answer. A cell that a read fills later is not settled.
    pub is_settled: bool,
    /// Every reference to it has a default.
    pub is_optional: bool,
    pub sites: Vec<Site>,
}

type ByAddress = indexmap::IndexMap<Arc<Address>, Binding, foldhash::fast::RandomState>;

/// The secrets that one candidate uses.
#[derive(Default)]
pub(in crate::live) struct Bindings {
    by_address: ByAddress,
    /// The fields in use of each secret, listed by the first read that fetches one.
    fields: OnceBox<foldhash::HashMap<Address, Vec<Arc<Address>>>>,
    /// How many reads have had to fetch since the candidate was built.
    pub reads: AtomicUsize,
    /// When the first of them did.
    pub read_at: OnceBox<SystemTime>,
}

impl Deref for Bindings {
    type Target = ByAddress;

    fn deref(&self) -> &ByAddress {
        &self.by_address
    }
}

impl Bindings {
    /// The addresses whose [whole](Address::whole) is `secret`.
    pub fn fields_of(&self, secret: &Address) -> impl Iterator<Item = (&Arc<Address>, &Binding)> {
        let fields = self.fields.get_or_init(|| {
            let mut fields = Box::<foldhash::HashMap<_, Vec<_>>>::default();
            self.keys().for_each(|address| fields.entry(address.whole()).or_default().push(address.clone()));
            fields
        });
        fields.get(secret).into_iter().flatten().map(|address| (address, &self[address]))
    }
}

impl Binding {
    pub fn answer(&self) -> Option<&Answer> {
        self.cell.answer.get().filter(|_| self.is_settled)
    }

    /// A default stands in for a secret that has never been found. One that is deleted keeps its value.
    pub fn can_use(&self, answer: &Answer) -> bool {
        let has_value = self.cell.answer.get().is_some_and(Result::is_ok);
        answer.is_ok() || (self.is_optional && !has_value && matches!(answer, Err(Miss::Absent(_))))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::live) enum Mode<'a> {
    /// Secrets that are in use keep their values.
    Keep,
    /// These take their newest.
    Rotate(&'a foldhash::HashSet<&'a Address>),
    /// What reads have fetched goes into the tree, which is no change.
    Settle,
}

pub(in crate::live) struct Resolution<'a> {
    pub records: &'a Records,
    pub mode: Mode<'a>,
    /// Paths whose secrets are never left for a read to fetch, since they are compared and validated.
    pub eager: Vec<&'a [Segment]>,
    /// What must be fetched before the candidate can be built.
    pub missing: &'a mut Vec<Arc<Address>>,
}

impl Resolution<'_> {
    /// `referred` are the secrets that other keys are built from.
    pub fn resolve<'s>(
        &mut self,
        plan: &Plan,
        state: &mut State,
        sites: impl Iterator<Item = &'s Site>,
        previous: Option<&Bindings>,
        referred: &foldhash::HashSet<Arc<Address>>,
        warnings: &mut Vec<String>,
    ) -> Result<Bindings> {
        let mut bindings = visible(state, sites);
        let (mut patch, mut problems, mut waits_for) = (Patch::default(), Vec::new(), None);
        let mut checks_reads = false;
        let has_eager_site =
            |binding: &&Binding| binding.sites.iter().any(|it| self.is_eager(plan, state, referred, it));
        // A field that is left for later could come from a newer version of its secret than one that is fetched now.
        // So could a new field of a secret that has been fetched before.
        let joins_fetched = |binding: &&Binding| {
            let (address, Some(previous)) = (&binding.cell.address, previous) else { return false };
            !previous.contains_key(address) && previous.fields_of(&address.whole()).any(|(_, it)| it.answer().is_some())
        };
        let fields = bindings.values().filter(|binding| plan.lazy_secrets && binding.cell.address.field.is_some());
        let fetched_now: foldhash::HashSet<_> =
            fields.filter(|it| has_eager_site(it) || joins_fetched(it)).map(|it| it.cell.address.whole()).collect();
        for (address, binding) in &mut bindings {
            let is_registered = plan.providers.get(&address.scheme).is_some();
            let is_eager = |site: &Site| self.is_eager(plan, state, referred, site);
            // A later read would take the variable from a newer `.env` file than the other values came from.
            let may_be_in_env_file = !plan.env_files.is_empty() && plan.providers.reads_variables(&address.scheme);
            let is_needed = binding.sites.iter().any(is_eager)
                || may_be_in_env_file
                || (!fetched_now.is_empty() && fetched_now.contains(&address.whole()));
            if is_registered {
                self.choose(binding, previous.and_then(|previous| previous.get(address)), is_needed);
            } else {
                let absent = Miss::Absent(format!(
                    "no secret source has the scheme '{}'; add one to the load's secret sources",
                    address.scheme
                ));
                (binding.cell, binding.is_settled) = (Cell::new(address, Some(Err(absent))), true);
            }
            for site in &binding.sites {
                let node = state.node(&site.path).expect("the site is visible");
                let resolved =
                    binding.answer().map(|answer| deferred::resolved(node, &site.reference, &binding.cell, answer));
                let node = match resolved {
                    Some(Ok(node)) => node,
                    Some(Err(miss)) if is_eager(site) => {
                        problems.push(deferred::problem(miss, address, &site.path, state.place(&site.path)));
                        continue;
                    }
                    _ => {
                        checks_reads = true;
                        Secret::Deferred(site.reference.clone(), binding.cell.clone()).mark(node, node.value.clone())
                    }
                };
                patch.replace(&site.path, Some(Patch::pinned(Some(node))));
                if !is_registered {
                    let (scheme, path) = (&address.scheme, format_path(&site.path));
                    warnings.push(format!("no secret source has the scheme '{scheme}', so '{path}' takes its default"));
                }
            }
            checks_reads |= plan.refreshes_on_read && binding.cell.expires_at().is_some();
            if is_needed && !binding.is_settled {
                waits_for.get_or_insert_with(|| format_path(&binding.sites[0].path));
                self.missing.push(address.clone());
            }
        }
        if let Some(path) = waits_for {
            return Err(Error::waiting_for_secret(path));
        }
        if problems.len() == 1 {
            return Err(deferred::error(problems.remove(0)));
        }
        let mut all = Problems::default();
        problems.into_iter().for_each(|problem| all.push(|| problem));
        all.into_result()?;
        if !patch.is_empty() {
            state.root = patch.apply(Some(&state.root)).expect("the root is never removed");
            state.has_references = true;
            (state.checks_reads, state.refreshes_on_read) = (checks_reads, plan.refreshes_on_read);
        }
        Ok(Bindings { by_address: bindings, ..Bindings::default() })
    }

    fn is_eager(&self, plan: &Plan, state: &State, referred: &foldhash::HashSet<Arc<Address>>, site: &Site) -> bool {
        let address = &site.reference.address;
        let mut paths = self.eager.iter().copied().chain(plan.frozen_paths.iter().map(Vec::as_slice));
        !plan.lazy_secrets
            || plan.providers.get(&address.scheme).is_none()
            || address.is_private()
            || referred.contains(address)
            || paths.any(|path| site.path.starts_with(&state.spelled(path)))
    }

    fn choose(&self, binding: &mut Binding, previous: Option<&Binding>, is_needed: bool) {
        let address = binding.cell.address.clone();
        let latest = self.records.answer(&address);
        let rotates = matches!(self.mode, Mode::Rotate(rotated) if rotated.contains(&*address));
        if let Some(previous) = previous {
            let is_settled = previous.is_settled || (self.mode == Mode::Settle && previous.cell.answer.get().is_some());
            let in_use = previous.cell.answer.get().filter(|_| is_settled);
            let keeps = match (in_use, latest) {
                (Some(in_use), Some(latest)) => {
                    in_use == latest || !binding.can_use(latest) || (!rotates && binding.can_use(in_use))
                }
                (Some(_), None) => true,
                (None, _) => !is_needed,
            };
            if keeps {
                (binding.cell, binding.is_settled) = (previous.cell.clone(), is_settled);
                return;
            }
        }
        if let Some(latest) = latest.filter(|latest| is_needed || binding.can_use(latest)) {
            (binding.cell, binding.is_settled) = (Cell::new(&address, Some(latest.clone())), true);
        }
    }
}

/// A reference that a higher layer overrides is never fetched.
fn visible<'s>(state: &State, sites: impl Iterator<Item = &'s Site>) -> ByAddress {
    let mut bindings = ByAddress::default();
    for site in sites {
        if let Some(Secret::Written(shown)) = state.node(&site.path).and_then(Node::secret)
            && Arc::ptr_eq(shown, &site.reference)
        {
            let address = &site.reference.address;
            let unsettled =
                || Binding { cell: Cell::new(address, None), is_settled: false, is_optional: true, sites: Vec::new() };
            let binding = bindings.entry(address.clone()).or_insert_with(unsettled);
            binding.is_optional &= site.reference.default.is_some();
            binding.sites.push(site.clone());
        }
    }
    bindings
}
