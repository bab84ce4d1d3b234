//! Lets an unquoted reference stand inside `[ ]` and `{ }`, where YAML would end the value at its brace.
//!
//! Text that fails to parse is parsed again with the punctuation inside each reference swapped for
//! private-use characters, one for one so that positions hold. Each scalar is then swapped back.

const PUNCTUATION: [char; 5] = ['{', '}', '[', ']', ','];
const STAND_INS: [char; 5] = ['\u{10FFF0}', '\u{10FFF1}', '\u{10FFF2}', '\u{10FFF3}', '\u{10FFF4}'];
/// How a double-quoted string could spell a stand-in.
const ESCAPED_STAND_IN: &str = "\\u0010fff";

/// `None` if there is nothing to disguise, or if doing so could not be undone.
pub(super) fn disguise(text: &str) -> Option<String> {
    if !text.contains("${") || text.contains(STAND_INS) || text.to_ascii_lowercase().contains(ESCAPED_STAND_IN) {
        return None;
    }
    let mut disguised = String::with_capacity(text.len());
    for mut line in text.split_inclusive(['\n', '\r']) {
        while let Some((start, end)) = first_reference(line) {
            disguised.push_str(&line[..start]);
            disguised.extend(swapped(&line[start..end], &PUNCTUATION, &STAND_INS));
            line = &line[end..];
        }
        disguised.push_str(line);
    }
    Some(disguised)
}

pub(super) fn restore(text: &str) -> String {
    swapped(text, &STAND_INS, &PUNCTUATION).collect()
}

fn first_reference(line: &str) -> Option<(usize, usize)> {
    let start = line.find("${")?;
    Some((start, start + 2 + crate::substitute::closing_brace(&line[start + 2..])? + 1))
}

fn swapped(text: &str, from: &'static [char], to: &'static [char]) -> impl Iterator<Item = char> {
    text.chars().map(|character| from.iter().position(|known| *known == character).map_or(character, |at| to[at]))
}
