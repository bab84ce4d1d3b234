//! A second try for two things that the parser refuses and files may hold: an unquoted reference inside
//! `[ ]` or `{ }`, and the control characters that JSON leaves unescaped in a string.
//!
//! Each offending character is swapped for a private-use one, so positions hold, and each scalar is swapped back.

use std::ops::RangeInclusive;

/// A stand-in keeps the low byte of the character that it hides.
const STAND_INS: RangeInclusive<char> = '\u{10FE00}'..='\u{10FEFF}';
/// How a double-quoted string could spell a stand-in, in lower case.
const ESCAPED_STAND_IN: &str = "\\u0010fe";

/// `None` if there is nothing to escape, or if doing so could not be undone.
pub(super) fn escape(text: &str, hides_references: bool) -> Option<String> {
    let has_candidates = if hides_references { text.contains("${") } else { text.contains(needs_quotes) };
    if !has_candidates
        || text.contains(|c| STAND_INS.contains(&c))
        || text.to_ascii_lowercase().contains(ESCAPED_STAND_IN)
    {
        return None;
    }
    let mut escaped = String::with_capacity(text.len());
    let mut copy = |part: &str, is_reference: bool| {
        let is_hidden = |c| needs_quotes(c) || (is_reference && matches!(c, '{' | '}' | '[' | ']' | ','));
        escaped.extend(part.chars().map(|c| if is_hidden(c) { with_low_byte(*STAND_INS.start(), c) } else { c }));
    };
    for mut line in text.split_inclusive(['\n', '\r']) {
        while let Some((start, end)) = first_reference(line).filter(|_| hides_references) {
            copy(&line[..start], false);
            copy(&line[start..end], true);
            line = &line[end..];
        }
        copy(line, false);
    }
    Some(escaped)
}

pub(super) fn restore(text: &str) -> String {
    let original = |stand_in| with_low_byte(if stand_in >= '\u{10FEFE}' { '\u{FF00}' } else { '\0' }, stand_in);
    text.chars().map(|c| if STAND_INS.contains(&c) { original(c) } else { c }).collect()
}

/// Whether YAML and JSON allow the character inside quotes only.
pub(super) fn needs_quotes(character: char) -> bool {
    matches!(character, '\u{7F}'..='\u{84}' | '\u{86}'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}')
}

fn with_low_byte(base: char, donor: char) -> char {
    char::from_u32(base as u32 | (donor as u32 & 0xFF)).expect("no block used here holds a surrogate")
}

fn first_reference(line: &str) -> Option<(usize, usize)> {
    let start = line.find("${")?;
    Some((start, start + 2 + closing_brace(&line[start + 2..])? + 1))
}

/// The offset of the brace that closes one opened just before `text`.
pub(crate) fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1_usize;
    text.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        depth == 0
    })
}
