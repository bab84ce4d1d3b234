//! Secrets inside a longer string, and those among them that follow a name: `password=…`, `Authorization: …`.

use std::{borrow::Cow, ops::Range};

use super::{MASKED_PLACEHOLDER, Masking, command, token, url};

pub fn mask_text(text: &str) -> Cow<'_, str> {
    Masking::BUILT_IN.mask_text(text)
}

pub fn holds_secret(text: &str) -> bool {
    !secret_ranges(text, Masking::BUILT_IN).is_empty()
}

impl Masking {
    pub fn mask_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = secret_ranges(text, self);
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
}

/// Whether the text is an address or a connection string whose only secret is its password.
pub(super) fn has_one_password(text: &str, masking: &Masking) -> bool {
    let [only] = &secret_ranges(text, masking)[..] else { return false };
    let (before, after) = (text[..only.start].to_ascii_lowercase(), &text[only.end..]);
    // A space or a second `@` after it may be more of a password that was not escaped.
    let is_in_url = before.ends_with(':') && after.starts_with('@') && !after[1..].contains(['@', ' ']);
    is_in_url || after.is_empty() && (before.ends_with("password=") || before.ends_with("pwd="))
}

/// In order of their starts; they may overlap.
pub(super) fn secret_ranges(text: &str, masking: &Masking) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    // Most values are one plain word.
    if text.bytes().any(|byte| matches!(byte, b':' | b'=' | b' ' | b'<')) {
        url::url_secrets(text, &mut secrets);
        secrets.extend(url::mysql_password(text).into_iter().chain(url::oracle_password(text)));
        secrets.extend(url::bare_login_password(text));
        command::passwords(text, &mut secrets);
        element_values(text, masking, &mut secrets);
        parameter_values(text, masking, &mut secrets);
        field_values(text, masking, &mut secrets);
        option_values(text, masking, &mut secrets);
        token::private_keys(text, &mut secrets);
        token::authorizations(text, &mut secrets);
    }
    token::issued_tokens(text, &mut secrets);
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets
}

/// The text before the name that ends `text`, and that name.
fn split_name(text: &str) -> (&str, &str) {
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
    (before, text[before.len()..].trim_start_matches('-'))
}

/// `name=value`, in a query, a connection string or a command line.
fn parameter_values(text: &str, masking: &Masking, secrets: &mut Vec<Range<usize>>) {
    let has_semicolons = text.contains(';');
    let mut searched = 0;
    while let Some(equals) = text[searched..].find('=').map(|at| searched + at) {
        let through_name = text[..equals].trim_end_matches(' ');
        let (before, name) = split_name(through_name);
        let is_in_query = before.ends_with(['?', '&']);
        // These sign a URL or stand for its login, at Google, Azure and AWS among others.
        let signs = is_in_query && (matches!(name, "key" | "code" | "sig" | "auth") || name.ends_with("ignature"));
        let cover = masking.root().named(if signs { "secret" } else { name });
        searched = equals + 1;
        if cover.may_hide() {
            let is_spaced = through_name.len() < equals;
            let value = if is_spaced { text[searched..].trim_start_matches(' ') } else { &text[searched..] };
            let start = text.len() - value.len();
            let is_option = through_name[before.len()..].starts_with('-');
            let ends: &[char] = match (is_in_query, has_semicolons && !is_option) {
                (true, true) => &['&'],
                (true, false) => &['&', ' ', '\t'],
                (false, true) => &[';'],
                _ => &[' ', '\t'],
            };
            let first = &value[..value_length(value, ends)];
            let is_secret = first.contains('=') || cover.hides(&first.into());
            // A line that starts with the name may be one assignment, whose value can hold any character.
            let starts_line = before.is_empty() || before.ends_with('\n');
            let whole = if starts_line { &value[..value_length(value, &[])] } else { first };
            let is_secret = is_secret || !whole.contains('=') && cover.hides(&whole.into());
            searched = start + if is_secret { whole.len() } else { first.len() };
            if is_secret {
                secrets.push(start..searched);
            }
        }
    }
}

