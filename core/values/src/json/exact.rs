//! JSON in which the numbers inside a [`Value`] keep their text, as they do in a file.
//!
//! serde has no type for a number's text, and serde_json's `arbitrary_precision` would change that crate for the whole
//! program. So during a call to this module, the text crosses serde as bytes on the way out, and as a tagged string
//! on the way in. The JSON itself is ordinary. It cannot have a bare `0640`, so that is the string `"0640"` with its
//! first zero escaped, which other readers do not notice.

use std::{
    cell::Cell,
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    num::NonZeroU64,
    ops::Range,
};

use serde::{
    Serialize, Serializer,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::ser::Formatter;

use crate::{
    List, Text, Value, numeral,
    parse::resolve_plain,
    tree::{Node, Position},
};

const ESCAPED_ZERO: &str = r"\u0030";

thread_local! {
    /// Set during a call. A tag is random, so that no string in the input can pass for a number.
    static TAG: Cell<Option<NonZeroU64>> = const { Cell::new(None) };
}

fn with_tag<T>(tag: NonZeroU64, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonZeroU64>);
    impl Drop for Restore {
        fn drop(&mut self) {
            TAG.set(self.0);
        }
    }
    let _restore = Restore(TAG.replace(Some(tag)));
    work()
}

/// As [`serde_json::to_writer`].
pub fn to_writer(writer: impl Write, value: &impl Serialize) -> serde_json::Result<()> {
    struct BytesAsTheyAre;
    impl Formatter for BytesAsTheyAre {
        fn write_byte_array<W: ?Sized + Write>(&mut self, writer: &mut W, json: &[u8]) -> io::Result<()> {
            writer.write_all(json)
        }
    }
    with_tag(NonZeroU64::MIN, || value.serialize(&mut serde_json::Serializer::with_formatter(writer, BytesAsTheyAre)))
}

/// As [`serde_json::to_string`], for a type whose keys are all strings.
pub fn to_string(value: &impl Serialize) -> String {
    let mut json = Vec::with_capacity(128);
    to_writer(&mut json, value).expect("every key is a string");
    String::from_utf8(json).expect("only text was written")
}

/// As [`serde_json::from_slice`], for a type that holds any number but a plain 64-bit integer in a [`Value`].
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let numbers = spelt_numbers(json);
    if numbers.is_empty() {
        return serde_json::from_slice(json);
    }
    // Tags would move the place of a syntax error, and make a valid key of a bare number.
    serde_json::from_slice::<IgnoredAny>(json)?;
    let tag = NonZeroU64::MIN | RandomState::new().hash_one(json.len());
    let (mut tagged, mut copied) = (Vec::with_capacity(json.len()), 0);
    for (range, text) in numbers {
        tagged.extend(&json[copied..range.start]);
        tagged.extend(format!("\"{tag}:{text}\"").bytes());
        copied = range.end;
    }
    tagged.extend(&json[copied..]);
    with_tag(tag, || serde_json::from_slice(&tagged))
}

/// The node's spelling, if JSON can keep it. It has no `0x1F`, `+5` or `007`.
pub fn kept_spelling(node: &Node) -> Option<&Text> {
    let text = node.spelling()?;
    // A float that never had any text is written as `1e+20` to JSON and as `1e20` to YAML, and must come back with none.
    let is_ours = |number: f64| *text == format!("{number:?}") || *text == serde_json::json!(number).to_string();
    match node.value {
        Value::Float(number) if is_ours(number) => None,
        _ => (node.has_two_readings() || serde_json::from_str::<IgnoredAny>(text).is_ok()).then_some(text),
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match kept_spelling(self).filter(|_| TAG.get().is_some()) {
            Some(text) if self.has_two_readings() => {
                serializer.serialize_bytes(format!("\"{}\"", text.replacen('0', ESCAPED_ZERO, 1)).as_bytes())
            }
            Some(text) => serializer.serialize_bytes(text.as_bytes()),
            None => self.value.serialize(serializer),
        }
    }
}

/// A value that serde has just read, with a number in the place of each tagged string.
pub(crate) fn untagged(value: Value) -> Value {
    fn restore(value: &Value, tag: &str) -> Node {
        match value {
            Value::List(list) => Value::from(List::from_nodes(list.iter().map(|item| restore(item, tag)))).into(),
            Value::Map(map) => Value::from(map.with_nodes(|_, entry| restore(&entry.node.value, tag))).into(),
            _ => value.as_str().and_then(|text| text.strip_prefix(tag)).map_or_else(|| value.clone().into(), bare),
        }
    }
    match TAG.get() {
        Some(tag) => restore(&value, &format!("{tag}:")).value,
        None => value,
    }
}

fn bare(text: &str) -> Node {
    numeral::node(text, resolve_plain(text), Position::default())
}

/// The place and the text of each number that has a spelling. `json` may be malformed.
fn spelt_numbers(json: &[u8]) -> Vec<(Range<usize>, Text)> {
    let (mut found, mut end) = (Vec::new(), 0);
    while let Some(skipped) = json[end..].iter().position(|byte| matches!(byte, b'"' | b'-' | b'0'..=b'9')) {
        let start = end + skipped;
        let spelling = if json[start] == b'"' {
            end = end_of_string(json, start);
            let is_key = || json[end..].trim_ascii_start().starts_with(b":");
            escaped_number(&json[start..end]).filter(|_| !is_key())
        } else {
            let is_numeric = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
            end = start + json[start..].iter().take_while(is_numeric).count();
            str::from_utf8(&json[start..end]).ok().and_then(|text| kept_spelling(&bare(text)).cloned())
        };
        found.extend(spelling.map(|text| (start..end, text)));
    }
    found
}

fn end_of_string(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < json.len() && json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    json.len().min(at + 1)
}

fn escaped_number(quoted: &[u8]) -> Option<Text> {
    let is_escaped =
        |after_sign: usize| quoted.get(after_sign..).is_some_and(|rest| rest.starts_with(ESCAPED_ZERO.as_bytes()));
    let text: String = (is_escaped(1) || is_escaped(2)).then(|| serde_json::from_slice(quoted).ok())??;
    numeral::has_two_readings(&text).then(|| text.into())
}
