//! The calls about the processes that follow an entry, and about this one among them.

use super::Store;
use crate::{Result, StoreInstance};

impl Store {
    /// The running processes that follow the entry, sorted by name, each with the revision that it runs.
    pub fn instances(&self, id: &str) -> Result<Vec<StoreInstance>> {
        Ok(self.backend(id)?.fleet(id)?.instances)
    }

    /// Says that this process does not work well with the values that it runs now. It holds for each entry until that
    /// entry's value changes. Values and secrets are taken out of `reason`. It neither blocks nor fails.
    pub fn report_unhealthy(&self, reason: &str) {
        self.shared.reporter.set_unhealthy(Some(reason));
    }

    /// Takes back [`report_unhealthy`](Self::report_unhealthy).
    pub fn report_healthy(&self) {
        self.shared.reporter.set_unhealthy(None);
    }

    /// For a host whose program is ending with this status, or with one that the host cannot know.
    #[doc(hidden)]
    pub fn report_exit(&self, status: Option<i32>) {
        match status {
            Some(status) => self.shared.reporter.leave(status),
            None => self.shared.reporter.leave_at_exit(),
        }
    }

    /// In a forked child, lets go of what would keep the parent among the instances after its end.
    #[doc(hidden)]
    pub fn after_fork(&self) {
        self.shared.directory.iter().for_each(|directory| directory.after_fork());
    }
}
