//! What a host calls to refresh secrets.

use std::sync::Arc;

use dagstack_values::{Environment, Result};

use super::{Provider, Providers, Records, Wanted};
use crate::live::{
    Engine, Host,
    transaction::{Cause, Input},
};

impl Records {
    /// Reads again each secret that is a variable.
    pub fn variables_now(&self, providers: &Arc<Providers>, environment: &dyn Environment) -> Wanted {
        let addresses = self.latest.keys().filter(|it| matches!(providers.get(&it.scheme), Some(Provider::Variables)));
        Wanted::new(providers, addresses.cloned()).with_local(environment)
    }
}

impl Engine {
    /// The first half of a refresh: every secret in use, for the caller to fetch again.
    pub fn secrets_in_use(&self, host: &dyn Host) -> Result<Wanted> {
        self.check_open()?;
        let known = self.settled(host);
        let wanted = Wanted::new(&self.shared.plan.providers, known.secrets.latest.keys().cloned());
        let environment = known.env_files(&self.shared.plan).below(host.secrets().environment());
        Ok(wanted.awaiting(self.files_to_refresh(known)).with_local(&environment))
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
