//! JSON goes through the YAML parser, which alone would misread some of it: a `//` comment would become part of the
//! next key. So comments are blanked first, and checks on the events refuse what JSON does not have.

use std::borrow::Cow;

use granit_parser::{Event, StructureStyle};

use super::{Fault, closing_brace, decode::position_after, scalar};
use crate::Value;

/// Puts a space in place of each character of a comment, so that positions hold.
pub(super) fn without_comments(text: &str) -> Result<Cow<'_, str>, Box<Fault>> {
    let (mut blanked, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(offset) = text.as_bytes()[at..].iter().position(|byte| matches!(byte, b'"' | b'$' | b'/')) {
        at += offset;
        let rest = &text[at..];
        let comment = match rest.as_bytes() {
            [b'/', b'/', ..] => &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())],
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(end) => &rest[..end + 4],
                None => return Err(Fault::syntax("this comment has no closing '*/'", position_after(&text[..at]))),
            },
            other => {
                at += match other[0] {
                    b'"' => string_length(rest),
                    b'$' => bare_reference_length(rest),
                    _ => 1,
                };
                continue;
            }
        };
        blanked.push_str(&text[copied..at]);
        blanked.extend(comment.chars().map(|c| if matches!(c, '\n' | '\r') { c } else { ' ' }));
        at += comment.len();
        copied = at;
    }
    Ok(if copied == 0 { text.into() } else { (blanked + &text[copied..]).into() })
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closing = text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |at| at + 1)
}

/// A bare value such as `${URL:-http://db}/*` keeps its slashes, so a comment after it needs a space or a comma.
fn bare_reference_length(text: &str) -> usize {
    let end =
        text.strip_prefix("${").map_or(Some(1), |body| closing_brace(body).map(|at| at + 3)).unwrap_or(text.len());
    let is_end = |c: char| c.is_ascii_whitespace() || matches!(c, ',' | '}' | ']' | '$');
    text[end..].find(is_end).map_or(text.len(), |length| end + length)
}

pub(super) fn check(event: &Event<'_>, is_key: bool) -> Result<(), &'static str> {
    match event {
        Event::Scalar { anchor_id: 0, tag: None, style, .. } if style.is_double_quoted() => Ok(()),
        Event::Scalar { .. } if is_key => Err("a JSON key needs double quotes"),
        Event::Scalar { style, .. } if style.is_omitted() => Err("expected a JSON value"),
        Event::Scalar { anchor_id: 0, tag: None, style, value, .. } if style.is_plain() && is_bare_value(value) => {
            Ok(())
        }
        Event::Scalar { value, .. } if value == "NaN" || value.ends_with("Infinity") => {
            Err("JSON has no NaN or Infinity")
        }
        Event::Scalar { .. } => {
            Err("expected a JSON value; a string needs double quotes, and values a comma between them")
        }
        Event::MappingStart { anchor_id: 0, tag: None, style: StructureStyle::Flow, .. }
        | Event::SequenceStart { anchor_id: 0, tag: None, style: StructureStyle::Flow, .. } => Ok(()),
        Event::MappingStart { .. } | Event::SequenceStart { .. } | Event::Alias { .. } => {
            Err("this is not JSON, which starts an object with '{'")
        }
        _ => Ok(()),
    }
}

fn is_bare_value(text: &str) -> bool {
    scalar::is_decimal(text) || text.starts_with('$') || !matches!(scalar::resolve_plain(text), Value::String(_))
}
