//! Says in words what a rule takes.

use serde_json::Value as Json;

use super::{
    limits::{Bound, Side},
    outline::{Alternative, Kind, Rule},
    units::Unit,
};
use crate::{MASKED_PLACEHOLDER, Value, mask, path::Segment};

/// How many levels of a list of lists are named.
const LEVELS: usize = 3;

/// Such as `integer (at least 1) or null`.
pub(super) fn rule(rule: &Rule<'_>) -> String {
    nested(rule, LEVELS)
}

fn nested(rule: &Rule<'_>, levels: usize) -> String {
    let Some(mut alternatives) = rule.alternatives() else { return "any value".into() };
    if rule.is_untyped() && !alternatives.is_empty() {
        alternatives.retain(|each| each.has_limits() || (each.kind == Kind::Map && rule.mentions("properties")));
        if alternatives.is_empty() {
            return "any value".into();
        }
    }
    either(&alternatives, levels)
}

pub(super) fn alternatives(alternatives: &[Alternative<'_>]) -> String {
    either(alternatives, 0)
}

fn either(alternatives: &[Alternative<'_>], levels: usize) -> String {
    let words: indexmap::IndexSet<String> = alternatives.iter().flat_map(|each| choices(each, levels)).collect();
    match &words.into_iter().collect::<Vec<_>>()[..] {
        [] => "nothing".into(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} or {last}", most.join(", ")),
    }
}

fn choices(alternative: &Alternative<'_>, levels: usize) -> Vec<String> {
    if let Some(values) = &alternative.values {
        return values.iter().map(ToString::to_string).collect();
    }
    let of = |noun: &str, inner: Option<Rule<'_>>| match inner.filter(|_| levels > 0) {
        Some(inner) => match nested(&inner, levels - 1) {
            words if words.contains(" or ") => format!("{noun} of ({words})"),
            words => format!("{noun} of {words}"),
        },
        None => noun.to_owned(),
    };
    let noun = match alternative.kind {
        Kind::Measure(Unit::Duration) => "duration".into(),
        Kind::Measure(Unit::Bytes) => "byte size".into(),
        Kind::List => of("list", (alternative.tuple_length() == 0).then(|| alternative.item(0))),
        Kind::Map => of("map", alternative.other_keys().filter(|_| !alternative.rule.mentions("properties"))),
        kind => kind.json_type().into(),
    };
    let bounds = [Side::Lower, Side::Upper].map(|side| Some(bound(alternative.kind, side, alternative.bound(side)?)));
    let limits: Vec<String> = (bounds.into_iter().flatten())
        .chain(alternative.factors().map(|factor| format!("a multiple of {factor}")))
        .chain(alternative.formats().map(|format| format!("in the format {format}")))
        .chain(alternative.patterns().map(|pattern| format!("matching {pattern}")))
        .chain(alternative.wants_unique_items().then(|| "no item twice".into()))
        .collect();
    vec![if limits.is_empty() { noun } else { format!("{noun} ({})", limits.join(", ")) }]
}

/// Such as `at most 64 characters`.
pub(super) fn bound(kind: Kind, side: Side, bound: Bound<'_>) -> String {
    let relation = match (side, bound.is_exclusive) {
        (Side::Lower, false) => "at least",
        (Side::Lower, true) => "more than",
        (Side::Upper, false) => "at most",
        (Side::Upper, true) => "less than",
    };
    let plural = if *bound.limit == 1 { "" } else { "s" };
    match kind {
        Kind::String => format!("{relation} {} character{plural}", bound.limit),
        Kind::List => format!("{relation} {} item{plural}", bound.limit),
        Kind::Map => format!("{relation} {} key{plural}", bound.limit),
        Kind::Measure(unit) => match unit.respell(bound.limit) {
            Some(Json::String(amount)) => format!("{relation} {amount}"),
            _ => format!("{relation} {}", bound.limit),
        },
        _ => format!("{relation} {}", bound.limit),
    }
}

/// A default as it may be shown: without what the schema marks as secret, or what a snapshot would mask.
pub(super) fn shown_default(default: &Json, rule: &Rule<'_>, path: &[Segment]) -> Json {
    let mut shown = default.clone();
    hide_marked(&mut shown, rule);
    // The keys above a value may make it a secret, so it is masked in its place.
    let keys: Vec<&str> = path.iter().filter_map(Segment::as_key).collect();
    let placed = keys.iter().rev().fold(shown, |inner, key| [(*key, inner)].into_iter().collect());
    let masked = serde_json::to_value(mask::mask_value("", &Value::from(placed))).expect("every key is a string");
    keys.iter().try_fold(&masked, |outer, key| outer.get(key)).cloned().unwrap_or(MASKED_PLACEHOLDER.into())
}

fn hide_marked(value: &mut Json, rule: &Rule<'_>) {
    if rule.is_secret() && *value != "" {
        *value = MASKED_PLACEHOLDER.into();
    }
    for alternative in rule.alternatives().unwrap_or_default() {
        match (alternative.kind, &mut *value) {
            (Kind::Map, Json::Object(entries)) => {
                entries.iter_mut().for_each(|(key, entry)| hide_marked(entry, &alternative.property(key)));
            }
            (Kind::List, Json::Array(items)) => {
                items.iter_mut().enumerate().for_each(|(at, item)| hide_marked(item, &alternative.item(at)));
            }
            _ => {}
        }
    }
}
