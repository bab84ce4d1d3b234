//! What an alternative demands of a value, beyond its kind.

use serde_json::{Map, Value as Json};

use super::{
    dialect,
    outline::{Alternative, Kind, is_same_value},
    units::Unit,
};

/// The keywords that judge a value without another schema.
const LIMITS: [&str; 13] = [
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
];

/// Text that is in no format at all.
const FORMLESS: &str = "\u{0} ([{~%";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Lower,
    Upper,
}

/// A limit on a number, or on the length of a string, a list or a map.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    pub limit: &'a Json,
    pub is_exclusive: bool,
    /// Greater for a stricter bound. The second part orders the limits that one float stands for.
    pub strictness: (f64, i128),
}

impl<'a> Bound<'a> {
    fn new(limit: &'a Json, side: Side, is_exclusive: bool, is_whole: bool) -> Option<Bound<'a>> {
        let sign = if side == Side::Lower { 1 } else { -1 };
        let near = limit.as_f64()?;
        let rounded_off = limit.as_number()?.as_i128().map_or(0, |exact| exact - near as i128);
        let near = near * f64::from(sign);
        let strictness = match is_exclusive {
            // Among integers, "more than 0" is "at least 1".
            true if is_whole && near.abs() < 9e15 => (near.floor() + 1.0, 0),
            false if is_whole && near.abs() < 9e15 => (near.ceil(), 0),
            _ => (near, 2 * rounded_off * i128::from(sign) + i128::from(is_exclusive)),
        };
        Some(Bound { limit, is_exclusive, strictness })
    }
}

impl<'a> Alternative<'a> {
    pub fn is_numeric(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::Number | Kind::Measure(_))
    }

    /// The strictest bound on that side, unless it excludes nothing.
    pub fn bound(&self, side: Side) -> Option<Bound<'a>> {
        let keywords: &[(&str, bool)] = match (self.kind, side) {
            (Kind::Null | Kind::Boolean, _) => &[],
            (Kind::String, Side::Lower) => &[("minLength", false)],
            (Kind::String, Side::Upper) => &[("maxLength", false)],
            (Kind::List, Side::Lower) => &[("minItems", false)],
            (Kind::List, Side::Upper) => &[("maxItems", false)],
            (Kind::Map, Side::Lower) => &[("minProperties", false)],
            (Kind::Map, Side::Upper) => &[("maxProperties", false)],
            (_, Side::Lower) => &[("minimum", false), ("exclusiveMinimum", true)],
            (_, Side::Upper) => &[("maximum", false), ("exclusiveMaximum", true)],
        };
        let is_whole = !matches!(self.kind, Kind::Number | Kind::Measure(Unit::Duration));
        let bounds = keywords.iter().flat_map(|(keyword, is_exclusive)| {
            self.rule.all(keyword).filter_map(move |limit| Bound::new(limit, side, *is_exclusive, is_whole))
        });
        let strictest = bounds.reduce(|a, b| if b.strictness > a.strictness { b } else { a })?;
        let is_never_negative = is_whole && self.kind != Kind::Integer;
        (side == Side::Upper || !is_never_negative || strictest.strictness.0 > 0.0).then_some(strictest)
    }

    /// The values of `multipleOf` that exclude something.
    pub fn factors(&self) -> impl Iterator<Item = &'a Json> {
        let is_idle = |factor: &Json| self.kind == Kind::Integer && factor.as_f64() == Some(1.0);
        self.rule.all("multipleOf").filter(move |factor| self.is_numeric() && !is_idle(factor))
    }

    pub fn patterns(&self) -> impl Iterator<Item = &'a str> {
        self.rule.all("pattern").filter_map(Json::as_str).filter(|_| self.kind == Kind::String)
    }

    /// The formats that the validator checks. It ignores others, such as `password` and `int32`.
    pub fn formats(&self) -> impl Iterator<Item = &'a str> {
        let is_checked = |format: &&Json| !meets([("format", *format)].into_iter(), &FORMLESS.into());
        self.rule.all("format").filter(|_| self.kind == Kind::String).filter(is_checked).filter_map(Json::as_str)
    }

    pub fn wants_unique_items(&self) -> bool {
        self.kind == Kind::List && self.rule.all("uniqueItems").any(|wanted| *wanted == true)
    }

    /// Whether it may refuse a scalar of its kind, other than by listing its values.
    pub fn has_limits(&self) -> bool {
        [Side::Lower, Side::Upper].into_iter().any(|side| self.bound(side).is_some())
            || self.factors().next().is_some()
            || self.patterns().chain(self.formats()).next().is_some()
    }

    /// Whether it takes that scalar as it stands.
    pub fn accepts(&self, value: &Json) -> bool {
        let is_size = self.kind == Kind::Measure(Unit::Bytes) && value.is_u64();
        (self.kind.includes(Kind::of(value)) || is_size)
            && self.values.as_ref().is_none_or(|values| values.iter().any(|own| is_same_value(own, value)))
            && self.is_within_limits(value)
    }

    pub fn is_within_limits(&self, value: &Json) -> bool {
        let limits = |schema: &'a Json| LIMITS.iter().filter_map(move |keyword| Some((*keyword, schema.get(keyword)?)));
        self.rule.binding().all(|schema| meets(limits(schema), value))
    }
}

fn meets<'a>(keywords: impl Iterator<Item = (&'a str, &'a Json)>, value: &Json) -> bool {
    // Draft 4's `exclusiveMinimum: true` would not compile here.
    let keywords = keywords.filter(|(_, value)| !value.is_boolean());
    let schema: Map<String, Json> = keywords.map(|(keyword, value)| (keyword.into(), value.clone())).collect();
    schema.is_empty()
        || dagstack_validator::build(&dialect::of_sections(), &schema.into())
            .is_ok_and(|validator| validator.is_valid(value))
}
