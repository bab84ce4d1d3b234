//! The conditions of our own rules. A test of a missing or mistyped attribute is neither true nor false, and so its
//! negation does not match either.

use std::{cmp::Ordering, fmt, sync::Arc};

use super::{Context, time, version::Version};
use crate::{Text, Value};

pub enum Condition {
    Test(Subject, Test),
    Segment(Text, Arc<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
}

pub enum Subject {
    /// An attribute's name, and then keys inside it.
    Attribute(Vec<Text>),
    CustomerId,
    Now,
}

pub enum Test {
    OneOf(OneOf),
    StartsWith(Vec<Text>),
    EndsWith(Vec<Text>),
    Contains(Vec<Text>),
    Number(Comparison, Number),
    Version(Comparison, Text),
    /// In seconds since 1970.
    Time(Comparison, f64),
    All(Vec<Test>),
    Not(Box<Test>),
}

/// Whether the subject's order against a bound is the wanted one.
pub type Comparison = fn(Ordering) -> bool;

#[derive(Default)]
pub struct OneOf {
    pub strings: foldhash::HashSet<Text>,
    /// Sorted.
    pub numbers: Vec<Number>,
    pub booleans: Vec<bool>,
}

/// The nearest float, and what an integer has beyond that. Large ids differ only in the second.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Number(f64, i64);

impl Number {
    pub fn of(value: &Value) -> Option<Number> {
        match *value {
            Value::Int(whole) => Some(Number(whole as f64, (i128::from(whole) - whole as f64 as i128) as i64)),
            Value::Float(float) if !float.is_nan() => Some(Number(float, 0)),
            _ => None,
        }
    }

    pub fn order(&self, other: &Number) -> Ordering {
        self.partial_cmp(other).expect("no number is NaN")
    }
}

#[inline]
pub(super) fn attribute_at<'a>(context: &Context<'a>, path: &[Text]) -> Option<&'a Value> {
    let (name, keys) = path.split_first()?;
    keys.iter().try_fold(context.attribute(name)?, |value, key| value.as_map()?.get(key))
}

/// `decisive` if any is, or else unknown if any is.
#[inline]
fn settle(results: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let mut otherwise = Some(!decisive);
    for result in results {
        match result {
            None => otherwise = None,
            Some(result) if result == decisive => return Some(decisive),
            Some(_) => {}
        }
    }
    otherwise
}

impl Condition {
    pub(in crate::flags) fn holds(&self, context: &Context<'_>) -> Option<bool> {
        match self {
            Condition::Test(Subject::Attribute(path), test) => test.passes(attribute_at(context, path)?),
            Condition::Test(Subject::CustomerId, _) if context.customer_id.is_empty() => None,
            Condition::Test(Subject::CustomerId, test) => test.passes(&context.customer_id.into()),
            Condition::Test(Subject::Now, test) => test.passes(&Value::Float(time::now())),
            Condition::Segment(_, condition) => condition.holds(context),
            Condition::All(all) => settle(all.iter().map(|each| each.holds(context)), false),
            Condition::Any(any) => settle(any.iter().map(|each| each.holds(context)), true),
            Condition::Not(condition) => condition.holds(context).map(|holds| !holds),
        }
    }

    /// Says why a condition that is not true is false or unknown.
    pub(super) fn why_not(&self, context: &Context<'_>) -> String {
        let is_unknown = self.holds(context).is_none();
        match self {
            Condition::Test(subject, _) if !is_unknown => format!("'{subject}' does not match"),
            Condition::Test(subject @ Subject::Attribute(path), _) => match attribute_at(context, path) {
                None | Some(Value::Null) => format!("'{subject}' is missing"),
                Some(value) => format!("'{subject}' is {} that the test cannot read", value.kind()),
            },
            Condition::Test(..) => "there is no customer id".into(),
            Condition::Segment(name, condition) => format!("in the segment '{name}', {}", condition.why_not(context)),
            Condition::All(all) => {
                let failed = all.iter().find(|each| each.holds(context) != Some(true));
                failed.map(|failed| failed.why_not(context)).unwrap_or_default()
            }
            Condition::Any(any) if any.is_empty() => "the list of conditions is empty".into(),
            Condition::Any(any) => any.iter().map(|each| each.why_not(context)).collect::<Vec<_>>().join(", and "),
            Condition::Not(condition) if is_unknown => condition.why_not(context),
            Condition::Not(_) => "the customer is in an excluded segment".into(),
        }
    }
}

impl Test {
    fn passes(&self, value: &Value) -> Option<bool> {
        let any_text = |parts: &[Text], has: fn(&str, &str) -> bool| {
            value.as_str().map(|text| parts.iter().any(|part| has(text, part)))
        };
        match (self, value) {
            (_, Value::Null | Value::Map(_)) => None,
            (Test::All(all), _) => settle(all.iter().map(|test| test.passes(value)), false),
            (Test::Not(test), _) => test.passes(value).map(|passes| !passes),
            (_, Value::List(items)) => settle(items.iter().map(|item| self.passes(item)), true),
            (Test::OneOf(listed), _) => listed.has(value),
            (Test::StartsWith(parts), _) => any_text(parts, |text, part| text.starts_with(part)),
            (Test::EndsWith(parts), _) => any_text(parts, |text, part| text.ends_with(part)),
            (Test::Contains(parts), _) => any_text(parts, |text, part| text.contains(part)),
            (Test::Number(is_wanted, bound), _) => Some(is_wanted(Number::of(value)?.order(bound))),
            (Test::Version(is_wanted, bound), _) => {
                Some(is_wanted(Version::parse(value.as_str()?)?.order(&Version::parse(bound)?)))
            }
            (Test::Time(is_wanted, bound), _) => time::seconds(value)?.partial_cmp(bound).map(is_wanted),
        }
    }
}

impl OneOf {
    /// `None` for a value of a type that is not listed.
    #[inline]
    fn has(&self, value: &Value) -> Option<bool> {
        let OneOf { strings, numbers, booleans } = self;
        match value {
            Value::String(text) if !strings.is_empty() => Some(strings.contains(text)),
            Value::Bool(boolean) if !booleans.is_empty() => Some(booleans.contains(boolean)),
            Value::Int(_) | Value::Float(_) if !numbers.is_empty() => {
                let number = Number::of(value)?;
                Some(numbers.binary_search_by(|listed| listed.order(&number)).is_ok())
            }
            _ => (strings.is_empty() && numbers.is_empty() && booleans.is_empty()).then_some(false),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Attribute(path) => f.write_str(&path.join(".")),
            Subject::CustomerId => f.write_str("$customer_id"),
            Subject::Now => f.write_str("$now"),
        }
    }
}
