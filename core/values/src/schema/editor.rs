//! A schema for one file as it is typed: any value may be a reference, and another layer may hold any key.

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use super::{
    describe,
    limits::Side,
    outline::{Alternative, Identity, Kind, Rule},
    settings::MOST_SETTINGS,
    units::Unit,
};
use crate::{MASKED_PLACEHOLDER, path::Segment};

const REFERENCE: &str = r"\$\{";

/// It is of draft 7, which every editor reads.
pub(super) fn write(root: &Json, refuses_unknown_keys: bool) -> Json {
    let mut writer = Writer { definitions: IndexMap::new(), refuses_unknown_keys };
    let mut schema = writer.value(&Rule::of(root), &[]);
    let mut definitions = Map::new();
    // Writing one definition adds those that it refers to.
    while let Some((_, (alternative, path))) = writer.definitions.get_index(definitions.len()) {
        let (alternative, path) = (alternative.clone(), path.clone());
        let write = if alternative.kind == Kind::Map { Writer::map } else { Writer::list };
        definitions.insert(definitions.len().to_string(), write(&mut writer, &alternative, &path));
    }
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["definitions"] = definitions.into();
    schema
}

struct Writer<'a> {
    /// Each map and list, with the first path at which it was met. `true` is for a map.
    definitions: IndexMap<(Identity, bool), (Alternative<'a>, Vec<Segment>)>,
    refuses_unknown_keys: bool,
}

impl<'a> Writer<'a> {
    fn value(&mut self, rule: &Rule<'a>, path: &[Segment]) -> Json {
        let mut schema = json!({});
        if let Some(description) = rule.description() {
            schema["description"] = description.into();
        }
        // An editor types the default into the file, so one that is masked would be a wrong value.
        let shown = rule.default().map(|default| describe::shown_default(default, rule, path));
        if let Some(default) = shown.filter(|shown| !shown.to_string().contains(MASKED_PLACEHOLDER)) {
            schema["default"] = default;
        }
        let alternatives = rule.alternatives().filter(|_| !rule.schemas().is_empty());
        let Some(alternatives) = alternatives.filter(|_| self.definitions.len() < MOST_SETTINGS) else { return schema };

        // A duration is only ever text, which the pattern below takes.
        let typed = alternatives.iter().filter(|each| each.kind != Kind::Measure(Unit::Duration));
        let mut members: Vec<Json> = typed.map(|each| self.alternative(each, path)).collect();
        let patterns: Vec<&str> = [REFERENCE].into_iter().chain(alternatives.iter().filter_map(as_text)).collect();
        let expected = format!("Expected {}, or a ${{…}} reference.", describe::rule(rule));
        members.push(json!({"type": "string", "pattern": patterns.join("|"), "patternErrorMessage": expected}));
        // An editor shows the first member's error. It keeps these words only for a type that is given as a list.
        for member in members.iter_mut().filter(|member| member.get("type").is_some()) {
            (member["type"], member["errorMessage"]) = (json!([member["type"]]), expected.as_str().into());
        }
        // A lower layer holds a key's place with null. Allowed in this way, it is not offered as a completion.
        if !alternatives.iter().any(|each| each.kind == Kind::Null) {
            members.push(json!({"not": {"type": ["boolean", "number", "string", "array", "object"]}}));
        }
        schema["anyOf"] = members.into();
        schema
    }

    fn alternative(&mut self, alternative: &Alternative<'a>, path: &[Segment]) -> Json {
        if let Some(values) = &alternative.values {
            return json!({"type": alternative.kind.json_type(), "enum": values});
        }
        let mut schema = json!({"type": alternative.kind.json_type()});
        let (least, most) = match alternative.kind {
            Kind::List | Kind::Map => {
                let entry = self.definitions.entry((alternative.rule.identity(), alternative.kind == Kind::Map));
                let index = entry.index();
                entry.or_insert_with(|| (alternative.clone(), path.to_vec()));
                return json!({"$ref": format!("#/definitions/{index}")});
            }
            Kind::String => (["minLength"; 2], ["maxLength"; 2]),
            _ => (["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]),
        };
        if alternative.kind == Kind::Measure(Unit::Bytes) {
            schema = json!({"type": "integer", "minimum": 0});
        }
        for (side, keywords) in [(Side::Lower, least), (Side::Upper, most)] {
            if let Some(bound) = alternative.bound(side) {
                schema[keywords[usize::from(bound.is_exclusive)]] = bound.limit.clone();
            }
        }
        if let Some(factor) = alternative.factors().next() {
            schema["multipleOf"] = factor.clone();
        }
        if let Some(pattern) = alternative.patterns().next() {
            schema["pattern"] = pattern.into();
        }
        schema
    }

    fn map(&mut self, map: &Alternative<'a>, path: &[Segment]) -> Json {
        let mut properties = Map::new();
        for (name, field) in map.properties() {
            properties.insert(name.into(), self.value(&field, &[path, &[Segment::Key(name.into())]].concat()));
        }
        let hides_keys = ["patternProperties", "if", "dependentSchemas", "dependencies"];
        let others = match map.other_keys() {
            _ if hides_keys.iter().any(|keyword| map.rule.mentions(keyword)) => true.into(),
            Some(others) => self.value(&others, path),
            None => Json::from(!map.is_closed() && !self.refuses_unknown_keys),
        };
        json!({"type": "object", "properties": properties, "additionalProperties": others})
    }

    /// A layer replaces a list whole, so the limits on its length apply.
    fn list(&mut self, list: &Alternative<'a>, path: &[Segment]) -> Json {
        let mut items: Vec<Json> = (0..=list.tuple_length()).map(|at| self.value(&list.item(at), path)).collect();
        let rest = items.pop();
        let mut schema = match items.is_empty() {
            true => json!({"type": "array", "items": rest}),
            false => json!({"type": "array", "items": items, "additionalItems": rest}),
        };
        for (side, keyword) in [(Side::Lower, "minItems"), (Side::Upper, "maxItems")] {
            if let Some(bound) = list.bound(side) {
                schema[keyword] = bound.limit.clone();
            }
        }
        schema
    }
}

/// The text that converts to a value of that kind.
fn as_text(alternative: &Alternative<'_>) -> Option<&'static str> {
    Some(match alternative.kind {
        Kind::Boolean => "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[01])$",
        Kind::Integer => "^-?[0-9]+$",
        Kind::Number => r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$",
        Kind::Measure(Unit::Duration) => "^[-+]?(0|([0-9.]+(ns|us|\u{b5}s|\u{3bc}s|ms|s|m|h|d))+)$",
        Kind::Measure(Unit::Bytes) => "^([0-9]+( ?[Bb])?|[0-9.]+ ?[KkMmGgTtPp]([Bb]|[Ii][Bb]?))$",
        _ => return None,
    })
}
