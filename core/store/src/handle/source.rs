//! Entries as a layer of a configuration. It is an ordinary remote source whose parts are the entries, so the
//! engine does the retrying, keeps the last good values and fetches the secrets.

use std::{
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use dagstack_engine::{
    source::{
        Failure, Link, Observer, Options, Outcome, Part, Payload, RemoteSource, SecretBackend, Server, Session,
        Verdicts, invalid,
    },
    task::{Interrupt, Signal, Worker, side_by_side},
};
use dagstack_values::{Environment, Text, Value, secret::private_scheme, tree::Node};
use indexmap::IndexSet;

use super::Store;
use crate::{EntrySchema, Result, StoreEntry, StoreError, StoreErrorCode, backend::Watch, check_id, secrecy, template};

/// How long a watch may be quiet before a read checks that the store still answers. A server's stream goes on
/// while the etcd behind it is down.
const CHECK_AFTER: Duration = Duration::from_secs(4);

/// A watched layer that holds `{id: value}` for some entries. From [`Store::source`].
#[derive(Clone)]
pub struct StoreSource {
    store: Store,
    ids: Vec<String>,
}

impl Store {
    /// These entries as a layer. One that does not exist is left out, and each is accepted or rejected on its own.
    /// The configuration counts as their subscriber.
    pub fn source(&self, ids: impl IntoIterator<Item = impl Into<String>>) -> StoreSource {
        let distinct: IndexSet<String> = ids.into_iter().map(Into::into).collect();
        StoreSource { store: self.clone(), ids: distinct.into_iter().collect() }
    }
}

impl RemoteSource for StoreSource {
    fn link(&self, _: &dyn Environment) -> dagstack_values::Result<Link> {
        static LAYERS: AtomicU64 = AtomicU64::new(0);
        if self.ids.is_empty() {
            return Err(invalid("a store's layer needs the id of at least one entry"));
        }
        self.ids.iter().try_for_each(|id| check_id(id)).map_err(|error| invalid(error.message))?;
        let (store, ids) = (self.store.clone(), self.ids.iter().cloned().collect());
        Link::new(Layer { store, ids, number: LAYERS.fetch_add(1, Relaxed) }, &Options::default())
    }
}

impl PartialEq for StoreSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.store.shared, &other.store.shared) && self.ids == other.ids
    }
}

impl fmt::Debug for StoreSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreSource").field("store", &self.store).field("ids", &self.ids).finish()
    }
}

struct Layer {
    store: Store,
    ids: IndexSet<String>,
    /// Keeps the store's secret sources apart from the configuration's and from another layer's.
    number: u64,
}

impl Layer {
    fn read(&self, id: &str) -> Outcome<Part> {
        let without_value =
            |value| Part { key: id.into(), revision: 0, made_at: None, value, remains: None, typing: None };
        match self.store.own_entry(id) {
            Ok(StoreEntry { summary, value, refused_edit: None, .. }) => Ok(Part {
                made_at: Some(summary.updated_at),
                ..self.part(id, summary.revision, &value, summary.schema)
            }),
            // The edit counts as one more revision, so a load goes back to the one in force.
            Ok(StoreEntry { summary, value, refused_edit: Some(why), .. }) => {
                let in_force = self.part(id, summary.revision + 1, &value, summary.schema);
                Ok(Part { value: Err(why), remains: in_force.value.ok().flatten().or(in_force.remains), ..in_force })
            }
            Err(error) if error.code == StoreErrorCode::NotFound => Ok(without_value(Ok(None))),
            Err(error) if error.is_outage => Err(failure(error)),
            Err(error) => Ok(without_value(Err(error.to_string()))),
        }
    }

    fn part(&self, id: &str, revision: u64, stored: &Value, schema: Option<EntrySchema>) -> Part {
        let reader = self.store.shared.reading.for_layer(&*self.store.environment, self.number);
        let (value, remains) = match reader.read(id, stored, schema.as_ref()) {
            Ok(node) => {
                let node = secrecy::annotated(&node, schema.as_ref());
                (Ok(Some(self.store.shared.masking.root().entry(id, &node.value).marked(&node))), None)
            }
            Err(error) if error.code == StoreErrorCode::NotFound => (Ok(None), None),
            Err(error) => (Err(error.to_string()), Some(template::expand_what_can_be(stored, &reader))),
        };
        let key = Text::from(id);
        let has_secrets = value.iter().flatten().any(template::has_secret_reference);
        let typing = schema.filter(|_| has_secrets).map(|schema| {
            let id = key.clone();
            Box::new(move |node: &Node| template::type_secrets(&id, node, &schema).map_err(|error| error.to_string()))
                as _
        });
        Part { key, revision, made_at: None, value, remains, typing }
    }

