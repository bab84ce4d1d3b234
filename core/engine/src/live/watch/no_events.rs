//! Other systems cannot say when a writer closes a file, so there the periodic check does all the work.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::Activity;

pub const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub fn time_was_set(_: &Path) -> bool {
    false
}

pub struct Events;

pub struct Interrupter;

impl Interrupter {
    /// Unparking the thread is enough.
    pub fn interrupt(&self) {}
}

impl Events {
    pub fn new() -> (Events, Interrupter) {
        (Events, Interrupter)
    }

    pub fn arm(&mut self, _: &[(usize, PathBuf)]) -> io::Result<()> {
        Ok(())
    }

    pub fn arm_folders(&mut self, _: &[PathBuf]) -> io::Result<()> {
        Ok(())
    }

    pub fn wait(&mut self, timeout: Duration) -> Vec<(usize, OsString, Activity)> {
        std::thread::park_timeout(timeout);
        Vec::new()
    }
}
