//! A schema read to the letter, for stored values: only the strings that the caller names are converted.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Schema, converted, dialect, faults, nearest_number};
use crate::{List, Result, Value, lookup::walk, numeral, path::Segment, section::conform, tree::Node};

type Faults = Vec<(Vec<Segment>, String)>;

impl Schema {
    /// Compiles a schema as it is written, for [`violations`](Self::violations). It needs the feature `store`.
    pub fn exact(schema: Json) -> Result<Schema> {
        let document = Arc::new(schema);
        Schema::compile(&document, document.clone(), &dialect::lenient())
    }

    /// As [`exact`](Self::exact), except that a duration may be text even where the schema calls it a number.
    #[doc(hidden)]
    pub fn for_store(mut schema: Json) -> Result<Schema> {
        dialect::allow_durations_as_text(&mut schema);
        Schema::exact(schema)
    }

    /// What would fail a reader that takes `root` as a section, for a schema from [`Schema::new`].
    #[doc(hidden)]
    pub fn section_faults(&self, root: &Node, is_unknown: &dyn Fn(&[Segment]) -> bool) -> Faults {
        let errors = self.examine(root, is_unknown).1.into_iter().filter(|fault| fault.code.is_error());
        errors.map(|fault| (fault.path.clone(), crate::mask::with_advice(fault.message, root, &fault.path))).collect()
    }

    /// Each path at which `instance` breaks the schema, and how. No string is converted.
    pub fn violations(&self, instance: &Json) -> Vec<(Vec<Segment>, String)> {
        self.faults_of(instance, &|_| false)
    }

    /// With the strings anywhere in `value` that would not convert.
    #[doc(hidden)]
    pub fn convert_where(&self, value: &Value, converts: &dyn Fn(&[Segment]) -> bool) -> (Value, Faults) {
        let (typed, failures) = conform(&value.clone().into(), &self.shape, None);
        let chosen = choose(value, &converted(&typed, value), &mut Vec::new(), converts);
        (chosen, failures.into_iter().map(|failure| (failure.path, failure.message)).collect())
    }

    #[doc(hidden)]
    pub fn faults(&self, value: &Value, is_unknown: &dyn Fn(&[Segment]) -> bool) -> Faults {
        let root = Node::from(value.clone());
        let mut instance = serde_json::to_value(value).expect("every key is a string");
        let mut faults = self.faults_of(&instance, is_unknown);
        // An integer past 64 bits is held as a string. Where a string will not do, it is tried as a number.
        let mut has_numbers = false;
        for (path, _) in &faults {
            let json = path.iter().try_fold(&mut instance, |json, step| match step {
                Segment::Key(key) => json.get_mut(key.as_str()),
                Segment::Index(at) => json.get_mut(at),
                Segment::All => None,
            });
            if let (Ok(node), Some(json)) = (walk(&root, path), json) {
                has_numbers |= with_long_integers(node, json);
            }
        }
        if has_numbers {
            faults = self.faults_of(&instance, is_unknown);
        }
        for (path, message) in &mut faults {
            if walk(&root, path).is_ok_and(Node::has_two_readings) {
                *message += &format!("; {}", crate::mask::with_advice(numeral::TWO_READINGS.into(), &root, path));
            }
        }
        faults
    }

    fn faults_of(&self, instance: &Json, is_unknown: &dyn Fn(&[Segment]) -> bool) -> Faults {
        if self.validator.is_valid(instance) {
            return Vec::new();
        }
        faults::find(&self.validator, instance, is_unknown)
            .into_iter()
            .map(|fault| (fault.path, fault.message))
            .collect()
    }
}

/// Turns each long integer of `node` into a number in `json`, which is its copy, and says whether there was one.
fn with_long_integers(node: &Node, json: &mut Json) -> bool {
    let mut found = false;
    match (&node.value, json) {
        (Value::List(list), Json::Array(items)) => {
            list.nodes().iter().zip(items).for_each(|(item, json)| found |= with_long_integers(item, json));
        }
        (Value::Map(map), Json::Object(fields)) => {
            for (key, json) in fields {
                found |= map.node(key).is_some_and(|field| with_long_integers(field, json));
            }
        }
        (_, json) => {
            if let Some(digits) = node.long_integer() {
                (*json, found) = (nearest_number(&digits), true);
            }
        }
    }
    found
}

fn choose(written: &Value, converted: &Value, path: &mut Vec<Segment>, converts: &dyn Fn(&[Segment]) -> bool) -> Value {
    let mut child = |segment, written: &Node, converted: &Value| {
        path.push(segment);
        let value = choose(&written.value, converted, path, converts);
        path.pop();
        written.with_value(value)
    };
    match (written, converted) {
        (Value::List(list), Value::List(converted)) => {
            let items = list.nodes().iter().zip(converted.iter()).enumerate();
            List::from_nodes(items.map(|(at, (item, converted))| child(Segment::Index(at), item, converted))).into()
        }
        (Value::Map(map), Value::Map(converted)) => map
            .with_nodes(|at, entry| {
                child(Segment::Key(entry.key.clone()), &entry.node, &converted.entries()[at].node.value)
            })
            .into(),
        _ => if converts(path) { converted } else { written }.clone(),
    }
}
