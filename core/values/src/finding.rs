//! One error or warning.

use std::fmt;

use crate::{
    Error, Place, Problem, Reason,
    path::{Segment, format_path},
};

/// Something that loads, but is probably not what its author meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lint {
    /// A key that the lower layers lack, and that resembles one they have.
    MisspeltKey,
    /// A key such as `db.port` that spells an existing path instead of nesting.
    DottedKey,
    /// A key that the schema does not know, and does not forbid.
    UnknownKey,
    /// A secret-looking key whose value is written in a file.
    LiteralSecret,
    /// A `${…}` inside a default, where it is plain text.
    NestedReference,
    /// A layer that puts a scalar or a list in place of a map.
    MapReplaced,
    /// What a load logs: an environment without a file, or a variable that matches no key.
    LoadWarning,
    /// A line of a `.env` file that other common readers would read differently.
    AmbiguousEnvLine,
    /// A secret reference whose scheme is neither built in nor named as the application's own.
    UnknownScheme,
}

impl Lint {
    /// Every lint.
    pub const ALL: &'static [Lint] = &[
        Lint::MisspeltKey,
        Lint::DottedKey,
        Lint::UnknownKey,
        Lint::LiteralSecret,
        Lint::NestedReference,
        Lint::MapReplaced,
        Lint::LoadWarning,
        Lint::AmbiguousEnvLine,
        Lint::UnknownScheme,
    ];

    /// The name in snake case, such as `misspelt_key`.
    pub fn as_str(self) -> &'static str {
        match self {
            Lint::MisspeltKey => "misspelt_key",
            Lint::DottedKey => "dotted_key",
            Lint::UnknownKey => "unknown_key",
            Lint::LiteralSecret => "literal_secret",
            Lint::NestedReference => "nested_reference",
            Lint::MapReplaced => "map_replaced",
            Lint::LoadWarning => "load_warning",
            Lint::UnknownScheme => "unknown_scheme",
            Lint::AmbiguousEnvLine => "ambiguous_env_line",
        }
    }
}

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The application would fail, for this reason.
    Error(Reason),
    /// The application would run.
    Warning(Lint),
}

impl Code {
    /// The name of the reason or the lint.
    pub fn as_str(self) -> &'static str {
        match self {
            Code::Error(reason) => reason.as_str(),
            Code::Warning(lint) => lint.as_str(),
        }
    }

    /// Whether it is an error.
    pub fn is_error(self) -> bool {
        matches!(self, Code::Error(_))
    }
}

/// An error or a warning. It quotes no value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// The full path of the key; empty for a whole source.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// The likely fix.
    pub help: Option<String>,
    /// Where it is written, if anywhere.
    pub place: Option<Place>,
}

impl Finding {
    #[doc(hidden)]
    pub fn with_path(self, path: String) -> Finding {
        Finding { path, ..self }
    }

    /// Each fault that `error` lists.
    pub fn of_error(error: &Error) -> Vec<Finding> {
        let error = error.cause().unwrap_or(error);
        match error.problems() {
            [] => vec![Finding::worded(Code::Error(error.reason()), error.path().into(), error.details())],
            problems => problems.iter().map(Finding::of_problem).collect(),
        }
    }

    /// A warning that a load logged.
    pub fn of_load_warning(warning: &str) -> Finding {
        Finding::worded(Code::Warning(Lint::LoadWarning), String::new(), warning)
    }

    fn of_problem(problem: &Problem) -> Finding {
        let code = Code::Error(problem.reason);
        Finding::worded(code, problem.path.clone(), &problem.message).at(problem.place.clone())
    }

    #[doc(hidden)]
    pub fn new(code: Code, path: &[Segment], message: &str) -> Finding {
        Finding::worded(code, format_path(path), message)
    }

    /// The core's messages give the cause, and then the fix after a semicolon.
    fn worded(code: Code, path: String, text: &str) -> Finding {
        let parts = text.split_once("; ").filter(|(_, fix)| !fix.starts_with("or "));
        let (message, help) = parts.map_or((text, None), |(cause, fix)| (cause, Some(fix.into())));
        Finding { code, path, message: message.into(), help, place: None }
    }

    #[doc(hidden)]
    pub fn at(self, place: impl Into<Option<Place>>) -> Finding {
        Finding { place: place.into(), ..self }
    }

    #[doc(hidden)]
    pub fn help(self, help: impl Into<Option<String>>) -> Finding {
        Finding { help: help.into(), ..self }
    }
}

/// One line: the place, the path, the cause and the fix.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}
