//! The grammar of `${secret:scheme:path[?query][#field][:-default]}`.

use std::{fmt, sync::Arc};

use percent_encoding::percent_decode_str;

use super::{Address, Reference};
use crate::{Text, mask};

pub fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// The scheme of a secret source that only one layer may use. No written reference can spell it.
pub fn private_scheme(scheme: &str, layer: u64) -> Text {
    format!("{scheme}@{layer}").into()
}

impl Reference {
    /// Parses what follows `${secret:`.
    pub fn parse(text: &str, is_whole_value: bool) -> Result<Reference, &'static str> {
        let (body, after) = text.split_once('}').ok_or("it has no closing brace")?;
        if !is_whole_value || !after.is_empty() {
            return Err("it must be the whole value, with no text around it");
        }
        let (scheme, rest) = body.split_once(':').ok_or("expected ${secret:scheme:path}")?;
        if !is_scheme(scheme) {
            return Err("a scheme is a lower-case letter, then lower-case letters, digits or '_'");
        }
        let (path, rest) = unescape_until(rest, &["?", "#", ":-"]);
        let (query, rest) = part(rest, '?', &["#", ":-"]);
        let (field, rest) = part(rest, '#', &[":-"]);
        if path.is_empty() {
            return Err("the path is empty");
        }
        if field.as_deref() == Some("") {
            return Err("no field follows '#'; write '##' for a literal one");
        }
        let query = query.map_or(Ok(Vec::new()), |query| parse_query(&query))?;
        let address = Arc::new(Address { scheme: scheme.into(), path, query, field });
        Ok(Reference { address, default: rest.strip_prefix(":-").map(Text::from) })
    }
}

fn part<'a>(text: &'a str, lead: char, ends: &[&str]) -> (Option<String>, &'a str) {
    let Some(text) = text.strip_prefix(lead) else { return (None, text) };
    let (part, rest) = unescape_until(text, ends);
    (Some(part), rest)
}

/// The text before the first of `ends` that is not escaped, and the rest.
fn unescape_until<'a>(mut text: &'a str, ends: &[&str]) -> (String, &'a str) {
    let mut part = String::new();
    while let Some(next) = text.chars().next() {
        if let Some(escape) = ["??", "##", "::-"].into_iter().find(|escape| text.starts_with(escape)) {
            part.push_str(&escape[1..]);
            text = &text[escape.len()..];
        } else if ends.iter().any(|end| text.starts_with(end)) {
            break;
        } else {
            part.push(next);
            text = &text[next.len_utf8()..];
        }
    }
    (part, text)
}

fn parse_query(query: &str) -> Result<Vec<(String, String)>, &'static str> {
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into_owned()))
    };
    query.split('&').map(pair).collect::<Option<_>>().ok_or("a query is name=value; write '??' for a literal '?'")
}

impl Address {
    /// The inverse of [`resolver_path`](Self::resolver_path), as far as that has one.
    pub fn of_resolver_path(scheme: &str, text: &str) -> Address {
        let (rest, field) = text.split_once('#').map_or((text, None), |(rest, field)| (rest, Some(field.into())));
        let pairs = |query: &str| -> Option<Vec<_>> {
            query.split('&').map(|pair| pair.split_once('=').map(|(name, value)| (name.into(), value.into()))).collect()
        };
        let split = rest.split_once('?').and_then(|(path, query)| Some((path, pairs(query)?)));
        let (path, query) = split.unwrap_or((rest, Vec::new()));
        Address { scheme: scheme.into(), path: path.into(), query, field }
    }

    /// `path[?query][#field]`, unescaped: what a user's source is asked for.
    pub fn resolver_path(&self) -> String {
        let mut text = self.path.clone();
        for (at, (name, value)) in self.query.iter().enumerate() {
            text.extend([if at == 0 { "?" } else { "&" }, name, "=", value]);
        }
        text.extend(self.field.iter().flat_map(|field| ["#", field]));
        text
    }

    /// Whether a store's entry names it. Such a secret is fetched and followed from the load, as the entry is.
    pub fn is_private(&self) -> bool {
        self.scheme.contains('@')
    }

    /// The secret that the field belongs to.
    pub fn whole(&self) -> Address {
        Address { field: None, ..self.clone() }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.scheme.split('@').next().unwrap_or_default();
        write!(f, "{scheme}:{}", mask::mask_text(&self.resolver_path()))
    }
}

/// Shows no default, which is often a real password.
impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${{secret:{}}}", self.address)
    }
}
