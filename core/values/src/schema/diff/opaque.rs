//! The keywords whose effect the comparison cannot work out. It only knows whether they stayed the same.

use std::ptr;

use serde_json::Value as Json;

use super::{Comparison, Effect};
use crate::schema::outline::{Alternative, Rule, is_same_value};

/// These only refuse values, so a schema that loses one takes more.
const REFUSING: [&str; 4] = ["not", "contains", "propertyNames", "dependentRequired"];

/// These may also make a key known, or change what another keyword means.
const ENTANGLED: [&str; 12] = [
    "if",
    "then",
    "else",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "unevaluatedItems",
    "minContains",
    "maxContains",
    "$dynamicRef",
    "$recursiveRef",
];

impl Comparison {
    pub(super) fn opaque(&mut self, old: &Rule<'_>, new: &Rule<'_>) {
        for keyword in REFUSING.iter().chain(&ENTANGLED) {
            let (before, after): (Vec<_>, Vec<_>) = (old.all(keyword).collect(), new.all(keyword).collect());
            let mut likeness = Likeness { old, new, assumed: Vec::new() };
            let is_same = before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| likeness.holds(a, b));
            let is_lifted = after.is_empty() && REFUSING.contains(keyword);
            if !is_same && !is_lifted {
                self.report(Effect::Undecided, format!("its '{keyword}' changed, and the effect of that is unknown"));
            }
        }
        for rule in [old, new] {
            if rule.schemas().iter().any(|schema| schema.get("$ref").is_some() && rule.target(schema).is_none()) {
                self.report(Effect::Undecided, "it has a $ref that is no JSON pointer, which cannot be followed");
            }
        }
        let is_draft_bound = |rule: &Rule<'_>| {
            let has_flag = |keyword| rule.all(keyword).any(Json::is_boolean);
            has_flag("exclusiveMinimum")
                || has_flag("exclusiveMaximum")
                || (rule.mentions("prefixItems") && rule.draft().contains("draft-0"))
        };
        if is_draft_bound(old) || is_draft_bound(new) {
            self.report(Effect::Undecided, "it uses a keyword as only an old draft does; write it for draft 2020-12");
        }
    }
}

/// Whether such a keyword of `map` may be what made the key `name` known.
pub(super) fn may_name(map: &Alternative<'_>, name: &str) -> bool {
    let quoted = Json::from(name).to_string();
    let mut texts = ENTANGLED.iter().flat_map(|keyword| map.rule.all(keyword)).map(Json::to_string);
    map.rule.mentions("patternProperties")
        || map.rule.all("unevaluatedProperties").any(|others| *others != false)
        || texts.any(|text| text.contains(&quoted) || text.contains("\"$ref\""))
}

pub(super) fn has_any(rule: &Rule<'_>) -> bool {
    REFUSING.iter().chain(&ENTANGLED).any(|keyword| rule.mentions(keyword))
}

/// Equality of two parts of the documents, with each `$ref` followed.
struct Likeness<'r, 'a, 'b> {
    old: &'r Rule<'a>,
    new: &'r Rule<'b>,
    assumed: Vec<(*const Json, *const Json)>,
}

impl Likeness<'_, '_, '_> {
    fn holds(&mut self, a: &Json, b: &Json) -> bool {
        match (a, b) {
            (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.holds(a, b)),
            (Json::Object(ours), Json::Object(theirs)) => {
                ours.keys().eq(theirs.keys())
                    && ours.iter().all(|(key, value)| match key == "$ref" && value.is_string() {
                        true => self.targets_agree(a, b),
                        false => self.holds(value, &theirs[key]),
                    })
            }
            _ => is_same_value(a, b),
        }
    }

    fn targets_agree(&mut self, a: &Json, b: &Json) -> bool {
        let (Some(a), Some(b)) = (self.old.target(a), self.new.target(b)) else { return false };
        let pair = (ptr::from_ref(a), ptr::from_ref(b));
        if self.assumed.contains(&pair) {
            return true;
        }
        self.assumed.push(pair);
        self.assumed.len() <= crate::limits::DEPTH && self.holds(a, b)
    }
}
