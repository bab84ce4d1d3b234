//! What an administrator's tool needs and a reader does not, such as the command line and the server.
//! Nothing here reads a variable.

use std::{collections::BTreeMap, ops::Deref, path::Path};

use dagstack_engine::task::{Task, Worker};
use dagstack_values::{
    Format, Reason, Value, error::Problem, format_path, inspect::to_verbatim_yaml, layer::Origin, parse,
};

use crate::{
    EntrySchema, Registration, Result, RolloutPlan, Store, StoreEntry, StoreError, StoreOptions,
    flag_entry::with_written_ids, registry, secrecy, size_limits::check_json, spelling::Numbers, template,
};
pub use crate::{
    directory::Fingerprint,
    entry::{ENTRY_BYTES, HISTORY_LENGTH, HistoryPage, RawEvent, check_id},
    flag_entry::is_flag_entry,
    fleet::{
        Fleet,
        report::{REPORT_BYTES, Report, SentReport},
    },
    handle::Listening,
    kills::revived_flags,
    queue::Queue,
    reporting::{Relay, Visit},
    rollout::{RolloutControl, RolloutProgress},
    spelling::{spelling_at, with_spelling},
    template::{read_by_defaults, with_defaults},
};

/// A [`Store`], with the further calls of a tool that manages other programs' entries.
///
/// ```
/// use dagstack_store::{Registration, Store, admin::AdminStore};
/// use serde_json::json;
///
/// let directory = tempfile::tempdir()?;
/// let store = AdminStore::from(Store::open(directory.path().to_string_lossy())?).acting_as("deploy");
/// store.declare("db", Registration::new(json!({}), "Database", "").seed(json!({"password": "hunter2"})))?;
///
/// let entry = store.entry("db")?;
/// assert_eq!(entry.summary.updated_by, "deploy");
/// assert_eq!(store.masked("db", &entry.value, None), json!({"password": "[MASKED]"}).into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct AdminStore(Store);

impl AdminStore {
    /// The same store, whose changes have `author` as their name in the history.
    pub fn acting_as(&self, author: &str) -> AdminStore {
        let mut store = self.0.clone();
        store.author = author.into();
        AdminStore(store)
    }

    /// As [`Store::register`], on behalf of another program. It allows this reader no variable.
    pub fn declare(&self, id: &str, registration: Registration) -> Result<u64> {
        self.0.declare(id, registration)
    }

    /// As [`Store::set_if`], for a value that a person typed: its `3.1` replaces a stored `3.10`.
    pub fn set_as_written(&self, id: &str, value: Value, revision: Option<u64>) -> Result<u64> {
        self.0.write(id, value, revision, Numbers::AsWritten)
    }

    /// As [`Store::rollback_if`]. With `revive`, it may undo a flag's kill.
    pub fn restore(&self, id: &str, revision: u64, if_revision: Option<u64>, revive: bool) -> Result<u64> {
        self.0.restore(id, revision, if_revision, revive)
    }

    /// As [`Store::start_rollout_if`], for a value that a person typed.
    pub fn stage_as_written(&self, id: &str, value: Value, plan: &RolloutPlan, revision: Option<u64>) -> Result<u64> {
        self.0.stage(id, value, plan, revision, Numbers::AsWritten)
    }

    /// Pauses, resumes, promotes or aborts the entry's rollout. With `began`, it must be the one that began there.
    pub fn control_rollout(&self, id: &str, control: RolloutControl, began: Option<u64>) -> Result<u64> {
        self.0.control(id, control, began)
    }

    /// How far the entry's rollout has come. From now on this process helps to conduct it.
    pub fn rollout_progress(&self, id: &str) -> Result<RolloutProgress> {
        match (self.0.backend(id)?, &self.0.shared.conductor) {
            (_, Some(conductor)) => conductor.progress(id),
            (server, None) => Ok(server.rollout_progress(id)?.unwrap_or_default()),
        }
    }

    /// Conducts every rollout that is under way or begins later, until the result is dropped.
    pub fn conduct_rollouts(&self) -> Result<Worker> {
        let (store, listening) = (self.0.clone(), std::sync::Arc::new(self.listen(&[])?));
        let conduct = move |id: &str, rollout: &Option<crate::Rollout>| {
            rollout.iter().filter(|rollout| rollout.is_under_way()).for_each(|_| store.shared.conduct(id));
        };
        self.list()?.iter().for_each(|entry| conduct(&entry.id, &entry.rollout));
        let task = Task::spawn("dagstack-rollout", move |signal| {
            let stopped = listening.clone();
            signal.on_stop(Box::new(move || stopped.close()));
            while listening.queue().wait(None) {
                listening.queue().take().iter().for_each(|raw| conduct(&raw.event.id, &raw.rollout));
            }
        });
        Ok(Box::new(task.map_err(StoreError::adapter)?))
    }

