//! What the calls take and give. These are also the JSON of the server's API. No printed form shows a value.

use std::{
    fmt,
    time::{SystemTime, UNIX_EPOCH},
};

use dagstack_values::Value;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{EntrySchema, Result, StoreError, StoreErrorCode, rollout::Rollout};

/// The size of an entry as JSON, with its schema.
pub const ENTRY_BYTES: usize = 1024 * 1024;
/// The changes of one entry that are kept.
pub const HISTORY_LENGTH: u64 = 1000;

/// Refuses an id that no entry can have.
pub fn check_id(id: &str) -> Result<()> {
    let is_valid = id.len() <= 64
        && id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
    if is_valid {
        return Ok(());
    }
    let shown: String = id.chars().take(70).flat_map(char::escape_debug).collect();
    Err(StoreError::new(
        StoreErrorCode::InvalidId,
        format!("'{shown}' is not an id, which is [a-z0-9][a-z0-9_-]{{0,63}}"),
    ))
}

/// What a component says of its entry.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    /// A JSON Schema.
    pub schema: Value,
    /// For people.
    pub name: String,
    /// For people.
    #[serde(default)]
    pub description: String,
    /// Anything else to keep with it; null for nothing.
    #[serde(default)]
    pub metadata: Value,
    /// Replaces the stored value, at every registration.
    #[serde(default, deserialize_with = "unless_null", skip_serializing_if = "Option::is_none")]
    pub initial_value: Option<Value>,
    /// The value, if there is none yet.
    #[serde(default, deserialize_with = "unless_null", skip_serializing_if = "Option::is_none")]
    pub seed: Option<Value>,
}

pub(super) fn is_null(value: &Value) -> bool {
    *value == Value::Null
}

fn unless_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Ok(Some(Value::deserialize(deserializer)?).filter(|value| *value != Value::Null))
}

impl Registration {
    /// With no value and no metadata.
    pub fn new(schema: impl Into<Value>, name: impl Into<String>, description: impl Into<String>) -> Self {
        let (metadata, initial_value, seed) = Default::default();
        Registration {
            schema: schema.into(),
            name: name.into(),
            description: description.into(),
            metadata,
            initial_value,
            seed,
        }
    }

    /// Sets [`seed`](Self#structfield.seed).
    pub fn seed(self, seed: impl Into<Value>) -> Self {
        Registration { seed: Some(seed.into()), ..self }
    }

    /// Sets [`initial_value`](Self#structfield.initial_value).
    pub fn initial_value(self, value: impl Into<Value>) -> Self {
        Registration { initial_value: Some(value.into()), ..self }
    }

    /// Sets [`metadata`](Self#structfield.metadata).
    pub fn metadata(self, metadata: impl Into<Value>) -> Self {
        Registration { metadata: metadata.into(), ..self }
    }
}

/// An entry without its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreSummary {
    /// Its id.
    pub id: String,
    /// For people.
    pub name: String,
    /// For people.
    pub description: String,
    /// Null for none.
    pub metadata: Value,
    /// `None` for a file that was added by hand and has not been registered.
    pub schema: Option<EntrySchema>,
    /// Rises by one with each change, and goes on after a deletion.
    pub revision: u64,
    /// In milliseconds since 1970.
    pub updated_at: u64,
    /// Who made the last change.
    pub updated_by: String,
    /// The rollout of which the newest revision is a step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) rollout: Option<Rollout>,
}

/// An entry as it is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreEntry {
    /// All but the value.
    #[serde(flatten)]
    pub summary: StoreSummary,
    /// With its templates. Null if it has none yet.
    pub value: Value,
    /// Why an edit of its file is not in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) refused_edit: Option<String>,
    /// The value that a rollout under way gives to some instances, or null.
    #[serde(default, skip_serializing_if = "is_null")]
    pub(super) staged_value: Value,
}

impl StoreEntry {
    /// The value that a rollout under way gives to some instances, or null.
    #[doc(hidden)]
    pub fn staged_value(&self) -> &Value {
        &self.staged_value
    }
}

/// What made a revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoreAction {
    /// A registration.
    Register,
    /// A `set`.
    Set,
    /// An edit of the file by hand.
    Edit,
    /// A rollback.
    Rollback,
    /// A deletion, or the removal of the file.
    Delete,
    /// The end of its time to live.
    Expire,
}

impl StoreAction {
    /// Whether the entry is gone after it.
    pub fn removes(self) -> bool {
        matches!(self, StoreAction::Delete | StoreAction::Expire)
    }
}

