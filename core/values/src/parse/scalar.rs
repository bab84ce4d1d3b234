//! The YAML 1.2 core schema: what an unquoted or tagged scalar means.

use crate::{Value, numeral::is_digits, tree::CoreTag};

impl CoreTag {
    pub(super) fn from_suffix(suffix: &str) -> Option<CoreTag> {
        use CoreTag::*;
        [Str, Int, Float, Bool, Null, Seq, Map].into_iter().find(|tag| tag.describe().0 == suffix)
    }

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            CoreTag::Str => ("str", "a string"),
            CoreTag::Int => ("int", "an integer of 64 bits"),
            CoreTag::Float => ("float", "a number"),
            CoreTag::Bool => ("bool", "true or false"),
            CoreTag::Null => ("null", "null"),
            CoreTag::Seq => ("seq", "a list, or one reference to a variable that holds one such as [a, b]"),
            CoreTag::Map => ("map", "a map, or one reference to a variable that holds one such as {a: 1}"),
        }
    }

    pub fn misfit(self) -> String {
        let (suffix, expected) = self.describe();
        format!("the value does not fit its tag !!{suffix}, which takes {expected}")
    }

    /// The scalar that `text` spells under this tag.
    pub fn resolve(self, text: &str) -> Option<Value> {
        match self {
            CoreTag::Str => Some(text.into()),
            CoreTag::Int => integer(text).map(Value::Int),
            CoreTag::Float => integer(text).map(Value::Int).or_else(|| float(text)),
            CoreTag::Bool => boolean(text),
            CoreTag::Null => null(text),
            CoreTag::Seq | CoreTag::Map => None,
        }
    }
}

#[inline]
pub fn resolve_plain(text: &str) -> Value {
    let typed = match text.as_bytes().first() {
        Some(b'0'..=b'9' | b'-' | b'+' | b'.') => integer(text).map(Value::Int).or_else(|| float(text)),
        Some(b't' | b'T' | b'f' | b'F') => boolean(text),
        None | Some(b'n' | b'N' | b'~') => null(text),
        Some(_) => None,
    };
    typed.unwrap_or_else(|| text.into())
}

fn null(text: &str) -> Option<Value> {
    matches!(text, "" | "~" | "null" | "Null" | "NULL").then_some(Value::Null)
}

fn boolean(text: &str) -> Option<Value> {
    match text {
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        _ => None,
    }
}

fn integer(text: &str) -> Option<i64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'o', b'+' | b'-', ..] => return None,
        [b'0', b'x', ..] => (&text[2..], 16),
        [b'0', b'o', ..] => (&text[2..], 8),
        _ => return text.parse().ok(),
    };
    i64::from_str_radix(digits, radix).ok()
}

fn float(text: &str) -> Option<Value> {
    match unsigned(text) {
        ".inf" | ".Inf" | ".INF" => {
            Some(Value::Float(if text.starts_with('-') { -f64::INFINITY } else { f64::INFINITY }))
        }
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") => Some(Value::Float(f64::NAN)),
        // An integer that did not fit 64 bits must not be rounded.
        digits if is_digits(digits) => None,
        _ => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::number),
    }
}

/// Whether `text` has a number's form, however large.
pub(super) fn is_decimal(text: &str) -> bool {
    unsigned(text).starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}
