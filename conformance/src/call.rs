//! Reads one entry of a case's `expect`: a call with its answer, or an action.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};
use serde_yaml::{Mapping, Value as Yaml};

use crate::action::Action;
use crate::case::{Expected, ExpectedError, Step};
use crate::datum::{Datum, Keys};
use crate::driver::Language;
use crate::store;

/// Calls with no result. Where a case gives them no answer, they must succeed.
const COMMANDS: &[&str] = &[
    "set_env",
    "chdir",
    "view",
    "hold_scope",
    "reload",
    "close",
    "set",
    "unset",
    "reset",
    "override",
    "restore",
    "unsubscribe",
    "change_source",
    "refresh_secrets",
    "change_secret",
    "flags",
    "flag_snapshot",
    "flag_hook",
    "set_flag",
    "kill",
    "store_open",
    "store_subscribe",
    "store_unsubscribe",
    "store_report_unhealthy",
    "store_report_healthy",
    "store_close",
];
/// Calls on a held flags object, which is the one named `flags` unless a case says otherwise.
const FLAG_CALLS: [&str; 10] = [
    "flag_snapshot",
    "flag_hook",
    "exposures",
    "evaluate",
    "answer",
    "enabled",
    "flag_value",
    "list_flags",
    "set_flag",
    "kill",
];
const PLAIN_ARGUMENTS: &[&str] = &[
    "schema",
    "scope",
    "from",
    "name",
    "fail",
    "push",
    "include_secrets",
    "scheme",
    "answer",
    "customer_id",
    "attributes",
    "otherwise",
    "definition",
    "killed",
    "records",
    "needs",
    "id",
];
const VALUE_ARGUMENTS: [&str; 3] = ["default", "value", "tree"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAnswer {
    #[serde(default, deserialize_with = "even_if_null")]
    is: Option<Datum>,
    in_order: Option<Datum>,
    like: Option<Datum>,
    contains: Option<Vec<String>>,
    mention: Option<Vec<Vec<String>>>,
    error: Option<Yaml>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Datum>, D::Error> {
    Datum::deserialize(deserializer).map(Some)
}

pub fn step(mut call: Mapping) -> Result<Step> {
    if call.keys().next().and_then(Yaml::as_str).is_some_and(|op| Action::NAMES.contains(&op)) {
        return Ok(Step::act(serde_yaml::from_value(Yaml::Mapping(call))?));
    }
    let request = request(&mut call)?;
    let eventually = call.remove("eventually").map(serde_yaml::from_value).transpose()?.unwrap_or_default();
    let asked = request["path"].as_str().filter(|_| request["op"] != "resolve_secret");
    let mut exceptions = BTreeMap::new();
    for language in Language::ALL {
        if let Some(answer) = call.remove(language.name()) {
            exceptions.insert(language, expected(answer, asked)?);
        }
    }
    let expected = match request["op"].as_str() {
        Some(op) if call.is_empty() && COMMANDS.contains(&op) => Expected::value(Datum::Null),
        Some("on_change" | "on_section_change") if call.is_empty() => {
            Expected::Value(Datum::map([("path", Datum::text(asked.unwrap_or_default()))]), Keys::Subset)
        }
        _ => expected(Yaml::Mapping(call), asked)?,
    };
    Ok(Step { exceptions, eventually, ..Step::new(request, expected) })
}

/// The first entry is the call and its main argument. The answer is left in `call`.
fn request(call: &mut Mapping) -> Result<Json> {
    let op = call.keys().next().and_then(Yaml::as_str).context("a call starts with its name")?.to_owned();
    if op.starts_with("store_") {
        return store::request(&op, call);
    }
    let mut request = match op.as_str() {
        "flags" => json!({"op": op, "name": "flags"}),
        op if FLAG_CALLS.contains(&op) => json!({"op": op, "from": "flags"}),
        _ => json!({"op": op}),
    };
    if let Some(argument) = call.shift_remove(&op).filter(|argument| !argument.is_null()) {
        let field = match op.as_str() {
            "set_env" => "vars",
            "view" | "override" | "restore" | "unsubscribe" | "events" | "flag_snapshot" | "flag_hook" => "name",
            "evaluate" | "answer" | "enabled" | "flag_value" | "set_flag" | "kill" => "key",
            "secret_calls" => "scheme",
            "change_source" | "source_calls" => "id",
            _ => "path",
        };
        request[field] = match field {
            "vars" => serde_json::to_value(argument)?,
            _ => json!(argument.as_str().with_context(|| format!("a {field} is a string"))?),
        };
    }
    for &name in PLAIN_ARGUMENTS {
        if let Some(argument) = call.remove(name) {
            request[name] = serde_json::to_value(argument)?;
        }
    }
    for name in VALUE_ARGUMENTS {
        if let Some(argument) = call.remove(name) {
            request[name] = Datum::from_yaml(&argument)?.encode();
        }
    }
    if let Some(then) = call.remove("then") {
        request["then"] = step(serde_yaml::from_value(then)?)?.request;
    }
    Ok(request)
}

fn expected(answer: Yaml, asked: Option<&str>) -> Result<Expected> {
    let WrittenAnswer { is, in_order, like, contains, mention, error } = serde_yaml::from_value(answer)?;
    let error = error.map(|error| match error {
        Yaml::String(reason) => Ok(ExpectedError { reason, ..ExpectedError::default() }),
        described => serde_yaml::from_value(described),
    });
    let answers = [
        is.map(Expected::value),
        in_order.map(|value| Expected::Value(value, Keys::SameOrder)),
        like.map(|value| Expected::Value(value, Keys::Subset)),
        contains.map(Expected::Contains),
        mention.map(Expected::Warnings),
        error.transpose()?.map(|error| {
            let path = error.path.or(asked.map(String::from));
            Expected::Error(ExpectedError { path, ..error })
        }),
    ];
    match <[Expected; 1]>::try_from(answers.into_iter().flatten().collect::<Vec<_>>()) {
        Ok([answer]) => Ok(answer),
        Err(_) => bail!("a call has exactly one of `is`, `in_order`, `like`, `contains`, `mention` and `error`"),
    }
}
