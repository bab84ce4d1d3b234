//! Finds, for each kind of value that the old schema took, the member of the new one that takes it.

use serde_json::Value as Json;

use super::{Change, Comparison, Effect, opaque};
use crate::schema::{
    describe,
    limits::Side,
    outline::{Alternative, Kind, Rule, is_same_value},
    units::Unit,
};

/// A range of integers up to this long is tried value by value.
const SHORT_RANGE: f64 = 256.0;

impl Comparison {
    pub(super) fn unions(
        &mut self,
        old: &Rule<'_>,
        mut taken: Vec<Alternative<'_>>,
        new: &Rule<'_>,
        offered: &[Alternative<'_>],
    ) {
        // A configuration is a map, whether or not its schema says so.
        if self.path.is_empty() && old.is_untyped() && offered.iter().any(|each| each.kind == Kind::Map) {
            taken.retain(|each| each.kind == Kind::Map);
        }
        let mut lost = Vec::new();
        let mut is_contested = mixes_numbers(&taken) || mixes_numbers(offered);
        for member in &taken {
            match self.place(member, new, offered) {
                Placed::Nowhere => lost.push(member.clone()),
                Placed::At(chosen) => {
                    let mut others = offered.iter().enumerate().filter(|(at, _)| !chosen.contains(at));
                    is_contested |= others.any(|(_, other)| is_rival(member, other));
                }
                Placed::Reported => {}
            }
        }
        if !lost.is_empty() {
            let before = if old.is_untyped() { "any value".into() } else { describe::alternatives(&lost) };
            self.report(Effect::Rejects, format!("it took {before}, and now takes {}", describe::rule(new)));
        } else if is_contested && !self.is_same_union(&taken, offered) {
            self.report(Effect::Undecided, "its union changed, and a value may now be read as another of its members");
        }
    }

    fn place(&mut self, old: &Alternative<'_>, new: &Rule<'_>, offered: &[Alternative<'_>]) -> Placed {
        let is_fit = |each: &Alternative<'_>| {
            each.kind.includes(old.kind)
                || (old.kind, each.kind) == (Kind::Integer, Kind::Measure(Unit::Bytes))
                || (matches!(old.kind, Kind::Measure(_)) && takes_any_scalar(new, offered))
        };
        if let Some(values) = listed_values(old, offered) {
            return self.place_values(old, &values, new, offered);
        }
        let fit = offered.iter().enumerate().filter(|(_, each)| is_fit(each) && !have_other_tags(old, each));
        let mut trials: Vec<(usize, Vec<Change>)> = Vec::new();
        for (at, each) in fit {
            let changes = self.trial(|comparison| comparison.alternatives(old, each));
            if changes.is_empty() {
                return Placed::At(vec![at]);
            }
            trials.push((at, changes));
        }
        // One member that may differ in its tag is still the best one to name the changes of.
        if trials.is_empty()
            && let [only] = &offered.iter().filter(|each| is_fit(each)).collect::<Vec<_>>()[..]
        {
            self.alternatives(old, only);
            return Placed::Reported;
        }
        let is_shared = trials.len() > 1;
        let Some((_, changes)) = trials.into_iter().min_by_key(|(_, changes)| changes.len()) else {
            return Placed::Nowhere;
        };
        // What the nearest member refuses, another may take.
        let doubt = |change: Change| match is_shared && change.effect == Effect::Rejects {
            true => Change {
                effect: Effect::Undecided,
                message: change.message + ", in the nearest member of its union",
                ..change
            },
            false => change,
        };
        self.changes.extend(changes.into_iter().map(doubt));
        Placed::Reported
    }

    fn place_values(
        &mut self,
        old: &Alternative<'_>,
        values: &[Json],
        new: &Rule<'_>,
        offered: &[Alternative<'_>],
    ) -> Placed {
        let (mut chosen, mut lost) = (Vec::new(), Vec::new());
        for value in values.iter().filter(|value| old.accepts(value)) {
            match offered.iter().position(|each| each.accepts(value)) {
                Some(at) if chosen.contains(&at) => {}
                Some(at) => chosen.push(at),
                None => lost.push(value),
            }
        }
        chosen.iter().for_each(|at| self.opaque(&old.rule, &offered[*at].rule));
        if lost.is_empty() {
            let is_shared = |value: &Json| {
                let takers: Vec<_> = offered.iter().filter(|each| each.accepts(value)).collect();
                takers.len() > 1 && takers.iter().any(|each| each.rule.mentions("oneOf"))
            };
            // With no member chosen, each one that takes the value counts as its rival.
            return Placed::At(if values.iter().any(is_shared) { Vec::new() } else { chosen });
        }
        if chosen.is_empty() && old.values.is_none() {
            return Placed::Nowhere;
        }
        let before = describe::alternatives(&[Alternative { values: Some(lost), ..old.clone() }]);
        self.report(Effect::Rejects, format!("it took {before}, and now takes {}", describe::rule(new)));
        Placed::Reported
    }

    /// Whether two unions have like members in a like order, so that a value is read as the same one.
    fn is_same_union(&mut self, old: &[Alternative<'_>], new: &[Alternative<'_>]) -> bool {
        // Order matters only among members that the same value can be read as.
        let group = |each: &&Alternative<'_>| {
            [Kind::Null, Kind::String, Kind::List, Kind::Map].iter().position(|kind| *kind == each.kind)
        };
        let (mut old, mut new): (Vec<_>, Vec<_>) = (old.iter().collect(), new.iter().collect());
        old.sort_by_key(group);
        new.sort_by_key(group);
        old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| {
                let both_ways = |comparison: &mut Comparison| {
                    comparison.alternatives(old, new);
                    comparison.alternatives(new, old);
                };
                old.kind == new.kind
                    && (old.rule.mentions("oneOf") || !new.rule.mentions("oneOf"))
                    && self.trial(both_ways).is_empty()
            })
    }
}