/// `Name: value`, as a header, or as a field of JSON or YAML that is held as text.
fn field_values(text: &str, masking: &Masking, secrets: &mut Vec<Range<usize>>) {
    let has_lines = text.trim_end().contains('\n');
    let mut searched = 0;
    while let Some(colon) = text[searched..].find(':').map(|at| searched + at) {
        searched = colon + 1;
        let is_json = text[..colon].ends_with('"');
        let (before, name) = split_name(&text[..colon - usize::from(is_json)]);
        let value = text[searched..].trim_start_matches([' ', '\t']);
        let start = text.len() - value.len();
        let is_header =
            ["authorization", "proxy-authorization", "cookie"].iter().any(|known| name.eq_ignore_ascii_case(known))
                || name.starts_with(['X', 'x']) && name[1..].starts_with('-');
        let indent = before.trim_end_matches([' ', '\t', '-']);
        let starts_line = indent.is_empty() || indent.ends_with('\n');
        // With no space after the colon it is more likely an address, such as `token-service:8080`.
        if !(is_json || is_header || starts_line && start > searched) {
            continue;
        }
        let cover = masking.root().named(name);
        if !cover.may_hide() || value.starts_with("//") {
            continue;
        }
        let opening = before.chars().next_back().filter(|quote| !is_json && matches!(quote, '"' | '\''));
        let length = match value.bytes().next() {
            Some(quote @ (b'"' | b'\'')) => quoted_length(value, quote),
            // A block or a nested value has no end that is easy to find.
            Some(b'|' | b'>' | b'[' | b'{') if is_json || has_lines => value.len(),
            _ => value
                .find(|c| c == '\n' || Some(c) == opening || is_json && matches!(c, ',' | '}'))
                .unwrap_or(value.len()),
        };
        let value = value[..length].trim_end();
        searched = start + length;
        // A message reads like this too: `password: too short`.
        let is_sentence =
            !(is_json || is_header || has_lines) && value.contains(' ') && !value.starts_with(['"', '\'']);
        if !is_sentence && cover.hides(&value.trim_matches(['"', '\'']).into()) {
            secrets.push(start..start + value.len());
        }
    }
}

/// `--name value`, in a command line.
fn option_values(text: &str, masking: &Masking, secrets: &mut Vec<Range<usize>>) {
    let mut searched = 0;
    while let Some(dashes) = text[searched..].find("--").map(|at| searched + at) {
        let option = text[dashes..].split(char::is_whitespace).next().unwrap_or_default();
        searched = dashes + option.len();
        let value = text[searched..].trim_start_matches(' ');
        let (before, name) = split_name(option);
        let cover = masking.root().named(name);
        if before.is_empty() && cover.may_hide() && !value.starts_with("--") {
            let start = text.len() - value.len();
            searched = start + value_length(value, &[' ', '\t']);
            if cover.hides(&text[start..searched].into()) {
                secrets.push(start..searched);
            }
        }
    }
}

/// `<name>value</name>`, in XML that is held as text.
fn element_values(text: &str, masking: &Masking, secrets: &mut Vec<Range<usize>>) {
    let mut searched = 0;
    while let Some(open) = text[searched..].find('<').map(|at| searched + at + 1) {
        searched = open;
        let tag = text[open..].split(['<', '>']).next().unwrap_or_default();
        let Some(content) =
            text[open + tag.len()..].strip_prefix('>').filter(|_| !tag.ends_with('/') && !tag.starts_with('/'))
        else {
            continue;
        };
        let cover = masking.root().named(split_name(tag.split(' ').next().unwrap_or_default()).1);
        if cover.may_hide() {
            let Some(length) = content.find("</") else { return };
            let start = text.len() - content.len();
            searched = start + length;
            if cover.hides(&content[..length].trim().into()) {
                secrets.push(start..searched);
            }
        }
    }
}

/// Up to a line break or one of `ends`, outside any quotes that the value starts with.
fn value_length(value: &str, ends: &[char]) -> usize {
    let quoted = match value.bytes().next() {
        Some(quote @ (b'\'' | b'"')) => quoted_length(value, quote),
        Some(b'{') => quoted_length(value, b'}'),
        _ => 0,
    };
    let ends_value = |character: char| matches!(character, '\n' | '\r') || ends.contains(&character);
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
