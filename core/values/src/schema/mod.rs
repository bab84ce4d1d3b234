//! Validation against a JSON Schema, after converting strings as a section would. It needs the feature `schema`.

mod describe;
mod dialect;
mod diff;
mod editor;
mod exact;
mod faults;
mod limits;
mod outline;
mod sections;
mod settings;
mod spelling;
mod tools;
mod translate;
mod units;

use std::{fmt, sync::Arc};

use once_cell::race::OnceBox;
use serde_json::Value as Json;

pub use diff::{Change, Effect};
pub use sections::{in_file, read_file, types_of};
pub use settings::Setting;
pub use tools::export_schema;

use crate::{
    Error, List, Reader, Reason, Result, Value,
    error::{Problem, Problems},
    finding::{Code, Finding, Lint},
    lookup::walk,
    path::Segment,
    section::{Shape, Typed, conform},
    tree::Node,
    vocabulary::Vocabulary,
};

/// A compiled JSON Schema, of draft 4 to 2020-12. It never fetches anything, and its messages quote no value.
///
/// It departs from the standard where a section does: a required property that has a `default` may be absent,
/// `"format": "duration"` takes text such as `1h30m`, whose limits are in milliseconds, and `"format": "byte-size"`
/// takes text such as `10MiB`. A clone is cheap.
#[derive(Clone)]
pub struct Schema {
    validator: Arc<jsonschema::Validator>,
    /// The types alone.
    shape: Arc<Shape>,
    /// The schema in our spelling.
    document: Arc<Json>,
    /// The shape with its defaults, once a section has needed it.
    described: Arc<OnceBox<Arc<Shape>>>,
}

/// A finding, by its path from the value that was checked.
struct Fault {
    code: Code,
    path: Vec<Segment>,
    message: String,
    help: Option<String>,
}

impl Schema {
    /// Compiles a schema.
    ///
    /// # Errors
    /// `validation_failed` if it is not a JSON Schema, or if it refers to another document.
    pub fn new(mut schema: Json) -> Result<Schema> {
        spelling::unify(&mut schema);
        let document = Arc::new(schema.clone());
        spelling::excuse_sections(&mut schema);
        dialect::adapt(&mut schema);
        Schema::compile(&schema, document, &dialect::of_sections())
    }

    fn compile(schema: &Json, document: Arc<Json>, options: &jsonschema::ValidationOptions<'_>) -> Result<Schema> {
        let validator = dagstack_validator::build(options, schema).map_err(|error| {
            let place = error.instance_path();
            unusable(format_args!("{error}{}{place}", if place.is_empty() { "" } else { ", at " }))
        })?;
        let shape = Shape::of(translate::forms_of(schema, None).into()).into();
        Ok(Schema { validator: validator.into(), shape, document, described: Arc::default() })
    }

    /// Compiles a schema from its JSON text.
    pub fn from_json(text: &str) -> Result<Schema> {
        Schema::new(parse_json(text)?)
    }

    /// `value` with its strings converted to the schema's types. Durations stay as written.
    ///
    /// # Errors
    /// One error lists every failing field, by its path from `value`.
    pub fn validate(&self, value: &Value) -> Result<Value> {
        let root = Node::from(value.clone());
        let (typed, faults) = self.examine(&root, &|_| false);
        let mut problems = Problems::default();
        for fault in faults {
            if let Code::Error(reason) = fault.code {
                let message = crate::mask::with_advice(fault.message, &root, &fault.path)
                    + &fault.help.map(|help| format!("; {help}")).unwrap_or_default();
                problems.push(|| Problem::new(reason, crate::format_path(&fault.path), message));
            }
        }
        problems.into_result().map(|()| converted(&typed, value))
    }

    /// The errors in the section at `path`, and a warning for each key that the schema does not know,
    /// with their files and lines.
    pub fn check(&self, reader: &Reader, path: &str) -> Vec<Finding> {
        self.check_where_known(reader, path, &|_| false)
    }

