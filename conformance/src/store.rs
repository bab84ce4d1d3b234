//! The store's calls: how a case writes them, and what their results mean.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use serde_yaml::Mapping;

use crate::datum::Datum;
use crate::reply::{Reply, ReportedError, check_recent, plain};

const PLAIN_ARGUMENTS: [&str; 20] = [
    "store",
    "bootstrap",
    "variables",
    "secrets",
    "secret_sources",
    "ttl_seconds",
    "author",
    "masked_keys",
    "id",
    "name",
    "description",
    "raw",
    "if_revision",
    "reveal",
    "revision",
    "events",
    "instance_name",
    "labels",
    "report",
    "reason",
];
const VALUES: [&str; 7] = ["value", "schema", "metadata", "seed", "initial_value", "old_value", "new_value"];

/// Takes the call out of `call`, and leaves the answer.
pub(crate) fn request(op: &str, call: &mut Mapping) -> Result<Json> {
    let mut request = json!({"op": op, "store": "store"});
    if let Some(argument) = call.shift_remove(op).filter(|argument| !argument.is_null()) {
        let field = match op {
            "store_open" => "location",
            "store_subscribe" | "store_unsubscribe" | "store_events" => "name",
            _ => "id",
        };
        request[field] = json!(argument.as_str().with_context(|| format!("a {field} is a string"))?);
    }
    if op == "store_register" {
        (request["name"], request["description"]) = (request["id"].clone(), json!(""));
    }
    for name in PLAIN_ARGUMENTS.into_iter().chain(["fail", "percents", "first_to", "bake"]) {
        if let Some(argument) = call.remove(name) {
            request[name] = serde_json::to_value(argument)?;
        }
    }
    for name in VALUES {
        if let Some(argument) = call.remove(name) {
            request[name] = Datum::from_yaml(&argument)?.encode();
        }
    }
    Ok(request)
}

pub(crate) fn reply(op: &str, result: &Json) -> Result<Reply> {
    let items = || result.as_array().context("the result is not a list");
    let records = || items()?.iter().map(record).collect::<Result<Vec<_>>>();
    Ok(match op {
        "store_get" => Reply::Value(Datum::decode(result)?),
        "store_entry" | "store_schema" => Reply::Value(record(result)?),
        "store_list" | "store_history" | "store_instances" => Reply::Value(Datum::List(records()?)),
        "store_events" => {
            let printed =
                items()?.iter().map(|event| event["printed"].as_str().context("an event has no printed form"));
            Reply::Events { events: records()?, printed: printed.collect::<Result<_>>()? }
        }
        _ => Reply::Value(plain(result)?),
    })
}

/// Without its time, its printed form and its random key.
fn record(record: &Json) -> Result<Datum> {
    check_recent(record.get("at").or(record.get("started_at")).unwrap_or(&record["updated_at"]))?;
    let fields = record.as_object().context("a record is an object")?.iter();
    let fields =
        fields.filter(|(name, _)| !["at", "updated_at", "started_at", "key", "printed"].contains(&name.as_str()));
    let mut fields: Vec<_> = fields.map(|(name, field)| (name.as_str(), field)).collect();
    fields.sort_by_key(|(name, _)| *name);
    let decode = |(name, field)| Ok((name, if VALUES.contains(&name) { Datum::decode(field)? } else { plain(field)? }));
    Ok(Datum::map(fields.into_iter().map(decode).collect::<Result<Vec<_>>>()?))
}

#[derive(Deserialize)]
pub(crate) struct StoreError {
    code: String,
    message: String,
    fields: Vec<Field>,
    printed: String,
}

#[derive(Deserialize)]
struct Field {
    path: String,
    message: String,
}

impl StoreError {
    /// Its code is the reason, and its fields' paths, with commas between them, are the path.
    pub fn reported(self) -> Result<ReportedError> {
        let StoreError { code: reason, message: details, fields, printed } = self;
        for Field { message, .. } in &fields {
            ensure!(!message.is_empty() && details.contains(message), "{details:?} lacks its field's {message:?}");
        }
        let path = fields.into_iter().map(|field| field.path).collect::<Vec<_>>().join(",");
        Ok(ReportedError { reason, path, details, printed, source_id: None, line: None, column: None, cause: None })
    }
}
