//! A schema read to the letter, for stored values: only the strings that the caller names are converted.

use serde_json::Value as Json;

use super::{Schema, converted, faults};
use crate::{List, Result, Value, path::Segment, section::conform};

type Faults = Vec<(Vec<Segment>, String)>;

impl Schema {
    /// Compiles a schema as it is written, for [`violations`](Self::violations). It needs the feature `store`.
    pub fn exact(schema: Json) -> Result<Schema> {
        Schema::compile(&schema)
    }

    /// Each path at which `instance` breaks the schema, and how. No string is converted.
    pub fn violations(&self, instance: &Json) -> Vec<(Vec<Segment>, String)> {
        self.faults_of(instance, &|_| false)
    }

    /// With the strings anywhere in `value` that would not convert.
    pub(crate) fn convert_where(&self, value: &Value, converts: &dyn Fn(&[Segment]) -> bool) -> (Value, Faults) {
        let (typed, failures) = conform(value, &self.shape, None);
        let chosen = choose(value, &converted(&typed, value), &mut Vec::new(), converts);
        (chosen, failures.into_iter().map(|failure| (failure.path, failure.message)).collect())
    }

    pub(crate) fn faults(&self, value: &Value, is_unknown: &dyn Fn(&[Segment]) -> bool) -> Faults {
        self.faults_of(&serde_json::to_value(value).expect("every key is a string"), is_unknown)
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

fn choose(written: &Value, converted: &Value, path: &mut Vec<Segment>, converts: &dyn Fn(&[Segment]) -> bool) -> Value {
    let mut child = |segment, written: &crate::tree::Node, converted: &Value| {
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
