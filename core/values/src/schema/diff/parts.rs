//! Compares two alternatives of one kind: their limits, their keys and their items.

use serde_json::Value as Json;

use super::{
    Comparison, Effect,
    defaults::{defaults_fit, own_default},
    opaque,
    readings::Slot,
};
use crate::{
    path::Segment,
    schema::{
        describe,
        limits::Side,
        outline::{Alternative, Kind, is_same_value},
        units::Unit,
    },
};

impl Comparison {
    pub(super) fn alternatives(&mut self, old: &Alternative<'_>, new: &Alternative<'_>) {
        self.opaque(&old.rule, &new.rule);
        if let Some(allowed) = &new.values {
            let is_allowed = |value: &&Json| allowed.iter().any(|other| is_same_value(value, other));
            if !old.values.as_ref().is_some_and(|values| values.iter().all(is_allowed)) {
                let (before, after) = (std::slice::from_ref(old), std::slice::from_ref(new));
                let (before, after) = (describe::alternatives(before), describe::alternatives(after));
                self.report(Effect::Rejects, format!("it took {before}, and now takes {after}"));
            }
        }
        self.bounds(old, new);
        match (old.kind, new.kind) {
            (Kind::String, _) => self.strings(old, new),
            (Kind::List, _) => self.lists(old, new),
            (Kind::Map, _) => self.maps(old, new),
            (Kind::Integer, Kind::Measure(Unit::Bytes))
                if old.bound(Side::Lower).is_none_or(|least| least.strictness.0 < 0.0) =>
            {
                self.report(Effect::Rejects, "it is now a byte size, which is never negative");
            }
            _ => {}
        }
        for factor in new.factors() {
            let is_multiple = |own: &Json| {
                is_same_value(own, factor)
                    || own.as_u64().zip(factor.as_u64()).is_some_and(|(a, b)| a.is_multiple_of(b))
            };
            let is_whole = old.kind == Kind::Integer && factor.as_f64() == Some(1.0);
            if !is_whole && !old.factors().any(is_multiple) {
                self.report(Effect::Rejects, format!("it must now be a multiple of {factor}"));
            }
        }
    }

    fn bounds(&mut self, old: &Alternative<'_>, new: &Alternative<'_>) {
        for side in [Side::Lower, Side::Upper] {
            // Among integers, `exclusiveMinimum: 0` is the same bound whether the new type is integer or number.
            let as_old =
                Alternative { kind: if new.kind == Kind::Number { old.kind } else { new.kind }, ..new.clone() };
            let Some(after) = as_old.bound(side) else { continue };
            let before = old.bound(side);
            // pydantic adds a length of 1 to a URL's format, which implies it.
            let is_implied =
                old.kind == Kind::String && side == Side::Lower && *after.limit == 1 && !old.accepts(&"".into());
            if !is_implied && before.is_none_or(|before| after.strictness > before.strictness) {
                let was = before.map(|before| format!(", not {}", describe::bound(old.kind, side, before)));
                let verb = if new.is_numeric() { "be" } else { "have" };
                let now = describe::bound(new.kind, side, after);
                self.report(Effect::Rejects, format!("it must now {verb} {now}{}", was.unwrap_or_default()));
            }
        }
    }

    fn strings(&mut self, old: &Alternative<'_>, new: &Alternative<'_>) {
        let patterns = new.patterns().filter(|pattern| !old.patterns().any(|own| own == *pattern));
        let formats = new.formats().filter(|format| !old.formats().any(|own| own == *format));
        let demands = patterns.map(|pattern| format!("it must now match {pattern}"));
        for demand in demands.chain(formats.map(|format| format!("it must now be in the format {format}"))) {
            match old.patterns().chain(old.formats()).next() {
                Some(earlier) => self.report(Effect::Undecided, format!("{demand}, which {earlier} may not imply")),
                None => self.report(Effect::Rejects, demand),
            }
        }
    }

    fn lists(&mut self, old: &Alternative<'_>, new: &Alternative<'_>) {
        let longest = old.bound(Side::Upper).map_or(f64::INFINITY, |most| -most.strictness.0);
        if new.wants_unique_items() && !old.wants_unique_items() && longest > 1.0 {
            self.report(Effect::Rejects, "no item may appear twice now");
        }
        let length = old.tuple_length().max(new.tuple_length());
        for at in (0..=length).take_while(|at| (*at as f64) < longest) {
            let step = if at == length { Segment::All } else { Segment::Index(at) };
            self.at(step, |comparison| comparison.values((&old.item(at), Slot::Item), (&new.item(at), Slot::Item)));
        }
    }

    fn maps(&mut self, old: &Alternative<'_>, new: &Alternative<'_>) {
        let (before, after) = (old.properties(), new.properties());
        let (old_others, new_others) = (old.other_keys(), new.other_keys());
        for (name, field) in &before {
            let slot = if after.contains_key(name) { Slot::Field } else { Slot::FreeKey };
            self.at(Segment::Key((*name).into()), |comparison| match after.get(name).or(new_others.as_ref()) {
                Some(successor) => comparison.values((field, Slot::Field), (successor, slot)),
                None if field.alternatives().is_some_and(|taken| taken.is_empty()) => {}
                None => comparison.report(Effect::Removed, "the new schema does not know this key"),
            });
        }
        for (name, field) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
            self.at(Segment::Key((*name).into()), |comparison| {
                if !defaults_fit(field, &mut Default::default()) {
                    comparison.report(Effect::Rejects, "it is new, and has a default that it refuses");
                } else if opaque::may_name(old, name) {
                    comparison.report(Effect::Undecided, "it is new, and a condition or a pattern may have allowed it");
                } else if let Some(others) = &old_others {
                    comparison.values((others, Slot::FreeKey), (field, Slot::Field));
                } else if !own_default(field).is_null() && new.bound(Side::Upper).is_some() {
                    comparison.report(Effect::Undecided, "its default adds a key to a map of limited size");
                }
            });
        }
        let required = old.needed();
        for name in new.needed().into_iter().filter(|name| !required.contains(name)) {
            self.at(Segment::Key(name.into()), |comparison| comparison.report(Effect::Rejects, "it is now required"));
        }
        match (old_others, new_others) {
            (Some(others), Some(successor)) => self.at(Segment::All, |comparison| {
                comparison.values((&others, Slot::FreeKey), (&successor, Slot::FreeKey))
            }),
            _ if new.is_closed() && !old.is_closed() => self.report(Effect::Rejects, "it now refuses unknown keys"),
            (Some(_), None) => self.report(Effect::Removed, "it took any key, and now knows only those that it names"),
            (None, _) => {}
        }
    }
}