/// One change in an entry's history.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreRevision {
    /// Its number, from 1.
    pub revision: u64,
    /// In milliseconds since 1970.
    pub at: u64,
    /// A token's name, a user's, or `file` for an edit by hand.
    pub by: String,
    /// What was done.
    pub action: StoreAction,
    /// The value after it, with its templates; null after a removal.
    pub value: Value,
    /// The rollout after it, if the change is a step of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// The value that the rollout then gave to some instances, or null.
    #[serde(default, skip_serializing_if = "is_null")]
    pub(super) staged_value: Value,
}

impl StoreRevision {
    /// The value that the rollout then gave to some instances, or null.
    #[doc(hidden)]
    pub fn staged_value(&self) -> &Value {
        &self.staged_value
    }
}

/// A stretch of an entry's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryPage {
    /// Oldest first. It stops short of the range's end if it has grown large.
    pub revisions: Vec<StoreRevision>,
    /// The entry's newest revision.
    pub latest: u64,
    /// The entry's newest schema.
    pub schema: Option<EntrySchema>,
    /// The keys that its earlier schemas called secret, as nested maps with `true` at each such key.
    #[serde(default, skip_serializing_if = "is_null")]
    pub former_secrets: Value,
}

/// What happened to an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoreEventKind {
    /// It is new, or something other than its value has changed.
    Registered,
    /// Its value has changed.
    Updated,
    /// It is gone.
    Deleted,
}

/// One change, as a subscriber hears of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreEvent {
    /// What happened.
    pub kind: StoreEventKind,
    /// To which entry.
    pub id: String,
    /// The revision that it made.
    pub revision: u64,
    /// In milliseconds since 1970.
    pub at: u64,
    /// As in the history.
    pub by: String,
    /// Null if there was none, or none that this reader could expand.
    pub old_value: Value,
    /// Null if there is none.
    pub new_value: Value,
}

/// An event with its templates as stored, and the schema to read them by.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RawEvent {
    /// The event.
    #[serde(flatten)]
    pub event: StoreEvent,
    /// The entry's schema.
    pub schema: Option<EntrySchema>,
    /// The rollout of which it is a step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// With these, each reader finds the values of its own side.
    #[serde(default, skip_serializing_if = "is_null")]
    pub(super) staged_value: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) old_rollout: Option<Rollout>,
    #[serde(default, skip_serializing_if = "is_null")]
    pub(super) old_staged_value: Value,
}

impl RawEvent {
    /// An event that has nothing to do with a rollout.
    pub(super) fn plain(event: StoreEvent, schema: Option<EntrySchema>) -> RawEvent {
        let (rollout, staged_value, old_rollout, old_staged_value) = Default::default();
        RawEvent { event, schema, rollout, staged_value, old_rollout, old_staged_value }
    }

    pub(super) fn between(
        id: &str,
        old: Option<&StoreRevision>,
        new: &StoreRevision,
        schema: Option<EntrySchema>,
    ) -> RawEvent {
        let staged = old.filter(|old| !is_null(&old.staged_value));
        RawEvent {
            event: StoreEvent::between(id, old, new),
            schema,
            rollout: new.rollout.clone(),
            staged_value: new.staged_value.clone(),
            old_rollout: staged.and_then(|old| old.rollout.clone()),
            old_staged_value: staged.map(|old| old.staged_value.clone()).unwrap_or_default(),
        }
    }
}

impl StoreEvent {
    /// The store no longer has any record of the entry.
    pub(super) fn lost(id: &str) -> StoreEvent {
        let at = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64);
        let (kind, (by, old_value, new_value)) = (StoreEventKind::Deleted, Default::default());
        StoreEvent { kind, id: id.into(), revision: 0, at, by, old_value, new_value }
    }

    fn between(id: &str, old: Option<&StoreRevision>, new: &StoreRevision) -> StoreEvent {
        let kind = match old {
            _ if new.action.removes() => StoreEventKind::Deleted,
            _ if matches!(new.action, StoreAction::Set | StoreAction::Rollback) => StoreEventKind::Updated,
            Some(old) if !old.action.removes() && !super::spelling::are_alike(&old.value, &new.value) => {
                StoreEventKind::Updated
            }
            // The revision before it has left the history.
            None if new.revision > 1 && new.action != StoreAction::Register => StoreEventKind::Updated,
            _ => StoreEventKind::Registered,
        };
        let old_value = old.map(|old| old.value.clone()).unwrap_or_default();
        StoreEvent {
            kind,
            id: id.into(),
            revision: new.revision,
            at: new.at,
            by: new.by.clone(),
            old_value,
            new_value: new.value.clone(),
        }
    }
}

macro_rules! debug_without_values {
    ($($name:ident: $($field:ident),*;)*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($field), &self.$field))*.finish_non_exhaustive()
            }
        }
    )*};
}

debug_without_values! {
    Registration: name, description;
    StoreEntry: summary;
    RawEvent: event;
    StoreRevision: revision, at, by, action;
    StoreEvent: kind, id, revision, at, by;
}
