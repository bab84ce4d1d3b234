//! Where a schema must be read as pydantic and zod mean it, for its verdict to be a section's.

use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value as Json};

/// Keywords whose values are data, and not schemas.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// Keywords whose values are schemas by name.
const NAMED: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Both libraries take more than the RFCs do: a URL with a space, a time without a zone, a UUID without hyphens.
/// Where zod is stricter it exports a pattern too.
pub(super) fn compile(schema: &Json) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .offline()
        .should_validate_formats(true)
        .with_format("duration", |_| true)
        .with_format("uri", has_scheme)
        .with_format("date-time", |text| starts_like(text, "0000-00-00"))
        .with_format("time", |text| starts_like(text, "00:00"))
        .with_format("uuid", |text| {
            let digits = text.replace('-', "");
            digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
        .build(schema)
}

fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'))
    })
}

/// In `form`, a zero stands for any digit.
fn starts_like(text: &str, form: &str) -> bool {
    let fits = |(found, wanted): (u8, u8)| found == wanted || (wanted == b'0' && found.is_ascii_digit());
    text.len() >= form.len() && text.bytes().zip(form.bytes()).all(fits)
}

pub(super) fn adapt(schema: &mut Json) {
    for_each_schema(schema, &|keywords| {
        excuse_defaults(keywords);
        // The validator sees a duration in milliseconds.
        if is_duration(keywords) {
            match keywords.get_mut("type") {
                Some(Json::Array(types)) => types.iter_mut().for_each(string_to_number),
                Some(name) => string_to_number(name),
                None => {}
            }
        }
    });
}

/// zod exports a duration as the number that it becomes, and it is written as text.
#[cfg(feature = "store")]
pub(super) fn allow_durations_as_text(schema: &mut Json) {
    for_each_schema(schema, &|keywords| {
        if is_duration(keywords)
            && let Some(declared) = keywords.get_mut("type")
        {
            let mut types = declared.as_array().cloned().unwrap_or_else(|| vec![declared.clone()]);
            if !types.contains(&"string".into()) {
                types.push("string".into());
                *declared = types.into();
            }
        }
    });
}

fn for_each_schema(schema: &mut Json, change: &dyn Fn(&mut Map<String, Json>)) {
    let below = |schema: &mut Json| for_each_schema(schema, change);
    match schema {
        Json::Array(schemas) => schemas.iter_mut().for_each(below),
        Json::Object(keywords) => {
            change(keywords);
            for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                match value {
                    Json::Object(named) if NAMED.contains(&keyword.as_str()) => named.values_mut().for_each(below),
                    _ => below(value),
                }
            }
        }
        _ => {}
    }
}

/// With a pattern, it is zod's ISO 8601 string instead.
pub(super) fn is_duration(keywords: &Map<String, Json>) -> bool {
    keywords.get("format").is_some_and(|format| format == "duration") && !keywords.contains_key("pattern")
}

fn string_to_number(name: &mut Json) {
    if name == "string" {
        *name = "number".into();
    }
}

/// zod lists a field with a default as required, unless it is asked for the schema of its input.
fn excuse_defaults(keywords: &mut Map<String, Json>) {
    let (Some(Json::Array(required)), Some(properties)) = (keywords.get("required"), keywords.get("properties")) else {
        return;
    };
    let has_default = |name: &Json| name.as_str().is_some_and(|name| properties[name].get("default").is_some());
    let needed: Vec<Json> = required.iter().filter(|name| !has_default(name)).cloned().collect();
    // Draft 4 allows no empty list here.
    if needed.is_empty() {
        keywords.remove("required");
    } else {
        keywords.insert("required".into(), needed.into());
    }
}
