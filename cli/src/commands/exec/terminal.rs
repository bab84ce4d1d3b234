//! The controlling terminal, which is lent to the command as a shell lends it to a job.

use std::{
    fs::File,
    os::fd::{AsFd, BorrowedFd},
};

use nix::unistd::{Pid, getpgrp};
use rustix::termios::{self, OptionalActions, Termios};

pub struct Terminal {
    device: BorrowedFd<'static>,
    /// As they were when the command started. One that is stopped may leave the echo off.
    modes: Option<Termios>,
    /// Whether the command is to have the terminal whenever this process could. One whose input is elsewhere gets it
    /// only by using it, so that Ctrl-C still reaches the other programs that were started with this one.
    pub is_wanted: bool,
}

impl Terminal {
    pub fn open() -> Option<Terminal> {
        // It is needed until this process ends.
        let device: &'static File = Box::leak(Box::new(File::open("/dev/tty").ok()?));
        let is_wanted = termios::tcgetpgrp(std::io::stdin()).is_ok();
        Some(Terminal { device: device.as_fd(), modes: None, is_wanted })
    }

    /// The device, if a new command is to start in its foreground.
    pub fn offer(&mut self) -> Option<BorrowedFd<'static>> {
        let is_offered = self.is_wanted && self.is_with(getpgrp());
        self.modes = termios::tcgetattr(self.device).ok().filter(|_| is_offered);
        is_offered.then_some(self.device)
    }

    /// Says whether `group` has the terminal now. It cannot while this process is in the background.
    pub fn lend(&self, group: Pid) -> bool {
        if self.is_wanted && self.is_with(getpgrp()) {
            set_foreground(self.device, group);
        }
        self.is_with(group)
    }

    /// Says whether `group` had the terminal.
    pub fn take_back(&self, group: Pid) -> bool {
        let was_lent = self.is_with(group);
        if was_lent {
            set_foreground(self.device, getpgrp());
        }
        was_lent
    }

    /// For a command that could not be started, though it had taken the foreground.
    pub fn reclaim(&self) {
        set_foreground(self.device, getpgrp());
    }

    pub fn restore_modes(&self) {
        if let Some(modes) = &self.modes {
            let _ = termios::tcsetattr(self.device, OptionalActions::Now, modes);
        }
    }

    fn is_with(&self, group: Pid) -> bool {
        termios::tcgetpgrp(self.device).is_ok_and(|foreground| foreground.as_raw_nonzero().get() == group.as_raw())
    }
}

/// It fails only for a terminal that has hung up, which nobody can use.
pub fn set_foreground(terminal: BorrowedFd<'_>, group: Pid) {
    if let Some(group) = rustix::termios::Pid::from_raw(group.as_raw()) {
        let _ = termios::tcsetpgrp(terminal, group);
    }
}
