//! Makes one error of a section's failing fields, the same whichever validator found them.

use std::{fmt::Display, str::FromStr, sync::Arc};

use super::fields::{added_key, as_written};
use crate::{
    Error, FromValue, Reason, Text, Value,
    convert::{self, is_number_or_bool},
    convert::{LIST_ADVICE, MAP_ADVICE},
    error::{Problem, Problems},
    lookup::{step, walk},
    mask::{Masking, Scrubber},
    path::{Segment, format_path},
    shape::{Expected, Shape},
    state::State,
    suggest,
    tree::Node,
};

/// A fault that a host's validator found.
#[derive(Clone, Debug)]
pub struct Issue {
    /// Relative to the section. Steps that are not in the data, such as the name of a union's member, are dropped.
    pub path: Vec<Segment>,
    /// The validator's words. Secret and substituted values are taken out of them.
    pub message: String,
}

/// A fault that the core found. Its message quotes no value.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub path: Vec<Segment>,
    pub reason: Reason,
    pub message: String,
}

impl Mismatch {
    pub(crate) const REQUIRED: &str = "the field is required";

    pub fn invalid(message: String) -> Mismatch {
        Mismatch { path: Vec::new(), reason: Reason::ValidationFailed, message }
    }

    pub fn check<T: FromValue>(node: &Node) -> Result<T, Mismatch> {
        convert::from_node(node).map_err(|message| match convert::is_ambiguous_as::<T>(node) {
            true => Mismatch { reason: Reason::TypeMismatch, ..Mismatch::invalid(message) },
            false => Mismatch::invalid(message),
        })
    }

    /// An integer from `min` to `max`, which may lie past 64 signed bits.
    pub fn check_integer<T>(node: &Node, min: T, max: T) -> Result<T, Mismatch>
    where
        T: TryFrom<i64> + FromStr + PartialOrd + Display,
    {
        let number = match Mismatch::check::<i64>(node) {
            Ok(number) => T::try_from(number).ok(),
            Err(failure) => node.long_integer().ok_or(failure)?.parse().ok(),
        };
        let number = number.filter(|number| min <= *number && *number <= max);
        number.ok_or_else(|| Mismatch::invalid(convert::out_of_range(min, max)))
    }

    pub fn check_string(value: &Value) -> Result<&Text, Mismatch> {
        match value {
            Value::String(text) => Ok(text),
            _ if is_number_or_bool(value) => {
                Err(Mismatch { reason: Reason::TypeMismatch, ..Mismatch::invalid(Text::refusal(value)) })
            }
            _ => Err(Mismatch::invalid(Text::refusal(value))),
        }
    }
}

/// A section's place in a configuration.
pub struct Site {
    state: Arc<State>,
    path: Vec<Segment>,
    node: Node,
    /// Whether it is the whole configuration, read by the schema of its load.
    is_settings: bool,
    /// The secret fields of the section's own schema, of which the load may know nothing.
    secret_fields: Masking,
}

