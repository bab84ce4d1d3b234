//! One fault at one place, and how several become one error.

use std::fmt::{self, Write};

use crate::{Error, Reason};

/// Where a value, or a fault, is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Place {
    /// The source's id, such as `yaml:app-config.yaml`.
    pub source_id: String,
    /// What to call the source in a message: a file's path, or else the id.
    pub label: String,
    /// From 1; absent for a source that is not text.
    pub line: Option<u32>,
    /// From 1; absent for a source that is not text.
    pub column: Option<u32>,
    /// The variables that the value was made from.
    pub variables: Vec<String>,
    /// Those of them that a `.env` file sets, each with its file and line there, such as `.env:3`.
    pub env_file_lines: Vec<(String, String)>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        if let (Some(line), Some(column)) = (self.line, self.column) {
            write!(f, ":{line}:{column}")?;
        }
        let located = |name: &String| match self.env_file_line(name) {
            Some(line) => format!("{name} at {line}"),
            None => name.clone(),
        };
        match self.variables.iter().map(located).collect::<Vec<_>>().as_slice() {
            [] => Ok(()),
            [one] if one.starts_with('-') => write!(f, " (argument {one})"),
            [one] => write!(f, " (variable {one})"),
            many => write!(f, " (variables {})", many.join(", ")),
        }
    }
}

impl Place {
    #[doc(hidden)]
    pub fn env_file_line(&self, variable: &str) -> Option<&str> {
        self.env_file_lines.iter().find(|(name, _)| name == variable).map(|(_, line)| line.as_str())
    }
}

/// One of the faults that an [`Error`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// The kind of fault.
    pub reason: Reason,
    /// The full path of the key; empty for a whole source.
    pub path: String,
    /// What is wrong, without the place.
    pub message: String,
    /// Where it is written, if anywhere.
    pub place: Option<Place>,
}

impl Problem {
    #[doc(hidden)]
    pub fn new(reason: Reason, path: impl Into<String>, message: impl Into<String>) -> Self {
        Problem { reason, path: path.into(), message: message.into(), place: None }
    }

    #[doc(hidden)]
    pub fn at(self, place: impl Into<Option<Place>>) -> Self {
        Problem { place: place.into(), ..self }
    }

    fn lead(&self) -> String {
        self.place.as_ref().map_or_else(String::new, |place| format!("{place}: "))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let details = problem.lead() + &problem.message;
        Error::from_problems(vec![problem], details)
    }
}

/// Collects problems for one error. Past a megabyte of text it only counts them.
#[derive(Debug, Default)]
pub struct Problems {
    listed: Vec<Problem>,
    listed_bytes: usize,
    unlisted: usize,
}

impl Problems {
    const LISTED_BYTES: usize = 1 << 20;

    pub fn push(&mut self, make: impl FnOnce() -> Problem) {
        if self.listed_bytes > Self::LISTED_BYTES {
            self.unlisted += 1;
            return;
        }
        let problem = make();
        self.listed_bytes += problem.path.len() + problem.message.len() + problem.lead().len();
        self.listed.push(problem);
    }

    pub fn into_error(mut self) -> Option<Error> {
        let total = self.listed.len() + self.unlisted;
        if total <= 1 {
            return self.listed.pop().map(Error::from);
        }
        let mut details = format!("{total} problems:");
        for problem in &self.listed {
            let separator = if problem.path.is_empty() { "" } else { ": " };
            let _ = write!(details, "\n  {}{}{separator}{}", problem.lead(), problem.path, problem.message);
        }
        if self.unlisted > 0 {
            let _ = write!(details, "\n  and {} more", self.unlisted);
        }
        Some(Error::from_problems(self.listed, details))
    }

    pub fn into_result(self) -> Result<(), Error> {
        self.into_error().map_or(Ok(()), Err)
    }
}
