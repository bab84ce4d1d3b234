//! Secrets inside a longer string: a URL's password, and `password=…` in a query or connection string.

use std::{borrow::Cow, ops::Range};

use super::{MASKED_PLACEHOLDER, is_secret_field};

pub(crate) fn mask_text(text: &str) -> Cow<'_, str> {
    let secrets = secret_ranges(text);
    if secrets.is_empty() {
        return text.into();
    }
    let mut masked = String::new();
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASKED_PLACEHOLDER);
        }
        copied = copied.max(secret.end);
    }
    (masked + &text[copied..]).into()
}

pub(crate) fn holds_secret(text: &str) -> bool {
    !secret_ranges(text).is_empty()
}

/// In order of their starts; they may overlap.
pub(super) fn secret_ranges(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    if text.contains('@') {
        url_passwords(text, &mut secrets);
        secrets.extend(mysql_password(text));
    }
    parameter_values(text, &mut secrets);
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets
}

fn url_passwords(text: &str, secrets: &mut Vec<Range<usize>>) {
    let mut offset = 0;
    for (at, part) in text.split("://").enumerate() {
        if at > 0 {
            secrets.extend(url_password(part).map(|password| offset + password.start..offset + password.end));
        }
        offset += part.len() + "://".len();
    }
}

/// `url` starts after `://`. People leave `@`, `/`, `#` and spaces in a password unescaped, so where
/// its end is in doubt this takes the later one.
fn url_password(url: &str) -> Option<Range<usize>> {
    let line = url.lines().next()?;
    let colon = line.find(|character: char| matches!(character, ':' | '/' | '?' | '#') || character.is_whitespace())?;
    let rest = line[colon..].strip_prefix(':').filter(|_| !line.starts_with('['))?;
    let first_at = rest.find('@')?;
    if is_port(&rest[..first_at]) {
        return None;
    }
    let tail = rest[first_at..].split(|character: char| character == '?' || character.is_whitespace()).next()?;
    // `/@scope/package` is a path.
    let (last_at, _) = tail.rmatch_indices('@').find(|(at, _)| !tail[..*at].ends_with('/'))?;
    Some(colon + 1..colon + 1 + first_at + last_at)
}

/// Whether what follows a colon is a port and then a path, a query or more text, rather than a password.
fn is_port(text: &str) -> bool {
    let after = text.trim_start_matches(|character: char| character.is_ascii_digit());
    text[..text.len() - after.len()].parse::<u16>().is_ok() && after.starts_with(['/', '?', ',', ';', ' '])
}

/// `user:password@tcp(host)/db`, which has no scheme.
fn mysql_password(text: &str) -> Option<Range<usize>> {
    let end = text.rfind("@tcp(").or_else(|| text.rfind("@unix("))?;
    let colon = text[..end].find(':')?;
    (!text[colon..].starts_with("://")).then_some(colon + 1..end)
}

fn parameter_values(text: &str, secrets: &mut Vec<Range<usize>>) {
    let has_semicolons = text.contains(';');
    let mut searched = 0;
    while let Some(equals) = text[searched..].find('=').map(|at| searched + at) {
        let through_name = text[..equals].trim_end_matches(' ');
        let before = through_name.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
        let name = through_name[before.len()..].trim_start_matches('-');
        searched = equals + 1;
        // ODBC spells it `Pwd`.
        if is_secret_field(name) || name.eq_ignore_ascii_case("pwd") {
            let is_spaced = through_name.len() < equals;
            let value = if is_spaced { text[searched..].trim_start_matches(' ') } else { &text[searched..] };
            let start = text.len() - value.len();
            searched = start + value_length(value, before.ends_with(['?', '&']), has_semicolons);
            secrets.push(start..searched);
        }
    }
}

fn value_length(value: &str, is_in_query: bool, has_semicolons: bool) -> usize {
    let quoted = match value.bytes().next() {
        Some(quote @ (b'\'' | b'"')) => quoted_length(value, quote),
        Some(b'{') => quoted_length(value, b'}'),
        _ => 0,
    };
    let ends_value = |character: char| match character {
        '\n' | '\r' => true,
        '&' => is_in_query,
        ';' => !is_in_query,
        _ => character.is_whitespace() && !has_semicolons,
    };
    value[quoted..].find(ends_value).map_or(value.len(), |length| quoted + length)
}

/// Through the closing quote. A backslash before a quote, or a second quote, escapes it.
fn quoted_length(value: &str, closing: u8) -> usize {
    let bytes = value.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match bytes[at] {
            byte if (byte == b'\\' || byte == closing) && bytes.get(at + 1) == Some(&closing) => at += 2,
            byte if byte == closing => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}
