//! Runs a command with the configuration's values as its variables.

#[cfg(unix)]
mod group;
#[cfg(unix)]
mod guardian;
#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod watch;

use std::{collections::BTreeMap, ffi::OsString, io, process::Command, time::Duration};

use clap::{Args, ValueHint};
use dagstack_config::{Error, FromValue, Reader, Reason, Result, audit::Finding};
use dagstack_engine::live::Options;
use dagstack_values::local::layered;

use crate::{
    load::Shared,
    outcome::{CommandError, Outcome},
    variables::{Selection, Variable},
};

/// Linux starts no program with a longer `NAME=value`, its final NUL included.
const VARIABLE_BYTES: usize = 128 * 1024;

#[derive(Args)]
#[cfg_attr(not(unix), allow(dead_code))]
pub struct Exec {
    #[command(flatten)]
    selection: Selection,

    /// Restart the command when an accepted change alters its variables
    #[arg(long)]
    watch: bool,

    /// Send this signal, such as HUP, at a change, and do not restart
    #[arg(long, requires = "watch", conflicts_with = "stop_signal")]
    signal: Option<String>,

    /// The signal that stops the command before a restart, and what it leaves behind when it ends
    #[arg(long, requires = "watch", value_name = "SIGNAL", default_value = "TERM")]
    stop_signal: String,

    /// How long the command has to stop before it is killed
    #[arg(long, requires = "watch", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    stop_timeout: Duration,

    /// The program and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// What the command gets on top of this process's variables.
type Additions = BTreeMap<String, String>;

impl Exec {
    pub fn run(self, shared: &Shared) -> Outcome {
        if self.watch {
            #[cfg(unix)]
            return watch::run(&self, shared);
            #[cfg(not(unix))]
            return Err(CommandError::Usage("--watch needs signals, which this system does not have".into()));
        }
        let reader = shared.load(shared.env.as_deref(), Options::default())?.reader;
        let (additions, warning) = self.additions(shared, &reader)?;
        shared.warn(None, warning.into_iter());
        Err(self.not_started(become_command(self.command(&additions)), &additions))
    }

    fn additions(&self, shared: &Shared, reader: &Reader) -> Result<(Additions, Option<Finding>)> {
        let too_long = |Variable { name, value, .. }: &Variable| {
            (cfg!(target_os = "linux") && name.len() + value.len() + 2 > VARIABLE_BYTES)
                .then(|| "a variable holds at most 128 KiB; leave this key out with --path".to_owned())
        };
        let variables = self.selection.variables(reader, &too_long)?;
        let mut additions: Additions = reader.with_state(|state, _| {
            state.env_files.variables().into_iter().map(|(name, value)| (name.into(), value.into())).collect()
        });
        additions.extend(variables.list.into_iter().map(|each| (each.name, each.value)));
        // A command that loads the files itself must get the same environment.
        additions.extend(shared.env.clone().map(|names| (layered::VARIABLE.into(), names)));
        self.check_size(&additions)?;
        Ok((additions, variables.warning))
    }

    /// Found out at the start of the new command, this would come too late to keep the old one.
    fn check_size(&self, additions: &Additions) -> Result<()> {
        let inherited =
            std::env::vars_os().filter(|(name, _)| name.to_str().is_none_or(|name| !additions.contains_key(name)));
        let lengths = inherited.map(|(name, value)| name.len() + 1 + value.len());
        let lengths = lengths.chain(additions.iter().map(|(name, value)| name.len() + 1 + value.len()));
        let lengths = lengths.chain(self.command.iter().map(|argument| argument.len()));
        // Each string has a NUL after it, and a pointer to it.
        let bytes: usize = lengths.map(|length| length + 1 + size_of::<usize>()).sum();
        let Some(room) = room_for_variables().filter(|room| bytes > *room) else { return Ok(()) };
        let message =
            format!("the variables need {bytes} bytes, and a command may have {room}; choose a section with --path");
        Err(Error::new(Reason::ValidationFailed, &self.selection.path, message))
    }

    fn command(&self, additions: &Additions) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(additions);
        command
    }

    fn not_started(&self, error: io::Error, additions: &Additions) -> CommandError {
        let is_missing = error.kind() == io::ErrorKind::NotFound;
        let note = if is_missing && additions.contains_key("PATH") { "; the configuration has set PATH" } else { "" };
        CommandError::NotStarted {
            message: format!("cannot run {}: {error}{note}", self.command[0].display()),
            is_missing,
        }
    }
}

/// Returns only if the command could not be started.
#[cfg(unix)]
fn become_command(mut command: Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(&mut command)
}

#[cfg(not(unix))]
fn become_command(mut command: Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// In bytes, less a margin for the program's path and for a script's interpreter.
#[cfg(unix)]
fn room_for_variables() -> Option<usize> {
    // SAFETY: `sysconf` takes no pointer, and has no precondition.
    let limit = unsafe { nix::libc::sysconf(nix::libc::_SC_ARG_MAX) };
    usize::try_from(limit).ok()?.checked_sub(8 * 1024)
}

#[cfg(not(unix))]
fn room_for_variables() -> Option<usize> {
    None
}

fn duration(text: &str) -> Result<Duration, String> {
    let value = text.into();
    Duration::from_value(&value).ok_or_else(|| Duration::refusal(&value))
}
