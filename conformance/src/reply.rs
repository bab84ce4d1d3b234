//! A driver's reply, decoded.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::case::Step;
use crate::datum::{Datum, parse_deep};
use crate::store::{self, StoreError};

#[derive(Debug)]
pub enum Reply {
    Value(Datum),
    Warnings(Vec<String>),
    Events { events: Vec<Datum>, printed: String },
    Secret { secret: Datum, printed: String },
    Error(ReportedError),
}

#[derive(Debug, Deserialize)]
pub struct ReportedError {
    pub reason: String,
    pub path: String,
    pub details: String,
    pub source_id: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub printed: String,
    pub cause: Option<Box<ReportedError>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Envelope {
    Ok(Json),
    Error(ReportedError),
    StoreError(StoreError),
    Fault(String),
}

#[derive(Deserialize)]
struct Explanation {
    value: Json,
    source_id: String,
    line: Option<u32>,
    column: Option<u32>,
    variables: Vec<String>,
    env_file_lines: Vec<String>,
    overridden: Vec<Explanation>,
    #[serde(default)]
    absent: bool,
    pending: Option<Box<Explanation>>,
}

/// A reply's result, or the library's error.
pub(crate) fn open(line: &str) -> Result<Result<Json, ReportedError>> {
    match parse_deep(line) {
        Ok(Envelope::Ok(result)) => Ok(Ok(result)),
        Ok(Envelope::Error(error)) => Ok(Err(error)),
        Ok(Envelope::StoreError(error)) => Ok(Err(error.reported()?)),
        Ok(Envelope::Fault(text)) => bail!("the driver reports a fault: {text}"),
        Err(error) => bail!("malformed reply ({error}): {line:.300}"),
    }
}

impl Reply {
    pub fn parse(line: &str, step: &Step) -> Result<Self> {
        let result = match open(line)? {
            Ok(result) => result,
            Err(error) => return Ok(Reply::Error(error)),
        };
        Ok(match step.op() {
            "load" => Reply::Warnings(Vec::deserialize(&result["warnings"])?),
            "warnings" => Reply::Warnings(Vec::deserialize(result)?),
            "events" => {
                let events = Vec::<Json>::deserialize(result)?;
                let printed = events.iter().filter_map(|event| event["printed"].as_str()).collect();
                Reply::Events { events: events.iter().map(event).collect::<Result<_>>()?, printed }
            }
            "status" => Reply::Value(Datum::List(Vec::deserialize(result)?.iter().map(status).collect::<Result<_>>()?)),
            "metrics" => Reply::Value(Datum::text(&without_ages(&String::deserialize(result)?)?)),
            "on_change" | "on_section_change" | "source_calls" | "secret_calls" | "evaluate" => {
                Reply::Value(plain(&result)?)
            }
            "list_flags" | "answer" | "flag_value" | "exposures" => {
                Reply::Value(plain(&result)?.with_whole_floats_as_integers())
            }
            "resolve_secret" => Reply::Secret {
                secret: fields(&result, &["value", "version", "expires"], plain)?,
                printed: String::deserialize(&result["printed"])?,
            },
            "check_rollback" => {
                let violations = Vec::<Json>::deserialize(result)?;
                Reply::Value(Datum::List(violations.iter().map(|found| violation(found, step)).collect::<Result<_>>()?))
            }
            op if op.starts_with("store_") => store::reply(op, &result)?,
            "explain" => Reply::Value(Explanation::deserialize(result)?.to_datum()?),
            _ if step.gives_floats() => Reply::Value(Datum::decode(&result)?.with_whole_floats_as_integers()),
            _ => Reply::Value(Datum::decode(&result)?),
        })
    }

    /// Drops the events or warnings that earlier steps have taken, and counts the rest.
    pub fn drop_first(&mut self, taken: usize) -> Option<usize> {
        fn rest<T>(items: &mut Vec<T>, taken: usize) -> Option<usize> {
            items.drain(..taken.min(items.len()));
            Some(items.len())
        }
        match self {
            Reply::Warnings(warnings) => rest(warnings, taken),
            Reply::Events { events, .. } => rest(events, taken),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Reply::Value(value) | Reply::Secret { secret: value, .. } => format!("{value:.300}"),
            Reply::Warnings(warnings) => format!("success with warnings {warnings:?}"),
            Reply::Events { events, .. } => format!("{:.300}", Datum::List(events.clone())),
            Reply::Error(error) => format!("{} at {:?}: {:.400}", error.reason, error.path, error.details),
        }
    }
}

pub(crate) fn plain(json: &Json) -> Result<Datum> {
    Datum::from_yaml(&serde_yaml::to_value(json)?)
}

fn fields<'a>(record: &Json, names: &[&'a str], read: fn(&Json) -> Result<Datum>) -> Result<Datum> {
    let entries = names.iter().map(|name| Ok((*name, read(&record[name])?)));
    Ok(Datum::map(entries.collect::<Result<Vec<_>>>()?))
}

