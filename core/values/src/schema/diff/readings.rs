//! Finds text that two schemas both take from a variable, and read as different values.
//!
//! It has no rules of its own: samples go through what a load uses, with a shape of the one place that is compared.

use serde_json::{Value as Json, json};

use super::{Comparison, Effect};
use crate::{
    Value,
    path::Segment,
    schema::{
        for_validator,
        outline::{Alternative, Kind, Rule, is_same_value},
        units::Unit,
    },
    section::{Typed, conform},
    shape::Shape,
    tree::{Node, Notes},
};

/// One for each way in which text can be read.
const SAMPLES: [&str; 13] = ["true", "1s", "1KiB", "1", "0", "2", "1.5", "a,b", "a", "[]", "{}", "null", ""];

/// What holds a value, which matters to how its text is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Field,
    FreeKey,
    Item,
}

enum Reading {
    Unset,
    Refused,
    Value(Typed),
}

impl Comparison {
    /// Compares the rules of a key or an item. One change there is enough to name.
    pub(super) fn values(&mut self, old: (&Rule<'_>, Slot), new: (&Rule<'_>, Slot)) {
        let before = self.changes.len();
        self.rules(old.0, new.0);
        if self.changes[before..].iter().all(|change| change.path != self.path)
            && let Some((effect, message)) = other_reading(old, new)
        {
            self.report(effect, message);
        }
    }
}

fn other_reading(old: (&Rule<'_>, Slot), new: (&Rule<'_>, Slot)) -> Option<(Effect, String)> {
    let (taken, offered) = (old.0.alternatives()?, new.0.alternatives()?);
    let shapes = [shape_of(old, &taken), shape_of(new, &offered)];
    if shapes[0] == shapes[1] {
        return None;
    }
    let [before, after] = shapes.map(|shape| Shape::from_json(&shape.to_string()).expect("it is a shape"));
    // A long list of words costs a pass over it for each word, and plain words are all read alike.
    let is_telling = |value: &&&Json| value.as_str().is_none_or(|text| !is_plain_word(text));
    let listed = taken.iter().chain(&offered).flat_map(|each| each.values.iter().flatten().filter(is_telling));
    let listed = listed.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    SAMPLES.into_iter().map(String::from).chain(listed).find_map(|text| {
        let (was, is) = (read(&before, old.1, &text), read(&after, new.1, &text));
        let subject = if text.is_empty() { "an empty variable".into() } else { format!("the text {}", json!(text)) };
        match (&was, &is) {
            (Reading::Refused, _) | (Reading::Unset, Reading::Unset) => None,
            // A sample of a number stands for those within the limits, but a sample of text only for itself.
            (Reading::Value(Typed::Value(Value::String(kept))), _)
                if !taken.iter().any(|each| each.accepts(&kept.as_str().into())) =>
            {
                None
            }
            // Whether the numbers within the limits are still taken has been compared already.
            (Reading::Value(number), Reading::Refused) if for_validator(number).is_number() => None,
            (Reading::Value(a), Reading::Value(b)) if is_same_value(&for_validator(a), &for_validator(b)) => None,
            _ => {
                let effect = if matches!(is, Reading::Refused) { Effect::Rejects } else { Effect::Value };
                Some((effect, format!("{subject} was {}, and is now {}", words(&was), words(&is))))
            }
        }
    })
}

fn is_plain_word(text: &str) -> bool {
    let is_keyword = ["true", "false", "yes", "no", "null"].iter().any(|word| word.eq_ignore_ascii_case(text));
    text.starts_with(char::is_alphabetic) && !text.contains(',') && !is_keyword
}

/// A record whose one field takes what the rule does, and says nothing of the parts of a list or a map.
fn shape_of((rule, slot): (&Rule<'_>, Slot), alternatives: &[Alternative<'_>]) -> Json {
    let mut forms: Vec<Json> = alternatives.iter().map(form_of).collect();
    forms.dedup();
    let is_formatted = slot == Slot::Field && rule.is_formatted();
    json!([{"record": {"fields": [["", {"union": forms}, {"formatted": is_formatted}]]}}])
}

fn form_of(alternative: &Alternative<'_>) -> Json {
    let Alternative { kind, rule, values } = alternative;
    let mentions = |keywords: &[&str]| keywords.iter().any(|keyword| rule.mentions(keyword));
    match (values, kind) {
        (Some(values), _) if kind.is_scalar() => json!({"literal": values}),
        _ if !rule.mentions("type") => match () {
            _ if mentions(&["properties", "additionalProperties", "patternProperties"]) => {
                json!({"if_same_kind": {"map": "any"}})
            }
            _ if mentions(&["items", "prefixItems"]) => json!({"if_same_kind": {"list": "any"}}),
            _ => "any".into(),
        },
        (_, Kind::Null) => json!({"literal": [null]}),
        (_, Kind::Boolean) => "bool".into(),
        (_, Kind::Integer) => "int".into(),
        (_, Kind::Number) => "number".into(),
        (_, Kind::String) => "string".into(),
        (_, Kind::Measure(Unit::Duration)) => "duration".into(),
        (_, Kind::Measure(Unit::Bytes)) => "byte_size".into(),
        (_, Kind::List) => json!({"list": "any"}),
        (_, Kind::Map) => json!({"map": "any"}),
    }
}

fn read(shape: &Shape, slot: Slot, text: &str) -> Reading {
    let expected = shape.at(&[Segment::Key("".into())]);
    let node = Node::from(Value::from(text)).noted(Notes { variables: vec!["SAMPLE".into()], ..Notes::default() });
    // An item cannot be left out of its list.
    if slot != Slot::Item && expected.counts_as_unset(&node) {
        return Reading::Unset;
    }
    let record = crate::Map::from_iter([("", expected.read(&node).value)]);
    match conform(&Value::from(record).into(), shape, None) {
        (Typed::Map(mut fields), failures) if failures.is_empty() => Reading::Value(fields.remove(0).1),
        _ => Reading::Refused,
    }
}

fn words(reading: &Reading) -> String {
    match reading {
        Reading::Unset => "taken as unset".into(),
        Reading::Refused => "refused".into(),
        Reading::Value(Typed::Duration(_)) => "read as a duration".into(),
        Reading::Value(value) => format!("read as {}", for_validator(value)),
    }
}
