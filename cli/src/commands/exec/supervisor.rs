//! Decides when the command starts, stops and is signalled.

use std::{
    sync::mpsc::Receiver,
    time::{Duration, Instant},
};

use nix::{errno::Errno, libc, sys::signal::Signal};
use serde_json::json;

use super::{
    Additions, Exec,
    group::{self, Ending, Group, Signals},
    guardian::Guardian,
    terminal::Terminal,
};
use crate::{
    outcome::{CommandError, Outcome},
    screen::{STRONG, Screen},
};

/// No signal says that the last process of a group has gone.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A killed process stays in its group until its parent reaps it, which that may never do.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

pub enum Message {
    Signal(Signal),
    /// The first variables, or a change.
    Accepted(Additions),
    /// The first load has failed.
    Failed(CommandError),
}

pub struct Policy {
    /// Sent at a change, in place of a restart.
    pub reload_signal: Option<Signal>,
    pub stop_signal: Signal,
    pub stop_timeout: Duration,
}

pub struct Supervisor<'a> {
    exec: &'a Exec,
    policy: Policy,
    signals: &'a Signals,
    guardian: &'a Guardian,
    terminal: Option<Terminal>,
    as_json: bool,
}

/// One run of the command.
struct Run {
    group: Group,
    /// Set once the command itself has ended. Others of its group may still be there.
    ending: Option<Ending>,
    /// What the next run gets, if there is to be one.
    next: Option<Additions>,
    /// Someone has told this process to end, so no change may start the command again.
    is_dismissed: bool,
    /// Since when the group has had its time to stop.
    stopping_since: Option<Instant>,
    is_killed: bool,
}

impl<'a> Supervisor<'a> {
    pub fn new(exec: &'a Exec, policy: Policy, signals: &'a Signals, guardian: &'a Guardian, as_json: bool) -> Self {
        Supervisor { exec, policy, signals, guardian, terminal: Terminal::open(), as_json }
    }

    /// Returns when the command and its group have ended, unless it was stopped for a restart.
    pub fn run(mut self, messages: &Receiver<Message>) -> Outcome<Ending> {
        let mut additions = loop {
            match messages.recv().expect("the threads never end") {
                Message::Accepted(additions) => break additions,
                Message::Failed(error) => return Err(error),
                Message::Signal(signal) if dismisses(signal) || signal == Signal::SIGHUP => {
                    return Ok(Ending::Signal(signal));
                }
                Message::Signal(Signal::SIGTSTP) => group::suffer(Signal::SIGTSTP),
                Message::Signal(_) => {}
            }
        };
        loop {
            let mut run = self.start(&additions)?;
            self.guardian.guard(Some(run.group));
            let ending = self.supervise(&mut run, messages);
            self.guardian.guard(None);
            let had_terminal = self.terminal.as_ref().filter(|terminal| terminal.take_back(run.group.leader));
            // Ctrl-C goes straight to a command that has the terminal, so only the way that it ended shows it.
            let is_interrupted = ending == Ending::Signal(Signal::SIGINT) && self.policy.stop_signal != Signal::SIGINT;
            match run.next {
                Some(next) if !run.is_dismissed && !is_interrupted => additions = next,
                _ => return Ok(ending),
            }
            had_terminal.into_iter().for_each(Terminal::restore_modes);
        }
    }

    fn start(&mut self, additions: &Additions) -> Outcome<Run> {
        let device = self.terminal.as_mut().and_then(Terminal::offer);
        let group = Group::start(self.exec.command(additions), self.signals, device).map_err(|error| {
            self.terminal.iter().filter(|_| device.is_some()).for_each(Terminal::reclaim);
            self.exec.not_started(error, additions)
        })?;
        Ok(Run { group, ending: None, next: None, is_dismissed: false, stopping_since: None, is_killed: false })
    }

    fn supervise(&mut self, run: &mut Run, messages: &Receiver<Message>) -> Ending {
        loop {
            let message = match run.stopping_since {
                Some(_) => messages.recv_timeout(POLL_INTERVAL).ok(),
                None => messages.recv().ok(),
            };
            // A change must not take a command that has just ended by itself for one to restart.
            self.reap(run);
            match message {
                Some(Message::Signal(signal)) => self.pass_on(run, signal),
                Some(Message::Accepted(additions)) => self.change(run, additions),
                Some(Message::Failed(_)) | None => {}
            }
            if run.ending.is_some() && run.stopping_since.is_none() {
                // The rest of a dismissed group has had its signal, and a second one may cut its shutdown short.
                if !run.is_dismissed {
                    self.ask_to_stop(run.group);
                }
                run.stopping_since = Some(Instant::now());
            }
            let overdue = run.stopping_since.and_then(|since| since.elapsed().checked_sub(self.policy.stop_timeout));
            let may_leave = || run.group.is_empty() || (run.is_killed && overdue > Some(TIME_TO_DIE));
            if let Some(ending) = run.ending.filter(|_| may_leave()) {
                return ending;
            }
            if overdue.is_some() && !run.is_killed {
                announce(self.as_json, "killed", "the command did not stop in time, so it is killed");
                run.group.signal_all(Signal::SIGKILL);
                run.is_killed = true;
            }
        }
    }

