//! Compares defaults by what a configuration would get, however each exporter spread them over a map and its keys.

use serde_json::{Map, Value as Json};

use super::{Comparison, Effect};
use crate::{
    MASKED_PLACEHOLDER,
    path::Segment,
    schema::{
        describe::shown_default,
        outline::{Alternative, Identity, Kind, Rule, is_same_value},
    },
};

impl Comparison {
    pub(super) fn defaults(&mut self, old: &Rule<'_>, new: &Rule<'_>) {
        let (before, after) = (own_default(old), own_default(new));
        if is_same_value(&before, &after) {
            let is_filled = |rule: &Rule<'_>| rule.fills_itself() && rule.holds_defaults();
            let is_key = matches!(self.path.last(), Some(Segment::Key(_)));
            let (was_section, is_section) = (old.record().is_some(), new.record().is_some());
            if is_key && before.is_null() && was_section != is_section && (is_filled(old) || is_filled(new)) {
                let now = if is_section { "now" } else { "no longer" };
                self.report(Effect::Default, format!("if it is left out, it {now} reads as the defaults of its keys"));
            }
            return;
        }
        let shown = |default: &Json| match default {
            Json::Null => "none".into(),
            _ if self.is_in_secret != (false, false) => Json::from(MASKED_PLACEHOLDER).to_string(),
            _ => shown_default(&shown_default(default, old, &self.path), new, &self.path).to_string(),
        };
        let message = format!("its default was {}, and is now {}", shown(&before), shown(&after));
        self.report(Effect::Default, message);
    }
}

/// What a default says that the defaults of the keys below it do not. Null if that is nothing.
pub(super) fn own_default(rule: &Rule<'_>) -> Json {
    let own = rule.default().map_or(Json::Null, |default| without_implied(default, rule));
    if own.as_object().is_some_and(Map::is_empty) && rule.record().is_some() { Json::Null } else { own }
}

fn without_implied(value: &Json, rule: &Rule<'_>) -> Json {
    match (value, rule.only(Kind::of(value))) {
        (Json::Array(items), Some(list)) => {
            items.iter().enumerate().map(|(at, item)| without_implied(item, &list.item(at))).collect()
        }
        (Json::Object(entries), Some(map)) => {
            let named = map.properties();
            let telling = |(key, entry): (&String, &Json)| {
                let own = without_implied(entry, &map.property(key));
                let is_implied = named.get(key.as_str()).is_some_and(|field| match field.default() {
                    Some(default) if is_same_value(default, entry) => true,
                    // A map's entries may be spelt out in one default and left to their own in the other.
                    Some(default) => default.as_object().is_some_and(Map::is_empty) && own == *default,
                    None => own.is_null() || (own.as_object().is_some_and(Map::is_empty) && field.record().is_some()),
                });
                (!is_implied).then(|| (key.clone(), own))
            };
            Json::Object(entries.iter().filter_map(telling).collect())
        }
        _ => value.clone(),
    }
}

/// Whether what a key gets when it is left out is something that its rule takes.
pub(super) fn defaults_fit(rule: &Rule<'_>, seen: &mut foldhash::HashSet<Identity>) -> bool {
    let is_filled = rule.default().is_some() || rule.fills_itself();
    let section = rule.record().filter(|_| is_filled && seen.insert(rule.identity()));
    rule.default().is_none_or(|default| fits(default, rule))
        && section.is_none_or(|map| map.properties().values().all(|field| defaults_fit(field, seen)))
}

fn fits(value: &Json, rule: &Rule<'_>) -> bool {
    let takes = |each: &Alternative<'_>| match (each.kind, value) {
        (Kind::Measure(unit), _) => unit.amount(value).is_some_and(|amount| each.is_within_limits(&amount)),
        (Kind::List, Json::Array(items)) => {
            each.is_within_limits(value) && items.iter().enumerate().all(|(at, item)| fits(item, &each.item(at)))
        }
        (Kind::Map, Json::Object(entries)) => {
            each.is_within_limits(value)
                && each.needed().iter().all(|name| entries.contains_key(*name))
                && entries.iter().all(|(key, entry)| fits(entry, &each.property(key)))
        }
        _ => each.accepts(value),
    };
    rule.alternatives().is_some_and(|alternatives| alternatives.iter().any(takes))
}
