//! How the system asks the server to stop.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

#[cfg(unix)]
pub struct StopSignal(Signal, Signal);
#[cfg(windows)]
pub struct StopSignal(CtrlC, CtrlBreak);

impl StopSignal {
    #[cfg(unix)]
    pub fn new() -> io::Result<StopSignal> {
        Ok(StopSignal(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    pub fn new() -> io::Result<StopSignal> {
        Ok(StopSignal(ctrl_c()?, ctrl_break()?))
    }

    pub async fn wait(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
