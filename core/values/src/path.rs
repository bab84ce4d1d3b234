//! The path grammar: `database.host`, `servers[0].port`, `servers[*]`, `labels.kubernetes\.io/zone`.

use std::fmt::Write;

use crate::{Error, Reason, Result, Text};

/// How a path spells the empty key, which dots cannot.
const EMPTY_KEY: &str = "[\"\"]";

/// One step of a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A key of a map.
    Key(Text),
    /// An item of a list.
    Index(usize),
    /// `[*]`: the whole list.
    All,
}

impl Segment {
    #[doc(hidden)]
    pub fn as_key(&self) -> Option<&str> {
        match self {
            Segment::Key(key) => Some(key),
            _ => None,
        }
    }
}

/// Splits a path into its steps. The empty path has none, and means the whole tree.
///
/// # Errors
/// `parse_error` for a malformed path.
pub fn parse_path(path: &str) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    let mut rest = path;
    while !rest.is_empty() {
        let step = match (rest.strip_prefix('.'), segments.is_empty()) {
            _ if rest.starts_with('[') => bracket(rest),
            (None, true) => key(rest),
            (Some(after_dot), false) => key(after_dot),
            (Some(_), true) => Err("a key is empty"),
            (None, false) => Err("expected '.' or '[' after ']'"),
        };
        let (segment, after) =
            step.map_err(|why| Error::new(Reason::ParseError, path, format!("malformed path: {why}")))?;
        segments.push(segment);
        rest = after;
    }
    Ok(segments)
}

fn key(text: &str) -> Result<(Segment, &str), &'static str> {
    let mut name = smol_str::SmolStrBuilder::new();
    let mut rest = text;
    loop {
        let end = rest.bytes().position(|byte| matches!(byte, b'.' | b'[' | b'\\')).unwrap_or(rest.len());
        name.push_str(&rest[..end]);
        rest = &rest[end..];
        match rest.as_bytes() {
            [b'\\', b'.' | b'[' | b']' | b'\\', ..] => name.push_str(&rest[1..2]),
            [b'\\', ..] => return Err("'\\' must be followed by '.', '[' or '\\'"),
            _ if rest.len() == text.len() => return Err("a key is empty"),
            _ => return Ok((Segment::Key(name.finish()), rest)),
        }
        rest = &rest[2..];
    }
}

fn bracket(text: &str) -> Result<(Segment, &str), &'static str> {
    if let Some(rest) = text.strip_prefix(EMPTY_KEY) {
        return Ok((Segment::Key(Text::default()), rest));
    }
    let (inside, rest) = text[1..].split_once(']').ok_or("'[' is not closed; write '\\[' for one in a key")?;
    if inside == "*" {
        Ok((Segment::All, rest))
    } else if !inside.is_empty() && inside.bytes().all(|byte| byte.is_ascii_digit()) {
        // An index too large for the machine is past the end of any list.
        Ok((Segment::Index(inside.parse().unwrap_or(usize::MAX)), rest))
    } else {
        Err("an index is '*' or a whole number from 0; write '\\[' for a '[' in a key")
    }
}

/// Writes steps as a path that [`parse_path`] reads back.
pub fn format_path(segments: &[Segment]) -> String {
    let mut path = String::new();
    for segment in segments {
        match segment {
            Segment::Key(key) => push_key(&mut path, key),
            Segment::Index(index) => drop(write!(path, "[{index}]")),
            Segment::All => path.push_str("[*]"),
        }
    }
    path
}

/// `path` as seen from the root, when it was written relative to `prefix`.
pub fn join(prefix: &str, path: &str) -> String {
    let dot = if prefix.is_empty() || path.is_empty() || path.starts_with('[') { "" } else { "." };
    format!("{prefix}{dot}{path}")
}

/// Adds a key to the end of a path.
pub(crate) fn push_key(path: &mut String, key: &str) {
    if key.is_empty() {
        return path.push_str(EMPTY_KEY);
    }
    path.extend((!path.is_empty()).then_some('.'));
    let mut copied = 0;
    for (at, _) in key.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'.' | b'[' | b'\\')) {
        path.extend([&key[copied..at], "\\"]);
        copied = at;
    }
    path.push_str(&key[copied..]);
}
