//! The parser's errors, in words that say what to change and quote nothing from the file.

use granit_parser::{ErrorKind, Marker, ScanError};

use super::Fault;
use crate::{limits, tree::Position};

pub(super) const CONTROL_CHARACTER: &str =
    "a control character cannot stand here; write it as an escape inside double quotes";

pub(super) const NO_BREAK_SPACE: &str =
    "a no-break space, as text copied from a web page has, stands where YAML needs a plain one; retype it";

#[inline]
pub(super) fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

#[cold]
pub(super) fn fault(error: &ScanError, text: &str) -> Box<Fault> {
    if let Some(position) = no_break_space_near(text, error.marker().line()) {
        return Fault::syntax(NO_BREAK_SPACE, position);
    }
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => {
            let mut fault = Fault::syntax(limits::too_deep(), position(error.marker()));
            fault.is_syntax = false;
            return fault;
        }
        ErrorKind::UnknownAnchor => "an alias has no anchor before it; quote a value that starts with '*'".into(),
        ErrorKind::UnexpectedCharacter { character, .. } if character.is_control() => CONTROL_CHARACTER.into(),
        ErrorKind::UnexpectedCharacter { character: '`', .. } if error.marker().col() == 0 => {
            "a line cannot start with a backtick; remove the Markdown fence".into()
        }
        ErrorKind::UnexpectedCharacter { .. } => "a value cannot start with this character; put it in quotes".into(),
        ErrorKind::TabInIndentation | ErrorKind::TabInBlockIndentation | ErrorKind::TabNotAllowed => {
            "a tab cannot indent YAML; use spaces".into()
        }
        ErrorKind::MappingValueNotAllowed => {
            "unexpected ':'; check this line's indentation, or quote a value that holds ': '".into()
        }
        ErrorKind::UnknownQuotedScalarEscape => {
            "unknown escape in double quotes; write '\\\\' for a backslash, or use single quotes".into()
        }
        _ => format!("bad syntax: {}", error.info()),
    };
    Fault::syntax(message, position(error.marker()))
}

/// Whether unquoted text at the start of a line was meant as `key: value` or `- item`, or as indented.
pub(super) fn has_no_break_space(line: &str) -> bool {
    let mut words = line.splitn(2, [' ', '\u{A0}']);
    let first = words.next().unwrap_or_default();
    (first.is_empty() || first == "-" || first.ends_with(':')) && line[first.len()..].starts_with('\u{A0}')
}

/// The parser reads such a line as the start of a long value, and fails on the next.
fn no_break_space_near(text: &str, line: usize) -> Option<Position> {
    let mut nearby = text.lines().zip(1..).take(line).skip(line.saturating_sub(2));
    let (found, line) = nearby.find(|(line, _)| has_no_break_space(line.trim_start_matches(' ')))?;
    Some(Position { line, column: found.chars().position(|character| character == '\u{A0}')? as u32 + 1 })
}
