use std::borrow::Cow;

use super::Fault;
use crate::tree::Position;

const NOT_TEXT: &str = "the file is not UTF-8, nor UTF-16 with a byte-order mark; save it as UTF-8";

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Box<Fault>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark, and a binary file, can be valid UTF-8 full of NULs.
    match text.find(if malformed { char::REPLACEMENT_CHARACTER } else { '\0' }) {
        Some(offset) => Err(Fault::syntax(NOT_TEXT, position_after(&text[..offset]))),
        None => Ok(text),
    }
}

pub(super) fn position_after(text: &str) -> Position {
    let breaks = text.matches(['\r', '\n']).count() - text.matches("\r\n").count();
    let last_line = text.rsplit(['\r', '\n']).next().unwrap_or_default();
    Position { line: breaks as u32 + 1, column: last_line.chars().count() as u32 + 1 }
}
