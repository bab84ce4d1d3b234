//! What the console asks beyond the store's calls, so that it has no rule of its own.

use axum::{extract::State, response::Response};
use dagstack_config::{Error, FlagReader, Map, Reason, Segment, VERSION, Value, format_path, store::StoreErrorCode};
use dagstack_engine::live::{Loader, Options};
use dagstack_store::admin::{AdminStore, HISTORY_LENGTH, format_value, parse_value, with_defaults};
use serde::Serialize;
use serde_json::json;

use super::{
    Shared,
    access::{Caller, EntryReader},
    blocking,
    outline::{OutlinePart, outline},
    reply::{self, Refusal, Reply},
    request::{ANYTHING, Kind, Received, TEXT},
};
use crate::flags;

/// The limit on indentation, since a long list deep in a value is far larger as YAML than as JSON.
const INDENTATION_BYTES: usize = 16 * 1024 * 1024;
const NO_VARIABLES: [(&str, &str); 0] = [];
const NO_DEFAULT: &str = "its template has no default, so only a reader knows the value";
const CUSTOMER: Kind<String> = Kind("a string or null", |value| match value {
    Value::Null => Some(String::new()),
    _ => value.as_str().map(Into::into),
});

#[derive(Serialize)]
struct Parsed {
    value: Value,
    outline: Vec<OutlinePart>,
}

#[derive(Default, Serialize)]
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

/// Each flag is read alone, so that one that cannot be read hides no other.
pub async fn flags(State(app): Shared, EntryReader { id, .. }: EntryReader) -> Reply {
    blocking(&app, move |app| {
        let mut found = Flags::default();
        for (key, fields) in flags_in(&app.store, &id)?.iter() {
            match read_flag(&id, key, fields) {
                Ok(flag) => found.flags.extend(flags::listed(&flag)),
                Err(error) => {
                    found.unreadable.push(Unreadable { key: key.into(), message: why_unreadable(key, fields, &error) })
                }
            }
        }
        Ok(reply::json(&found))
    })
    .await
}

pub async fn evaluate(State(app): Shared, EntryReader { id, .. }: EntryReader, body: Received) -> Reply {
    blocking(&app, move |app| {
        let body = body.fields(&["key", "customer_id"])?;
        let (key, customer) =
            (body.required("key", TEXT)?, body.optional("customer_id", CUSTOMER)?.unwrap_or_default());
        let all = flags_in(&app.store, &id)?;
        let no_flag = || Refusal::of(StoreErrorCode::NotFound, format!("'{id}' has no such flag"));
        let fields = all.get(&key).ok_or_else(no_flag)?;
        let flag = read_flag(&id, &key, fields)
            .map_err(|error| Refusal::of(StoreErrorCode::SchemaInvalid, why_unreadable(&key, fields, &error)))?;
        Ok(reply::json(&flags::Answer::of(&flag, &key, &customer).map_err(refusal)?))
    })
    .await
}

/// The entry's flags, with each template's default in its place.
fn flags_in(store: &AdminStore, id: &str) -> Result<Map, Refusal> {
    match with_defaults(&store.entry(id)?.value) {
        Value::Null => Ok(Map::default()),
        Value::Map(flags) => Ok(flags),
        _ => Err(Refusal::of(StoreErrorCode::SchemaInvalid, format!("the value of '{id}' is not a map of flags"))),
    }
}

/// Compiles one flag. Nothing in it is substituted, not even a secret reference.
fn read_flag(id: &str, key: &str, fields: &Value) -> Result<FlagReader, Error> {
    let mut loader = Loader::with_options(Options { watch: Some(false), ..Options::default() });
    loader.add_tree(id, Value::Map(Map::from_iter([(key, fields.clone())])), false, &NO_VARIABLES)?;
    flags::section(&loader.finish()?, "")
}

fn why_unreadable(key: &str, fields: &Value, error: &Error) -> String {
    let is_template_at = |path: &str| {
        fields.as_map().into_iter().flat_map(Map::iter).any(|(field, value)| {
            value.as_str().is_some_and(|text| text.contains("${"))
                && format_path(&[Segment::Key(key.into()), Segment::Key(field.into())]) == path
        })
    };
    let problems = error.problems().iter().map(|problem| {
        let why = if is_template_at(&problem.path) { NO_DEFAULT } else { &problem.message };
        format!("{}: {why}", problem.path)
    });
    problems.collect::<Vec<_>>().join("; ")
}

fn refusal(error: Error) -> Refusal {
    let message = match error.problems() {
        [only] if error.reason() == Reason::ParseError => &only.message,
        _ => error.details(),
    };
    Refusal::of(StoreErrorCode::SchemaInvalid, message).at(error.line(), error.column())
}