    /// `is_unknown` names, by full path, the values that are only stand-ins.
    #[doc(hidden)]
    pub fn check_where_known(
        &self,
        reader: &Reader,
        path: &str,
        is_unknown: &dyn Fn(&[Segment]) -> bool,
    ) -> Vec<Finding> {
        let found = reader.with_state(|state, scope| {
            let lookup = scope.lookup(state, path)?;
            let mut base = lookup.segments.clone();
            base.retain(|step| *step != Segment::All);
            if is_unknown(&base) {
                return Ok(Vec::new());
            }
            let full = |path: &[Segment]| [&base, path].concat();
            let site = reader.site_for(path, self.described())?;
            // Only a load reads a variable's text as a list in every language, so a section is judged as it stands.
            let whole = state.settings.as_ref().filter(|_| base.is_empty()).map(|settings| settings.input(site.node()));
            let input = whole.as_ref().unwrap_or(site.node());
            let (_, faults) = self.examine(input, &|path| is_unknown(&full(path)));
            let finding = |fault: Fault| {
                let path = full(&fault.path);
                let present = walk(&state.root, &path).err().map_or(path.len(), |stop| stop.depth);
                let message = state.with_advice(fault.message, &path);
                let finding = Finding::new(fault.code, &path, &message).at(state.place(&path[..present]));
                Finding { help: fault.help.or(finding.help), ..finding }
            };
            Ok(faults.into_iter().map(finding).collect())
        });
        found.unwrap_or_else(|error| Finding::of_error(&error))
    }

    fn examine(&self, node: &Node, is_unknown: &dyn Fn(&[Segment]) -> bool) -> (Typed, Vec<Fault>) {
        let mut strays = Vec::new();
        let (typed, mut failures) = conform(node, &self.shape, Some(&mut strays));
        failures.retain(|failure| !is_unknown(&failure.path));

        // The validator refuses again what did not convert, in other words.
        let failed: foldhash::HashSet<&[Segment]> = failures.iter().map(|failure| failure.path.as_slice()).collect();
        let mut found = faults::find(&self.validator, &for_validator(&typed), is_unknown);
        found.retain(|fault| !(0..=fault.path.len()).any(|length| failed.contains(&fault.path[..length])));

        let forbidden: foldhash::HashMap<Vec<Segment>, usize> =
            found.iter().enumerate().map(|(at, fault)| (fault.path.clone(), at)).collect();
        let mut vocabularies = foldhash::HashMap::default();
        for stray in strays {
            let names = || Vocabulary::new(stray.fields.iter().map(|field| field.name.as_str()));
            let known = vocabularies.entry(stray.fields.as_ptr()).or_insert_with(names);
            let meant = stray.path.last().and_then(Segment::as_key).and_then(|key| known.resembling(key));
            let help = meant.map(|meant| format!("did you mean '{meant}'?"));
            match forbidden.get(&stray.path) {
                Some(at) => found[*at].help = help,
                None => {
                    let message = "the schema does not know this key".into();
                    found.push(Fault { code: Code::Warning(Lint::UnknownKey), path: stray.path, message, help });
                }
            }
        }
        let failures = failures.into_iter().map(|failure| Fault {
            code: Code::Error(failure.reason),
            path: failure.path,
            message: failure.message,
            help: None,
        });
        (typed, failures.chain(found).collect())
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").finish_non_exhaustive()
    }
}

/// Reads the JSON text of a schema.
pub fn parse_json(text: &str) -> Result<Json> {
    let schema = serde_json::from_str(text.trim_start_matches('\u{FEFF}'));
    schema.map_err(|error| unusable(format_args!("it is not JSON: {error}")))
}

fn unusable(why: fmt::Arguments<'_>) -> Error {
    Error::new(Reason::ValidationFailed, "", format!("the schema cannot be used: {why}"))
}

fn for_validator(typed: &Typed) -> Json {
    match typed {
        Typed::Value(value) => serde_json::to_value(value).expect("every key is a string"),
        // JSON has no infinity, and the largest number meets the same limits.
        Typed::Number(number) => number.clamp(f64::MIN, f64::MAX).into(),
        Typed::BigInt(text) | Typed::Decimal(text) => nearest_number(text),
        Typed::Duration(span) => (span.nanos() as f64 / 1e6).into(),
        Typed::List(items) => items.iter().map(for_validator).collect(),
        Typed::Map(entries) => entries.iter().map(|(key, item)| (key.as_str(), for_validator(item))).collect(),
    }
}

/// The validator has no longer numbers, so one past 64 bits meets a limit as the nearest float does.
fn nearest_number(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| if text.starts_with('-') { f64::MIN } else { f64::MAX }.into())
}

fn converted(typed: &Typed, written: &Value) -> Value {
    match (typed, written) {
        (Typed::Value(value), _) => value.clone(),
        (Typed::Number(number), Value::String(_)) => Value::number(*number),
        (Typed::List(items), Value::List(list)) => {
            let item = |(item, written): (&Typed, &Node)| written.with_value(converted(item, &written.value));
            List::from_nodes(items.iter().zip(list.nodes()).map(item)).into()
        }
        (Typed::Map(entries), Value::Map(map)) => {
            map.with_nodes(|at, entry| entry.node.with_value(converted(&entries[at].1, &entry.node.value))).into()
        }
        _ => written.clone(),
    }
}