    /// Reads the entries at these places, side by side.
    fn read_each(&self, places: impl IntoIterator<Item = usize>) -> Outcome<Vec<(usize, Arc<Part>)>> {
        let reads: Vec<_> = places.into_iter().map(|at| (at, OnceLock::new())).collect();
        let outage = OnceLock::new();
        side_by_side(&reads, |(at, part)| match outage.get().is_none().then(|| self.read(&self.ids[*at])) {
            Some(Ok(read)) => drop(part.set(Arc::new(read))),
            Some(Err(failure)) => drop(outage.set(failure)),
            None => {}
        });
        let parts = reads.into_iter().filter_map(|(at, part)| Some((at, part.into_inner()?)));
        outage.into_inner().map_or_else(|| Ok(parts.collect()), Err)
    }
}

impl Server for Layer {
    fn id(&self) -> String {
        format!("store:{} {}", self.store.location(), Vec::from_iter(self.ids.iter().map(String::as_str)).join(","))
    }

    fn session(self: Arc<Self>, _: &Options) -> Outcome<Box<dyn Session>> {
        let stop = Arc::default();
        Ok(Box::new(Entries { layer: self, parts: Vec::new(), watch: None, stop, read_at: Instant::now() }))
    }

    fn secret_sources(&self) -> Vec<(Text, SecretBackend)> {
        let backends = self.store.shared.reading.secret_sources().iter();
        backends.map(|backend| (private_scheme(backend.scheme(), self.number), backend.clone())).collect()
    }

    fn observe(&self, verdicts: Box<dyn Verdicts>) -> Option<Observer> {
        self.store.open_shared().ok()?.reporter.follow_layer(verdicts)
    }

    fn earlier(&self, part: &Part) -> Option<Part> {
        let revision = part.revision.checked_sub(1)?;
        let mut page = self.store.backend(&part.key).ok()?.history(&part.key, revision, revision).ok()?;
        let past = page.revisions.pop().filter(|past| past.value != Value::Null)?;
        Some(self.part(&part.key, revision, &past.value, page.schema))
    }
}

struct Entries {
    layer: Arc<Layer>,
    parts: Vec<Arc<Part>>,
    /// The watch, and the lease that makes this process a subscriber. A session that only reads has neither.
    watch: Option<(Box<dyn Watch>, Worker)>,
    stop: Arc<Signal>,
    read_at: Instant,
}

impl Entries {
    /// Waits, and gives the places of the entries that may have changed.
    fn moved(&mut self) -> Result<IndexSet<usize>> {
        let Layer { store, ids, .. } = &*self.layer;
        let shared = store.open_shared()?;
        if let Some((watch, _)) = &mut self.watch {
            let moved = watch.next()?.into_iter().map(|head| head.id).chain(watch.take_refused());
            return Ok(moved.filter_map(|id| ids.get_index_of(&id)).collect());
        }
        let (mut watch, wanted) = (shared.backend.watch()?, Vec::from_iter(ids.iter().cloned()));
        shared.dispatcher.get().stop_at_close(&self.stop);
        self.stop.on_stop(watch.interrupt());
        let lease = shared.backend.hold(&wanted)?;
        watch.narrow(Box::new(move || Some(wanted.clone())));
        let heads = watch.next()?.into_iter().map(|head| (head.id, (head.revision, head.at)));
        let heads: foldhash::HashMap<_, _> = heads.collect();
        self.watch = Some((watch, lease));
        let is_current =
            |part: &Part| heads.get(&*part.key).copied().unwrap_or_default() == (part.revision, part.made_at);
        Ok((0..ids.len()).filter(|at| !is_current(&self.parts[*at])).collect())
    }
}

impl Session for Entries {
    fn read(&mut self) -> Outcome<Payload> {
        self.parts = self.layer.read_each(0..self.layer.ids.len())?.into_iter().map(|(_, part)| part).collect();
        self.read_at = Instant::now();
        Ok(Payload::Parts(self.parts.clone().into()))
    }

    fn wait(&mut self, _: &Signal) -> Outcome<Option<Payload>> {
        while !self.stop.is_stopped() {
            let mut due = self.moved().map_err(failure)?;
            let is_check = self.read_at.elapsed() > CHECK_AFTER;
            if is_check {
                let any = fastrand::usize(..self.parts.len());
                // A failure to read an entry may pass without a new revision.
                due.extend((0..self.parts.len()).filter(|at| *at == any || self.parts[*at].value.is_err()));
                self.read_at = Instant::now();
            }
            let mut changed = self.layer.read_each(due)?;
            changed.retain(|(at, part)| self.parts[*at] != *part);
            if is_check || !changed.is_empty() {
                changed.into_iter().for_each(|(at, part)| self.parts[at] = part);
                return Ok(Some(Payload::Parts(self.parts.clone().into())));
            }
        }
        Err(Failure::Refused("the store is closed".into()))
    }

    fn interrupt(&self) -> Interrupt {
        let stop = self.stop.clone();
        Box::new(move || stop.stop())
    }
}

fn failure(error: StoreError) -> Failure {
    Failure::Refused(error.to_string())
}
