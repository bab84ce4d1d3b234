//! Prints what schemars makes of the model in shared.schema.json, before `export_schema` has respelt it.

use std::{collections::BTreeMap, num::NonZeroU16, time::Duration};

use schemars::{JsonSchema, schema_for};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct Service {
    /// Shown in logs.
    #[schemars(length(min = 1))]
    #[expect(dead_code)]
    name: String,
    #[serde(flatten)]
    #[expect(dead_code)]
    optional: Optional,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Optional {
    port: NonZeroU16,
    debug: bool,
    #[schemars(extend("exclusiveMinimum" = 0))]
    ratio: f64,
    mode: Mode,
    #[schemars(extend("maximum" = 300_000))]
    timeout: Duration,
    #[schemars(extend("format" = "byte-size"))]
    max_body: u64,
    #[schemars(extend("writeOnly" = true))]
    pin: String,
    workers: Option<i64>,
    hosts: Vec<String>,
    limits: BTreeMap<String, i64>,
    pool: Pool,
    route: Option<Route>,
}

impl Default for Optional {
    fn default() -> Self {
        Optional {
            port: NonZeroU16::new(8080).unwrap(),
            debug: false,
            ratio: 0.5,
            mode: Mode::Dev,
            timeout: Duration::from_secs(90),
            max_body: 10 << 20,
            pin: "hunter2".into(),
            workers: None,
            hosts: vec!["a".into(), "b".into()],
            limits: BTreeMap::new(),
            pool: Pool::default(),
            route: None,
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// A variant with a comment makes schemars write a `oneOf`.
    Dev,
    Prod,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Pool {
    size: i64,
    idle: Duration,
}

impl Default for Pool {
    fn default() -> Self {
        Pool { size: 5, idle: Duration::from_millis(250) }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Route {
    #[schemars(range(min = 1))]
    weight: i64,
    #[serde(default)]
    next: Vec<Route>,
}

fn main() {
    println!("{}", schema_for!(Service).to_value());
}
