//! One spelling for what each language's exporter writes in its own way.

use std::cell::RefCell;

use serde_json::{Map, Value as Json, json};

use super::{
    dialect::{for_each_schema, visit_schemas},
    outline::{Kind, Rule, list},
    units::Unit,
};
use crate::{FromValue, Value, parse, shape::list_in, tree::MAX_SAFE_INTEGER};

type Keywords = Map<String, Json>;

/// How pydantic says that text is a byte size.
const PYDANTIC_SIZE: &str = r"^\s*(\d*\.?\d+)\s*(\w+)?";
/// What pydantic writes for the default of a secret.
const PYDANTIC_HIDDEN: &str = "**********";

/// Respells a schema, and changes no verdict that a section would give.
pub(super) fn unify(schema: &mut Json) {
    for_each_schema(schema, &|keywords| {
        unify_units(keywords);
        // zod says of each record that its keys are text.
        if keywords.get("propertyNames").is_some_and(|names| *names == json!({"type": "string"})) {
            keywords.remove("propertyNames");
        }
    });
    with_rules(schema, &|keywords, rule| {
        excuse_defaults(keywords, rule);
        if let Some(default) = keywords.get_mut("default") {
            respell(default, rule, true);
            // pydantic does not check a default, so `port: int = None` is only a field that may be absent.
            let is_unfit_null = default.is_null() && rule.only(Kind::Null).is_none();
            if is_unfit_null || !remove_secrets(default, rule, &|secret| *secret == PYDANTIC_HIDDEN) {
                keywords.remove("default");
            }
        }
    });
}

/// Makes what a language's exporter wrote fit to share. It loses the limits that only the language's integers have,
/// and the defaults of its secrets.
pub(super) fn export(schema: &mut Json) {
    for_each_schema(schema, &|keywords| {
        from_rust(keywords);
        for keyword in ["minimum", "maximum"] {
            let limit = keywords.get(keyword).and_then(Json::as_number).and_then(|limit| limit.as_i128());
            let ends = [MAX_SAFE_INTEGER.into(), i128::from(i64::MAX), -i128::from(i64::MIN), u64::MAX.into()];
            if limit.is_some_and(|limit| ends.contains(&limit.abs())) {
                keywords.remove(keyword);
            }
        }
    });
    unify(schema);
    with_rules(schema, &|keywords, rule| {
        let is_set = |secret: &Json| !secret.is_null() && *secret != "";
        if keywords.get_mut("default").is_some_and(|default| !remove_secrets(default, rule, &is_set)) {
            keywords.remove("default");
        }
    });
    if let Json::Object(keywords) = schema {
        keywords.entry("$schema").or_insert("https://json-schema.org/draft/2020-12/schema".into());
    }
}

