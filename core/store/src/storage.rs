//! What a directory and etcd have in common: numbered records, and an atomic step from one to the next.

use std::{
    hash::{BuildHasher, RandomState},
    time::{SystemTime, UNIX_EPOCH},
};

use dagstack_engine::task::Worker;
use dagstack_values::{Value, json::exact};
use serde::{Deserialize, Serialize};

use crate::{
    EntrySchema, Result, StoreAction, StoreEntry, StoreError, StoreRevision, StoreSummary,
    backend::{Head, Watch},
    fleet::report::{Report, Roster},
    rollout::Rollout,
};

/// The version of what is stored. A store with a later one is not opened.
pub(super) const FORMAT: &str = "1";

/// An entry at one revision. This is the stored form.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub revision: u64,
    pub at: u64,
    pub by: String,
    pub action: StoreAction,
    /// Tells a writer whose reply was lost whether its write was made.
    pub nonce: String,
    /// The revision that brought the schema, which is stored apart.
    pub schema_revision: Option<u64>,
    /// What earlier schemas called secret. They are not kept, and the history must still hide those values.
    #[serde(default, skip_serializing_if = "crate::entry::is_null")]
    pub former_secrets: Value,
    /// The rollout of which this is a step. A release that has no rollouts reads neither this nor the staged value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// What the rollout gives to some instances in place of the value, while it is under way.
    #[serde(default, skip_serializing_if = "crate::entry::is_null")]
    pub staged_value: Value,
    #[serde(flatten)]
    pub content: Content,
}

/// The parts of an entry that a person edits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Content {
    pub name: String,
    pub description: String,
    pub metadata: Value,
    pub value: Value,
}

impl PartialEq for Content {
    fn eq(&self, other: &Content) -> bool {
        let Content { name, description, metadata, value } = self;
        (name, description, metadata) == (&other.name, &other.description, &other.metadata)
            && super::spelling::are_alike(value, &other.value)
    }
}

#[derive(Clone, Default)]
pub(super) struct Current {
    /// The newest record. It stays after a deletion, and so does the schema.
    pub record: Option<Record>,
    pub schema: Option<EntrySchema>,
    /// Why the entry's file is not in force.
    pub fault: Option<String>,
    /// The file may be only half written, so that the fault will pass.
    pub is_being_saved: bool,
    /// What can be read of the value in that file.
    pub refused: Option<Value>,
}

pub(super) struct Write {
    pub record: Record,
    /// The schema, if this record brings a new one.
    pub schema: Option<EntrySchema>,
}

/// An entry that has had a subscriber, and has none now.
pub(super) struct Lease {
    pub id: String,
    /// Changes whenever a subscriber arrives.
    pub stamp: String,
}

pub(super) type Decide<'a> = &'a dyn Fn(&Current) -> Result<Option<Write>>;

pub(super) trait Storage: Send + Sync + 'static {
    fn current(&self, id: &str) -> Result<Current>;

    /// Sorted by id.
    fn summaries(&self) -> Result<Vec<StoreSummary>>;

    /// Stores what `decide` gives, if nothing else was stored meanwhile, and gives the revision after that.
    /// With `idle`, nothing is stored if a subscriber has arrived since that lease was seen.
    fn update(&self, id: &str, idle: Option<&Lease>, decide: Decide<'_>) -> Result<u64>;

    /// Gives each record from `from` to `to`, with its size, to `wants_more`, until that returns `false`.
    fn records(&self, id: &str, from: u64, to: u64, wants_more: &mut dyn FnMut(Record, usize) -> bool) -> Result<()>;

    fn watch(&self) -> Result<Box<dyn Watch>>;

    /// See [`Backend::heads`](super::backend::Backend::heads).
    fn heads(&self, _ids: &[String]) -> Result<Vec<Head>> {
        Ok(Vec::new())
    }

    fn hold(&self, ids: &[String]) -> Result<Worker>;

    fn idle_leases(&self) -> Result<Vec<Lease>>;

    /// See [`Backend::reports`](super::backend::Backend::reports).
    fn reports(&self) -> Result<Vec<Report>>;

    fn roster(&self) -> Box<dyn Roster>;

    fn close(&self) {}
}

impl Current {
    pub fn revision(&self) -> u64 {
        self.record.as_ref().map_or(0, |record| record.revision)
    }

    /// `None` if the entry is deleted, or never was.
    pub fn live(&self) -> Option<&Record> {
        self.record.as_ref().filter(|record| !record.action.removes())
    }

    /// Fails if all that there is of the entry is a file that cannot be read.
    pub fn readable(&self) -> Result<&Current> {
        self.fault.as_ref().filter(|_| self.live().is_none()).map_or(Ok(self), |fault| Err(StoreError::adapter(fault)))
    }

    pub fn former_secrets(&self) -> Value {
        self.record.as_ref().map(|record| record.former_secrets.clone()).unwrap_or_default()
    }

    pub fn live_schema(&self) -> Option<&EntrySchema> {
        self.live().and(self.schema.as_ref())
    }

    pub fn entry(&self, id: &str) -> Option<StoreEntry> {
        self.live().map(|record| StoreEntry {
            summary: record.summary(id, self.schema.clone()),
            value: record.content.value.clone(),
            staged_value: record.staged_value.clone(),
            refused_edit: self.fault.clone().filter(|_| !self.is_being_saved),
        })
    }

    /// The next record, with the same schema and no rollout.
    pub fn then(&self, action: StoreAction, by: &str, content: Content) -> Write {
        let now = SystemTime::now();
        let record = Record {
            revision: self.revision() + 1,
            at: now.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64),
            by: by.into(),
            action,
            nonce: nonce(),
            schema_revision: self.live().and_then(|record| record.schema_revision),
            former_secrets: self.former_secrets(),
            rollout: None,
            staged_value: Value::Null,
            content,
        };
        Write { record, schema: None }
    }
}

/// A random name. It includes the process and the time, as a forked child would repeat its parent's random numbers.
pub(super) fn nonce() -> String {
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), SystemTime::now())))
}

pub(super) fn check_format(found: &str) -> Result<()> {
    match found.trim() {
        FORMAT => Ok(()),
        later => Err(StoreError::adapter(format!(
            "the store has format {}, and this version reads format {FORMAT}",
            later.escape_debug()
        ))),
    }
}

impl Record {
    pub fn summary(&self, id: &str, schema: Option<EntrySchema>) -> StoreSummary {
        let Content { name, description, metadata, .. } = self.content.clone();
        StoreSummary {
            id: id.into(),
            name,
            description,
            metadata,
            schema,
            revision: self.revision,
            updated_at: self.at,
            updated_by: self.by.clone(),
            rollout: self.rollout.clone(),
        }
    }

    pub fn json(&self) -> Vec<u8> {
        exact::to_string(self).into_bytes()
    }
}

impl From<Record> for StoreRevision {
    fn from(Record { revision, at, by, action, content, rollout, staged_value, .. }: Record) -> StoreRevision {
        StoreRevision { revision, at, by, action, value: content.value, rollout, staged_value }
    }
}

impl Head {
    pub fn of(id: impl Into<String>, newest: Option<&Record>) -> Head {
        let (revision, at) = (newest.map_or(0, |record| record.revision), newest.map(|record| record.at));
        Head { id: id.into(), revision, at, event: None }
    }
}
