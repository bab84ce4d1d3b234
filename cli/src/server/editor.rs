//! What the console asks beyond the store's calls, so that it has no rule of its own.

use axum::{extract::State, response::Response};
use dagstack_config::{
    Error, FlagReader, Reason, VERSION, Value,
    host::{Loader, Options},
    store::{Store, StoreErrorCode, format_value, parse_value, with_defaults},
};
use serde_json::json;

use super::{
    Shared,
    access::{Caller, Reader},
    blocking,
    reply::{self, Refusal, Reply},
    request::{ANYTHING, Kind, Received, TEXT},
};
use crate::flags;

/// A long list deep in a value is far larger as YAML than as JSON.
const INDENTATION_BYTES: usize = 16 * 1024 * 1024;
const NO_VARIABLES: [(&str, &str); 0] = [];
const CUSTOMER: Kind<String> = Kind("a string or null", |value| match value {
    Value::Null => Some(String::new()),
    _ => value.as_str().map(Into::into),
});

pub async fn session(State(app): Shared, caller: Caller) -> Response {
    reply::json(&json!({
        "name": caller.name,
        "read_only": caller.read_only,
        "ids": caller.ids,
        "location": app.store.location(),
        "version": VERSION,
    }))
}

pub async fn parse(State(app): Shared, _: Caller, body: Received) -> Reply {
    blocking(&app, move |_| {
        let text = body.fields(&["text"])?.required("text", TEXT)?;
        Ok(reply::field("value", &parse_value("text", text.as_bytes()).map_err(refusal)?))
    })
    .await
}

pub async fn format(State(app): Shared, _: Caller, body: Received) -> Reply {
    blocking(&app, move |_| {
        let value = body.fields(&["value"])?.required("value", ANYTHING)?;
        if indentation(&value, 0) > INDENTATION_BYTES {
            return Err(Refusal::of(StoreErrorCode::SchemaInvalid, "the value's YAML would pass the limit of 16 MiB"));
        }
        Ok(reply::field("text", &format_value(&value)))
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

pub async fn flags(State(app): Shared, Reader { id, .. }: Reader) -> Reply {
    blocking(&app, move |app| Ok(reply::field("flags", &flags::listed(&flags_in(&app.store, &id)?)))).await
}

pub async fn evaluate(State(app): Shared, Reader { id, .. }: Reader, body: Received) -> Reply {
    blocking(&app, move |app| {
        let body = body.fields(&["key", "customer_id"])?;
        let (key, customer) =
            (body.required("key", TEXT)?, body.optional("customer_id", CUSTOMER)?.unwrap_or_default());
        Ok(reply::json(&flags::Answer::of(&flags_in(&app.store, &id)?, &key, &customer).map_err(refusal)?))
    })
    .await
}

/// A template counts as its default. The tree is added with no substitution, not even of secret references.
fn flags_in(store: &Store, id: &str) -> Result<FlagReader, Refusal> {
    let tree = match with_defaults(&store.entry(id)?.value) {
        Value::Null => Value::Map(Default::default()),
        tree => tree,
    };
    let mut loader = Loader::with_options(Options { watch: Some(false), ..Options::default() });
    loader.add_tree(id, tree, false, &NO_VARIABLES).map_err(refusal)?;
    flags::section(&loader.finish().map_err(refusal)?, "").map_err(refusal)
}

fn refusal(error: Error) -> Refusal {
    let code = if error.reason() == Reason::Missing { StoreErrorCode::NotFound } else { StoreErrorCode::SchemaInvalid };
    let message = match error.problems() {
        [only] if error.reason() == Reason::ParseError => &only.message,
        _ => error.details(),
    };
    Refusal::of(code, message).at(error.line(), error.column())
}
