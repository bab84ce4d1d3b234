//! Where a schema must be read as pydantic and zod mean it, for its verdict to be a section's.

use std::net::{IpAddr, Ipv4Addr};

use jsonschema::{
    ValidationOptions,
    formats::{is_valid_date, is_valid_time},
};
use serde_json::{Map, Value as Json};

use super::units::Unit;

/// Keywords whose values are data, and not schemas.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// Keywords whose values are schemas by name.
const NAMED: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Both libraries take more than the RFCs do: a URL with a space, a time without a zone, a UUID without hyphens.
/// Where zod is stricter it exports a pattern too.
pub(super) fn lenient() -> ValidationOptions<'static> {
    jsonschema::options()
        .offline()
        .should_validate_formats(true)
        .with_format("duration", |_| true)
        .with_format("uri", has_scheme)
        .with_format("date-time", |text| starts_like(text, "0000-00-00"))
        .with_format("time", |text| starts_like(text, "00:00"))
        .with_format("uuid", is_uuid)
}

/// Also refuses what has the look of its format, and fails a section all the same. Stored values are read without
/// these rules, as they may be older than them.
pub(super) fn of_sections() -> ValidationOptions<'static> {
    let mut options = lenient()
        .with_format("uri", |text| has_scheme(text) && !lacks_host(text))
        .with_format("date-time", is_date_with_time)
        .with_format("time", is_time)
        .with_format("ipvanyaddress", |text| text.parse::<IpAddr>().is_ok());
    for version in [1, 3, 4, 5, 6, 7, 8] {
        options = options.with_format(format!("uuid{version}"), is_uuid);
    }
    for family in ["ipv4", "ipv6", "ipvany"] {
        for kind in ["network", "interface"] {
            options = options.with_format([family, kind].concat(), is_network);
        }
    }
    options
}

fn is_uuid(text: &str) -> bool {
    let digits = text.replace('-', "");
    digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn lacks_host(url: &str) -> bool {
    let rest = url.strip_prefix("http:").or(url.strip_prefix("https:"));
    rest.is_some_and(|rest| rest.trim_start_matches('/').is_empty())
}

fn is_date_with_time(text: &str) -> bool {
    text.split_at_checked(10).is_some_and(|(date, rest)| {
        is_valid_date(date) && (rest.is_empty() || rest.strip_prefix(['T', 't', ' ', '_']).is_some_and(is_time))
    })
}

/// The seconds and the zone may be left out.
fn is_time(text: &str) -> bool {
    let (clock, zone) = text.split_at(text.find(['Z', 'z', '+', '-', '\u{2212}']).unwrap_or(text.len()));
    let seconds = if clock.len() == 5 { ":00" } else { "" };
    let offset: String = zone.chars().skip(1).filter(|c| *c != ':').collect();
    is_valid_time(&format!("{}{seconds}Z", clock.replace(',', ".")))
        && offset.len() <= 4
        && offset.bytes().all(|digit| digit.is_ascii_digit())
}

/// An address, with a prefix's length or a mask if any.
fn is_network(text: &str) -> bool {
    let (address, prefix) = text.split_once('/').unwrap_or((text, "0"));
    address.parse::<IpAddr>().is_ok_and(|address| {
        let bits = if address.is_ipv4() { 32 } else { 128 };
        prefix.parse::<u8>().is_ok_and(|length| length <= bits) || prefix.parse::<Ipv4Addr>().is_ok()
    })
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
        // The validator sees a duration in milliseconds.
        if is_duration(keywords) {
            match keywords.get_mut("type") {
                Some(Json::Array(types)) => types.iter_mut().for_each(string_to_number),
                Some(name) => string_to_number(name),
                None => {}
            }
        }
        // It sees a byte size as its number.
        if Unit::of(keywords) == Some(Unit::Bytes)
            && let Some(Json::Array(types)) = keywords.get_mut("type")
        {
            types.retain(|name| name != "string");
        }
    });
}

/// zod exports a duration as the number that it becomes, and it is written as text. So may a byte size be.
pub(super) fn allow_durations_as_text(schema: &mut Json) {
    for_each_schema(schema, &|keywords| {
        if Unit::of(keywords).is_some()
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

pub(super) fn for_each_schema(schema: &mut Json, change: &dyn Fn(&mut Map<String, Json>)) {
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

/// Visits the same schemas as [`for_each_schema`], in the same order.
pub(super) fn visit_schemas<'a>(schema: &'a Json, visit: &mut dyn FnMut(&'a Json)) {
    match schema {
        Json::Array(schemas) => schemas.iter().for_each(|schema| visit_schemas(schema, visit)),
        Json::Object(keywords) => {
            visit(schema);
            for (keyword, value) in keywords.iter().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                match value {
                    Json::Object(named) if NAMED.contains(&keyword.as_str()) => {
                        named.values().for_each(|schema| visit_schemas(schema, visit));
                    }
                    _ => visit_schemas(value, visit),
                }
            }
        }
        _ => {}
    }
}

fn is_duration(keywords: &Map<String, Json>) -> bool {
    Unit::of(keywords) == Some(Unit::Duration)
}

fn string_to_number(name: &mut Json) {
    if name == "string" {
        *name = "number".into();
    }
}
