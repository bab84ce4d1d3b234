//! What the console asks beyond the store's calls, so that it has no rule of its own.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use dagstack_config::{Error, Map, Reason, VERSION, Value, store::StoreErrorCode};
use dagstack_store::admin::{HISTORY_LENGTH, format_value, parse_value};
use serde::Serialize;
use serde_json::json;

use super::{
    App, Shared,
    access::{Caller, EntryReader},
    blocking,
    flag_entries::{self, FlagEntry},
    outline::{OutlinePart, outline},
    reads::Freshness,
    reply::{self, Refusal, Reply},
    request::{ANYTHING, Kind, Received, TEXT},
};
use crate::{
    flags::{self, field},
    stored_flags::StoredFlags,
};

/// The limit on indentation, since a long list deep in a value is far larger as YAML than as JSON.
const INDENTATION_BYTES: usize = 16 * 1024 * 1024;
const ATTRIBUTES: Kind<Map> = Kind("an object", |value| value.as_map().cloned());
const CUSTOMER: Kind<String> = Kind("a string or null", |value| match value {
    Value::Null => Some(String::new()),
    _ => value.as_str().map(Into::into),
});

#[derive(Serialize)]
struct Parsed {
    value: Value,
    outline: Vec<OutlinePart>,
}

#[derive(Serialize)]
struct Flags {
    flags: Vec<flags::Listed>,
    unreadable: Vec<Unreadable>,
}

#[derive(Serialize)]
struct Unreadable {
    key: String,
    message: String,
}

pub async fn session(State(app): Shared, caller: Caller) -> Response {
    reply::json(&json!({
        "name": caller.name,
        "read_only": caller.read_only,
        "ids": caller.ids,
        "location": app.store.location(),
        "history_length": HISTORY_LENGTH,
        "version": VERSION,
    }))
}

pub async fn parse(State(app): Shared, _: Caller, body: Received) -> Reply {
    blocking(&app, move |_| {
        let text = body.fields(&["text"])?.required("text", TEXT)?;
        let value = parse_value("text", text.as_bytes()).map_err(refusal)?;
        Ok(reply::json(&Parsed { value, outline: outline(&text) }))
    })
    .await
}

pub async fn format(State(app): Shared, _: Caller, body: Received) -> Reply {
    blocking(&app, move |_| {
        let value = body.fields(&["value"])?.required("value", ANYTHING)?;
        if indentation(&value, 0) > INDENTATION_BYTES {
            return Err(Refusal::of(StoreErrorCode::SchemaInvalid, "the value's YAML would pass the limit of 16 MiB"));
        }
        let text = format_value(&value);
        Ok(reply::json(&json!({"outline": outline(&text), "text": text})))
    })
    .await
}

fn indentation(value: &Value, columns: usize) -> usize {
    match value {
        Value::Map(map) if !map.is_empty() => map.iter().map(|(_, child)| indentation(child, columns + 2)).sum(),
        Value::List(list) if !list.is_empty() => list.iter().map(|item| indentation(item, columns + 2)).sum(),
        _ => columns,
    }
}

pub async fn flags(State(app): Shared, EntryReader { id, .. }: EntryReader) -> Reply {
    let entry = flag_entry(&app, &id).await?;
    blocking(&app, move |_| {
        let stored = stored_flags(&entry)?;
        let mut flags = flags::listed(&stored.readable);
        flags.iter_mut().for_each(|flag| flag.mask(field(&entry.masked, &flag.key)));
        let unreadable =
            |(key, _): (&str, _)| Some(Unreadable { key: key.into(), message: stored.unreadable.get(key)?.message() });
        Ok(reply::json(&Flags { flags, unreadable: stored.iter().filter_map(unreadable).collect() }))
    })
    .await
}

pub async fn evaluate(State(app): Shared, EntryReader { id, .. }: EntryReader, body: Received) -> Reply {
    let entry = flag_entry(&app, &id).await;
    blocking(&app, move |_| {
        let body = body.fields(&["key", "customer_id", "attributes"])?;
        let (key, customer) =
            (body.required("key", TEXT)?, body.optional("customer_id", CUSTOMER)?.unwrap_or_default());
        let (attributes, entry) = (body.optional("attributes", ATTRIBUTES)?.unwrap_or_default(), entry?);
        let stored = stored_flags(&entry)?;
        if let Some(flag) = stored.unreadable.get(key.as_str()) {
            return Err(Refusal::of(StoreErrorCode::SchemaInvalid, flag.message()));
        }
        let no_flag = |_| Refusal::of(StoreErrorCode::NotFound, format!("'{id}' has no such flag"));
        let mut answer = flags::Answer::of(&stored.readable, &key, &customer, &attributes).map_err(no_flag)?;
        answer.mask(field(&entry.masked, &key));
        Ok(reply::json(&answer))
    })
    .await
}

async fn flag_entry(app: &Arc<App>, id: &str) -> Result<Arc<FlagEntry>, Refusal> {
    let no_entry = || Refusal::of(StoreErrorCode::NotFound, format!("there is no entry '{id}'"));
    flag_entries::get(app, id, Freshness::Newest).await?.ok_or_else(no_entry)
}

fn stored_flags(entry: &FlagEntry) -> Result<&StoredFlags, Refusal> {
    entry.flags.as_ref().map_err(|why| Refusal::of(StoreErrorCode::SchemaInvalid, why))
}

fn refusal(error: Error) -> Refusal {
    let message = match error.problems() {
        [only] if error.reason() == Reason::ParseError => &only.message,
        _ => error.details(),
    };
    Refusal::of(StoreErrorCode::SchemaInvalid, message).at(error.line(), error.column())
}
