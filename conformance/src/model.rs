//! A second, plain statement of the main rules, for well-formed input. It shares no code with the
//! library, so that an error common to all four languages still shows.

use crate::case::Variables;
use crate::datum::Datum;

/// Expands references; `Err` names the first unset variable.
pub fn substitute(text: &str, variables: &Variables) -> Result<String, String> {
    let Some((before, after)) = text.split_once('$') else {
        return Ok(text.to_owned());
    };
    let (expansion, rest) = match reference(after) {
        Some((name, default, rest)) => match (variables.get(name), default) {
            (Some(value), None) => (value.as_str(), rest),
            (Some(value), Some(_)) if !value.is_empty() => (value.as_str(), rest),
            (_, Some(default)) => (default, rest),
            (None, None) => return Err(name.to_owned()),
        },
        None => ("$", after.strip_prefix('$').unwrap_or(after)),
    };
    Ok(format!("{before}{expansion}{}", substitute(rest, variables)?))
}

/// Splits `{NAME:-default}rest`, the text after a dollar sign.
pub fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, rest) = text.strip_prefix('{')?.split_once('}')?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then_some((name, default, rest))
}

pub fn escape_key(key: &str) -> String {
    key.replace('\\', "\\\\").replace('.', "\\.").replace('[', "\\[")
}

pub fn child_path(parent: &str, key: &str) -> String {
    if parent.is_empty() { escape_key(key) } else { format!("{parent}.{}", escape_key(key)) }
}

/// What a typed getter gives for `value`; `None` is a type mismatch.
pub fn convert(getter: &str, value: &Datum) -> Option<Datum> {
    match (getter, value) {
        ("get_string", Datum::Text(_))
        | ("get_int", Datum::Int(_))
        | ("get_number", Datum::Int(_) | Datum::Float(_))
        | ("get_bool", Datum::Bool(_))
        | ("get_list", Datum::List(_)) => Some(value.clone()),
        ("get_int", Datum::Text(text)) if !text.starts_with('+') => {
            text.parse::<i64>().ok().map(|integer| Datum::Int(integer.into()))
        }
        ("get_number", Datum::Text(text)) if is_decimal(text) => {
            text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Datum::Float)
        }
        ("get_bool", Datum::Text(text)) => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => Some(Datum::Bool(true)),
            "false" | "no" | "0" => Some(Datum::Bool(false)),
            _ => None,
        },
        _ => None,
    }
}

/// Rules out what Rust's own float syntax adds: `+1`, `.5`, `5.`, `inf` and `nan`.
fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default();
    mantissa.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
}
