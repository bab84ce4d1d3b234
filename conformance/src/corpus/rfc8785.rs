//! RFC 8785's samples, each as a host value and as a JSON file.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::read;
use crate::case::{Case, Expected, Step};
use crate::datum::Datum;

const SAMPLES: [&str; 6] = ["arrays", "french", "structures", "unicode", "values", "weird"];

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let case = |name| {
        let input = read(&folder.join(format!("input/{name}.json")))?;
        let output = read(&folder.join(format!("output/{name}.json")))?;
        let expected = Expected::value(Datum::Text(output));
        let value = serde_json::from_str::<Datum>(&input)?.encode();
        let steps = vec![
            Step::new(json!({"op": "canonical_json", "value": value}), expected.clone()),
            Step::load_verbatim("json", "input.json", Expected::LOADS),
            Step::read("canonical_json", "sample", expected),
        ];
        // A file's root must be a map, and one sample is a list.
        let file = format!("{{\"sample\": {input}}}");
        Ok(Case::new("rfc8785", name, steps).with_file("input.json", file))
    };
    SAMPLES.into_iter().map(case).collect()
}
