//! The validator's errors, each at the key to change, and in words that quote no value.

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind as Kind};
use serde_json::Value as Json;

use super::Fault;
use crate::{Reason, finding::Code, path::Segment};

pub(super) const REQUIRED: &str = "the schema requires this key, and it is not set";

pub(super) fn find(validator: &Validator, instance: &Json, is_unknown: &dyn Fn(&[Segment]) -> bool) -> Vec<Fault> {
    let search = Search { instance, is_unknown };
    let mut seen = foldhash::HashSet::default();
    let mut faults: Vec<Fault> = validator.iter_errors(instance).flat_map(|error| search.faults(&error)).collect();
    faults.retain(|fault| seen.insert((fault.path.clone(), fault.message.clone())));
    faults
}

struct Search<'a> {
    instance: &'a Json,
    is_unknown: &'a dyn Fn(&[Segment]) -> bool,
}

impl Search<'_> {
    fn faults(&self, error: &ValidationError<'_>) -> Vec<Fault> {
        let path = self.path_of(error);
        if (self.is_unknown)(&path) {
            return Vec::new();
        }
        let at_key = |key: &str, message: &str| invalid([&path[..], &[Segment::Key(key.into())]].concat(), message);
        match error.kind() {
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => self.of_nearest_member(error, context),
            Kind::Required { property } => {
                vec![at_key(property.as_str().unwrap_or_default(), REQUIRED)]
            }
            Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
                unexpected.iter().map(|key| at_key(key, "the schema does not allow this key")).collect()
            }
            Kind::PropertyNames { error } => {
                let message = format!("the schema does not allow this key: {}", words(error));
                vec![at_key(error.instance().as_str().unwrap_or_default(), &message)]
            }
            _ => vec![invalid(path, &words(error))],
        }
    }

    /// "Fits no member of the union" helps nobody, so this gives the faults against the one most likely meant.
    fn of_nearest_member(&self, union: &ValidationError<'_>, members: &[Vec<ValidationError<'_>>]) -> Vec<Fault> {
        let judged = members.iter().map(|errors| {
            let is_other_type = errors.iter().any(|error| {
                matches!(error.kind(), Kind::Type { .. }) && error.instance_path() == union.instance_path()
            });
            let has_other_tag = errors.iter().any(|error| {
                matches!(error.kind(), Kind::Constant { .. } | Kind::Enum { .. })
                    && !(self.is_unknown)(&self.path_of(error))
            });
            let faults: Vec<Fault> = errors.iter().flat_map(|error| self.faults(error)).collect();
            ((is_other_type, has_other_tag, faults.len()), faults)
        });
        judged.min_by_key(|(distance, _)| *distance).map(|(_, faults)| faults).unwrap_or_default()
    }

    /// A JSON pointer does not say whether `0` is a key or an index; the instance does.
    fn path_of(&self, error: &ValidationError<'_>) -> Vec<Segment> {
        let mut value = self.instance;
        let step = |token: &str| match token.parse::<usize>() {
            Ok(at) if value.is_array() => {
                value = &value[at];
                Segment::Index(at)
            }
            _ => {
                let key = token.replace("~1", "/").replace("~0", "~");
                value = &value[&key];
                Segment::Key(key.into())
            }
        };
        error.instance_path().as_str().split('/').skip(1).map(step).collect()
    }
}

fn invalid(path: Vec<Segment>, message: &str) -> Fault {
    Fault { code: Code::Error(Reason::ValidationFailed), path, message: message.into(), help: None }
}

fn words(error: &ValidationError<'_>) -> String {
    let count = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let expected = match error.kind() {
        Kind::Minimum { limit } => format!("at least {limit}"),
        Kind::Maximum { limit } => format!("at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("a multiple of {multiple_of}"),
        Kind::MinLength { limit } => format!("at least {}", count(*limit, "character")),
        Kind::MaxLength { limit } => format!("at most {}", count(*limit, "character")),
        Kind::MinItems { limit } => format!("at least {}", count(*limit, "item")),
        Kind::MaxItems { limit } => format!("at most {}", count(*limit, "item")),
        Kind::MinProperties { limit } => format!("at least {}", count(*limit, "key")),
        Kind::MaxProperties { limit } => format!("at most {}", count(*limit, "key")),
        Kind::UniqueItems => "no item to appear twice".into(),
        Kind::Pattern { pattern } => format!("text that matches {pattern}"),
        Kind::Format { format } => format!("text in the format '{format}'"),
        Kind::Constant { expected_value } => expected_value.to_string(),
        Kind::FalseSchema => return "the schema allows nothing here".into(),
        Kind::OneOfMultipleValid { .. } => return "the value fits more than one member of the schema's oneOf".into(),
        _ => return error.masked_with("the value").to_string(),
    };
    format!("expected {expected}")
}