enum Placed {
    /// With the members that take it.
    At(Vec<usize>),
    Reported,
    Nowhere,
}

/// The scalars that `old` may take, if they are few and it helps to try each.
fn listed_values(old: &Alternative<'_>, offered: &[Alternative<'_>]) -> Option<Vec<Json>> {
    match (&old.values, old.kind) {
        (Some(values), kind) if kind.is_scalar() => Some(values.iter().copied().cloned().collect()),
        (_, Kind::Null) => Some(vec![Json::Null]),
        (_, Kind::Boolean) => Some(vec![true.into(), false.into()]),
        (_, Kind::Integer) if offered.iter().any(|each| each.is_numeric() && each.values.is_some()) => {
            let (least, most) = (old.bound(Side::Lower)?.strictness.0, -old.bound(Side::Upper)?.strictness.0);
            let is_short = most - least < SHORT_RANGE && most.abs() < 9e15;
            is_short.then(|| (least as i64..=most as i64).map(Json::from).collect())
        }
        _ => None,
    }
}

/// The validator sees a duration or a size as a number, so another numeric member may judge what was written for it.
fn mixes_numbers(members: &[Alternative<'_>]) -> bool {
    members.iter().any(|each| matches!(each.kind, Kind::Measure(_)))
        && members.iter().filter(|each| each.is_numeric()).count() > 1
}

fn takes_any_scalar(rule: &Rule<'_>, offered: &[Alternative<'_>]) -> bool {
    rule.is_untyped() && !offered.iter().any(|each| each.kind.is_scalar() && each.has_limits())
}

/// Whether `other` could get in the way of a value that was written for `old`. A section converts by the one member
/// that fits best, whatever its limits, and `oneOf` refuses a value that two members take.
fn is_rival(old: &Alternative<'_>, other: &Alternative<'_>) -> bool {
    let overlaps =
        (old.kind.includes(other.kind) || other.kind.includes(old.kind) || (old.is_numeric() && other.is_numeric()))
            && !have_other_values(old, other)
            && !have_other_tags(old, other);
    if overlaps && (other.rule.mentions("oneOf") || !old.kind.is_scalar()) {
        return true;
    }
    // A number, a boolean or a duration may be written as text, which a member of another kind may claim.
    let may_be_text = !matches!(old.kind, Kind::Null | Kind::String | Kind::List | Kind::Map);
    let is_choosy = other.has_limits() || opaque::has_any(&other.rule);
    let converts_alike = [old.kind, other.kind].iter().all(|kind| Kind::Number.includes(*kind));
    may_be_text && other.kind.is_scalar() && is_choosy && !converts_alike
}

fn have_other_values(a: &Alternative<'_>, b: &Alternative<'_>) -> bool {
    let (Some(ours), Some(theirs)) = (&a.values, &b.values) else { return false };
    !ours.iter().any(|value| theirs.iter().any(|other| is_same_value(value, other)))
}

/// Whether a key that `old` requires, such as `kind`, lists values of which `other` takes none.
fn have_other_tags(old: &Alternative<'_>, other: &Alternative<'_>) -> bool {
    let is_telling = |name: &str| {
        let (ours, theirs) = (old.property(name).alternatives(), other.property(name).alternatives());
        ours.zip(theirs).is_some_and(|(ours, theirs)| {
            ours.iter().all(|ours| theirs.iter().all(|theirs| have_other_values(ours, theirs)))
        })
    };
    old.kind == Kind::Map && other.kind == Kind::Map && old.needed().into_iter().any(is_telling)
}
