//! Secrets that are fetched because they are read: lazy ones, and expired ones.

use std::{
    sync::{Arc, Mutex, OnceLock, atomic::Ordering::SeqCst},
    thread::{self, ThreadId},
    time::{Instant, SystemTime},
};

use dagstack_values::{
    Reader, Result,
    path::Segment,
    secret::{Address, Answer, Cell, Miss, Secret, deferred},
    state::State,
};
use indexmap::IndexMap;

use super::{Bindings, Mode, Resolution, SecretHost, Site, Wanted, records::SHORTEST_INTERVAL, stage::Binding};
use crate::{
    live::{
        Engine, Host,
        candidate::Candidate,
        engine_state::EngineState,
        transaction::{Cause, Input},
    },
    sync::lock,
    task::side_by_side,
};

/// The requests under way and the threads that began them, so that readers of one secret share one.
pub(in crate::live) type Flights = Mutex<foldhash::HashMap<Address, (ThreadId, Arc<OnceLock<Wanted>>)>>;

/// The bindings whose cells were empty when a read began.
type Unfilled<'a> = foldhash::HashMap<&'a Arc<Address>, &'a Binding>;

/// The fields to fetch of each secret.
type Units = IndexMap<Address, Vec<Arc<Address>>>;

/// Settling costs as much as there are secrets, so it waits until reads have fetched one in this many, or a moment
/// has passed.
const SECRETS_PER_SETTLED_READ: usize = 16;

/// After a failed refresh, reads go on with the old value for this many times as long as it took.
const REST_FACTOR: u32 = 10;

/// The request for `unit` that another thread has under way, or else a new one.
fn board(flights: &Flights, unit: &Address) -> Arc<OnceLock<Wanted>> {
    let (mut flights, this_thread) = (lock(flights), thread::current().id());
    match flights.get(unit) {
        Some((thread, flight)) if *thread != this_thread => flight.clone(),
        // Waiting for another greenlet of this thread would keep it from ever finishing.
        _ => flights.entry(unit.clone()).insert_entry((this_thread, Arc::default())).get().1.clone(),
    }
}

/// `addresses`, with the other fields of the same secrets that are wanted.
fn with_other_fields<'a>(
    addresses: impl Iterator<Item = &'a Arc<Address>>,
    bindings: &Bindings,
    is_wanted: impl Fn(&Arc<Address>) -> bool,
) -> Units {
    let mut units = Units::new();
    addresses.for_each(|address| units.entry(address.whole()).or_default().push(address.clone()));
    for (secret, fields) in &mut units {
        let others = bindings.fields_of(secret).filter(|(address, _)| is_wanted(address));
        fields.extend(others.map(|(address, _)| address.clone()));
    }
    units
}

impl Engine {
    /// Answers an error that [waits for a secret](dagstack_values::Error::waits_for_secret): fetches what reading
    /// `path` needs, and gives the view to read it from. It blocks.
    pub fn resolve_for_read(&self, reader: &Reader, path: &str, host: &dyn Host) -> Result<Reader> {
        if reader.is_live() {
            let (state, segments) = reader.locate(path)?;
            self.refresh_expired(&state, &segments, host);
        }
        let view = reader.view();
        let (state, segments) = view.locate(path)?;
        let mut unfetched = Vec::new();
        if let Some(node) = state.node(&segments) {
            deferred::visit(node, &mut segments.clone(), &mut |path, _, secret| {
                if let Secret::Deferred(reference, cell) = secret {
                    unfetched.push((Site { path: path.to_vec(), reference: reference.clone() }, cell.clone()));
                }
            });
        }
        let cells: Vec<Arc<Cell>> = unfetched.iter().map(|(_, cell)| cell.clone()).collect();
        self.fill(&state, unfetched, host)?;
        // A lease must be renewed even if the program never reads it again.
        let plan = &self.shared.plan;
        let expires = |cell: &Arc<Cell>| cell.expires_at().is_some() && plan.providers.backend(&cell.address).is_some();
        if self.shared.is_watching.load(SeqCst) || (plan.watch != Some(false) && cells.iter().any(expires)) {
            let secrets = &self.shared.engine_state.load_full().accepted.secrets;
            let reads = secrets.reads.fetch_add(1, SeqCst) + 1;
            if reads * SECRETS_PER_SETTLED_READ >= secrets.len() || !self.settle_soon() {
                self.settled(host);
            }
        }
        Ok(view)
    }

