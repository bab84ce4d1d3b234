//! What a host calls to refresh secrets.

use dagstack_values::Result;

use super::Wanted;
use crate::live::{
    Engine, Host,
    transaction::{Cause, Input},
};

impl Engine {
    /// The first half of a refresh: every secret in use, for the caller to fetch again.
    pub fn secrets_in_use(&self, host: &dyn Host) -> Result<Wanted> {
        self.check_open()?;
        let known = self.settled(host);
        let wanted = Wanted::new(&self.shared.plan.providers, known.secrets.latest.keys().cloned());
        Ok(wanted.awaiting(self.files_to_refresh(known)).with_local(host.secrets().environment()))
    }

    /// The second half: applies what changed.
    ///
    /// # Errors
    /// `reload_rejected`, with its [cause](dagstack_values::Error::cause). The old values stay.
    pub fn apply_secrets(&self, wanted: Wanted, host: &dyn Host) -> Result<()> {
        self.transact(Cause::Refresh, &mut Input { answers: vec![wanted], ..Input::default() }, &[], host).map(drop)
    }

    /// The secrets that the engine waits for from the user's own sources.
    pub fn take_wanted(&self) -> Option<Wanted> {
        self.shared.runtime.load().pending.take_wanted()
    }

    /// Takes those secrets once they have been fetched, and wakes the host.
    pub fn offer_secrets(&self, wanted: Wanted) {
        self.shared.runtime.load().pending.put_answers(wanted);
    }
}