    fn change(&self, run: &mut Run, additions: Additions) {
        if run.next.is_some() {
            run.next = Some(additions);
        } else if run.is_dismissed || run.ending.is_some() {
            // This process is about to end.
        } else if let Some(signal) = self.policy.reload_signal {
            announce(
                self.as_json,
                "signalled",
                &format!("the configuration has changed, so the command gets {signal}"),
            );
            run.group.signal_leader(signal);
        } else {
            announce(self.as_json, "restarting", "the configuration has changed, so the command restarts");
            self.ask_to_stop(run.group);
            (run.next, run.stopping_since) = (Some(additions), Some(Instant::now()));
        }
    }

    fn ask_to_stop(&self, group: Group) {
        group.signal_all(self.policy.stop_signal);
        // A suspended process acts on no other signal.
        group.signal_all(Signal::SIGCONT);
    }

    fn pass_on(&self, run: &mut Run, signal: Signal) {
        match signal {
            Signal::SIGCHLD => {}
            Signal::SIGCONT => self.resume(run.group),
            _ if dismisses(signal) || signal == Signal::SIGTSTP => {
                // A JVM answers SIGQUIT with a list of its threads, and goes on.
                run.is_dismissed |= dismisses(signal) && (signal != Signal::SIGQUIT || run.next.is_some());
                run.group.signal_all(signal);
            }
            // A server's workers often die of the signals that tell their master to reload.
            _ if run.ending.is_none() => run.group.signal_leader(signal),
            _ => {}
        }
    }

    /// Reaps every child, as process 1 must.
    fn reap(&mut self, run: &mut Run) {
        loop {
            let mut status = 0;
            // SAFETY: `status` is a valid place to write. nix's own wrapper loses a child that a real-time signal ended.
            let child = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED) };
            match child {
                -1 if Errno::last() == Errno::EINTR => {}
                ..=0 => return,
                _ if child != run.group.leader.as_raw() => {}
                _ if libc::WIFSTOPPED(status) => self.suspended(run.group, libc::WSTOPSIG(status)),
                _ if libc::WIFEXITED(status) => run.ending = Some(Ending::Status(libc::WEXITSTATUS(status))),
                _ => {
                    let number = libc::WTERMSIG(status);
                    run.ending = Some(Signal::try_from(number).map_or(Ending::Status(128 + number), Ending::Signal));
                }
            }
        }
    }

    /// Suspends this process with the command, so that the shell sees its job stop and can resume it.
    fn suspended(&mut self, group: Group, number: i32) {
        // Whoever sends SIGSTOP, such as a debugger, will resume the command too.
        let Some(signal) = Signal::try_from(number).ok().filter(|signal| *signal != Signal::SIGSTOP) else { return };
        let needs_terminal = signal != Signal::SIGTSTP;
        let mut is_from_terminal = needs_terminal;
        if let Some(terminal) = &mut self.terminal {
            terminal.is_wanted |= needs_terminal;
            if needs_terminal && terminal.lend(group.leader) {
                return group.signal_all(Signal::SIGCONT);
            }
            is_from_terminal |= terminal.take_back(group.leader);
        }
        if is_from_terminal {
            group::suffer_with_job(signal)
        } else {
            group::suffer(signal)
        }
        // With no shell to resume it, as in a container, the system has ignored that signal.
        if !needs_terminal {
            self.resume(group);
        }
    }

    fn resume(&self, group: Group) {
        self.terminal.iter().for_each(|terminal| _ = terminal.lend(group.leader));
        group.signal_all(Signal::SIGCONT);
    }
}

fn dismisses(signal: Signal) -> bool {
    matches!(signal, Signal::SIGINT | Signal::SIGQUIT | Signal::SIGTERM)
}

/// On standard error, under this program's name, since the command writes there too.
pub fn announce(as_json: bool, event: &str, text: &str) {
    let mut screen = Screen::stderr();
    if as_json {
        screen.json(&json!({"event": event}));
    } else {
        screen.styled(STRONG, "dagstack-config").text(": ").text(text).end_line();
    }
    // A lost line must not stop the command.
    let _ = screen.flush();
}
