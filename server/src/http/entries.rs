//! The store's calls.

use std::{collections::BTreeMap, sync::Arc};

use axum::{extract::State, http::Uri};
use dagstack_config::{
    MASKED_PLACEHOLDER, Segment, Value, format_path, limits,
    store::{Registration, StoreEntry, StoreErrorCode},
};
use dagstack_store::admin::{AdminStore, spelling_at, with_spelling};
use serde::Serialize;

use super::{
    App, Shared,
    access::{Caller, EntryReader, EntryWriter},
    blocking,
    hidden::{Hidden, Steps},
    reads::Freshness,
    reply::{self, Refusal, Reply},
    request::{ANYTHING, BOOLEAN, Fields, Kind, NUMBER, Received, TEXT, query, whole_number},
};
use crate::paths::{Path, value_at, with_edits};

/// The fields of a body that has a value to store.
pub const NEW_VALUE: [&str; 5] = ["value", "if_revision", "if_updated_at", "keep", "as_written"];
const LIST: Kind<Vec<Value>> = Kind("a list", |value| Some(value.as_list()?.iter().cloned().collect()));
const SCHEMA: Kind<Value> =
    Kind("an object or a boolean", |value| matches!(value, Value::Map(_) | Value::Bool(_)).then(|| value.clone()));
const SEGMENTS: Kind<Path> = Kind("a list of up to 128 keys and indexes", |value| {
    let segment = |step: &Value| match step {
        Value::String(key) => Some(Segment::Key(key.clone())),
        _ => whole_number(step)?.try_into().ok().map(Segment::Index),
    };
    value.as_list().filter(|steps| steps.len() <= limits::DEPTH)?.iter().map(segment).collect()
});

#[derive(Serialize)]
struct MaskedEntry {
    #[serde(flatten)]
    entry: StoreEntry,
    hidden: Vec<Steps>,
}

#[derive(Serialize)]
struct Checked {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exposed: Vec<String>,
}

/// A leaf of a stored revision, and its place in a new value.
struct Kept {
    at: Path,
    from: Path,
}

/// A revision as a caller names it. Its time tells it from another that got its number after a restore from a backup.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    revision: u64,
    updated_at: Option<u64>,
}

/// A value to store, with the stored leaves that it keeps already in place.
pub struct NewValue {
    pub value: Value,
    pub if_revision: Option<u64>,
    /// Whether a person typed its numbers, so that their text counts.
    pub is_as_written: bool,
    /// Each revision's value that leaves were kept from, and those leaves.
    sources: Vec<(Value, Vec<Kept>)>,
}

pub async fn list(State(app): Shared, caller: Caller) -> Reply {
    blocking(&app, move |app| {
        let mut entries = app.store.list()?;
        entries.retain(|entry| caller.may_see(&entry.id));
        Ok(reply::field("entries", &entries))
    })
    .await
}

pub async fn get(State(app): Shared, EntryReader { id, .. }: EntryReader, uri: Uri) -> Reply {
    let [is_masked] = query(&uri, ["masked"])?;
    if !is_masked.flag()? {
        let read = |app: &App, id: &str| {
            let json = reply::rendered(&app.store.entry(id)?);
            Ok((json.clone(), json.len()))
        };
        return app.reads.get(&app, &id, Freshness::Newest, read).await.map(reply::json_text);
    }
    blocking(&app, move |app| {
        let stored = app.store.entry(&id)?;
        let entry = app.store.masked_entry(&stored);
        let hidden = Hidden::find(&id, &stored.value, &entry.value)?.paths;
        Ok(reply::json(&MaskedEntry { entry, hidden }))
    })
    .await
}

pub async fn history(State(app): Shared, EntryReader { id, .. }: EntryReader, uri: Uri) -> Reply {
    let [from, to, reveal] = query(&uri, ["from", "to", "reveal"])?;
    let (from, to, reveal) = (from.number()?.unwrap_or(0), to.number()?.unwrap_or(u64::MAX), reveal.flag()?);
    blocking(&app, move |app| Ok(reply::json(&app.store.history_page(&id, from, to, reveal)?))).await
}

