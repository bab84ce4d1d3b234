//! How a command ends.

use std::{io, path::Path};

use dagstack_config::{Error, audit::Finding, store::StoreError};
use serde_json::json;

use crate::{
    diagnostics, json,
    load::is_unset,
    screen::{ERROR, Screen},
};

pub type Outcome<T = Verdict> = Result<T, CommandError>;

/// The answer of a command that ran to its end.
#[derive(Clone, Copy)]
pub enum Verdict {
    Fine,
    /// The command has printed what is wrong, or what differs.
    AtFault,
}

/// Why a command could not answer.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("the configuration is at fault")]
    Configuration(Vec<Finding>),
    /// `get` was asked for a secret, at this path.
    #[error("{} holds a secret; pass --reveal to print it", subject(.0))]
    Masked(String),
    #[error("{} [{}]", .0.message, .0.code)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Usage(String),
    /// `exec` could not start its command.
    #[error("{message}")]
    NotStarted { message: String, is_missing: bool },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

fn subject(path: &str) -> String {
    if path.is_empty() { "the configuration".into() } else { format!("'{path}'") }
}

impl CommandError {
    pub fn unreadable(path: &Path, error: &io::Error) -> CommandError {
        CommandError::Usage(format!("{}: cannot read the file: {error}", path.display()))
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        CommandError::Configuration(Finding::of_error(&error))
    }
}

/// Prints a failure to standard error, and gives the exit status.
pub fn report(outcome: Outcome, as_json: bool) -> u8 {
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
        Err(CommandError::Usage(message)) => {
            simple("usage", "", &message);
            2
        }
        Err(CommandError::NotStarted { message, is_missing }) => {
            simple("not_started", "", &message);
            // As a shell does.
            if is_missing { 127 } else { 126 }
        }
        Err(ref error @ CommandError::Masked(ref path)) => {
            simple("masked", path, &error.to_string());
            1
        }
        Err(CommandError::Store(error)) if as_json => {
            let whole = error.fields.is_empty().then_some(("", &error.message));
            let faults = error.fields.iter().map(|field| (field.path.as_str(), &field.message)).chain(whole);
            let finding =
                |(path, text)| json!({"severity": "error", "code": error.code, "path": path, "message": text});
            screen.json(&json!({"findings": faults.map(finding).collect::<Vec<_>>()}));
            1
        }
        Err(error @ CommandError::Store(_)) => {
            simple("", "", &error.to_string());
            1
        }
        Err(error @ CommandError::Output(_)) => {
            simple("output", "", &error.to_string());
            1
        }
        Err(CommandError::Configuration(findings)) if as_json => {
            screen.json(&json!({"findings": findings.iter().map(json::finding).collect::<Vec<_>>()}));
            1
        }
        Err(CommandError::Configuration(findings)) => {
            findings.iter().for_each(|finding| diagnostics::write(&mut screen, finding));
            if findings.iter().any(is_unset) {
                diagnostics::remark(&mut screen, "help", diagnostics::UNSET_HELP);
            }
            1
        }
    };
    // There is nowhere left to report a failure of this.
    let _ = screen.flush();
    status
}
