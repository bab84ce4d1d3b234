//! The rules for writing, over any storage.

use std::sync::Arc;

use dagstack_engine::task::Worker;
use dagstack_values::Value;

use crate::{
    EntrySchema, Registration, Result, StoreAction, StoreEntry, StoreError, StoreErrorCode, StoreRevision,
    StoreSummary, admission,
    backend::{Backend, Head, Mutation, Watch},
    entry::{HISTORY_LENGTH, HistoryPage},
    fleet::{
        Fleet,
        report::{Report, Roster},
    },
    kills::check_kills_stay,
    rollout::RolloutStep,
    rollout_rules::{self, carry},
    secrecy,
    spelling::{self, Numbers},
    storage::{Content, Current, Storage, Write},
};

const PAGE_BYTES: usize = 8 * 1024 * 1024;

pub(super) struct Registry(pub Arc<dyn Storage>);

impl Registry {
    /// The places in the history that the schema in force, or one before it, calls secret.
    fn secrets_so_far(&self, id: &str, current: &Current) -> Result<Value> {
        let (mut places, latest) = (current.former_secrets(), current.revision());
        if let Some(schema) = current.schema.as_ref().filter(|schema| secrecy::names_secrets(schema)) {
            self.0.records(id, latest.saturating_sub(HISTORY_LENGTH) + 1, latest, &mut |record, _| {
                places = secrecy::with_places_in(&places, &record.content.value, schema);
                places = secrecy::with_places_in(&places, &record.staged_value, schema);
                true
            })?;
        }
        Ok(places)
    }
}

impl Backend for Registry {
    fn entry(&self, id: &str) -> Result<Option<StoreEntry>> {
        Ok(self.0.current(id)?.readable()?.entry(id))
    }

    fn list(&self) -> Result<Vec<StoreSummary>> {
        self.0.summaries()
    }

    fn apply(&self, id: &str, mutation: &Mutation, author: &str) -> Result<u64> {
        match mutation {
            Mutation::Register(registration) => self.0.update(id, None, &|current| {
                let mut write = register(id, current, registration, author)?;
                if let Some(write) = write.as_mut().filter(|write| write.schema.is_some()) {
                    write.record.former_secrets = self.secrets_so_far(id, current)?;
                }
                Ok(write.map(|write| carry(id, current, write)))
            }),
            Mutation::Set { value, if_revision, numbers } => self.0.update(id, None, &|current| {
                set(id, current, &spelt(value, current, *numbers), *if_revision, StoreAction::Set, author)
            }),
            Mutation::Stage { value, if_revision, numbers, plan } => {
                // A write words its own refusal of an entry that is missing.
                let fleet = self.fleet(id);
                self.0.update(id, None, &|current| {
                    let value = spelt(value, current, *numbers);
                    let plain = replacement(id, current, &value, *if_revision, StoreAction::Set, author)?;
                    rollout_rules::start(id, current, plain, plan, fleet.as_ref().map_err(Clone::clone)?).map(Some)
                })
            }
            Mutation::Control { control, began } => {
                self.0.update(id, None, &|current| rollout_rules::control(id, current, *control, *began, author))
            }
            Mutation::Rollback { revision, if_revision, revive } => {
                let past =
                    self.history(id, *revision, *revision)?.revisions.pop().filter(|past| !past.action.removes());
                let no_value = || {
                    StoreError::new(
                        StoreErrorCode::NotFound,
                        format!("the history of '{id}' has no value at revision {revision}"),
                    )
                };
                let value = past.ok_or_else(no_value)?.value;
                self.0.update(id, None, &|current| {
                    let write = set(id, current, &value, *if_revision, StoreAction::Rollback, author)?;
                    if let Some(record) = current.live().filter(|_| !revive) {
                        check_kills_stay(id, &record.content, &value)?;
                    }
                    Ok(write)
                })
            }
            Mutation::Delete => self.0.update(id, None, &|current| {
                current.live().ok_or_else(|| StoreError::not_found(id))?;
                Ok(Some(carry(id, current, current.then(StoreAction::Delete, author, Content::default()))))
            }),
        }
    }

    fn history(&self, id: &str, from: u64, to: u64) -> Result<HistoryPage> {
        let current = self.0.current(id)?;
        let latest = current.record.as_ref().ok_or_else(|| StoreError::not_found(id))?.revision;
        let (from, to) = (from.max(latest.saturating_sub(HISTORY_LENGTH) + 1), to.min(latest));
        let (mut revisions, mut bytes) = (Vec::new(), 0);
        if from <= to {
            self.0.records(id, from, to, &mut |record, size| {
                revisions.push(record.into());
                bytes += size;
                bytes < PAGE_BYTES
            })?;
        }
        note_overtaken_rollouts(&mut revisions);
        Ok(HistoryPage { revisions, latest, former_secrets: current.former_secrets(), schema: current.schema })
    }

    fn watch(&self) -> Result<Box<dyn Watch>> {
        self.0.watch()
    }

    fn heads(&self, ids: &[String]) -> Result<Vec<Head>> {
        self.0.heads(ids)
    }

    fn hold(&self, ids: &[String]) -> Result<Worker> {
        self.0.hold(ids)
    }

