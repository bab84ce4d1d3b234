//! Writes values as YAML.

use std::{borrow::Cow, fmt::Write};

use super::children;
use crate::{SignedDuration, Value, path::Segment};

/// YAML allows 1,024 characters in a key before it needs `? `.
const SIMPLE_KEY_BYTES: usize = 1000;

/// Words that YAML 1.2, or a reader of YAML 1.1, takes for something other than a string.
const RESERVED: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

type Comment<'a> = &'a dyn Fn(&[Segment]) -> Option<String>;

/// A YAML document that loads back to `value`, substitution included. It masks nothing, and
/// it escapes every [unprintable](is_unprintable) character.
pub fn to_yaml(value: &Value) -> String {
    annotated(value, Vec::new(), &|_| None)
}

/// As [`to_yaml`], for a file whose `${…}` are meant as references.
pub fn to_verbatim_yaml(value: &Value) -> String {
    let mut writer = Writer { yaml: String::new(), path: Vec::new(), comment: &|_| None, escapes: false };
    writer.block(value, 0);
    writer.yaml
}

/// `value` on one line, for a message. Unlike [`to_yaml`], it leaves `$` as it is.
pub fn to_inline(value: &Value) -> String {
    let mut line = String::new();
    inline(&mut line, value, false);
    line
}

/// Whether a character can drive a terminal, break a line, or hide or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}')
        || matches!(character, '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// `comment` is asked about each leaf, by its path from `base`.
pub(super) fn annotated(value: &Value, base: Vec<Segment>, comment: Comment<'_>) -> String {
    let mut writer = Writer { yaml: String::new(), path: base, comment, escapes: true };
    writer.block(value, 0);
    writer.yaml
}

struct Writer<'a> {
    yaml: String,
    path: Vec<Segment>,
    comment: Comment<'a>,
    escapes: bool,
}

impl Writer<'_> {
    /// The first line is already indented.
    fn block(&mut self, value: &Value, indent: usize) {
        if is_leaf(value) {
            return self.leaf(value);
        }
        for (at, (step, child)) in children(value).enumerate() {
            if at > 0 {
                self.indent(indent);
            }
            match &step {
                Segment::Key(key) => self.key(key, indent, is_leaf(&child.value)),
                _ => self.yaml.push_str("- "),
            }
            self.path.push(step);
            match child.spelling() {
                Some(spelling) => {
                    self.yaml.push_str(spelling);
                    self.end_leaf();
                }
                None => self.block(&child.value, indent + 2),
            }
            self.path.pop();
        }
    }

    fn key(&mut self, key: &str, indent: usize, has_leaf: bool) {
        let start = self.yaml.len();
        string(&mut self.yaml, key, false);
        if self.yaml.len() - start > SIMPLE_KEY_BYTES {
            self.yaml.insert_str(start, "? ");
            self.yaml.push('\n');
            self.indent(indent);
        }
        if has_leaf {
            self.yaml.push_str(": ");
        } else {
            self.yaml.push_str(":\n");
            self.indent(indent + 2);
        }
    }

    fn leaf(&mut self, value: &Value) {
        match value {
            Value::String(text) if self.escapes => string(&mut self.yaml, &unsubstitutable(text), false),
            _ => inline(&mut self.yaml, value, false),
        }
        self.end_leaf();
    }

    fn end_leaf(&mut self) {
        if let Some(comment) = (self.comment)(&self.path) {
            self.yaml.push_str("  # ");
            comment.chars().for_each(|character| push_printable(&mut self.yaml, character));
        }
        self.yaml.push('\n');
    }

    fn indent(&mut self, width: usize) {
        self.yaml.extend(std::iter::repeat_n(' ', width));
    }
}

fn is_leaf(value: &Value) -> bool {
    value.children().next().is_none()
}

fn inline(out: &mut String, value: &Value, is_nested: bool) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => drop(write!(out, "{flag}")),
        Value::Int(number) => drop(write!(out, "{number}")),
        Value::Float(number) if number.is_nan() => out.push_str(".nan"),
        Value::Float(number) if number.is_infinite() => out.push_str(if *number < 0.0 { "-.inf" } else { ".inf" }),
        // This form always has a point or an exponent. Digits alone would load as an integer or a string.
        Value::Float(number) => drop(write!(out, "{number:?}")),
        Value::String(text) => string(out, text, is_nested),
        Value::List(_) | Value::Map(_) => {
            let [open, close] = if value.as_map().is_some() { ['{', '}'] } else { ['[', ']'] };
            out.push(open);
            for (at, (step, child)) in children(value).enumerate() {
                out.push_str(if at > 0 { ", " } else { "" });
                if let Segment::Key(key) = step {
                    string(out, &key, true);
                    out.push_str(": ");
                }
                match child.spelling() {
                    Some(spelling) => out.push_str(spelling),
                    None => inline(out, &child.value, true),
                }
            }
            out.push(close);
        }
    }
}

/// Doubles each `$` that substitution would act on.
fn unsubstitutable(text: &str) -> Cow<'_, str> {
    if !text.contains('$') {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 1);
    for (at, character) in text.char_indices() {
        escaped.push(character);
        if character == '$' && text[at + 1..].starts_with(['$', '{']) {
            escaped.push('$');
        }
    }
    escaped.into()
}

fn string(out: &mut String, text: &str, is_nested: bool) {
    if is_plain(text) && !(is_nested && text.contains([',', '[', ']', '{', '}'])) {
        return out.push_str(text);
    }
    out.push('"');
    for character in text.chars() {
        if matches!(character, '"' | '\\') {
            out.push('\\');
        }
        push_printable(out, character);
    }
    out.push('"');
}

fn push_printable(out: &mut String, character: char) {
    match character {
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        _ if is_unprintable(character) => drop(write!(out, "\\u{:04x}", character as u32)),
        _ => out.push(character),
    }
}

fn is_plain(text: &str) -> bool {
    let starts_well = text.starts_with(|first: char| first.is_alphabetic() || matches!(first, '/' | '_' | '$'))
        || (text.ends_with(char::is_alphabetic) && SignedDuration::parse(text).is_some());
    starts_well
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text
            .contains(|character: char| is_unprintable(character) || (character.is_whitespace() && character != ' '))
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
}
