//! Decides whether a reply is right, leaks nothing, and agrees with another language's.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};

use crate::case::{Expected, ExpectedError, Step};
use crate::datum::{Datum, Keys};
use crate::driver::Language;
use crate::reply::{Reply, ReportedError};

pub fn check_answer(step: &Step, language: Language, reply: &Reply) -> Result<()> {
    match (step.exceptions.get(&language).unwrap_or(&step.expected), reply) {
        (Expected::Value(expected, keys), Reply::Value(actual) | Reply::Secret { secret: actual, .. }) => {
            let keys = match keys {
                Keys::SameOrder if !language.keeps_key_order() => Keys::AnyOrder,
                keys => *keys,
            };
            if step.gives_floats() {
                same(&expected.clone().with_whole_floats_as_integers(), actual, keys)
            } else {
                same(expected, actual, keys)
            }
        }
        (Expected::Value(expected, keys), Reply::Events { events, .. }) => {
            same(expected, &Datum::List(events.clone()), *keys)
        }
        (Expected::Contains(texts), Reply::Value(Datum::Text(actual))) => {
            ensure!(!actual.is_empty(), "the text is empty");
            mentions(actual, texts)
        }
        (Expected::Warnings(expected), Reply::Warnings(warnings)) => {
            let count = expected.len();
            ensure!(warnings.len() == count, "expected {count} warnings, got {warnings:?}");
            warnings.iter().zip(expected).try_for_each(|(warning, texts)| mentions(warning, texts))
        }
        (Expected::Error(expected), Reply::Error(actual)) => check_error(expected, actual),
        (Expected::Error(error), _) => bail!("expected {}, got {}", error.reason, reply.summary()),
        (Expected::Value(value, _), _) => bail!("expected {value:.300}, got {}", reply.summary()),
        _ => bail!("expected success, got {}", reply.summary()),
    }
}

/// Only a getter's result, an event's value or a resolved one may hold hidden text.
pub fn check_hidden(step: &Step, reply: &Reply, hidden: &[String]) -> Result<()> {
    let is_getter = step.op().starts_with("get") || matches!(step.op(), "canonical_json" | "store_get");
    if hidden.is_empty() || (is_getter && matches!(reply, Reply::Value(_))) {
        return Ok(());
    }
    let shown = match reply {
        Reply::Events { printed, .. } | Reply::Secret { printed, .. } => format!("{printed:?}"),
        _ => format!("{reply:?}"),
    };
    for text in hidden {
        let escaped = format!("{text:?}");
        ensure!(!shown.contains(&escaped[1..escaped.len() - 1]), "{escaped} leaks in {shown:.1500}");
    }
    Ok(())
}

pub fn check_agreement(step: &Step, first: (Language, &Reply), other: (Language, &Reply)) -> Result<()> {
    // Each schema library words its own messages and orders its own fields.
    let is_section =
        matches!(step.op(), "get_section" | "on_section_change" | "settings") || is_judged_change(step, first.1);
    let has_our_words = !is_section || step.request["schema"].as_str().is_some_and(|schema| schema.starts_with('{'));
    let ordered = first.0.keeps_key_order() && other.0.keeps_key_order() && !is_section;
    let keys = if ordered { Keys::SameOrder } else { Keys::AnyOrder };
    match (first.1, other.1) {
        (Reply::Value(_), Reply::Value(_)) if step.op().ends_with("printed") => Ok(()),
        (Reply::Value(a), Reply::Value(b)) | (Reply::Secret { secret: a, .. }, Reply::Secret { secret: b, .. }) => {
            same(a, b, keys)
        }
        (Reply::Error(a), Reply::Error(b)) => same(&a.to_datum(has_our_words), &b.to_datum(has_our_words), keys),
        (Reply::Events { events: a, .. }, Reply::Events { events: b, .. }) => {
            same(&Datum::List(a.clone()), &Datum::List(b.clone()), Keys::AnyOrder)
        }
        // Those after the load may quote a schema library or a callback's error.
        (Reply::Warnings(a), Reply::Warnings(b)) if a == b || step.op() != "load" => Ok(()),
        (a, b) => bail!("expected {}, got {}", a.summary(), b.summary()),
    }
}

/// Whether a schema library has refused an edit.
fn is_judged_change(step: &Step, reply: &Reply) -> bool {
    let is_invalid =
        |error: &ReportedError| error.cause.as_ref().is_some_and(|cause| cause.reason == "validation_failed");
    step.op() == "set" && matches!(reply, Reply::Error(error) if is_invalid(error))
}

fn check_error(expected: &ExpectedError, actual: &ReportedError) -> Result<()> {
    field("reason", Some(&expected.reason), Some(&actual.reason), actual)?;
    field("path", expected.path.as_ref(), Some(&actual.path), actual)?;
    field("source_id", expected.source_id.as_ref(), actual.source_id.as_ref(), actual)?;
    field("line", expected.line, actual.line, actual)?;
    field("column", expected.column, actual.column, actual)?;
    field("cause", expected.cause.as_ref(), actual.cause.as_ref().map(|cause| &cause.reason), actual)?;
    ensure!(!actual.details.is_empty(), "the error has no details");
    mentions(&actual.details, &expected.mentions)?;
    mentions(&actual.printed, [&actual.reason, &actual.details])
}

fn field<T: Debug + PartialEq>(
    name: &str,
    expected: Option<T>,
    actual: Option<T>,
    error: &ReportedError,
) -> Result<()> {
    match expected {
        Some(expected) if actual.as_ref() != Some(&expected) => {
            bail!("expected the {name} {expected:?}, got {actual:?} ({:.400})", error.details)
        }
        _ => Ok(()),
    }
}

fn mentions<'t>(text: &str, wanted: impl IntoIterator<Item = &'t String>) -> Result<()> {
    match wanted.into_iter().find(|part| !text.contains(*part)) {
        Some(part) => bail!("{part:?} is not mentioned in: {text:.600}"),
        None => Ok(()),
    }
}

fn same(expected: &Datum, actual: &Datum, keys: Keys) -> Result<()> {
    match expected.difference(actual, keys) {
        Some(difference) => bail!(difference),
        None => Ok(()),
    }
}
