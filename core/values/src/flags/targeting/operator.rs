//! The JsonLogic operators that take their arguments evaluated. The conversions are those of flagd's Go evaluator,
//! also where they differ from JavaScript's.

use super::{
    logic::Failed,
    version::{Version, comparison},
};
use crate::{List, Text, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Not,
    Truthy,
    Equal,
    NotEqual,
    Identical,
    NotIdentical,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Abs,
    Max,
    Min,
    In,
    Merge,
    Cat,
    Substr,
    ContainsAll,
    ContainsAny,
    ContainsNone,
    StartsWith,
    EndsWith,
    SemVer,
    Missing,
    MissingSome,
    Fractional,
}

impl Operator {
    /// The last three operators read the context, so the evaluator applies them itself.
    pub(super) fn apply(self, arguments: &[Value]) -> Result<Value, Failed> {
        use Operator::*;
        let holds = |test: fn(&Value, &Value) -> bool| Ok(arguments.windows(2).all(|it| test(&it[0], &it[1])).into());
        let fold = |start: Option<f64>, step: fn(f64, f64) -> f64| {
            let next = |so_far: Option<f64>, next| operand(next).map(|it| Some(so_far.map_or(it, |so| step(so, it))));
            Ok(arguments.iter().try_fold(start, next)?.map_or(Value::Null, Value::Float))
        };
        match (self, arguments) {
            (Not, _) => Ok((!arguments.first().is_some_and(is_truthy)).into()),
            (Truthy, _) => Ok(arguments.first().is_some_and(is_truthy).into()),
            (Equal, _) => holds(are_equal),
            (NotEqual, _) => holds(|a, b| !are_equal(a, b)),
            (Identical, _) => holds(are_identical),
            (NotIdentical, _) => holds(|a, b| !are_identical(a, b)),
            (Less, _) => holds(is_less),
            (LessOrEqual, _) => holds(|a, b| is_less(a, b) || are_equal(a, b)),
            (Greater, _) => holds(|a, b| is_less(b, a)),
            (GreaterOrEqual, _) => holds(|a, b| is_less(b, a) || are_equal(a, b)),
            (Add, _) => fold(Some(0.0), |a, b| a + b),
            (Subtract, [only]) => Ok(Value::Float(-operand(only)?)),
            (Subtract, _) => fold(None, |a, b| a - b),
            (Multiply, _) => fold(Some(1.0), |a, b| a * b),
            (Divide, _) => fold(None, |a, b| a / b),
            (Remainder, _) => fold(None, |a, b| a % b),
            (Abs, _) => Ok(Value::Float(arguments.first().map_or(Ok(0.0), operand)?.abs())),
            (Max, _) => fold(None, |a, b| if b > a { b } else { a }),
            (Min, _) => fold(None, |a, b| if b < a { b } else { a }),
            (In, [needle, haystack]) => is_in(needle, haystack).map(Value::from),
            (Merge, _) => {
                let items = arguments.iter().flat_map(|argument| match argument {
                    Value::List(items) => items.iter().cloned().collect(),
                    other => vec![other.clone()],
                });
                Ok(List::from_iter(items).into())
            }
            (Cat, [only]) => text(only).map(Value::from),
            (Cat, _) => Ok(arguments.iter().map(text).collect::<Result<Vec<_>, _>>()?.concat().trim().into()),
            (Substr, [whole, start, length @ ..]) => substring(&text(whole)?, start, length.first()),
            (ContainsAll | ContainsAny | ContainsNone, [Value::List(items), Value::List(wanted)]) => {
                let decisive = self != ContainsAll;
                for each in wanted.iter() {
                    if any(items, |item| are_same(item, each))? == decisive {
                        return Ok((self == ContainsAny).into());
                    }
                }
                Ok((self != ContainsAny).into())
            }
            (ContainsAll | ContainsAny | ContainsNone, _) => Ok((self == ContainsNone).into()),
            (StartsWith, [Value::String(text), Value::String(part)]) => Ok(text.starts_with(part.as_str()).into()),
            (EndsWith, [Value::String(text), Value::String(part)]) => Ok(text.ends_with(part.as_str()).into()),
            (SemVer, [left, Value::String(operator), right]) => {
                Ok(compare_versions(left, operator, right).map_or(Value::Null, Value::from))
            }
            _ => Ok(Value::Null),
        }
    }
}

pub(super) fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_true) => *is_true,
        Value::Int(number) => *number != 0,
        Value::Float(number) => *number != 0.0,
        Value::String(text) => !text.is_empty(),
        Value::List(items) => !items.is_empty(),
        Value::Map(map) => !map.is_empty(),
    }
}