    fn fleet(&self, id: &str) -> Result<Fleet> {
        // The reports are read first, so that none is ahead of the entry.
        let reports = self.0.reports()?;
        let revision = self.0.current(id)?.live().ok_or_else(|| StoreError::not_found(id))?.revision;
        Ok(Fleet::of(id, revision, reports))
    }

    fn reports(&self) -> Result<Vec<Report>> {
        self.0.reports()
    }

    fn roster(&self, _: &str) -> Box<dyn Roster> {
        self.0.roster()
    }

    fn close(&self) {
        self.0.close();
    }
}

fn register(id: &str, current: &Current, registration: &Registration, author: &str) -> Result<Option<Write>> {
    let Registration { schema, name, description, metadata, initial_value, seed } = registration.clone();
    let schema = EntrySchema::of(&schema).map_err(StoreError::adapter)?;
    let stored = current.live().map(|record| record.content.value.clone()).filter(|value| *value != Value::Null);
    let with = |value: Value| Content {
        name: name.clone(),
        description: description.clone(),
        metadata: metadata.clone(),
        value: spelling::inherited(&value, stored.as_ref().unwrap_or(&Value::Null), Numbers::AsStored),
    };
    // An operator may have edited the file for this very schema, while the old one was in force.
    let edited = current
        .refused
        .clone()
        .filter(|value| admission::check(id, &with(value.clone()), Some(&schema), current).is_ok());
    let content = with(initial_value.or(edited).or(stored.clone()).or(seed).unwrap_or_default());
    let is_new_schema = current.live_schema() != Some(&schema);
    if !is_new_schema && current.live().is_some_and(|record| record.content == content) {
        return Ok(None);
    }
    match content.value {
        Value::Null => admission::check_without_value(id, &content, &schema)?,
        _ => admission::check(id, &content, Some(&schema), current)?,
    }
    let mut write = current.then(StoreAction::Register, author, content);
    if is_new_schema {
        (write.record.schema_revision, write.schema) = (Some(write.record.revision), Some(schema));
    }
    Ok(Some(write))
}

/// An expiry, and any write of a release that has no rollouts, ends one without a word.
fn note_overtaken_rollouts(revisions: &mut [StoreRevision]) {
    for at in 1..revisions.len() {
        let ([.., before], [next, ..]) = revisions.split_at_mut(at) else { continue };
        if let Some(rollout) = before.rollout.as_ref().filter(|it| it.is_under_way() && next.rollout.is_none()) {
            next.rollout = Some(rollout.after(RolloutStep::Aborted, rollout_rules::overtaken(next.action, &next.by)));
        }
    }
}

/// `value`, with the text that its numbers have in the stored one.
fn spelt(value: &Value, current: &Current, numbers: Numbers) -> Value {
    spelling::inherited(value, current.live().map_or(&Value::Null, |record| &record.content.value), numbers)
}

fn set(
    id: &str,
    current: &Current,
    value: &Value,
    if_revision: Option<u64>,
    action: StoreAction,
    author: &str,
) -> Result<Option<Write>> {
    rollout_rules::admit(id, current, replacement(id, current, value, if_revision, action, author)?)
}

/// The write that stores `value`, if no rollout is in its way.
fn replacement(
    id: &str,
    current: &Current,
    value: &Value,
    if_revision: Option<u64>,
    action: StoreAction,
    author: &str,
) -> Result<Option<Write>> {
    let record = current.live().ok_or_else(|| {
        StoreError::new(StoreErrorCode::NotRegistered, format!("there is no entry '{id}'; register it first"))
    })?;
    let no_schema = || {
        StoreError::new(
            StoreErrorCode::SchemaUnavailable,
            format!("the schema of '{id}' is not known until its component registers it"),
        )
    };
    let schema = current.schema.as_ref().ok_or_else(no_schema)?;
    if let Some(expected) = if_revision.filter(|expected| *expected != record.revision) {
        return Err(StoreError::new(
            StoreErrorCode::Conflict,
            format!("'{id}' is at revision {}, not {expected}", record.revision),
        ));
    }
    let content = Content { value: value.clone(), ..record.content.clone() };
    admission::check(id, &content, Some(schema), current)?;
    // Setting the value in force again is how a refused edit is undone.
    Ok((content != record.content || current.fault.is_some()).then(|| current.then(action, author, content)))
}

/// Checks a `set` against an entry that has been read, and stores nothing.
pub(super) fn rehearse(id: &str, entry: Option<StoreEntry>, value: &Value, if_revision: Option<u64>) -> Result<()> {
    let mut current = Current::default();
    if let Some(StoreEntry {
        summary: StoreSummary { name, description, metadata, schema, revision, rollout, .. },
        value,
        staged_value,
        ..
    }) = entry
    {
        let mut record = current.then(StoreAction::Set, "", Content { name, description, metadata, value }).record;
        (record.revision, record.rollout, record.staged_value) = (revision, rollout, staged_value);
        (current.record, current.schema) = (Some(record), schema);
    }
    set(id, &current, &spelt(value, &current, Numbers::AsStored), if_revision, StoreAction::Set, "").map(drop)
}