/// Lets `change` edit the `default` and the `required` of each schema that has one, by its rule before any edit.
fn with_rules(schema: &mut Json, change: &dyn Fn(&mut Keywords, &Rule<'_>)) {
    const EDITABLE: [&str; 2] = ["default", "required"];
    let is_editable = |keywords: &Keywords| EDITABLE.iter().any(|keyword| keywords.contains_key(*keyword));
    // The edits are all made before any is applied, so that the document need not be copied.
    let (root, mut edits) = (&*schema, Vec::new());
    visit_schemas(root, &mut |own| {
        if own.as_object().is_some_and(is_editable) {
            let copy = |keyword: &str| Some((keyword.to_owned(), own.get(keyword)?.clone()));
            let mut edited = EDITABLE.into_iter().filter_map(copy).collect();
            change(&mut edited, &Rule::new(root, vec![own]));
            edits.push(EDITABLE.map(|keyword| (keyword, edited.remove(keyword))));
        }
    });
    let edits = RefCell::new(edits.into_iter());
    for_each_schema(schema, &|keywords| {
        if is_editable(keywords) {
            for (keyword, value) in edits.borrow_mut().next().expect("both walks meet the same schemas") {
                match value {
                    Some(value) => keywords[keyword] = value,
                    None => drop(keywords.remove(keyword)),
                }
            }
        }
    });
}

fn unify_units(keywords: &mut Keywords) {
    if let Some([text, number]) = keywords.get("anyOf").map(list)
        && text["pattern"] == PYDANTIC_SIZE
        && number["type"] == "integer"
    {
        keywords.remove("anyOf");
        keywords.extend([("type".into(), "integer".into()), ("format".into(), "byte-size".into())]);
    }
    let (Some(unit), Some(declared)) = (Unit::of(keywords), keywords.get_mut("type")) else { return };
    let mut types: Vec<Json> = if unit == Unit::Bytes { vec!["integer".into()] } else { Vec::new() };
    types.push("string".into());
    let others = list(declared).iter().filter(|name| !["integer", "number", "string"].iter().any(|own| *name == own));
    types.extend(others.cloned());
    *declared = if types.len() == 1 { types.remove(0) } else { types.into() };
}

/// schemars describes a `Duration` as serde would write it, and gives only the name of a 32-bit integer's range.
fn from_rust(keywords: &mut Keywords) {
    let names = keywords.get("properties").and_then(Json::as_object).map(|named| named.keys());
    if names.is_some_and(|names| names.eq(["nanos", "secs"])) && keywords["properties"]["secs"]["format"] == "uint64" {
        keywords.retain(|keyword, _| !["properties", "required"].contains(&keyword.as_str()));
        keywords.insert("format".into(), "duration".into());
        keywords.insert("type".into(), "string".into());
    }
    let (least, most) = match keywords.get("format").and_then(Json::as_str) {
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("uint32") => (0.into(), u32::MAX.into()),
        _ => return,
    };
    keywords.entry("minimum").or_insert(least);
    keywords.entry("maximum").or_insert(most);
}

/// zod lists a field with a default as required, unless it is asked for the schema of its input.
fn excuse_defaults(keywords: &mut Keywords, rule: &Rule<'_>) {
    excuse(keywords, rule, |field| field.annotation("default").is_some());
}

/// A section whose every field has a default may be left out, whatever its parent says.
pub(super) fn excuse_sections(schema: &mut Json) {
    with_rules(schema, &|keywords, rule| excuse(keywords, rule, |field| field.fills_itself()));
}

fn excuse(keywords: &mut Keywords, rule: &Rule<'_>, is_supplied: fn(Rule<'_>) -> bool) {
    let (Some(Json::Array(required)), Some(own)) = (keywords.get_mut("required"), rule.schemas().first()) else {
        return;
    };
    let field = |name: &Json| Some(rule.with(vec![own["properties"].get(name.as_str()?)?]));
    required.retain(|name| !field(name).is_some_and(is_supplied));
    // Draft 4 allows no empty list here.
    if required.is_empty() {
        keywords.remove("required");
    }
}

/// Writes the durations and byte sizes in a default as a configuration would.
/// Text may be a list only outside a list, or a recursive one would unfold it for ever.
fn respell(value: &mut Json, rule: &Rule<'_>, may_be_list: bool) {
    let alternatives = rule.alternatives().unwrap_or_default();
    let fitting: Vec<_> = alternatives.iter().filter(|each| each.kind.includes(Kind::of(value))).collect();
    if fitting.is_empty() {
        let respelled = alternatives.iter().find_map(|each| match each.kind {
            Kind::Measure(unit) => unit.respell(value),
            _ => None,
        });
        let is_taken = |read: &Json| {
            (may_be_list || !read.is_array()) && alternatives.iter().any(|each| each.kind.includes(Kind::of(read)))
        };
        if let Some(respelled) = respelled {
            *value = respelled;
        } else if let Some(read) = value.as_str().and_then(|text| readings(text).find(is_taken)) {
            *value = read;
            respell(value, rule, false);
        }
    }
    for alternative in fitting {
        match value {
            Json::Object(entries) => {
                entries.iter_mut().for_each(|(key, entry)| respell(entry, &alternative.property(key), may_be_list));
            }
            Json::Array(items) => {
                items.iter_mut().enumerate().for_each(|(at, item)| respell(item, &alternative.item(at), false));
            }
            _ => {}
        }
    }
}

/// What else text may stand for. A Go struct's tag gives a default as a variable would.
fn readings(text: &str) -> impl Iterator<Item = Json> + use<> {
    let flag = bool::from_value(&text.into()).map(Value::Bool);
    let readings = [parse::json_value(text), flag, list_in(text)].into_iter().flatten();
    readings.filter(|read| read.as_str().is_none()).filter_map(|read| serde_json::to_value(read).ok())
}

/// Takes the secrets that `is_unwanted` names out of a default, and says whether anything is left of it.
fn remove_secrets(value: &mut Json, rule: &Rule<'_>, is_unwanted: &dyn Fn(&Json) -> bool) -> bool {
    if rule.is_secret() && is_unwanted(value) {
        return false;
    }
    rule.alternatives().unwrap_or_default().iter().all(|alternative| match (alternative.kind, &mut *value) {
        (Kind::Map, Json::Object(entries)) => {
            entries.retain(|key, entry| remove_secrets(entry, &alternative.property(key), is_unwanted));
            true
        }
        (Kind::List, Json::Array(items)) => {
            items.iter_mut().enumerate().all(|(at, item)| remove_secrets(item, &alternative.item(at), is_unwanted))
        }
        _ => true,
    })
}
