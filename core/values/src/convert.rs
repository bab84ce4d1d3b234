//! What each typed getter, and each field of a section, accepts.

use std::{fmt::Display, time::Duration};

use crate::{
    List, SignedDuration, Text, Value, duration,
    numeral::{self, is_digits, without_line_end},
    tree::{MAX_SAFE_INTEGER, Node},
};

/// A type that [`Reader::get_as`](crate::Reader::get_as) can give.
pub trait FromValue: Sized {
    /// Completes "expected …" in an error.
    const EXPECTED: &'static str;

    /// Whether the type refuses a bare number that has two readings, such as `0640`.
    #[doc(hidden)]
    const IS_NUMBER: bool = false;

    /// The value as this type, if it is one or is a string that spells one.
    fn from_value(value: &Value) -> Option<Self>;

    /// Why [`from_value`](Self::from_value) refused `found`. It must not quote the value.
    fn refusal(found: &Value) -> String {
        mismatch(Self::EXPECTED, found)
    }
}

/// An integer within ±(2^53−1), which a JavaScript number holds exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SafeInt(pub i64);

/// As [`FromValue::from_value`], and by how the value was written too. The error may be [`numeral::TWO_READINGS`].
pub(crate) fn from_node<T: FromValue>(node: &Node) -> Result<T, String> {
    if is_ambiguous_as::<T>(node) {
        return Err(numeral::TWO_READINGS.into());
    }
    T::from_value(&node.value).ok_or_else(|| T::refusal(&node.value))
}

#[inline]
pub(crate) fn is_ambiguous_as<T: FromValue>(node: &Node) -> bool {
    T::IS_NUMBER && node.has_two_readings()
}

/// Whether `value` is an integer that a float would round.
pub(crate) fn would_round(value: &Value) -> bool {
    match value {
        Value::Int(number) => !numeral::holds_integer(*number as f64, || number.to_string()),
        Value::String(text) => {
            let text = without_line_end(text);
            is_digits(text.strip_prefix('-').unwrap_or(text))
                && !text.parse().is_ok_and(|number| numeral::holds_integer(number, || text.to_string()))
        }
        _ => false,
    }
}

/// Says that `found` is not what was `expected`, without quoting it.
pub fn mismatch(expected: &str, found: &Value) -> String {
    misread(expected, found, "a string")
}

/// As [`mismatch`], for a type that a string can spell. `fault` describes a string that does not.
pub(crate) fn misread(expected: &str, found: &Value, fault: &str) -> String {
    let found = match found {
        Value::String(text) if text.is_empty() => "an empty string",
        Value::String(text) if text.trim().len() < without_line_end(text).len() => {
            "a string with space or a line break around it"
        }
        Value::String(_) => fault,
        _ => found.kind(),
    };
    format!("expected {expected}, found {found}")
}

pub(crate) const LIST_ADVICE: &str = "; write a list as [a, b], and put the tag !!seq before a variable that holds one";
pub(crate) const MAP_ADVICE: &str =
    "; write a map as {key: value}, and put the tag !!map before a variable that holds one";

pub(crate) fn not_a_list(found: &Value) -> String {
    mismatch("a list", found) + if found.as_str().is_some() { LIST_ADVICE } else { "" }
}

pub(crate) fn not_a_map(found: &Value) -> String {
    mismatch("a map", found) + if found.as_str().is_some() { MAP_ADVICE } else { "" }
}

fn not_an_integer(found: &Value) -> String {
    let text = found.as_str().map_or("", without_line_end);
    if is_digits(text.strip_prefix('-').unwrap_or(text)) {
        return out_of_range(i64::MIN, i64::MAX) + ", found one outside that range";
    }
    let fault =
        if is_decimal(text) { "a number with a point or an exponent" } else { "a string with other characters" };
    misread(i64::EXPECTED, found, fault) + "; write only digits, such as 8080 or -1"
}

