//! A driver's reply, decoded.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::case::Step;
use crate::datum::{Datum, parse_deep};

#[derive(Debug)]
pub enum Reply {
    Value(Datum),
    Loaded { warnings: Vec<String> },
    Error(ReportedError),
}

#[derive(Debug, Deserialize)]
pub struct ReportedError {
    pub reason: String,
    pub path: String,
    pub details: String,
    pub source_id: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub printed: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Envelope {
    Ok(Json),
    Error(ReportedError),
    Fault(String),
}

#[derive(Deserialize)]
struct Explanation {
    value: Json,
    source_id: String,
    line: Option<u32>,
    column: Option<u32>,
    variables: Vec<String>,
    overridden: Vec<Explanation>,
}

impl Reply {
    pub fn parse(line: &str, step: &Step) -> Result<Self> {
        let result = match parse_deep(line) {
            Ok(Envelope::Ok(result)) => result,
            Ok(Envelope::Error(error)) => return Ok(Reply::Error(error)),
            Ok(Envelope::Fault(text)) => bail!("the driver reports a fault: {text}"),
            Err(error) => bail!("malformed reply ({error}): {line:.300}"),
        };
        Ok(match step.op() {
            "load" => Reply::Loaded { warnings: Vec::deserialize(&result["warnings"])? },
            "explain" => Reply::Value(Explanation::deserialize(result)?.to_datum()?),
            _ if step.gives_floats() => Reply::Value(Datum::decode(&result)?.with_whole_floats_as_integers()),
            _ => Reply::Value(Datum::decode(&result)?),
        })
    }

    pub fn summary(&self) -> String {
        match self {
            Reply::Value(value) => format!("{value:.300}"),
            Reply::Loaded { warnings } => format!("a load with warnings {warnings:?}"),
            Reply::Error(error) => format!("{} at {:?}: {:.400}", error.reason, error.path, error.details),
        }
    }
}

fn position(number: Option<u32>) -> Datum {
    number.map_or(Datum::Null, |number| Datum::Int(number.into()))
}

impl ReportedError {
    /// The fields that are the same in every language.
    pub fn to_datum(&self, with_details: bool) -> Datum {
        Datum::map([
            ("reason", Datum::text(&self.reason)),
            ("path", Datum::text(&self.path)),
            ("source_id", self.source_id.clone().map_or(Datum::Null, Datum::Text)),
            ("line", position(self.line)),
            ("column", position(self.column)),
            ("details", if with_details { Datum::text(&self.details) } else { Datum::Null }),
        ])
    }
}

impl Explanation {
    fn to_datum(&self) -> Result<Datum> {
        let overridden = self.overridden.iter().map(Self::to_datum).collect::<Result<_>>()?;
        Ok(Datum::map([
            ("value", Datum::decode(&self.value)?),
            ("source_id", Datum::text(&self.source_id)),
            ("line", position(self.line)),
            ("column", position(self.column)),
            ("variables", Datum::List(self.variables.iter().map(Datum::text).collect())),
            ("overridden", Datum::List(overridden)),
        ]))
    }
}