impl Site {
    /// What the load's JSON Schema expects here, if there is one and `target` takes keys in any spelling.
    pub(super) fn checked_by_load(&self, target: &Shape) -> Option<Expected<'_>> {
        let schema = &self.state.settings.as_ref()?.shape;
        (schema.constraints.is_some() && target.has_loose_fields()).then(|| schema.at(&self.path))
    }

    pub fn new(state: Arc<State>, mut path: Vec<Segment>, node: Node) -> Site {
        path.retain(|segment| *segment != Segment::All);
        Site { state, path, node, is_settings: false, secret_fields: Masking::default() }
    }

    pub(super) fn of_settings(state: Arc<State>, node: Node) -> Site {
        Site { state, path: Vec::new(), node, is_settings: true, secret_fields: Masking::default() }
    }

    #[cfg(feature = "schema")]
    pub(crate) fn holding(self, node: Node) -> Site {
        Site { node, ..self }
    }

    pub(crate) fn read_by(self, shape: &Shape) -> Site {
        Site { secret_fields: shape.masking().clone(), ..self }
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub(super) fn error(&self, mut failures: Vec<Mismatch>, issues: Vec<Issue>) -> Error {
        for failure in &mut failures {
            failure.path = as_written(&self.node, std::mem::take(&mut failure.path));
        }
        let failed: foldhash::HashSet<Vec<Segment>> = failures.iter().map(|failure| failure.path.clone()).collect();
        let mut all: Vec<(Mismatch, bool)> = failures.into_iter().map(|failure| (failure, false)).collect();
        let mut seen = foldhash::HashSet::default();
        for issue in issues {
            let path = self.locate(issue.path);
            // The validator refuses again what did not convert, in other words.
            let is_repeat = (0..=path.len()).any(|length| failed.contains(&path[..length]));
            if !is_repeat && seen.insert((path.clone(), issue.message.clone())) {
                all.push((Mismatch { path, ..Mismatch::invalid(issue.message) }, true));
            }
        }
        all.sort_by_cached_key(|(failure, _)| self.rank(&failure.path));

        let scrubber = std::cell::LazyCell::new(|| {
            let by_schema = Scrubber::for_node(&self.node, &self.secret_fields.root());
            Scrubber::for_node(&self.node, &self.state.cover(&self.path)).and(by_schema)
        });
        let mut problems = Problems::default();
        for (mut failure, is_foreign) in all {
            problems.push(|| {
                if is_foreign {
                    failure.message = scrubber.scrub(&failure.message);
                }
                self.problem(failure)
            });
        }
        let unexplained = || Error::new(Reason::ValidationFailed, format_path(&self.path), "the section is invalid");
        problems.into_error().unwrap_or_else(unexplained)
    }

    /// The steps of `path` that lead through the data, and a last one that names what is absent.
    fn locate(&self, path: Vec<Segment>) -> Vec<Segment> {
        let mut node = &self.node;
        let mut located = Vec::new();
        let last = path.len().saturating_sub(1);
        for (at, segment) in path.into_iter().enumerate() {
            let segment = match (&node.value, segment) {
                (Value::Map(_), Segment::Index(number)) => Segment::Key(number.to_string().into()),
                (_, segment) => added_key(node, &segment).unwrap_or(segment),
            };
            match (step(node, &segment), &node.value, &segment) {
                (Some(child), ..) => node = child,
                (None, Value::Map(_), Segment::Key(_)) | (None, Value::List(_), Segment::Index(_)) if at == last => {}
                (None, ..) => continue,
            }
            located.push(segment);
        }
        located
    }

    /// Orders fields as they are written; absent ones come last, by name.
    fn rank(&self, path: &[Segment]) -> (Option<String>, Vec<usize>) {
        let mut node = &self.node;
        let mut places = Vec::new();
        for segment in path {
            let Some(child) = step(node, segment) else { return (Some(format_path(path)), places) };
            places.extend(match (&node.value, segment) {
                (Value::Map(map), Segment::Key(key)) => map.index_of(key),
                (_, Segment::Index(at)) => Some(*at),
                _ => None,
            });
            node = child;
        }
        (None, places)
    }

    fn problem(&self, failure: Mismatch) -> Problem {
        let path = [self.path.as_slice(), &failure.path].concat();
        let mut message = self.state.with_advice(failure.message, &path);
        let settings = self.state.settings.as_deref().filter(|_| self.is_settings);
        let stop = match walk(&self.state.root, &path) {
            Ok(node) => {
                // With a schema, a variable needs no tag.
                let advice = settings.map_or("", |settings| settings.advice_on_text(&path, node));
                if !advice.is_empty() {
                    message = message.trim_end_matches(LIST_ADVICE).trim_end_matches(MAP_ADVICE).to_owned() + advice;
                }
                return Problem::new(failure.reason, format_path(&path), message).at(self.state.place(&path));
            }
            Err(stop) => stop,
        };
        let (present, mut place) = (&path[..stop.depth], self.state.place(&path[..stop.depth]));
        if let (Value::Map(map), Segment::Key(key)) = (&stop.node.value, &path[stop.depth]) {
            let record = settings.map(|settings| settings.shape.at(present));
            let is_field = |key: &str| record.as_ref().is_some_and(|it| it.child(&Segment::Key(key.into())).is_known());
            let others = map.iter().map(|(key, _)| key).filter(|key| !is_field(key));
            message.extend(suggest::likely_typo(key, others).map(|near| format!("; is '{near}' a misspelling of it?")));
        }
        if let Some(settings) = settings.filter(|_| stop.is_missing(&path)) {
            message.extend(settings.variable_for(&path).map(|variable| format!("; set {variable}")));
            // A file's section is a place to add the field. The defaults and the variables are not.
            place = place.filter(|place| place.line.is_some() && place.variables.is_empty());
        }
        Problem::new(failure.reason, format_path(&path), message).at(place)
    }
}
