//! A case, whether read from a file, generated or built from public data: files, then steps.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::action::Action;
use crate::datum::{Datum, Keys};
use crate::driver::Language;
use crate::fixture::Fixture;
use crate::server::Routes;

pub type Variables = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Case {
    pub topic: String,
    pub name: String,
    pub files: BTreeMap<String, Fixture>,
    /// An existing folder to load from, in place of a temporary one holding `files`.
    pub folder: Option<PathBuf>,
    pub steps: Vec<Step>,
    /// Text that only a getter's result may hold.
    pub hidden: Vec<String>,
    /// Each load must keep to the time and memory promised for refusing oversized input.
    pub bounded: bool,
    /// What the server at `<server>` answers, if the case has one.
    pub server: Option<Routes>,
    /// What the case lacks in order to run. It is then reported, and counted as neither passed nor failed.
    pub lacks: Option<&'static str>,
}

impl Case {
    pub fn new(topic: &str, name: impl Into<String>, steps: Vec<Step>) -> Self {
        Case { topic: topic.to_owned(), name: name.into(), steps, ..Case::default() }
    }

    pub fn with_file(mut self, name: &str, text: impl Into<String>) -> Self {
        self.files.insert(name.to_owned(), Fixture::Text(text.into()));
        self
    }

    /// Whether it ends by checking that nothing else was heard or logged.
    pub fn is_scenario(&self) -> bool {
        self.steps.iter().any(Step::collects)
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.topic, self.name)
    }
}

/// One request and the answer it must get. File paths in the request are relative to the case.
#[derive(Clone, Debug)]
pub struct Step {
    pub request: Json,
    pub expected: Expected,
    /// Languages whose types force another answer. They are left out of the comparison.
    pub exceptions: BTreeMap<Language, Expected>,
    /// Asked again until the answer is right or the time is up.
    pub eventually: bool,
    /// What the runner does itself, in place of a request.
    pub action: Option<Action>,
}

impl Step {
    pub fn new(request: Json, expected: Expected) -> Self {
        Step { request, expected, exceptions: BTreeMap::new(), eventually: false, action: None }
    }

    pub fn act(action: Action) -> Self {
        let step = Step::new(json!(format!("{action:?}")), Expected::value(Datum::Null));
        Step { action: Some(action), ..step }
    }

    pub fn read(op: &str, path: &str, expected: Expected) -> Self {
        Step::new(json!({"op": op, "path": path}), expected)
    }

    /// Loads one file, in the given format, with substitution off.
    pub fn load_verbatim(format: &str, path: &str, expected: Expected) -> Self {
        let source = json!({"kind": format, "path": path, "interpolate": false});
        Step::new(json!({"op": "load", "sources": [source]}), expected)
    }

    pub fn set_env(variables: &Variables) -> Self {
        Step::new(json!({"op": "set_env", "vars": variables}), Expected::value(Datum::Null))
    }

    pub fn op(&self) -> &str {
        self.request["op"].as_str().unwrap_or_default()
    }

    /// Whether the result holds floats, whose whole values Node cannot tell from integers.
    pub fn gives_floats(&self) -> bool {
        matches!(self.op(), "get_number" | "get_section" | "settings")
    }

    /// Whether the result is a list that grows, of which the step is about the new part.
    pub fn collects(&self) -> bool {
        matches!(self.op(), "events" | "store_events" | "warnings")
    }
}

#[derive(Clone, Debug)]
pub enum Expected {
    Value(Datum, Keys),
    /// A string holding each of these.
    Contains(Vec<String>),
    /// One warning for each entry, which mentions each of the entry's texts.
    Warnings(Vec<Vec<String>>),
    Error(ExpectedError),
}

impl Expected {
    pub const LOADS: Expected = Expected::Warnings(Vec::new());

    pub fn value(value: Datum) -> Self {
        Expected::Value(value, Keys::AnyOrder)
    }

    /// The number of events or warnings to wait for.
    pub fn count(&self) -> usize {
        match self {
            Expected::Value(Datum::List(events), _) => events.len(),
            Expected::Warnings(warnings) => warnings.len(),
            _ => 0,
        }
    }

    pub fn error(reason: &str, path: Option<&str>) -> Self {
        let (reason, path) = (reason.to_owned(), path.map(String::from));
        Expected::Error(ExpectedError { reason, path, ..ExpectedError::default() })
    }
}

/// A field left out is still compared between languages.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedError {
    pub reason: String,
    pub path: Option<String>,
    pub source_id: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    #[serde(default)]
    pub mentions: Vec<String>,
    /// The reason of the error that caused it.
    pub cause: Option<String>,
}
