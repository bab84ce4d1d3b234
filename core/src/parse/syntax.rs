//! The parser's errors, in words that say what to change and quote nothing from the file.

use granit_parser::{ErrorKind, Marker, ScanError};

use super::Fault;
use crate::{limits, tree::Position};

#[inline]
pub(super) fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

#[cold]
pub(super) fn fault(error: &ScanError) -> Box<Fault> {
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => {
            let mut fault = Fault::syntax(limits::too_deep(), position(error.marker()));
            fault.is_syntax = false;
            return fault;
        }
        ErrorKind::UnknownAnchor => "an alias has no anchor before it; quote a value that starts with '*'".into(),
        ErrorKind::UnexpectedCharacter { character, .. } if character.is_control() => {
            "a control character cannot stand here; write it as an escape inside double quotes".into()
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
