//! Reads the table's rows as text.

use std::{borrow::Cow, pin::pin, time::Duration};

use dagstack_engine::source::{Failure, Outcome, keys::Collector};
use dagstack_values::{Map, limits};
use futures_util::TryStreamExt;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::{Table, failure};

pub(super) async fn read(client: &Client, table: &Table, timeout: Duration) -> Outcome<Map> {
    let (table, longest, milliseconds) = (table.quoted(), limits::SOURCE_BYTES, timeout.as_millis().max(1));
    let statements = [
        // At a stricter level, a read that waited for a TRUNCATE and its INSERT finds the table empty.
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        // A query that waits for a lock outlives its connection, so each retry would take one more from the server.
        &format!("SET LOCAL statement_timeout = {milliseconds}"),
        "SET LOCAL bytea_output = hex",
        // A value past the limit stays on the server.
        &format!(
            r#"SELECT "key"::text, CASE WHEN octet_length("value"::text) <= {longest} THEN "value"::text END,
               pg_typeof("value") FROM {table} WHERE "key" NOTNULL AND "value" NOTNULL"#
        ),
    ];
    let mut messages = pin!(client.simple_query_raw(&statements.join("; ")).await.map_err(failure::of)?);
    let mut keys = Collector::default();
    while let Some(message) = messages.try_next().await.map_err(failure::of)? {
        let SimpleQueryMessage::Row(row) = message else { continue };
        let (key, value) = (
            row.try_get(0).map_err(failure::of)?.unwrap_or_default(),
            row.try_get(1).map_err(failure::of)?.ok_or(Failure::TooLarge)?,
        );
        if let Some(content) = content(value, row.try_get(2).map_err(failure::of)?.unwrap_or_default()) {
            keys.add(key.as_bytes(), &content)?;
        }
    }
    let keys = keys.finish()?;
    if keys.is_empty() && is_hidden(client, &table).await? {
        return Err(Failure::Denied("the table has row-level security, and no policy lets this user read it".into()));
    }
    Ok(keys)
}

/// What a value holds, without the quotes or the hex digits of its type's text. JSON's null holds nothing.
fn content<'a>(text: &'a str, kind: &str) -> Option<Cow<'a, [u8]>> {
    let decoded = match kind {
        "json" | "jsonb" if text.trim() == "null" => return None,
        "json" | "jsonb" => serde_json::from_str(text).ok().map(String::into_bytes),
        "bytea" => (2..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok()).collect(),
        _ => None,
    };
    Some(decoded.map_or(text.as_bytes().into(), Cow::Owned))
}

/// Row-level security denies by giving no rows, and no error.
async fn is_hidden(client: &Client, table: &str) -> Outcome<bool> {
    let query = format!(
        "SELECT 1 WHERE row_security_active('{table}') AND NOT EXISTS (
           SELECT FROM pg_policy, unnest(polroles) AS grantee
           WHERE polrelid = '{table}'::regclass AND polpermissive AND polcmd IN ('r', '*')
             AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END)"
    );
    match client.simple_query(&query).await.map_err(failure::of) {
        Ok(messages) => Ok(messages.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_)))),
        // Another server that speaks the protocol may lack the catalogue.
        Err(Failure::Refused(_)) => Ok(false),
        Err(failure) => Err(failure),
    }
}
