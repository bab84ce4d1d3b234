//! The threads of `exec --watch`: one takes signals, one follows the configuration, and the main one supervises.

use std::{
    sync::mpsc::{self, Sender},
    thread,
};

use dagstack_config::{Reader, Value, audit::Finding};
use dagstack_engine::live::{Loaded, Options};
use nix::sys::signal::Signal;
use serde_json::json;

use super::{
    Additions, Exec, group,
    guardian::Guardian,
    supervisor::{Message, Policy, Supervisor, announce},
};
use crate::{
    diagnostics,
    follow::{Follower, Remark},
    json,
    load::Shared,
    outcome::{self, CommandError, Outcome},
    screen::Screen,
};

pub fn run(exec: &Exec, shared: &Shared) -> Outcome {
    let policy = Policy {
        reload_signal: exec.signal.as_deref().map(signal).transpose()?,
        stop_signal: signal(&exec.stop_signal)?,
        stop_timeout: exec.stop_timeout,
    };
    // Before any thread starts, as each inherits the mask.
    let signals = group::Signals::take_over()?;
    let guardian = Guardian::start(&signals)?;
    let (sender, messages) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| while sender.send(Message::Signal(signals.next())).is_ok() {});
        // A load may wait for a server, and a signal must end this process even then.
        scope.spawn(|| follow(exec, shared, &sender).or_else(|error| sender.send(Message::Failed(error))).ok());
        // The threads never end, so the process exits from inside their scope.
        let outcome = Supervisor::new(exec, policy, &signals, &guardian, shared.json).run(&messages);
        guardian.dismiss();
        match outcome {
            Ok(ending) => ending.imitate(),
            Err(error) => std::process::exit(outcome::report(Err(error), shared.json).into()),
        }
    })
}

fn follow(exec: &Exec, shared: &Shared, sender: &Sender<Message>) -> Outcome<()> {
    let options = Options { watch: Some(true), ..Options::default() };
    let Loaded { engine, reader, .. } = shared.load(shared.env.as_deref(), options)?;
    let validator = |candidate: &Reader| exec.additions(shared, candidate).map(drop);
    let follower = Follower::start(engine, &validator)?;
    let mut last: Option<(Additions, Value)> = None;
    let mut last_warning = None;
    loop {
        follower.take_remarks().into_iter().for_each(|remark| report(shared, remark));
        match exec.additions(shared, &reader) {
            Ok((additions, warning)) => {
                if warning != last_warning {
                    shared.warn(None, warning.iter().cloned());
                    last_warning = warning;
                }
                // A command that is signalled reads the sources itself, so every value of the section counts.
                let section = if exec.signal.is_some() { reader.get(&exec.selection.path)? } else { Value::Null };
                let current = Some((additions.clone(), section));
                if current != last {
                    last = current;
                    let _ = sender.send(Message::Accepted(additions));
                }
            }
            Err(error) if last.is_none() => return Err(error.into()),
            // A file can declare a remote key, and so bring its faults to light, with no change for the engine to reject.
            Err(error) => report(shared, Remark::Rejected(Finding::of_error(&error))),
        }
        if !follower.advance() {
            return Ok(());
        }
    }
}

fn report(shared: &Shared, remark: Remark) {
    let findings = match remark {
        Remark::Warning(finding) => return shared.warn(None, std::iter::once(finding)),
        Remark::Rejected(findings) => findings,
    };
    let mut screen = Screen::stderr();
    if shared.json {
        screen.json(&json!({"event": "rejected", "findings": findings.iter().map(json::finding).collect::<Vec<_>>()}));
    } else {
        announce(false, "rejected", "the change was rejected, and the command keeps its variables");
        findings.iter().for_each(|finding| diagnostics::write(&mut screen, finding));
    }
    // A lost line must not stop the command.
    let _ = screen.flush();
}

/// `HUP`, `SIGHUP`, `hup` or `1`.
fn signal(text: &str) -> Outcome<Signal> {
    let name = text.to_ascii_uppercase();
    let parsed = match text.parse::<i32>() {
        Ok(number) => Signal::try_from(number),
        Err(_) => format!("SIG{}", name.strip_prefix("SIG").unwrap_or(&name)).parse(),
    };
    parsed.map_err(|_| CommandError::Usage(format!("'{text}' is not a signal; name one such as HUP, TERM or USR1")))
}
