//! How a command ends.

use std::{io, process::ExitCode};

use dagstack_config::{Error, audit::Finding};
use serde_json::json;

use crate::{
    diagnostics, json,
    load::is_unset,
    screen::{ERROR, Screen},
};

pub type Outcome<T = Verdict> = Result<T, Failure>;

/// The answer of a command that ran to its end.
#[derive(Clone, Copy)]
pub enum Verdict {
    Fine,
    /// The command has printed what is wrong, or what differs.
    AtFault,
}

/// Why a command could not answer.
pub enum Failure {
    Configuration(Vec<Finding>),
    /// `get` was asked for a secret, at this path.
    Masked(String),
    Usage(String),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Configuration(Finding::of_error(&error))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Output(error)
    }
}

/// Prints a failure to standard error, and gives the exit status.
pub fn conclude(outcome: Outcome, as_json: bool) -> ExitCode {
    let mut screen = Screen::stderr();
    let mut simple = |code: &str, path: &str, message: &str| {
        if as_json {
            let finding = json!({"severity": "error", "code": code, "path": path, "message": message});
            screen.json(&json!({"findings": [finding]}));
        } else {
            screen.styled(ERROR, "error").text(": ").text(message).end_line();
        }
    };
    let status = match outcome {
        Ok(Verdict::Fine) => 0,
        Ok(Verdict::AtFault) => 1,
        Err(Failure::Usage(message)) => {
            simple("usage", "", &message);
            2
        }
        Err(Failure::Masked(path)) => {
            let subject = if path.is_empty() { "the configuration".into() } else { format!("'{path}'") };
            simple("masked", &path, &format!("{subject} holds a secret; pass --reveal to print it"));
            1
        }
        Err(Failure::Output(error)) => {
            simple("output", "", &format!("cannot write the output: {error}"));
            1
        }
        Err(Failure::Configuration(findings)) if as_json => {
            screen.json(&json!({"findings": findings.iter().map(json::finding).collect::<Vec<_>>()}));
            1
        }
        Err(Failure::Configuration(findings)) => {
            findings.iter().for_each(|finding| diagnostics::write(&mut screen, finding));
            if findings.iter().any(is_unset) {
                diagnostics::remark(&mut screen, "help", diagnostics::UNSET_HELP);
            }
            1
        }
    };
    // There is nowhere left to report a failure of this.
    let _ = screen.flush();
    ExitCode::from(status)
}
