use std::{fmt, ops::Deref};

use dagstack_values::{FlagDefinition, FlagReader, Result, flags::FlagAnswer};

use super::Config;

/// The feature flags of one section. It has every call of [`FlagReader`], and keeps its configuration open.
#[derive(Clone)]
pub struct Flags {
    reader: FlagReader,
    pub(super) config: Config,
}

impl Config {
    /// The flags at `path`. From now on the sources are watched, and a change that would make a flag invalid is
    /// rejected whole.
    pub fn flags(&self, path: &str) -> Result<Flags> {
        Ok(Flags { reader: self.host().config().flags(path, self.host())?, config: self.clone() })
    }
}

impl Flags {
    /// The same flags, with a hook that hears of each evaluation through them or their snapshots, before it returns.
    pub fn with_hook(&self, hook: impl Fn(&FlagAnswer<'_>) + Send + Sync + 'static) -> Flags {
        Flags { reader: self.reader.hooked(hook), config: self.config.clone() }
    }

    /// Replaces a flag's whole definition, in this process. It cannot hide a source's kill.
    pub fn set(&self, key: &str, definition: FlagDefinition) -> Result<()> {
        let host = self.config.host();
        host.config().set_flag(&self.reader, key, definition.into(), host)
    }

    /// Kills a flag in this process, or withdraws that kill.
    ///
    /// # Errors
    /// `missing` for an unknown flag; `reload_rejected` for reviving one that a source kills.
    pub fn kill(&self, key: &str, killed: bool) -> Result<()> {
        let host = self.config.host();
        host.config().kill_flag(&self.reader, key, killed, host)
    }
}

impl Deref for Flags {
    type Target = FlagReader;

    fn deref(&self) -> &FlagReader {
        &self.reader
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reader.fmt(f)
    }
}