    /// The engine state, once every secret under `path` is in its tree, as a subscription needs.
    pub(in crate::live) fn settled_under(&self, path: &[Segment], host: &dyn Host) -> Result<Arc<EngineState>> {
        loop {
            let engine_state = self.settled(host);
            let state = &engine_state.accepted.state;
            let path = state.spelled(path);
            let mut unfetched = Vec::new();
            for binding in engine_state.accepted.secrets.values() {
                let sites = binding.sites.iter().filter(|site| site.path.starts_with(&path));
                unfetched
                    .extend(sites.filter(|_| !binding.is_settled).map(|site| (site.clone(), binding.cell.clone())));
            }
            if unfetched.is_empty() {
                return state
                    .node(&path)
                    .map_or(Ok(()), |node| state.revealed(node, &path, false).map(drop))
                    .map(|()| engine_state.clone());
            }
            self.fill(state, unfetched, host)?;
        }
    }

    /// The engine state, once what reads have fetched is in its tree. Trees can then be compared.
    pub(in crate::live) fn settled(&self, host: &dyn Host) -> Arc<EngineState> {
        loop {
            let before = self.shared.engine_state.load_full();
            let accepted = &before.accepted;
            if !accepted.secrets.values().any(|binding| !binding.is_settled && binding.cell.answer.get().is_some()) {
                return before;
            }
            let resolution = Resolution {
                records: &before.secrets,
                mode: Mode::Settle,
                eager: Vec::new(),
                missing: &mut Vec::new(),
            };
            let settled = Candidate::build(
                &self.shared.plan,
                accepted.stack.clone(),
                accepted.overlay.clone(),
                accepted.kills.clone(),
                Some(accepted),
                resolution,
            );
            let settled =
                Candidate { flags: accepted.flags.clone(), ..settled.expect("the same contents were built before") };
            let mut next = EngineState { accepted: Arc::new(settled), ..EngineState::clone(&before) };
            next.secrets.adopt(&next.accepted.secrets);
            if let Some(notices) = self.publish(&before, next) {
                notices.into_iter().for_each(|notice| host.notify(notice));
                self.refresh_in_background(host);
            }
        }
    }

    fn refresh_expired(&self, state: &State, path: &[Segment], host: &dyn Host) {
        let mut expired: Vec<Arc<Cell>> = Vec::new();
        if let Some(node) = state.node(path) {
            deferred::visit(node, &mut Vec::new(), &mut |_, _, secret| {
                expired.extend(secret.cell().filter(|cell| cell.is_due()).cloned())
            });
        }
        if expired.is_empty() || self.is_closed() {
            return;
        }
        let began = Instant::now();
        let engine_state = self.settled(host);
        let is_in_use = |address: &Arc<Address>| engine_state.secrets.latest.contains_key(address);
        let expired_addresses = expired.iter().map(|cell| &cell.address);
        let units = with_other_fields(expired_addresses, &engine_state.accepted.secrets, is_in_use);
        let answers = self.fetch_once(units, &Unfilled::default(), host.secrets());
        // A failure is logged, and the old value stays.
        let _ = self.transact(Cause::Watcher, &mut Input { answers, ..Input::default() }, &[], host);
        let engine_state = self.shared.engine_state.load();
        for cell in expired.iter().filter(|cell| engine_state.secrets.answer(&cell.address) != cell.answer.get()) {
            cell.next_try.store(Some(Arc::new(Instant::now() + SHORTEST_INTERVAL.max(began.elapsed() * REST_FACTOR))));
        }
    }

