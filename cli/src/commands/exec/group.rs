//! The command as a process group of its own, so that a restart also stops what a wrapper such as `npm` has started.

use std::{
    io,
    os::{fd::BorrowedFd, unix::process::CommandExt},
    process::Command,
};

use nix::{
    sys::signal::{self, SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal},
    unistd::Pid,
};

use super::terminal;

/// The signals that this process takes in place of their usual action.
const TAKEN: [Signal; 11] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
    Signal::SIGWINCH,
    Signal::SIGTSTP,
    Signal::SIGCONT,
    Signal::SIGCHLD,
];

/// Signals are blocked and waited for. Unlike a handler, that leaves one that `nohup` ignores ignored in the command.
pub struct Signals {
    taken: SigSet,
    /// The mask that this process was started with.
    inherited: SigSet,
}

impl Signals {
    pub fn take_over() -> io::Result<Signals> {
        extern "C" fn nothing(_: i32) {}
        // Without a handler, macOS discards SIGCHLD. If it is ignored, any system discards the exit status too.
        let action = SigAction::new(SigHandler::Handler(nothing), SaFlags::SA_RESTART, SigSet::empty());
        // SAFETY: the handler does nothing.
        unsafe { signal::sigaction(Signal::SIGCHLD, &action) }?;
        // The command's orphans become this process's, which then reaps them whatever process 1 does.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let taken = SigSet::from_iter(TAKEN);
        // With SIGTTOU blocked, this process may use the terminal while the command has it.
        let inherited = (taken | Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Signals { taken, inherited })
    }

    pub fn next(&self) -> Signal {
        self.taken.wait().expect("every signal in the set is valid")
    }
}

/// Has `signal` take its usual action on this process, though it is blocked.
pub fn suffer(signal: Signal) {
    while_unblocked(signal, || signal::raise(signal));
}

/// The same for the rest of this process's group too, such as a script that runs it, as a terminal would have it.
pub fn suffer_with_job(signal: Signal) {
    while_unblocked(signal, || signal::kill(Pid::from_raw(0), signal));
}

fn while_unblocked(signal: Signal, send: impl FnOnce() -> nix::Result<()>) {
    let before = SigSet::from(signal).thread_swap_mask(SigmaskHow::SIG_UNBLOCK);
    let _ = send();
    let _ = before.and_then(|before| before.thread_set_mask());
}

#[derive(Clone, Copy)]
pub struct Group {
    /// The command itself.
    pub leader: Pid,
}

impl Group {
    /// With a `terminal`, the command starts in its foreground. Call it on the main thread: Linux takes the end of the
    /// calling thread for the parent's death.
    pub fn start(mut command: Command, signals: &Signals, terminal: Option<BorrowedFd<'static>>) -> io::Result<Group> {
        let mask = signals.inherited;
        let prepare = move || {
            terminal.into_iter().for_each(|terminal| terminal::set_foreground(terminal, Pid::this()));
            // SIGKILL cannot be passed on, and the command must not outlive this process.
            #[cfg(target_os = "linux")]
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            Ok(mask.thread_set_mask()?)
        };
        // SAFETY: `prepare` makes only system calls, with no allocation and no lock, as a forked child must.
        unsafe { command.process_group(0).pre_exec(prepare) };
        // The supervisor reaps every child, this one among them.
        command.spawn().map(|child| Group { leader: Pid::from_raw(child.id() as i32) })
    }

    pub fn signal_leader(self, signal: Signal) {
        // It fails only for a process that has ended.
        let _ = signal::kill(self.leader, signal);
    }

    pub fn signal_all(self, signal: Signal) {
        let _ = signal::killpg(self.leader, signal);
    }

    pub fn is_empty(self) -> bool {
        signal::killpg(self.leader, None).is_err()
    }
}

/// How the command ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Status(i32),
    Signal(Signal),
}

impl Ending {
    /// Ends this process in the same way, so that a shell's loop stops at Ctrl-C.
    pub fn imitate(self) -> ! {
        std::process::exit(match self {
            Ending::Status(status) => status,
            Ending::Signal(signal) => {
                // Some others would write a core dump, with the secrets in it. Process 1 survives even these.
                if matches!(signal, Signal::SIGHUP | Signal::SIGINT | Signal::SIGTERM | Signal::SIGKILL) {
                    suffer(signal);
                }
                128 + signal as i32
            }
        })
    }
}
