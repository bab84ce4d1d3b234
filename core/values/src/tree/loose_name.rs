//! The form of a key in which its spellings are equal.

/// Lower case, without `_ . / -`.
pub(crate) fn loose_name(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if is_separator(c) => {}
            _ if c.is_ascii() => name.push(c.to_ascii_lowercase()),
            _ => name.extend(c.to_lowercase()),
        }
    }
    name
}

/// The length of `key`'s loose name, if the loose name `name` begins with that.
pub(crate) fn begins_loosely(name: &str, key: &str) -> Option<usize> {
    if !key.is_ascii() {
        let head = loose_name(key);
        return name.starts_with(&head).then_some(head.len());
    }
    let mut letters = key.bytes().filter(|byte| !is_separator(char::from(*byte)));
    letters.try_fold(0, |at, byte| (name.as_bytes().get(at) == Some(&byte.to_ascii_lowercase())).then_some(at + 1))
}

pub(crate) fn is_separator(c: char) -> bool {
    matches!(c, '_' | '.' | '/' | '-')
}
