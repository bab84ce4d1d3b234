//! Tells whether another thread has got past a few instructions that cannot block.

use std::fs;

/// Of processor time, in the kernel's ticks of 10 ms. User and system time are each rounded down.
const TICKS_OF_PROOF: u64 = 3;

#[derive(Clone, Copy)]
pub(super) struct Progress {
    /// The kernel's number for the thread. Only Linux tells it, and what the thread is doing.
    thread: Option<u32>,
    first_ticks: Option<u64>,
}

impl Progress {
    pub fn of_this_thread() -> Progress {
        thread_local! {
            static THREAD: Option<u32> =
                fs::read_link("/proc/thread-self").ok().and_then(|link| link.file_name()?.to_str()?.parse().ok());
        }
        Progress { thread: THREAD.with(|thread| *thread), first_ticks: None }
    }

    /// True once the thread sleeps, or has run for a while since this was first asked, or if there is no telling.
    pub fn is_proven(&mut self) -> bool {
        let stat = self.thread.and_then(|thread| fs::read_to_string(format!("/proc/self/task/{thread}/stat")).ok());
        stat.and_then(|stat| self.is_proven_by(&stat)).unwrap_or(true)
    }

    fn is_proven_by(&mut self, stat: &str) -> Option<bool> {
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let ticks = fields.get(11)?.parse::<u64>().ok()? + fields.get(12)?.parse::<u64>().ok()?;
        // A thread that waits for a processor is `R`, as is one that has one.
        Some(fields[0] != "R" || ticks >= *self.first_ticks.get_or_insert(ticks) + TICKS_OF_PROOF)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_waits_for_a_processor_has_proven_nothing() {
        let mut progress = Progress::of_this_thread();
        assert_eq!(progress.thread.is_some(), cfg!(target_os = "linux"));
        let mut look = |state, user, system| {
            progress.is_proven_by(&format!("7 (a) S b) {state} 1 7 7 0 -1 4194368 9 0 0 0 {user} {system} 0 0 20"))
        };
        let looks = [look("R", 50, 8), look("R", 50, 8), look("R", 51, 9), look("S", 51, 9), look("R", 52, 9)];
        assert_eq!(looks, [false, false, false, true, true].map(Some));
    }
}
