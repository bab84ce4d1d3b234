//! Values that cannot be a secret, although their name or their section looks like one.

use super::key::{Level, is_label, is_quantity, snake_case, words_backwards};
use crate::{SignedDuration, Value};

const SWITCHES: [&str; 12] =
    ["true", "false", "yes", "no", "on", "off", "none", "basic", "enabled", "disabled", "required", "optional"];

/// A number below this is too short to be even a PIN.
const SMALL: f64 = 1000.0;

/// `name` is the scalar's own, and `level` is that of its name or its section, whichever is higher.
pub(super) fn is_harmless(name: &str, value: &Value, level: Level) -> bool {
    let text = value.as_str().map_or("", default_or_text);
    if matches!(value, Value::Bool(_)) || is_switch(text) {
        return true;
    }
    let number = match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        // A variable or a server gives a number as text. A leading zero suggests a PIN.
        _ if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
            && (text == "0" || !text.starts_with('0')) =>
        {
            text.parse().ok()
        }
        _ => None,
    };
    let name = snake_case(name);
    let last = words_backwards(&name).next().unwrap_or_default();
    let is_doubtful = level < Level::Secret;
    match last {
        _ if is_quantity(last) => number.is_some() || SignedDuration::parse(text).is_some(),
        "file" | "files" | "filename" | "path" | "paths" | "dir" | "directory" | "location" => is_file_path(text),
        _ if !is_doubtful => false,
        // The whole of a `secret_url` or a `webhook_url` is the secret.
        "url" | "uri" | "endpoint" | "pass" => !name.contains("secret") && !name.contains("hook") && is_plain_url(text),
        "env" | "var" => text.contains('_') && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'),
        "header" => text.eq_ignore_ascii_case("authorization") || text.starts_with("X-") && !text.contains([':', ' ']),
        _ => is_label(last) || number.is_some_and(|number| number.abs() < SMALL),
    }
}

pub(super) fn is_switch(text: &str) -> bool {
    SWITCHES.iter().any(|switch| text.eq_ignore_ascii_case(switch))
}

/// A stored value keeps its templates, and `${MIN_LENGTH:-8}` is as harmless as `8`.
pub(super) fn default_or_text(text: &str) -> &str {
    let inside = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once(':'));
    match inside {
        Some((name, default)) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
            default.strip_prefix('-').unwrap_or(default)
        }
        _ => text,
    }
}

/// Base64 may start with a slash too, but it has no dot, and seldom goes without a capital.
pub fn is_file_path(text: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start));
    let has_extension = [".pem", ".key", ".json", ".txt", ".p12", ".jks"].iter().any(|end| text.ends_with(end));
    (has_extension || is_rooted && (text.contains('.') || !text.contains(char::is_uppercase)))
        && !text.contains(['=', '\n'])
}

fn is_plain_url(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://")) && !text.contains(['=', '?', '#', ' '])
}
