//! The valid and invalid files of flagd's schemas, and a real application's flags.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::{expect_count, read};
use crate::case::{Case, Expected, Step};
use crate::datum::Datum;
use crate::flagd::{ask, opening};

const TOPIC: &str = "flagd-schemas";

/// Files that the schema refuses and that load here, with the reasons.
const EXCEPTIONS: [(&str, &str); 2] = [
    ("with-array-flags.json", "flagd itself takes a list of flags, and so does a positive file"),
    ("malformed-flag.json", "an empty map is a flag that is off in our own spelling"),
];

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for kind in ["flags", "targeting"] {
        for verdict in ["positive", "negative"] {
            let mut files =
                fs::read_dir(folder.join("test").join(kind).join(verdict))?.collect::<Result<Vec<_>, _>>()?;
            files.sort_by_key(fs::DirEntry::file_name);
            for file in files {
                let (name, text) = (file.file_name().to_string_lossy().into_owned(), read(&file.path())?);
                let text = if kind == "flags" { text } else { as_a_file(&text) };
                let exception = EXCEPTIONS.iter().find(|(excepted, _)| *excepted == name);
                let reason = exception.map(|(_, reason)| format!(" loads: {reason}")).unwrap_or_default();
                let name = format!("{kind}/{verdict}/{name}{reason}");
                cases.push(match verdict == "positive" || exception.is_some() {
                    true => with_defaults(TOPIC, name, text)?,
                    false => opening(TOPIC, name, text, Expected::error("validation_failed", None), []),
                });
            }
        }
    }
    expect_count("files of flagd's schemas", cases.len(), 34)?;
    Ok(cases)
}

/// One of the rules refers to an evaluator that it does not define.
fn as_a_file(rule: &str) -> String {
    let flag = format!(r#"{{"state": "ENABLED", "variants": {{"a": 1}}, "defaultVariant": "a", "targeting": {rule}}}"#);
    format!(r#"{{"flags": {{"f": {flag}}}, "$evaluators": {{"some-ref": {{"var": "x"}}}}}}"#)
}

/// The file must load, and each flag without targeting must give its default variant.
fn with_defaults(topic: &str, name: String, text: String) -> Result<Case> {
    let flags: Vec<(String, Json)> = match serde_json::from_str::<Json>(&text)?["flags"].take() {
        Json::Array(list) => list.into_iter().map(|it| (it["key"].as_str().unwrap_or_default().into(), it)).collect(),
        map => map.as_object().context("no flags")?.clone().into_iter().collect(),
    };
    let step = |(key, flag): &(String, Json)| {
        let variant = &flag["defaultVariant"];
        answers(
            key,
            json!({}),
            json!({"variant": variant, "value": flag["variants"][variant.as_str().unwrap_or_default()]}),
        )
    };
    let steps = flags
        .iter()
        .filter(|(_, flag)| flag["state"] == "ENABLED" && flag["targeting"].is_null())
        .map(step)
        .collect::<Result<Vec<_>>>()?;
    Ok(opening(topic, name, text, Expected::value(Datum::Null), steps))
}

fn answers(key: &str, attributes: Json, answer: Json) -> Result<Step> {
    Ok(ask(key, "c", attributes, serde_json::from_value::<Datum>(answer)?.with_whole_floats_as_integers()))
}

pub fn real_flags(folder: &Path) -> Result<Case> {
    let mut case =
        with_defaults("real", "each flag of flagd-flags.json".into(), read(&folder.join("flagd-flags.json"))?)?;
    let answer = json!({"variant": "off", "value": false, "reason": "rule_match"});
    case.steps.push(answers("productCatalogFailure", json!({"product_id": "OLJCESPC7Z"}), answer)?);
    Ok(case)
}
