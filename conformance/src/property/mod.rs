//! The property test: random layers and variables, with the answers that the model gives.

mod layer;

use fastrand::Rng;
use serde_json::json;

use crate::case::{Case, Expected, ExpectedError, Step, Variables};
use crate::datum::Datum;
use crate::model;
use layer::{Node, Notation};

const TYPED_GETTERS: [&str; 5] = ["get_string", "get_int", "get_number", "get_bool", "get_list"];

/// The same seed always gives the same case.
pub fn case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let mut variables = Variables::new();
    for name in layer::VARIABLES {
        if rng.u8(..8) > 0 {
            variables.insert(name.to_owned(), layer::variable_value(rng));
        }
    }

    let mut case = Case::new("property", format!("seed {seed}"), vec![Step::set_env(&variables)]);
    let mut sources = Vec::new();
    let mut merged = Datum::Map(Vec::new());
    let mut unset = Vec::new();
    for index in 0..rng.u8(1..5) {
        let notation = match rng.u8(..6) {
            0 => Notation::Json,
            1 => Notation::Memory,
            _ => Notation::Yaml,
        };
        let mut layer = Node::random_map(rng, 3, notation == Notation::Yaml);
        let interpolate = rng.u8(..6) > 0;
        let name = format!("layer{index}");
        let mut source = match notation {
            Notation::Yaml => {
                case = case.with_file(&name, layer.to_yaml(rng, 0));
                json!({"kind": "yaml", "path": name})
            }
            Notation::Json => {
                case = case.with_file(&name, layer.to_datum().to_string());
                json!({"kind": "json", "path": name})
            }
            Notation::Memory => {
                // Go's maps have no order, so only sorted keys read alike in every language.
                sort_keys(&mut layer);
                json!({"kind": "memory", "id": name, "tree": layer.to_datum().encode()})
            }
        };
        // An unquoted reference inside brackets is YAML only by way of substitution.
        let interpolate = interpolate || notation == Notation::Yaml;
        source["interpolate"] = json!(interpolate);
        sources.push(source);
        if interpolate {
            substitute(&mut layer, "", &variables, &mut unset);
        }
        merged = merge(Some(merged), &layer);
    }

    let load = json!({"op": "load", "sources": sources});
    if let Some((first_path, _)) = unset.first() {
        let error = ExpectedError {
            reason: "env_unresolved".to_owned(),
            path: Some(first_path.clone()),
            mentions: unset.iter().map(|(_, name)| name.clone()).collect(),
            ..ExpectedError::default()
        };
        case.steps.push(Step::new(load, Expected::Error(error)));
    } else {
        case.steps.push(Step::new(load, Expected::LOADS));
        case.steps.push(Step::read("get", "", Expected::value(merged.clone())));
        add_reads(&merged, "", rng, &mut case.steps);
    }
    case
}

fn sort_keys(node: &mut Node) {
    match node {
        Node::List(items) => items.iter_mut().for_each(sort_keys),
        Node::Map(entries) => {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.iter_mut().for_each(|(_, child)| sort_keys(child));
        }
        Node::Bare | Node::Scalar(_) => {}
    }
}

/// Collects the path and name of each unset variable.
fn substitute(node: &mut Node, path: &str, variables: &Variables, unset: &mut Vec<(String, String)>) {
    match node {
        Node::Scalar(Datum::Text(text)) => match model::substitute(text, variables) {
            Ok(expanded) => *text = expanded,
            Err(name) => unset.push((path.to_owned(), name)),
        },
        Node::List(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                substitute(item, &format!("{path}[{index}]"), variables, unset);
            }
        }
        Node::Map(entries) => {
            for (key, child) in entries {
                substitute(child, &model::child_path(path, key), variables, unset);
            }
        }
        Node::Bare | Node::Scalar(_) => {}
    }
}

fn merge(lower: Option<Datum>, upper: &Node) -> Datum {
    match (lower, upper) {
        (Some(map @ Datum::Map(_)), Node::Bare) => map,
        (Some(Datum::Map(mut entries)), Node::Map(changes)) => {
            for (key, change) in changes {
                match entries.iter_mut().find(|(existing, _)| existing == key) {
                    Some((_, value)) => *value = merge(Some(value.clone()), change),
                    None => entries.push((key.clone(), merge(None, change))),
                }
            }
            Datum::Map(entries)
        }
        _ => upper.to_datum(),
    }
}

/// For every value: one typed getter, and sometimes a path that goes a step too far.
fn add_reads(value: &Datum, path: &str, rng: &mut Rng, steps: &mut Vec<Step>) {
    let getter = TYPED_GETTERS[rng.usize(..TYPED_GETTERS.len())];
    let mismatch = || Expected::error("type_mismatch", Some(path));
    steps.push(Step::read(getter, path, model::convert(getter, value).map_or_else(mismatch, Expected::value)));

    let (beyond, may_hold_it) = match rng.bool() {
        true => (model::child_path(path, "absent"), matches!(value, Datum::Map(_) | Datum::Null)),
        false => (format!("{path}[9]"), matches!(value, Datum::List(_) | Datum::Null)),
    };
    if rng.u8(..3) == 0 {
        let reason = if may_hold_it { "missing" } else { "type_mismatch" };
        steps.push(Step::read("get", &beyond, Expected::error(reason, Some(&beyond))));
        steps.push(Step::read("has", &beyond, Expected::value(Datum::Bool(false))));
    }

    match value {
        Datum::List(items) => {
            for (index, item) in items.iter().enumerate() {
                add_reads(item, &format!("{path}[{index}]"), rng, steps);
            }
        }
        Datum::Map(entries) => {
            for (key, child) in entries {
                add_reads(child, &model::child_path(path, key), rng, steps);
            }
        }
        _ => {}
    }
}
