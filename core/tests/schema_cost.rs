//! Preparing a JSON Schema does not copy it over and over. Allocations are counted, since time depends on the machine.
#![cfg(feature = "schema")]

#[path = "support/allocations.rs"]
mod allocations;

use allocations::allocated_by;
use dagstack_config::schema::Schema;
use serde_json::{Map, Value as Json, json};

/// 500 required keys, in a section that is `depth` levels down.
fn nested(depth: usize) -> Json {
    let record = |properties: Map<String, Json>| json!({"type": "object", "required": Vec::from_iter(properties.keys()), "properties": properties});
    let keys = (0..500).map(|at| (format!("key_{at}"), json!({"type": "integer"})));
    (0..depth).fold(record(keys.collect()), |inner, _| record(Map::from_iter([("inner".into(), inner)])))
}

fn cost_of_compiling(schema: Json) -> usize {
    allocated_by(|| drop(Schema::new(schema).unwrap()))
}

#[test]
fn depth_does_not_multiply_the_cost() {
    // The first schema also pays for the validator of schemas.
    cost_of_compiling(nested(0));
    let (shallow, deep) = (cost_of_compiling(nested(0)), cost_of_compiling(nested(12)));
    assert!(deep <= 2 * shallow, "{shallow} bytes, then {deep}");
}

#[test]
fn later_loads_share_the_first_one_s_shape() {
    let schema = Schema::new(nested(0)).unwrap();
    let first = allocated_by(|| drop(schema.shape()));
    let second = allocated_by(|| drop(schema.shape()));
    assert!(100 * second <= first, "{first} bytes, then {second}");
}
