//! The one error type.

mod problem;

use std::{fmt, str::FromStr};

pub use problem::Problems;
pub use problem::{Place, Problem};

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $text:literal,)*) => {
        /// Why a call failed. The names are the same in every language.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason { $($(#[$doc])* $variant,)* }

        impl Reason {
            /// Every reason.
            pub const ALL: &'static [Reason] = &[$(Reason::$variant),*];

            /// The name in snake case, such as `type_mismatch`.
            pub fn as_str(self) -> &'static str {
                match self { $(Reason::$variant => $text,)* }
            }
        }
    };
}

reasons! {
    /// Nothing is set at the path.
    Missing = "missing",
    /// The value is not of the type asked for.
    TypeMismatch = "type_mismatch",
    /// A referenced variable is not set.
    EnvUnresolved = "env_unresolved",
    /// A section does not fit its schema, or an option is invalid.
    ValidationFailed = "validation_failed",
    /// A source or a path is malformed, or past a limit.
    ParseError = "parse_error",
    /// A source cannot be read.
    SourceUnavailable = "source_unavailable",
    /// A change was refused and the configuration stays as it was.
    ReloadRejected = "reload_rejected",
    /// A referenced secret does not exist.
    SecretUnresolved = "secret_unresolved",
    /// A secret's backend cannot be reached.
    SecretBackendUnavailable = "secret_backend_unavailable",
    /// A secret's backend refused access.
    SecretPermissionDenied = "secret_permission_denied",
    /// The arguments ask for the help, which is in the details.
    HelpRequested = "help_requested",
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Reason {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Reason::ALL.iter().copied().find(|reason| reason.as_str() == name);
        known.ok_or_else(|| Error::new(Reason::ParseError, "", format!("'{name}' is not a reason")))
    }
}

/// A failure to load or read. It never quotes a value, so it is safe to log.
#[derive(Clone, PartialEq)]
pub struct Error(Box<Fields>);

#[derive(Clone, PartialEq)]
struct Fields {
    reason: Reason,
    path: String,
    details: String,
    source_id: Option<String>,
    os_error: Option<i32>,
    problems: Vec<Problem>,
    cause: Option<Error>,
    waits_for_secret: bool,
}

impl Error {
    /// An error of your own, for a `Source` to return.
    pub fn new(reason: Reason, path: impl Into<String>, details: impl Into<String>) -> Self {
        Error(Box::new(Fields {
            reason,
            path: path.into(),
            details: details.into(),
            source_id: None,
            os_error: None,
            problems: Vec::new(),
            cause: None,
            waits_for_secret: false,
        }))
    }

    /// Takes its reason, path and source from the first of `problems`.
    pub(crate) fn from_problems(problems: Vec<Problem>, details: String) -> Self {
        let first = &problems[0];
        let mut error = Error::new(first.reason, first.path.clone(), details);
        error.0.source_id = first.place.as_ref().map(|place| place.source_id.clone());
        error.0.problems = problems;
        error
    }

    /// The error of a change that `cause` stopped.
    #[doc(hidden)]
    pub fn rejection(cause: Error) -> Self {
        if cause.reason() == Reason::ReloadRejected {
            return cause;
        }
        let details = format!("the change was not applied: {}: {}", cause.reason(), cause.details());
        Error(Box::new(Fields { reason: Reason::ReloadRejected, details, cause: Some(cause.clone()), ..*cause.0 }))
    }

    #[doc(hidden)]
    pub fn waiting_for_secret(path: String) -> Self {
        let mut error = Error::new(Reason::SecretUnresolved, path, "a secret has not been fetched yet");
        error.0.waits_for_secret = true;
        error
    }

    /// For a host that fetches secrets when they are read: call
    /// the engine's `resolve_for_read`, and read again.
    #[doc(hidden)]
    pub fn waits_for_secret(&self) -> bool {
        self.0.waits_for_secret
    }

    /// Names the source at fault.
    pub fn with_source_id(mut self, source_id: impl Into<String>) -> Self {
        self.0.source_id = Some(source_id.into());
        self
    }

    /// Replaces the path.
    pub fn with_path(mut self, path: impl Into<String>) -> Self {
        self.0.path = path.into();
        self
    }

    /// Passes each of its messages through `rewrite`, as when other code wrote them and may have quoted a secret.
    #[doc(hidden)]
    pub fn map_messages(mut self, rewrite: &dyn Fn(&str) -> String) -> Self {
        self.0.details = rewrite(&self.0.details);
        self.0.problems.iter_mut().for_each(|problem| problem.message = rewrite(&problem.message));
        self.0.cause = self.0.cause.take().map(|cause| cause.map_messages(rewrite));
        self
    }

    pub(crate) fn with_os_error(mut self, code: Option<i32>) -> Self {
        self.0.os_error = code;
        self
    }

    /// The kind of failure.
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// The full path of the key at fault; empty for a fault of a whole source.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// What was expected and where the value came from, for a person to read.
    pub fn details(&self) -> &str {
        &self.0.details
    }

    /// The source at fault, or the one that gave the value.
    pub fn source_id(&self) -> Option<&str> {
        self.0.source_id.as_deref()
    }

    /// The line in that source, from 1.
    pub fn line(&self) -> Option<u32> {
        self.place()?.line
    }

    /// The column in that line, from 1.
    pub fn column(&self) -> Option<u32> {
        self.place()?.column
    }

    /// The operating system's code, when a file could not be read.
    #[doc(hidden)]
    pub fn os_error(&self) -> Option<i32> {
        self.0.os_error
    }

    /// The faults that [`details`](Self::details) lists, one by one. Empty for an error made by [`new`](Self::new).
    pub fn problems(&self) -> &[Problem] {
        &self.0.problems
    }

    /// For `reload_rejected`, the error that stopped the change.
    pub fn cause(&self) -> Option<&Error> {
        self.0.cause.as_ref()
    }

    fn place(&self) -> Option<&Place> {
        self.0.problems.first()?.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.reason())?;
        if !self.path().is_empty() {
            write!(f, " at '{}'", self.path())?;
        }
        write!(f, ": {}", self.details())
    }
}

// `main` and `unwrap` print this form, and the message serves a reader better than the fields do.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause().map(|cause| cause as _)
    }
}