pub async fn register(State(app): Shared, writer: EntryWriter, body: Received) -> Reply {
    write(&app, writer, move |store, id| {
        let body = body.fields(&["schema", "name", "description", "metadata", "initial_value", "seed"])?;
        let unless_null = |name| Ok::<_, Refusal>(body.optional(name, ANYTHING)?.filter(|value| *value != Value::Null));
        let registration = Registration {
            schema: body.required("schema", SCHEMA)?,
            name: body.required("name", TEXT)?,
            description: body.optional("description", TEXT)?.unwrap_or_default(),
            metadata: unless_null("metadata")?.unwrap_or_default(),
            initial_value: unless_null("initial_value")?,
            seed: unless_null("seed")?,
        };
        Ok(store.declare(id, registration)?)
    })
    .await
}

pub async fn set(State(app): Shared, writer: EntryWriter, body: Received) -> Reply {
    write(&app, writer, move |store, id| {
        let NewValue { value, if_revision, is_as_written, .. } = new_value(store, id, &body.fields(&NEW_VALUE)?)?;
        Ok(if is_as_written {
            store.set_as_written(id, value, if_revision)
        } else {
            store.set_if(id, value, if_revision)
        }?)
    })
    .await
}

pub async fn check(State(app): Shared, EntryWriter(EntryReader { id, .. }): EntryWriter, body: Received) -> Reply {
    blocking(&app, move |app| {
        let new = new_value(&app.store, &id, &body.fields(&NEW_VALUE)?)?;
        app.store.check(&id, &new.value, new.if_revision)?;
        Ok(reply::json(&Checked { exposed: exposed(&app.store, &id, &new)? }))
    })
    .await
}

pub async fn rollback(State(app): Shared, writer: EntryWriter, body: Received) -> Reply {
    write(&app, writer, move |store, id| {
        let body = body.fields(&["revision", "updated_at", "if_revision", "if_updated_at", "revive"])?;
        let (revision, updated_at) = (body.required("revision", NUMBER)?, body.optional("updated_at", NUMBER)?);
        let base = base_of(&body)?;
        if updated_at.is_some() && past_value(store, id, Version { revision, updated_at })?.is_none() {
            let message = format!("the history of '{id}' no longer has the revision {revision} that you chose");
            return Err(Refusal::of(StoreErrorCode::NotFound, message));
        }
        if let Some(base) = base.filter(|base| base.updated_at.is_some()) {
            value_at_base(store.entry(id)?, base)?;
        }
        let revive = body.optional("revive", BOOLEAN)?.unwrap_or_default();
        Ok(store.restore(id, revision, base.map(|base| base.revision), revive)?)
    })
    .await
}

pub async fn delete(State(app): Shared, writer: EntryWriter) -> Reply {
    write(&app, writer, |store, id| Ok(store.delete(id)?)).await
}

pub async fn write(
    app: &Arc<App>,
    EntryWriter(EntryReader { caller, id }): EntryWriter,
    call: impl FnOnce(&AdminStore, &str) -> Result<u64, Refusal> + Send + 'static,
) -> Reply {
    blocking(app, move |app| {
        let revision = call(&app.store.acting_as(&caller.name), &id)?;
        app.feed.expect(&id, revision);
        Ok(reply::field("revision", &revision))
    })
    .await
}

/// The revision that a write was made from, if the body names one.
fn base_of(body: &Fields) -> Result<Option<Version>, Refusal> {
    match (body.optional("if_revision", NUMBER)?, body.optional("if_updated_at", NUMBER)?) {
        (None, Some(_)) => Err(Refusal::malformed("the field 'if_updated_at' needs 'if_revision'")),
        (revision, updated_at) => Ok(revision.map(|revision| Version { revision, updated_at })),
    }
}

/// The entry's value, or a conflict if the entry is not at `base`.
fn value_at_base(entry: StoreEntry, base: Version) -> Result<Value, Refusal> {
    let (id, revision) = (&entry.summary.id, entry.summary.revision);
    let message = if revision != base.revision {
        format!("'{id}' is at revision {revision}, not {}", base.revision)
    } else if base.updated_at.is_some_and(|time| time != entry.summary.updated_at) {
        format!("'{id}' is at another revision {revision} than the one that you read, as after a restore from a backup")
    } else {
        return Ok(entry.value);
    };
    Err(Refusal::of(StoreErrorCode::Conflict, message))
}

