//! The handle that a program holds, and its calls.

mod instances;
mod open;
mod rollouts;
mod source;
mod subscription;

use std::{
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use dagstack_engine::{
    sync::{PerProcess, lock},
    task::Worker,
};
use dagstack_values::{Environment, Value, mask::Masking};

pub use self::{
    source::StoreSource,
    subscription::{Listening, StoreSubscription},
};
use crate::{
    Registration, Result, StoreEntry, StoreError, StoreOptions, StoreRevision, StoreSummary,
    backend::{Backend, Mutation},
    conductor::Conductor,
    directory::Directory,
    dispatcher::EventDispatcher,
    entry::{HistoryPage, check_id},
    error::unfit,
    flag_entry::with_written_ids,
    queue::{Queue, Warnings},
    reading::{ReaderState, Variables},
    reporting::Reporter,
    schema_limits, secrecy,
    size_limits::check_json,
    spelling::Numbers,
    template,
};

/// A handle on a store. Every call may block. Clones share one store, which closes when the last is dropped.
#[derive(Clone)]
pub struct Store {
    pub(crate) shared: Arc<Shared>,
    environment: Variables,
    pub(crate) author: Arc<str>,
}

/// What the clones of a store have in common.
pub(crate) struct Shared {
    location: String,
    pub backend: Arc<dyn Backend>,
    /// The backend again, if it is a directory.
    pub directory: Option<Arc<Directory>>,
    /// `None` for a server's client.
    pub conductor: Option<Conductor>,
    reading: Arc<ReaderState>,
    pub reporter: Reporter,
    /// The first values that the bootstrap file gives, by id.
    seeds: foldhash::HashMap<String, Value>,
    pub masking: Masking,
    pub warnings: Warnings,
    dispatcher: PerProcess<EventDispatcher>,
    workers: Mutex<Vec<Worker>>,
    is_closed: AtomicBool,
}

impl Store {
    /// Opens a [location](StoreOptions::location) with the default options.
    pub fn open(location: impl Into<String>) -> Result<Store> {
        Store::options().location(location).open()
    }

    /// Starts to open a store with your own options.
    pub fn options() -> StoreOptions {
        StoreOptions::default()
    }

    /// Where it is, without any credential.
    pub fn location(&self) -> &str {
        &self.shared.location
    }

    /// The same store, with these variables for its templates.
    pub fn with_environment(&self, environment: impl Environment + Send + Sync + 'static) -> Store {
        Store { environment: Arc::new(environment), ..self.clone() }
    }

    /// Creates the entry, or replaces all of it but the value, and gives its revision. Repeating it changes nothing.
    /// This reader may from now on expand the variables in the registration's own values.
    ///
    /// # Errors
    /// `SCHEMA_INVALID` if the resulting value does not fit the schema.
    pub fn register(&self, id: &str, registration: Registration) -> Result<u64> {
        let reading = &self.shared.reading;
        // The variables are allowed first, as this reader's own subscribers hear of the registration at once.
        for value in [&registration.seed, &registration.initial_value].into_iter().flatten() {
            check_json(id, value)?;
            reading.allow(&template::variables_in(value));
        }
        let revision = self.declare(id, registration)?;
        // A component registers when it starts, so its `x-restart` properties take their present values.
        if let Ok(StoreEntry { summary, value, .. }) = self.entry(id) {
            let was_waiting = reading.needs_restart(id);
            reading.restart(id, &value, summary.schema.as_ref());
            if was_waiting {
                self.shared.reporter.refresh();
            }
        }
        Ok(revision)
    }

    /// As [`register`](Self::register), on behalf of another program: this reader is left as it was.
    pub(crate) fn declare(&self, id: &str, mut registration: Registration) -> Result<u64> {
        registration.seed = self.shared.seeds.get(id).cloned().or(registration.seed);
        let Registration { schema, metadata, initial_value, seed, .. } = &registration;
        let backend = self.backend(id)?;
        [schema, metadata]
            .into_iter()
            .chain(initial_value)
            .chain(seed)
            .try_for_each(|value| check_json(id, value).map(drop))?;
        schema_limits::check(schema).map_err(|why| unfit(id, &format!("has a schema that cannot be used: {why}")))?;
        for value in [&mut registration.seed, &mut registration.initial_value].into_iter().flatten() {
            *value = with_written_ids(value);
        }
        backend.apply(id, &Mutation::Register(registration), &self.author)
    }

    /// The value, expanded and validated.
    pub fn get(&self, id: &str) -> Result<Value> {
        self.get_with(id, &*self.environment)
    }

    /// As [`get`](Self::get), with the variables that a host gives for this one call.
    #[doc(hidden)]
    pub fn get_with(&self, id: &str, environment: &dyn Environment) -> Result<Value> {
        self.read_entry(id, self.own_entry(id)?, environment)
    }

    fn read_entry(&self, id: &str, entry: StoreEntry, environment: &dyn Environment) -> Result<Value> {
        let StoreEntry { summary, value, .. } = entry;
        let read = self.shared.reading.read(id, &value, summary.schema.as_ref(), environment);
        self.shared.reporter.note_read(id, summary.revision, &read);
        read
    }

    /// As [`get_with`](Self::get_with), or `None` if that might have to wait for a lock, a server or a secret.
    #[doc(hidden)]
    pub fn get_at_once(&self, id: &str, environment: &dyn Environment) -> Option<Result<Value>> {
        let Shared { directory, reading, .. } = &*self.shared;
        let directory =
            directory.as_ref().filter(|_| reading.secret_sources().is_empty() && self.backend(id).is_ok())?;
        let entry = directory.settled(id)?.entry(id).filter(|entry| entry.staged_value == Value::Null)?;
        Some(self.read_entry(id, entry, environment))
    }

    /// Whether templates may read the variable `name`.
    #[doc(hidden)]
    pub fn allows_variable(&self, name: &str) -> bool {
        self.shared.reading.allows(name)
    }

    /// How many names and prefixes are allowed. A registration may add some, and nothing removes one.
    #[doc(hidden)]
    pub fn allowed_variables_count(&self) -> usize {
        self.shared.reading.allowed_count()
    }

    /// The entry as it is stored, with its templates and its revision.
    pub fn entry(&self, id: &str) -> Result<StoreEntry> {
        self.backend(id)?.entry(id)?.ok_or_else(|| StoreError::not_found(id))
    }

    /// Validates the value and stores it, and gives the entry's revision.
    pub fn set(&self, id: &str, value: impl Into<Value>) -> Result<u64> {
        self.set_if(id, value, None)
    }

    /// As [`set`](Self::set), but fails with `CONFLICT` unless the entry is still at `revision`.
    pub fn set_if(&self, id: &str, value: impl Into<Value>, revision: impl Into<Option<u64>>) -> Result<u64> {
        self.write(id, value.into(), revision.into(), Numbers::AsStored)
    }

    pub(crate) fn write(&self, id: &str, value: Value, if_revision: Option<u64>, numbers: Numbers) -> Result<u64> {
        let backend = self.backend(id)?;
        check_json(id, &value)?;
        let value = with_written_ids(&value);
        backend.apply(id, &Mutation::Set { value, if_revision, numbers }, &self.author)
    }

    /// Every entry without its value, sorted by id.
    pub fn list(&self) -> Result<Vec<StoreSummary>> {
        self.open_shared()?.backend.list()
    }

    /// One entry without its value.
    pub fn schema(&self, id: &str) -> Result<StoreSummary> {
        self.entry(id).map(|entry| entry.summary)
    }

    /// Deletes the entry, and gives the revision of that. Its history stays.
    pub fn delete(&self, id: &str) -> Result<u64> {
        self.backend(id)?.apply(id, &Mutation::Delete, &self.author)
    }

    /// The entry's last 1,000 changes, oldest first. Their values are masked unless `reveal` is set.
    pub fn history(&self, id: &str, reveal: bool) -> Result<Vec<StoreRevision>> {
        let mut page = self.history_page(id, 0, u64::MAX, reveal)?;
        while let Some(last) = page.revisions.last().map(|last| last.revision).filter(|last| *last < page.latest) {
            let mut more = self.history_page(id, last + 1, page.latest, reveal)?.revisions;
            if more.is_empty() {
                break;
            }
            page.revisions.append(&mut more);
        }
        Ok(page.revisions)
    }

    /// The revisions from `from` to `to`, or as many of them as make a few megabytes.
    pub(crate) fn history_page(&self, id: &str, from: u64, to: u64, reveal: bool) -> Result<HistoryPage> {
        let mut page = self.backend(id)?.history(id, from, to)?;
        // A caller that asks for page after page would otherwise never get to the end.
        let numbers = || page.revisions.iter().map(|past| past.revision);
        if !numbers().is_sorted_by(|a, b| a < b) || !numbers().all(|number| (from..=to).contains(&number)) {
            return Err(StoreError::adapter(format!("{}: the history of '{id}' is out of order", self.location())));
        }
        for revision in page.revisions.iter_mut().filter(|_| !reveal) {
            let staged = Some(&mut revision.staged_value).filter(|staged| **staged != Value::Null);
            for value in staged.into_iter().chain([&mut revision.value]) {
                *value = secrecy::masked(&self.shared.masking, id, value, page.schema.as_ref(), &page.former_secrets);
            }
        }
        Ok(page)
    }

    /// Sets the value that the entry had at `revision`, as a new change, and gives the revision of that.
    /// It fails with `CONFLICT` if that would undo a flag's kill.
    pub fn rollback(&self, id: &str, revision: u64) -> Result<u64> {
        self.rollback_if(id, revision, None)
    }

    /// As [`rollback`](Self::rollback), but fails with `CONFLICT` unless the entry is still at `if_revision`.
    pub fn rollback_if(&self, id: &str, revision: u64, if_revision: impl Into<Option<u64>>) -> Result<u64> {
        self.restore(id, revision, if_revision.into(), false)
    }

    pub(crate) fn restore(&self, id: &str, revision: u64, if_revision: Option<u64>, revive: bool) -> Result<u64> {
        self.backend(id)?.apply(id, &Mutation::Rollback { revision, if_revision, revive }, &self.author)
    }

    /// For a host that opened it with `queue_warnings`. A forked child has a queue of its own.
    #[doc(hidden)]
    pub fn warnings(&self) -> Option<Arc<Queue<String>>> {
        self.shared.warnings.queue()
    }

    /// Ends every subscription and thread. Later calls fail.
    pub fn close(&self) {
        self.shared.close();
    }

    fn open_shared(&self) -> Result<&Arc<Shared>> {
        if self.shared.is_closed.load(SeqCst) {
            Err(StoreError::adapter("the store is closed"))
        } else {
            Ok(&self.shared)
        }
    }

    pub(crate) fn backend(&self, id: &str) -> Result<&dyn Backend> {
        check_id(id)?;
        Ok(&*self.open_shared()?.backend)
    }
}

impl Shared {
    fn close(&self) {
        if !self.is_closed.swap(true, SeqCst) {
            self.reporter.leave(i32::from(std::thread::panicking()));
            self.dispatcher.get().close();
            let workers = std::mem::take(&mut *lock(&self.workers));
            drop(workers);
            self.conductor.iter().for_each(Conductor::close);
            self.backend.close();
            self.warnings.queue().iter().for_each(|queue| queue.close());
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.location()).finish()
    }
}
