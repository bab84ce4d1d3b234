//! A second process, which kills the command's group if this one is killed. SIGKILL cannot be passed on.

use std::io::{self, PipeReader, PipeWriter, Read, Write};

use nix::{
    libc,
    sys::{signal::Signal, wait::waitpid},
    unistd::{ForkResult, Pid, fork, setpgid},
};

use super::group::{Group, Signals};

/// It reads the ids of groups from a pipe, which the system closes however this process ends.
pub struct Guardian {
    id: Pid,
    pipe: PipeWriter,
}

impl Guardian {
    /// It inherits the mask of `Signals`, so a signal that is meant to end the command gracefully leaves it alone.
    pub fn start(_: &Signals) -> io::Result<Guardian> {
        let (reader, pipe) = io::pipe()?;
        // SAFETY: the child makes only system calls, with no allocation and no lock, and never returns.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => {
                // A shell's `kill -9 %1` goes to this process's whole group.
                setpgid(child, child)?;
                Ok(Guardian { id: child, pipe })
            }
            ForkResult::Child => {
                drop(pipe);
                stand_by(reader)
            }
        }
    }

    /// Names the group to kill from now on.
    pub fn guard(&self, group: Option<Group>) {
        // It fails only if someone has killed the guardian, which is no reason to stop the command.
        let _ = (&self.pipe).write_all(&group.map_or(0, |group| group.leader.as_raw()).to_ne_bytes());
    }

    /// Waits for it to end, so that it is no orphan for a container's process 1 to reap.
    pub fn dismiss(self) {
        drop(self.pipe);
        let _ = waitpid(self.id, None);
    }
}

fn stand_by(mut pipe: PipeReader) -> ! {
    let (mut bytes, mut leader) = ([0; 4], 0);
    while pipe.read_exact(&mut bytes).is_ok() {
        leader = i32::from_ne_bytes(bytes);
    }
    if leader != 0 {
        Group { leader: Pid::from_raw(leader) }.signal_all(Signal::SIGKILL);
    }
    // SAFETY: it ends the process, and runs none of the handlers that belong to the parent.
    unsafe { libc::_exit(0) }
}