    /// The entry as it may be shown, with its value and any staged one masked.
    pub fn masked_entry(&self, entry: &StoreEntry) -> StoreEntry {
        let mask = |value: &Value| self.masked(&entry.summary.id, value, entry.summary.schema.as_ref());
        let staged_value = if entry.staged_value == Value::Null { Value::Null } else { mask(&entry.staged_value) };
        StoreEntry { value: mask(&entry.value), staged_value, ..entry.clone() }
    }

    /// Fails as [`Store::set_if`] would, and stores nothing.
    pub fn check(&self, id: &str, value: &Value, revision: Option<u64>) -> Result<()> {
        registry::rehearse(id, self.0.backend(id)?.entry(id)?, value, revision)
    }

    /// The revisions from `from` to `to`, or as many of them as make a few megabytes.
    /// Their values are masked unless `reveal` is set.
    pub fn history_page(&self, id: &str, from: u64, to: u64, reveal: bool) -> Result<HistoryPage> {
        self.0.history_page(id, from, to, reveal)
    }

    /// Queues the changes of these entries, or of all if there are no ids, with their templates as stored.
    /// Only naming an entry counts for its time to live.
    pub fn listen(&self, ids: &[&str]) -> Result<Listening> {
        self.0.listen(ids, &[])
    }

    /// The instances that follow the entry, and those that have just ended.
    pub fn fleet(&self, id: &str) -> Result<Fleet> {
        self.0.backend(id)?.fleet(id)
    }

    /// For each entry that has reports, a number that changes with them.
    pub fn report_marks(&self) -> Result<BTreeMap<String, u64>> {
        Ok(crate::fleet::marks(self.0.shared.backend.reports()?))
    }

    /// Starts to keep the reports of a server's clients. A store may have one relay, and must not itself report.
    pub fn relay(&self) -> Result<Relay> {
        Relay::start(self.0.shared.backend.clone(), self.0.shared.warnings.clone())
    }

    /// The stored value of the entry `id` as it may be shown. It has the shape of `value`.
    pub fn masked(&self, id: &str, value: &Value, schema: Option<&EntrySchema>) -> Value {
        secrecy::masked(&self.0.shared.masking, id, value, schema, &Value::Null)
    }

    /// As [`masked`](Self::masked), for the value `expanded` that a reader got from the value `stored`.
    pub fn masked_expansion(&self, id: &str, stored: &Value, expanded: &Value, schema: Option<&EntrySchema>) -> Value {
        let annotated = secrecy::annotated(&template::noted_root(stored, expanded.clone()), schema);
        self.0.shared.masking.root().entry(id, expanded).masked(&annotated)
    }

    /// A mark that changes whenever the entry does, so a copy that was read after it can be used while it stays equal.
    /// It opens no file and takes no lock. `None` for an entry that has just changed, and unless the store is a directory.
    pub fn fingerprint(&self, id: &str) -> Option<Fingerprint> {
        self.0.backend(id).ok().and(self.0.shared.directory.as_ref())?.fingerprint(id)
    }

    /// The entries whose files were last found to have an edit that is not in force. It opens no file.
    pub fn refused_edits(&self) -> Vec<String> {
        self.0.shared.directory.as_ref().map(|directory| directory.faulty_ids()).unwrap_or_default()
    }

    /// The folder in which a directory keeps what is not for editing, and which only its owner can enter.
    /// `None` unless the store is a directory.
    pub fn dot_folder(&self) -> Option<&Path> {
        self.0.shared.directory.as_ref().map(|directory| directory.dot_folder())
    }
}

impl From<Store> for AdminStore {
    fn from(store: Store) -> Self {
        AdminStore(store)
    }
}

impl Deref for AdminStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

/// From the options of a store in etcd, those of the second store in which its servers keep their tokens.
pub fn token_store_options(options: StoreOptions) -> StoreOptions {
    StoreOptions { is_token_store: true, ttl_seconds: None, ..options }
}

/// Reads YAML or JSON as the value in an entry's file is read, with its templates as written.
/// Errors call the text `name`.
pub fn parse_value(name: &str, bytes: &[u8]) -> dagstack_values::Result<Value> {
    let options = parse::Options { format: Format::Yaml, defer_tags: true };
    let document = parse::decode(bytes).and_then(|text| parse::parse(&text, options)).map_err(|fault| {
        let place = Origin::named(name).place(fault.position, &[]);
        Problem::new(Reason::ParseError, format_path(&fault.path), fault.message).at(place)
    })?;
    let value = document.root.map(|root| with_written_ids(&root.value)).unwrap_or_default();
    check_json(name, &value).map_err(|error| dagstack_values::Error::new(Reason::ParseError, "", error.message))?;
    Ok(value)
}

/// YAML that [`parse_value`] reads back.
pub fn format_value(value: &Value) -> String {
    to_verbatim_yaml(value)
}
