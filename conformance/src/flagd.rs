//! Cases from generated flagd files, with the answers of flagd's own evaluator. `conformance/flagd/` writes them.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::case::{Case, Expected, Step};
use crate::datum::{Datum, Keys};

/// One line of the input.
#[derive(Deserialize)]
struct Sample {
    name: String,
    file: String,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    key: String,
    customer_id: String,
    attributes: Json,
    answer: Datum,
}

pub fn cases(samples: &Path) -> Result<Vec<Case>> {
    let text = fs::read_to_string(samples).with_context(|| format!("cannot read {}", samples.display()))?;
    let case = |line| {
        let Sample { name, file, questions } = serde_json::from_str(line)?;
        let steps = questions.into_iter().map(|it| ask(&it.key, &it.customer_id, it.attributes, it.answer));
        Ok(opening("flagd", name, file, Expected::value(Datum::Null), steps))
    };
    text.lines().map(case).collect()
}

/// Loads `file` as a program would, asks for its flags, which must give `opened`, and then takes `steps`.
pub fn opening(
    topic: &str,
    name: String,
    file: String,
    opened: Expected,
    steps: impl IntoIterator<Item = Step>,
) -> Case {
    let load = Step::new(json!({"op": "load", "paths": ["flags.json"], "watch": false}), Expected::LOADS);
    let flags = Step::new(json!({"op": "flags", "name": "flags"}), opened);
    Case::new(topic, name, [load, flags].into_iter().chain(steps).collect()).with_file("flags.json", file)
}

pub fn ask(key: &str, customer_id: &str, attributes: Json, answer: Datum) -> Step {
    let request =
        json!({"op": "answer", "from": "flags", "key": key, "customer_id": customer_id, "attributes": attributes});
    Step::new(request, Expected::Value(answer, Keys::Subset))
}