fn not_a_number(found: &Value) -> String {
    if would_round(found) {
        "expected a number, found an integer that a 64-bit float would round; read it as an integer".into()
    } else if found.as_str().is_some_and(|text| is_decimal(without_line_end(text))) {
        "expected a number, found one that is too large for a 64-bit float".into()
    } else {
        misread(f64::EXPECTED, found, "a string with other characters") + "; write it as in 25, -0.5 or 1e-3"
    }
}

fn not_a_duration(found: &Value) -> String {
    let (fault, advice) = match found {
        Value::Int(_) | Value::Float(_) => duration::NO_UNIT,
        _ => duration::fault(found.as_str().unwrap_or_default().trim()),
    };
    format!("{}; {advice}", misread("a duration", found, fault))
}

pub(crate) fn out_of_range(min: impl Display, max: impl Display) -> String {
    format!("expected an integer from {min} to {max}")
}

pub(crate) fn is_number_or_bool(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_))
}

/// `-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`
fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    is_digits(whole) && is_digits(fraction) && is_digits(exponent.strip_prefix(['-', '+']).unwrap_or(exponent))
}

macro_rules! conversions {
    ($($type:ty, $expected:expr, $(is_number $is_number:literal,)? |$value:ident| $body:expr $(, refusal $refusal:expr)?;)*) => {$(
        impl FromValue for $type {
            const EXPECTED: &'static str = $expected;
            $(const IS_NUMBER: bool = $is_number;)?

            #[inline]
            fn from_value($value: &Value) -> Option<Self> {
                $body
            }

            $(fn refusal($value: &Value) -> String {
                $refusal
            })?
        }
    )*};
}

conversions! {
    Value, "a value", |value| Some(value.clone());
    List, "a list", |value| value.as_list().cloned(), refusal not_a_list(value);
    String, Text::EXPECTED, |value| value.as_str().map(str::to_owned), refusal Text::refusal(value);
    Text, "a string", |value| match value {
        Value::String(text) => Some(text.clone()),
        _ => None,
    }, refusal mismatch(Self::EXPECTED, value) + if is_number_or_bool(value) { "; put it in quotes" } else { "" };
    i64, "an integer", is_number true, |value| match value {
        Value::Int(number) => Some(*number),
        Value::String(text) if !text.starts_with('+') => without_line_end(text).parse().ok(),
        _ => None,
    }, refusal not_an_integer(value);
    SafeInt, "an integer", is_number true, |value| {
        i64::from_value(value).filter(|number| (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(number)).map(SafeInt)
    }, refusal match i64::from_value(value) {
        Some(_) => out_of_range(-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER),
        None => i64::refusal(value),
    };
    f64, "a number", is_number true, |value| match value {
        _ if would_round(value) => None,
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        Value::String(text) => {
            let text = Some(without_line_end(text)).filter(|text| is_decimal(text))?;
            text.parse().ok().filter(|number: &f64| number.is_finite())
        }
        _ => None,
    }, refusal not_a_number(value);
    bool, "a boolean", |value| match value {
        Value::Bool(flag) => Some(*flag),
        Value::String(text) => {
            let text = without_line_end(text);
            let is_any = |words: [&str; 3]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
            if is_any(["true", "yes", "1"]) { Some(true) } else { is_any(["false", "no", "0"]).then_some(false) }
        }
        _ => None,
    }, refusal misread(Self::EXPECTED, value, "an unknown word") + "; write true or false";
    SignedDuration, "a duration with units, such as 250ms or 1h30m", |value| {
        SignedDuration::parse(without_line_end(value.as_str()?))
    }, refusal not_a_duration(value);
    Duration, SignedDuration::EXPECTED, |value| SignedDuration::from_value(value)?.to_std(),
    refusal match SignedDuration::from_value(value) {
        Some(_) => "expected a duration that is not negative".into(),
        None => SignedDuration::refusal(value),
    };
}
