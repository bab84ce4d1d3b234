//! The TOML test suite, with substitution off.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{expect_count, read};
use crate::case::{Case, Expected, ExpectedError, Step};
use crate::datum::Datum;

#[derive(Deserialize)]
struct Sample {
    name: String,
    toml: String,
    expect: Option<Json>,
}

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for line in read(&folder.join("cases.jsonl"))?.lines() {
        let Sample { name, toml, expect } = serde_json::from_str(line)?;
        let load = |expected| Step::load_verbatim("toml", "sample.toml", expected);
        let steps = match expect {
            Some(tagged) => {
                let tree = untagged(&tagged, "", &toml).context(name.clone())?.with_whole_floats_as_integers();
                vec![load(Expected::LOADS), Step::read("get", "", Expected::value(tree))]
            }
            None => {
                vec![load(Expected::Error(ExpectedError { reason: "parse_error".into(), ..ExpectedError::default() }))]
            }
        };
        cases.push(Case::new("toml-test", name, steps).with_file("sample.toml", toml));
    }
    expect_count("TOML test suite cases", cases.len(), 703)?;
    Ok(cases)
}

/// The suite writes a scalar as its type and its text. `key` is the nearest key above it in `toml`.
fn untagged(tagged: &Json, key: &str, toml: &str) -> Result<Datum> {
    Ok(match (tagged, tagged["type"].as_str().zip(tagged["value"].as_str())) {
        (_, Some(("string", text))) => Datum::text(text),
        (_, Some(("bool", text))) => Datum::Bool(text.parse()?),
        (_, Some(("integer", text))) => Datum::Int(text.parse()?),
        (_, Some(("float", text))) => Datum::Float(text.parse()?),
        (_, Some((_, moment))) => Datum::text(as_written(moment, key, toml).context("a date is not in the text")?),
        (Json::Array(items), _) => {
            Datum::List(items.iter().map(|item| untagged(item, key, toml)).collect::<Result<_>>()?)
        }
        (Json::Object(entries), _) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.clone(), untagged(value, key, toml)?)));
            Datum::Map(entries.collect::<Result<_>>()?)
        }
        _ => bail!("a value has no type"),
    })
}

/// A date or a time is its text, and the suite gives another spelling. This finds the text, after `key` if it can.
fn as_written<'a>(moment: &str, key: &str, toml: &'a str) -> Option<&'a str> {
    let is_part = |character: char| character.is_ascii_digit() || "-+:.TtZz ".contains(character);
    let spellings = toml.match_indices(['=', '[', ',', '\n']).filter_map(|(at, _)| {
        let text = toml[at + 1..].trim_start().split(|character| !is_part(character)).next()?.trim_end();
        (normal(text) == normal(moment)).then_some((toml[..at].trim_end().ends_with(key), text))
    });
    spellings.min_by_key(|(follows_key, _)| !follows_key).map(|(_, text)| text)
}

/// In upper case, with its seconds, and with no zero at the end of their fraction.
fn normal(moment: &str) -> String {
    let moment = moment.to_uppercase().replace(' ', "T");
    let Some(colon) = moment.find(':') else { return moment };
    let (time, zone) = moment.split_at(moment[colon..].find(['Z', '+', '-']).map_or(moment.len(), |at| colon + at));
    match time.matches(':').count() {
        1 => format!("{time}:00{zone}"),
        _ if time.contains('.') => format!("{}{zone}", time.trim_end_matches('0').trim_end_matches('.')),
        _ => moment.clone(),
    }
}