    fn fill(&self, state: &State, mut unfetched: Vec<(Site, Arc<Cell>)>, host: &dyn Host) -> Result<()> {
        let bindings = &self.shared.engine_state.load_full().accepted.secrets;
        let secrets: foldhash::HashSet<Address> = unfetched.iter().map(|(_, cell)| cell.address.whole()).collect();
        let fields = secrets.iter().flat_map(|secret| bindings.fields_of(secret));
        let unfilled: Unfilled = fields.filter(|(_, binding)| binding.cell.answer.get().is_none()).collect();
        unfetched.retain(|(_, cell)| cell.answer.get().is_none());
        let failure = |site: &Site, miss| {
            deferred::error(deferred::problem(miss, &site.reference.address, &site.path, state.place(&site.path)))
        };
        if let Some((site, _)) = unfetched.first().filter(|_| self.is_closed()) {
            return Err(failure(site, Miss::unavailable("the configuration is closed")));
        }
        bindings.read_at.get_or_init(|| Box::new(SystemTime::now()));
        let units = with_other_fields(unfetched.iter().map(|(_, cell)| &cell.address), bindings, |address| {
            unfilled.contains_key(address)
        });
        let fetched = self.fetch_once(units, &unfilled, host.secrets());
        let answers: foldhash::HashMap<&Address, &Answer> = fetched
            .iter()
            .flat_map(|wanted| &wanted.items)
            .filter_map(|(address, answer)| Some((&**address, answer.get()?)))
            .collect();
        let mut late = Vec::new();
        for (site, cell) in unfetched.into_iter().filter(|(_, cell)| cell.answer.get().is_none()) {
            match answers.get(&*cell.address).copied() {
                Some(Err(miss)) if site.reference.default.is_none() || !matches!(miss, Miss::Absent(_)) => {
                    return Err(failure(&site, miss.clone()));
                }
                Some(answer) => cell.fill(answer),
                // The request that this one joined was for other fields.
                None => late.push((site, cell)),
            }
        }
        if late.is_empty() { Ok(()) } else { self.fill(state, late, host) }
    }

    fn fetch_once(&self, units: Units, unfilled: &Unfilled, host: &dyn SecretHost) -> Vec<Wanted> {
        let providers = &self.shared.plan.providers;
        let runtime = self.shared.runtime.load_full();
        let fetched = Mutex::new(Vec::new());
        let fly = |(unit, addresses): &(Address, Vec<Arc<Address>>), fetch: &dyn Fn(Wanted) -> Wanted| {
            let flight = board(&runtime.flights, unit);
            let wanted = flight.get_or_init(|| {
                // Cells are filled before a flight ends, so a reader that just missed one asks for nothing.
                let is_filled = |address: &Arc<Address>| {
                    unfilled.get(address).is_some_and(|binding| binding.cell.answer.get().is_some())
                };
                let wanted =
                    fetch(Wanted::new(providers, addresses.iter().filter(|address| !is_filled(address)).cloned()));
                for (address, answer) in &wanted.items {
                    if let Some((binding, answer)) = unfilled.get(address).zip(answer.get())
                        && binding.can_use(answer)
                    {
                        binding.cell.fill(answer);
                    }
                }
                lock(&runtime.flights).remove(unit);
                wanted
            });
            lock(&fetched).push(wanted.clone());
        };
        let is_remote = |(unit, _): &(Address, _)| providers.backend(unit).is_some_and(|backend| backend.0.is_remote());
        let (remote, near): (Vec<_>, Vec<_>) = units.into_iter().partition(is_remote);
        side_by_side(&remote, |unit| {
            fly(unit, &|wanted| {
                wanted.fetch_built_in();
                wanted
            });
        });
        for unit in &near {
            fly(unit, &|wanted| {
                let env_files = self.shared.engine_state.load().accepted.state.env_files.clone();
                let wanted = wanted.with_local(&env_files.below(host.environment()));
                wanted.fetch(host);
                wanted
            });
        }
        std::mem::take(&mut lock(&fetched))
    }
}
