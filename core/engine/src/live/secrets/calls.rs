//! What a host calls to refresh secrets.

use dagstack_values::Result;

use super::Wanted;
use crate::live::{
    Engine, Host,
    transaction::{Cause, Input},
};

impl Engine {
    /// Fetches every secret in use again, and applies what changed. It blocks.
    ///
    /// # Errors
    /// `reload_rejected`, with its [cause](dagstack_values::Error::cause). The old values stay.
    pub fn refresh_secrets(&self, host: &dyn Host) -> Result<()> {
        let wanted = self.secrets_in_use(host)?;
        wanted.fetch(host.secrets());
        self.apply_secrets(wanted, host)
    }

    /// The first half of [`refresh_secrets`](Self::refresh_secrets), for a host that cannot block.
    pub fn secrets_in_use(&self, host: &dyn Host) -> Result<Wanted> {
        self.check_open()?;
        let known = self.settled(host);
        let wanted = Wanted::new(&self.shared.plan.providers, known.secrets.latest.keys().cloned());
        Ok(wanted.awaiting(self.files_to_refresh(known)).with_local(host.secrets().environment()))
    }

    /// The second half.
    pub fn apply_secrets(&self, wanted: Wanted, host: &dyn Host) -> Result<()> {
        self.transact(Cause::Refresh, &mut Input { answers: vec![wanted], ..Input::default() }, &[], host).map(drop)
    }

    /// Answers [`Notice::ResolveSecrets`](dagstack_host::Notice::ResolveSecrets). It blocks.
    pub fn resolve_wanted(&self, host: &dyn Host) {
        if let Some(wanted) = self.take_wanted() {
            wanted.fetch(host.secrets());
            self.offer_secrets(wanted);
        }
    }

    /// The first half of [`resolve_wanted`](Self::resolve_wanted). It asks only the user's own sources.
    pub fn take_wanted(&self) -> Option<Wanted> {
        self.shared.runtime.load().pending.take_wanted()
    }

    /// The second half. It wakes the host.
    pub fn offer_secrets(&self, wanted: Wanted) {
        self.shared.runtime.load().pending.put_answers(wanted);
    }
}