fn event(event: &Json) -> Result<Datum> {
    if event.get("path").is_none() {
        return Ok(fields(event, &["old", "new"], Datum::decode)?.with_whole_floats_as_integers());
    }
    check_recent(&event["timestamp"])?;
    ensure!(event["printed"].as_str().is_some_and(|printed| !printed.is_empty()), "an event has no printed form");
    fields(event, &["path", "old_value", "new_value", "added", "removed", "source_id", "change_id"], Datum::decode)
}

fn status(status: &Json) -> Result<Datum> {
    check_recent(&status["accepted_at"])?;
    fields(status, &["source_id", "watched", "healthy", "last_error"], plain)
}

/// Ages differ from run to run, so each must be recent, and then reads `AGE`.
fn without_ages(metrics: &str) -> Result<String> {
    let line = |line: &str| match line.rsplit_once(' ') {
        Some((series, age)) if series.starts_with("dagstack_config_source_age_seconds") => {
            ensure!(age.trim_end().parse().is_ok_and(|age: u64| age < 600), "{line} has no recent age");
            Ok(format!("{series} AGE\n"))
        }
        _ => Ok(line.into()),
    };
    metrics.split_inclusive('\n').map(line).collect()
}

/// Each language has its own way to word an error, around the reader's message.
fn violation(violation: &Json, step: &Step) -> Result<Datum> {
    let message = format!("no {}", step.request["needs"].as_str().unwrap_or_default());
    let detail = &violation["detail"];
    ensure!(detail.as_str().is_some_and(|detail| detail.contains(&message)), "{detail} lacks the reader's message");
    fields(violation, &["index", "id"], plain)
}

/// Times differ from run to run, so this is all that is asked of them.
pub(crate) fn check_recent(time: &Json) -> Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    ensure!(time.as_f64().is_some_and(|time| (now - 600.0..now + 1.0).contains(&time)), "{time} is not a recent time");
    Ok(())
}

fn position(number: Option<u32>) -> Datum {
    number.map_or(Datum::Null, |number| Datum::Int(number.into()))
}

impl ReportedError {
    /// The fields that are the same in every language.
    pub fn to_datum(&self, with_details: bool) -> Datum {
        // A change that a section refused is worded by the schema library.
        let is_refusal = |cause: &Self| matches!(cause.reason.as_str(), "validation_failed" | "type_mismatch");
        let with_details = with_details && !self.cause.as_deref().is_some_and(is_refusal);
        Datum::map([
            ("reason", Datum::text(&self.reason)),
            ("path", Datum::text(&self.path)),
            ("source_id", self.source_id.clone().map_or(Datum::Null, Datum::Text)),
            ("line", position(self.line)),
            ("column", position(self.column)),
            ("details", if with_details { Datum::text(&self.details) } else { Datum::Null }),
            ("cause", self.cause.as_ref().map_or(Datum::Null, |cause| cause.to_datum(with_details))),
        ])
    }
}

impl Explanation {
    fn to_datum(&self) -> Result<Datum> {
        let overridden = self.overridden.iter().map(Self::to_datum).collect::<Result<_>>()?;
        let mut fields = vec![
            ("value", Datum::decode(&self.value)?),
            ("source_id", Datum::text(&self.source_id)),
            ("line", position(self.line)),
            ("column", position(self.column)),
            ("variables", Datum::List(self.variables.iter().map(Datum::text).collect())),
            ("overridden", Datum::List(overridden)),
        ];
        // Left out where they say nothing, so that cases need not repeat them.
        fields.extend(self.absent.then_some(("absent", Datum::Bool(true))));
        if !self.env_file_lines.is_empty() {
            fields.push(("env_file_lines", Datum::List(self.env_file_lines.iter().map(Datum::text).collect())));
        }
        if let Some(pending) = &self.pending {
            fields.push(("pending", pending.to_datum()?));
        }
        Ok(Datum::map(fields))
    }
}