/// `None` if the history does not have that revision.
fn past_value(store: &AdminStore, id: &str, version: Version) -> Result<Option<Value>, Refusal> {
    let past = store.history_page(id, version.revision, version.revision, true)?.revisions.pop();
    Ok(past.filter(|past| version.updated_at.is_none_or(|time| time == past.at)).map(|past| past.value))
}

pub fn new_value(store: &AdminStore, id: &str, body: &Fields) -> Result<NewValue, Refusal> {
    let is_as_written = body.optional("as_written", BOOLEAN)?.unwrap_or_default();
    let (value, base, keep) = (body.required("value", ANYTHING)?, base_of(body)?, body.optional("keep", LIST)?);
    let if_revision = base.map(|base| base.revision);
    if keep.is_none() && base.is_none_or(|base| base.updated_at.is_none()) {
        return Ok(NewValue { value, if_revision, is_as_written, sources: Vec::new() });
    }
    let base = base.ok_or_else(|| Refusal::malformed("the field 'keep' needs 'if_revision'"))?;
    let mut by_version = BTreeMap::<Version, Vec<Kept>>::new();
    for item in keep.unwrap_or_default() {
        let item = Fields::of("an item of 'keep'", &item, &["at", "from", "revision", "updated_at"])?;
        let version = match (item.optional("revision", NUMBER)?, item.optional("updated_at", NUMBER)?) {
            (Some(revision), updated_at) => Version { revision, updated_at },
            (None, None) => base,
            (None, Some(_)) => return Err(Refusal::malformed("the field 'updated_at' needs 'revision'")),
        };
        let kept = Kept { at: item.required("at", SEGMENTS)?, from: item.required("from", SEGMENTS)? };
        by_version.entry(version).or_default().push(kept);
    }

    // A write words its own refusal of an entry that is missing.
    let entry = store.entry(id).or_else(|error| store.check(id, &value, if_revision).and(Err(error)))?;
    let stored = value_at_base(entry, base)?;
    let unfit = |why| Refusal::of(StoreErrorCode::SchemaInvalid, format!("keep: {why}"));
    let (mut edits, mut sources) = (Vec::new(), Vec::new());
    for (version, leaves) in by_version {
        let source = if version == base { Some(stored.clone()) } else { past_value(store, id, version)? };
        let source = source.ok_or_else(|| unfit(format!("revision {} is not in the history", version.revision)))?;
        for Kept { at, from } in &leaves {
            let leaf = value_at(&source, from).filter(|found| !matches!(found, Value::Map(_) | Value::List(_)));
            let leaf = leaf.ok_or_else(|| unfit(format!("the stored value has no leaf '{}'", format_path(from))))?;
            edits.push((at.clone(), with_spelling(leaf.clone(), &spelling_at(&source, from).unwrap_or_default())));
        }
        sources.push((source, leaves));
    }
    Ok(NewValue { value: with_edits(&value, &edits).map_err(unfit)?, if_revision, is_as_written, sources })
}

/// The places where a kept leaf would show more of itself than it did where it came from.
fn exposed(store: &AdminStore, id: &str, new: &NewValue) -> Result<Vec<String>, Refusal> {
    let mut paths = Vec::new();
    if new.sources.is_empty() {
        return Ok(paths);
    }
    let schema = store.entry(id)?.summary.schema;
    let shown = store.masked(id, &new.value, schema.as_ref());
    for (source, leaves) in &new.sources {
        let shown_before = store.masked(id, source, schema.as_ref());
        let is_exposed = |Kept { at, from }: &&Kept| {
            let (before, after) = (value_at(&shown_before, from), value_at(&shown, at));
            before != value_at(source, from)
                && after != before
                && after.and_then(Value::as_str) != Some(MASKED_PLACEHOLDER)
        };
        paths.extend(leaves.iter().filter(is_exposed).map(|kept| format_path(&kept.at)));
    }
    Ok(paths)
}