/// JsonLogic has only floats.
pub fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

/// The value in arithmetic, where a string that is no number counts as 0.
pub(super) fn operand(value: &Value) -> Result<f64, Failed> {
    value.as_str().map(|text| text.parse().unwrap_or(0.0)).or_else(|| number(value)).ok_or(Failed)
}

/// The value in a comparison.
fn coerced(value: &Value) -> f64 {
    match value {
        Value::Null => 0.0,
        Value::Bool(is_true) => f64::from(u8::from(*is_true)),
        Value::String(text) if text.trim().is_empty() => 0.0,
        Value::String(text) => {
            let overflows = |number: &f64| number.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
            text.parse().ok().filter(|number| !overflows(number)).unwrap_or(f64::NAN)
        }
        other => number(other).unwrap_or(f64::NAN),
    }
}

/// A number that does not fit becomes the lowest integer.
pub(super) fn truncated(number: f64) -> i64 {
    if number.abs() < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

pub fn text(value: &Value) -> Result<Text, Failed> {
    Ok(match value {
        Value::Null => Text::default(),
        Value::String(text) => text.clone(),
        other => match number(other).ok_or(Failed)? {
            f64::INFINITY => "+Inf".into(),
            f64::NEG_INFINITY => "-Inf".into(),
            number => smol_str::format_smolstr!("{number}"),
        },
    })
}

fn are_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Null, other) | (other, Value::Null) => matches!(other, Value::Null),
        (Value::String(a), Value::String(b)) => a == b,
        _ => coerced(a) == coerced(b),
    }
}

fn are_identical(a: &Value, b: &Value) -> bool {
    number(a).zip(number(b)).map_or_else(|| !a.is_container() && a == b, |(a, b)| a == b)
}

/// Two lists, or two maps, cannot be compared.
fn are_same(a: &Value, b: &Value) -> Result<bool, Failed> {
    match (a, b) {
        (Value::List(_), Value::List(_)) | (Value::Map(_), Value::Map(_)) => Err(Failed),
        _ => Ok(are_identical(a, b)),
    }
}

fn is_less(a: &Value, b: &Value) -> bool {
    a.as_str().zip(b.as_str()).map_or_else(|| coerced(a) < coerced(b), |(a, b)| a < b)
}

fn any(items: &List, test: impl Fn(&Value) -> Result<bool, Failed>) -> Result<bool, Failed> {
    items.iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}

fn is_in(needle: &Value, haystack: &Value) -> Result<bool, Failed> {
    match haystack {
        Value::String(text) => Ok(text.contains(needle.as_str().ok_or(Failed)?)),
        Value::List(items) => any(items, |item| match (item, number(needle)) {
            (Value::List(range), _) => {
                let (low, high) = range.get(0).zip(range.get(1)).ok_or(Failed)?;
                let needle = operand(needle)?;
                Ok(needle >= operand(low)? && needle <= operand(high)?)
            }
            (_, Some(needle)) => Ok(operand(item)? == needle),
            _ => are_same(item, needle),
        }),
        _ => Ok(false),
    }
}

/// Positions count characters, and a negative one counts from the end.
fn substring(whole: &str, start: &Value, length: Option<&Value>) -> Result<Value, Failed> {
    let count = whole.chars().count() as i64;
    let start = truncated(operand(start)?);
    let start = if start < 0 { count + start } else { start };
    if !(0..=count).contains(&start) {
        return Ok(whole.into());
    }
    let length = length.map(operand).transpose()?.map_or(count, truncated);
    let end = if length < 0 { count + length } else { start.saturating_add(length).min(count) };
    let taken = usize::try_from(end.saturating_sub(start)).map_err(|_| Failed)?;
    Ok(whole.chars().skip(start as usize).take(taken).collect::<String>().into())
}

fn compare_versions(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let (left, right) = (version_text(left)?, version_text(right)?);
    let (left, right) = (Version::parse(&left)?, Version::parse(&right)?);
    Some(match operator {
        "^" => left.numbers[..1] == right.numbers[..1],
        "~" => left.numbers[..2] == right.numbers[..2],
        _ => comparison(operator)?(left.order(&right)),
    })
}

/// Go writes a large or a tiny number with an exponent, which no version has.
pub fn version_text(value: &Value) -> Option<Text> {
    text(value).ok().filter(|_| number(value).is_none_or(|number| number == 0.0 || (1e-4..1e6).contains(&number)))
}
