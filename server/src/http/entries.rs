//! The store's calls.

use std::{collections::BTreeSet, sync::Arc};

use axum::{extract::State, http::Uri};
use dagstack_config::{
    Segment, Value, format_path, limits,
    store::{Registration, StoreEntry, StoreErrorCode},
};
use dagstack_store::admin::AdminStore;
use serde::Serialize;
use serde_json::json;

use super::{
    App, Shared,
    access::{Caller, EntryReader, EntryWriter},
    blocking,
    hidden::{Hidden, Steps},
    reply::{self, Refusal, Reply},
    request::{ANYTHING, Fields, Kind, NUMBER, Received, TEXT, query, whole_number},
};
use crate::paths::{Path, value_at, with_edits};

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

/// A leaf of a stored revision, and its place in a new value.
struct Kept {
    at: Path,
    from: Path,
    revision: u64,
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
        return app.reads.entry(&app, id).await.map(reply::json_text);
    }
    blocking(&app, move |app| {
        let mut entry = app.store.entry(&id)?;
        let shown = app.store.masked(&id, &entry.value, entry.summary.schema.as_ref());
        let hidden = Hidden::find(&id, &entry.value, &shown)?.paths;
        entry.value = shown;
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
        let (value, if_revision) = new_value(store, id, &body)?;
        Ok(store.set_if(id, value, if_revision)?)
    })
    .await
}

pub async fn check(State(app): Shared, EntryWriter(EntryReader { id, .. }): EntryWriter, body: Received) -> Reply {
    blocking(&app, move |app| {
        let (value, if_revision) = new_value(&app.store, &id, &body)?;
        app.store.check(&id, &value, if_revision)?;
        Ok(reply::json(&json!({})))
    })
    .await
}

pub async fn rollback(State(app): Shared, writer: EntryWriter, body: Received) -> Reply {
    write(&app, writer, move |store, id| {
        let body = body.fields(&["revision", "if_revision"])?;
        Ok(store.rollback_if(id, body.required("revision", NUMBER)?, body.optional("if_revision", NUMBER)?)?)
    })
    .await
}

pub async fn delete(State(app): Shared, writer: EntryWriter) -> Reply {
    write(&app, writer, |store, id| Ok(store.delete(id)?)).await
}

async fn write(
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

/// The body's value, with the stored leaves that it asks to keep, and the revision that it was made from.
fn new_value(store: &AdminStore, id: &str, body: &Received) -> Result<(Value, Option<u64>), Refusal> {
    let body = body.fields(&["value", "if_revision", "keep"])?;
    let (value, if_revision) = (body.required("value", ANYTHING)?, body.optional("if_revision", NUMBER)?);
    let Some(keep) = body.optional("keep", LIST)? else { return Ok((value, if_revision)) };
    let revision = if_revision.ok_or_else(|| Refusal::malformed("the field 'keep' needs 'if_revision'"))?;
    let kept = |item| {
        let item = Fields::of("an item of 'keep'", item, &["at", "from", "revision"])?;
        let revision = item.optional("revision", NUMBER)?.unwrap_or(revision);
        Ok(Kept { at: item.required("at", SEGMENTS)?, from: item.required("from", SEGMENTS)?, revision })
    };
    let keep = keep.iter().map(kept).collect::<Result<Vec<_>, Refusal>>()?;

    let stored = match store.entry(id) {
        Ok(entry) if entry.summary.revision == revision => entry.value,
        // The store words the refusal. If it has none, the entry has only just reached that revision.
        other => {
            store.check(id, &value, if_revision)?;
            other?;
            return Err(Refusal::of(StoreErrorCode::Conflict, format!("'{id}' was not at revision {revision}")));
        }
    };
    let unfit = |why| Refusal::of(StoreErrorCode::SchemaInvalid, format!("keep: {why}"));
    let mut edits = Vec::new();
    for number in keep.iter().map(|kept| kept.revision).collect::<BTreeSet<_>>() {
        let source = if number == revision {
            stored.clone()
        } else {
            let past = store.history_page(id, number, number, true)?.revisions.pop();
            past.ok_or_else(|| unfit(format!("revision {number} is not in the history")))?.value
        };
        for Kept { at, from, .. } in keep.iter().filter(|kept| kept.revision == number) {
            let leaf = value_at(&source, from).filter(|found| !matches!(found, Value::Map(_) | Value::List(_)));
            let leaf = leaf.ok_or_else(|| unfit(format!("the stored value has no leaf '{}'", format_path(from))))?;
            edits.push((at.clone(), leaf.clone()));
        }
    }
    Ok((with_edits(&value, &edits).map_err(unfit)?, if_revision))
}
