//! The parser's errors, in words that say what to change and quote nothing from the file.

use granit_parser::{ErrorKind, Marker, Parser, ScanError};

use super::Fault;
use crate::{limits, tree::Position};

pub(super) const CONTROL_CHARACTER: &str =
    "a control character cannot stand here; write it as an escape inside double quotes";

pub(super) const NO_BREAK_SPACE: &str =
    "a no-break space, as text copied from a web page has, stands where YAML needs a plain one; retype it";

pub(super) const FENCE: &str = "a line cannot start with a backtick; remove the Markdown fence";

const TAB: &str = "a tab cannot indent YAML; use spaces";

#[inline]
pub(super) fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

#[cold]
pub(super) fn fault(error: &ScanError, text: &str) -> Box<Fault> {
    if let Some(position) = no_break_space_near(text, error.marker().line()) {
        return Fault::syntax(NO_BREAK_SPACE, position);
    }
    if let Some(fault) = cause_on_another_line(error, text) {
        return fault;
    }
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => {
            let mut fault = Fault::syntax(limits::too_deep(), position(error.marker()));
            fault.is_syntax = false;
            return fault;
        }
        ErrorKind::UnknownAnchor => "an alias has no anchor before it; quote a value that starts with '*'".into(),
        ErrorKind::UnexpectedCharacter { character, .. } if character.is_control() => CONTROL_CHARACTER.into(),
        ErrorKind::UnexpectedCharacter { character: '`', .. } if error.marker().col() == 0 => FENCE.into(),
        ErrorKind::UnexpectedCharacter { .. } => "a value cannot start with this character; put it in quotes".into(),
        ErrorKind::TabInIndentation | ErrorKind::TabInBlockIndentation | ErrorKind::TabNotAllowed => TAB.into(),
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

/// A value may run over several lines, so the parser notices some slips on a line that is not at fault.
fn cause_on_another_line(error: &ScanError, text: &str) -> Option<Box<Fault>> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (above, below) = lines.split_at_checked(error.marker().line().checked_sub(1)?)?;
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let start = |at: usize| Position { line: at as u32 + 1, column: indent(lines[at]) as u32 + 1 };
    let is_block_key = |line: &str| line.trim_start_matches([' ', '-']).starts_with(char::is_alphabetic);
    let here = *below.first()?;
    if matches!(error.kind(), ErrorKind::TabInPlainScalar) {
        let after = below.iter().skip(1).position(|line| line[indent(line)..].starts_with('\t'))?;
        return Some(Fault::syntax(TAB, start(above.len() + 1 + after)));
    }
    match Parser::new_from_str(&above.concat()).find_map(Result::err) {
        Some(open) => {
            let opening = *above.get(open.marker().line().checked_sub(1)?)?;
            // The failing line is back at the level of the key whose value was left open.
            let level = opening.len() - opening.trim_start_matches([' ', '-']).len();
            let has_moved_on = is_block_key(opening) && is_block_key(here) && indent(here) <= level;
            let message = match open.kind() {
                ErrorKind::UnclosedQuotedScalar => "bad syntax: unclosed quote",
                ErrorKind::UnclosedFlowCollection { .. } => "bad syntax: unclosed bracket",
                _ => return None,
            };
            has_moved_on.then(|| Fault::syntax(message, position(open.marker())))
        }
        None if matches!(error.kind(), ErrorKind::MappingValueNotAllowed) => {
            let at = above.iter().rposition(|line| !line.trim().is_empty())?;
            let line = above[at];
            let lacks_colon = line.trim_start().starts_with(char::is_alphabetic) && !line.contains(": ");
            (lacks_colon && !line.trim_end().ends_with(':') && indent(line) == indent(here))
                .then(|| Fault::syntax("a key needs ': ' between it and its value", start(at)))
        }
        None => None,
    }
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
