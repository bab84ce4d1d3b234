//! The Rust driver. `conformance/README.md` describes the protocol.

mod custom;
mod flags;
mod live;
mod load;
mod remote;
mod schemas;
mod secrets;
mod store;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use conformance::datum::Datum;
use dagstack_config::{Error, Explanation, Reader, Value, canonical_json};

use crate::load::{Loaded, WARNINGS, WrittenSource};
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Deserialize)]
struct Read {
    op: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    scope: Vec<String>,
    #[serde(default)]
    schema: String,
    default: Option<Json>,
    #[serde(default)]
    include_secrets: bool,
}

fn main() -> Result<()> {
    load::collect_warnings()?;
    let mut loaded = None;
    for line in io::stdin().lines() {
        let reply = match answer(&line?, &mut loaded) {
            Ok(result) => json!({"ok": result}),
            Err(error) => match (error.downcast_ref(), error.downcast_ref()) {
                (Some(error), _) => json!({"error": describe_error(error)}),
                (_, Some(error)) => json!({"store_error": store::describe_error(error)}),
                _ => json!({"fault": format!("{error:#}")}),
            },
        };
        io::stdout().write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

fn answer(line: &str, loaded: &mut Option<Loaded>) -> Result<Json> {
    let request = conformance::datum::parse_deep::<Json>(line)?;
    match (request["op"].as_str().context("no op")?, request.get("value")) {
        ("set_env", _) => {
            set_env(BTreeMap::deserialize(&request["vars"])?);
            Ok(Json::Null)
        }
        ("chdir", _) => Ok(json!(std::env::set_current_dir(request["path"].as_str().context("no path")?)?)),
        ("load", _) => {
            *loaded = None;
            WARNINGS.take();
            *loaded = Some(load::load(request)?);
            Ok(json!({"warnings": WARNINGS.take()}))
        }
        ("warnings", _) => Ok(json!(*locked(&WARNINGS.0))),
        ("canonical_json", Some(value)) => Ok(json!(canonical_json(&decode(value)?)?)),
        ("check_rollback", _) => flags::check_rollback(&request),
        (op, _) if op.starts_with("store_") => store::answer(op, &request),
        (op, _) => ask_loaded(loaded.as_mut().context("nothing is loaded")?, op, &request),
    }
}

fn ask_loaded(loaded: &mut Loaded, op: &str, request: &Json) -> Result<Json> {
    const READS: [&str; 7] = ["has", "settings", "snapshot", "canonical_json", "source_ids", "explain", "version"];
    match op {
        "printed" => Ok(json!(loaded.printed())),
        "change_source" => {
            let source = WrittenSource::deserialize(request)?;
            loaded.custom(&source.id)?.change(source.content()?, request["push"] == true);
            Ok(Json::Null)
        }
        "source_calls" => Ok(loaded.custom(request["id"].as_str().context("no id")?)?.calls()),
        "resolve_secret" | "change_secret" | "secret_calls" => loaded.secret_sources().answer(op, request),
        _ if flags::OPS.contains(&op) => loaded.flags.answer(&loaded.live.config, Deserialize::deserialize(request)?),
        _ if op.starts_with("get") || READS.contains(&op) => {
            read(&loaded.live.reader(request["from"].as_str())?, Read::deserialize(request)?)
        }
        _ => loaded.live.answer(&live::Request::deserialize(request)?),
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under a lock")
}

fn set_env(variables: BTreeMap<String, Option<String>>) {
    for (name, value) in variables {
        // SAFETY: the other threads are Rust's too, and so read variables under the same lock.
        match value {
            Some(value) => unsafe { std::env::set_var(name, value) },
            None => unsafe { std::env::remove_var(name) },
        }
    }
}

fn read(config: &Reader, request: Read) -> Result<Json> {
    let reader = request.scope.iter().try_fold(config.clone(), |outer, path| outer.scope(path))?;
    let path = request.path.as_str();
    let default = request.default.as_ref().map(Datum::decode).transpose()?;
    let result = match (request.op.as_str(), default) {
        ("has", None) => Datum::Bool(reader.has(path)),
        ("get", None) => to_datum(&reader.get(path)?),
        ("get", Some(default)) => to_datum(&reader.get_or(path, to_value(&default)?)?),
        ("get_list", Some(Datum::List(items))) => {
            to_datum(&Value::List(reader.get_or(path, items.iter().map(to_value).collect::<Result<_>>()?)?))
        }
        ("get_list", None) => to_datum(&Value::List(reader.get_list(path)?)),
        ("get_string", None) => Datum::Text(reader.get_string(path)?),
        ("get_int", None) => Datum::Int(reader.get_int(path)?.into()),
        ("get_number", None) => Datum::Float(reader.get_number(path)?),
        ("get_bool", None) => Datum::Bool(reader.get_bool(path)?),
        ("get_duration", None) => duration(reader.get_duration(path)?)?,
        ("get_string", Some(Datum::Text(text))) => Datum::Text(reader.get_or(path, text)?),
        ("get_int", Some(Datum::Int(integer))) => Datum::Int(reader.get_or(path, i64::try_from(integer)?)?.into()),
        ("get_number", Some(Datum::Float(float))) => Datum::Float(reader.get_or(path, float)?),
        ("get_bool", Some(Datum::Bool(flag))) => Datum::Bool(reader.get_or(path, flag)?),
        ("get_duration", Some(Datum::Nanoseconds(count))) => {
            duration(reader.get_or(path, Duration::from_nanos(count.try_into()?))?)?
        }
        ("get_bytes", None) => Datum::Int(reader.get_bytes(path)?.into()),
        ("get_bytes", Some(Datum::Int(bytes))) => {
            Datum::Int(reader.get_or(path, dagstack_config::ByteSize(bytes.try_into()?))?.0.into())
        }
        ("get_section", None) => schemas::named(&request.schema)?.read(&reader, path)?,
        ("settings", None) => schemas::settings(&reader)?,
        ("version", None) => Datum::Int(reader.version().into()),
        ("snapshot", None) if request.include_secrets => to_datum(&reader.snapshot_with_secrets()?),
        ("snapshot", None) => to_datum(&reader.snapshot()?),
        ("canonical_json", None) => Datum::Text(canonical_json(&reader.get(path)?)?),
        ("source_ids", None) => return Ok(json!(reader.source_ids())),
        ("explain", None) => return Ok(describe_explanation(&reader.explain(path)?)),
        (op, _) => bail!("unknown op {op}, or a default that it does not take"),
    };
    Ok(result.encode())
}

fn duration(duration: Duration) -> Result<Datum> {
    Ok(Datum::Nanoseconds(duration.as_nanos().try_into()?))
}

fn describe_explanation(explanation: &Explanation) -> Json {
    json!({
        "value": to_datum(&explanation.value).encode(),
        "source_id": explanation.source_id,
        "line": explanation.line,
        "column": explanation.column,
        "variables": explanation.variables,
        "env_file_lines": explanation.env_file_lines,
        "overridden": explanation.overridden.iter().map(describe_explanation).collect::<Json>(),
        "absent": explanation.absent,
        "pending": explanation.pending.as_deref().map(describe_explanation),
    })
}

fn describe_error(error: &Error) -> Json {
    let chain = anyhow::Chain::new(error).map(|cause| format!("{cause}\n{cause:?}\n{cause:#?}\n"));
    json!({
        "reason": error.reason().as_str(),
        "path": error.path(),
        "details": error.details(),
        "source_id": error.source_id(),
        "line": error.line(),
        "column": error.column(),
        "printed": chain.collect::<String>(),
        "cause": error.cause().map(describe_error),
    })
}

fn to_datum(value: &Value) -> Datum {
    match value {
        Value::Null => Datum::Null,
        Value::Bool(flag) => Datum::Bool(*flag),
        Value::Int(integer) => Datum::Int((*integer).into()),
        Value::Float(float) => Datum::Float(*float),
        Value::String(text) => Datum::text(text.as_str()),
        Value::List(items) => Datum::List(items.iter().map(to_datum).collect()),
        Value::Map(entries) => Datum::map(entries.iter().map(|(key, value)| (key, to_datum(value)))),
    }
}

fn to_value(datum: &Datum) -> Result<Value> {
    Ok(match datum {
        Datum::Null => Value::Null,
        Datum::Bool(flag) => Value::Bool(*flag),
        Datum::Int(integer) => Value::Int((*integer).try_into()?),
        Datum::Float(float) => Value::number(*float),
        Datum::Text(text) => Value::String(text.into()),
        Datum::Nanoseconds(_) => bail!("a tree holds no durations"),
        Datum::List(items) => Value::List(items.iter().map(to_value).collect::<Result<_>>()?),
        Datum::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.as_str(), to_value(value)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
    })
}

fn decode(encoded: &Json) -> Result<Value> {
    to_value(&Datum::decode(encoded)?)
}
