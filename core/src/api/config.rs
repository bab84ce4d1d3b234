use std::{fmt, ops::Deref, path::PathBuf, sync::Arc};

use serde::de::DeserializeOwned;

use super::{
    ConfigBuilder, Subscription,
    host::{Listener, RustHost},
};
use dagstack_engine::live::{ChangeEvent, SourceStatus};
use dagstack_host::{Edit, Restore};
use dagstack_values::{Reader, Result, Value};

/// A loaded configuration. It has every call of [`Reader`], and reads the current version each time.
///
/// Clones share one configuration, which closes when the last of them is dropped.
#[derive(Clone)]
pub struct Config {
    reader: Reader,
    owner: Arc<Owner>,
}

/// The threads hold the host too, so it is this that knows when the program has let go.
struct Owner(Arc<RustHost>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Config {
    pub(super) fn new(host: Arc<RustHost>) -> Config {
        Config { reader: host.config().reader(), owner: Arc::new(Owner(host)) }
    }

    /// Loads `path`, then its `.local` layer, then a layer for each name in `DAGSTACK_ENV`.
    pub fn load(path: impl Into<PathBuf>) -> Result<Config> {
        Config::builder().layered(path).load()
    }

    /// Loads exactly these files, lowest priority first.
    pub fn load_paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Config> {
        Config::builder().paths(paths).load()
    }

    /// Starts a load with your own choice of sources and options.
    pub fn builder() -> ConfigBuilder {
        ConfigBuilder::new()
    }

    /// Reads every source again, and applies what changed.
    ///
    /// # Errors
    /// `reload_rejected` if a source cannot be read or a subscribed section would be invalid. Nothing changes then.
    pub fn reload(&self) -> Result<()> {
        self.host().finish(self.host().config().clone().reload())
    }

    /// Fetches every secret again, and applies what changed.
    ///
    /// # Errors
    /// `reload_rejected` if one cannot be fetched or a subscribed section would be invalid. The old values stay.
    pub fn refresh_secrets(&self) -> Result<()> {
        self.host().finish(self.host().config().clone().refresh_secrets(self.host()))
    }

    /// Overrides a key, above every source, until [`reset`](Self::reset).
    ///
    /// # Errors
    /// `reload_rejected` if the key is frozen or a subscribed section would be invalid.
    pub fn set(&self, path: &str, value: impl Into<Value>) -> Result<()> {
        self.host().edit(&[Edit::Set(path.into(), value.into())]).map(drop)
    }

    /// Hides a key, whatever the sources say, until [`reset`](Self::reset).
    pub fn unset(&self, path: &str) -> Result<()> {
        self.host().edit(&[Edit::Unset(path.into())]).map(drop)
    }

    /// Withdraws each [`set`](Self::set) and [`unset`](Self::unset) at or under `path`.
    pub fn reset(&self, path: &str) -> Result<()> {
        self.host().edit(&[Edit::Reset(path.into())]).map(drop)
    }

    /// Sets several paths in one change, until the result is dropped. It is meant for tests.
    pub fn override_with<P: Into<String>, V: Into<Value>>(
        &self,
        values: impl IntoIterator<Item = (P, V)>,
    ) -> Result<Override> {
        let edits: Vec<Edit> = values.into_iter().map(|(path, value)| Edit::Set(path.into(), value.into())).collect();
        Ok(Override { undo: Some(self.host().begin_override(&edits)?), config: self.clone() })
    }

    /// Calls `callback`, on a thread of the library's, for each changed leaf at or under `path`.
    pub fn on_change(&self, path: &str, callback: impl FnMut(&ChangeEvent) + Send + 'static) -> Result<Subscription> {
        self.owner.0.subscribe(path, Listener::leaves(callback))
    }

    /// Calls `callback` with the old and the new section when it changes. From now on, a change that would make
    /// the section invalid is rejected whole.
    ///
    /// # Errors
    /// The section's own error if it is invalid now.
    pub fn on_section_change<T: DeserializeOwned + 'static>(
        &self,
        path: &str,
        callback: impl FnMut(T, T) + Send + 'static,
    ) -> Result<Subscription> {
        self.owner.0.subscribe(path, Listener::section(path, callback))
    }

    /// The health and the revision of each source, lowest priority first.
    pub fn status(&self) -> Vec<SourceStatus> {
        self.host().config().status()
    }

    /// A short text that is equal in every process that runs the same configuration. It gives no secret away.
    pub fn fingerprint(&self) -> String {
        self.host().config().fingerprint()
    }

    /// The health, age, revision and changes of each source, and the fingerprint, in Prometheus's text format.
    pub fn metrics(&self) -> String {
        self.host().config().metrics()
    }

    /// Stops watching, ends every subscription and closes the sources. Reads go on, with the last values.
    pub fn close(&self) {
        self.host().close();
    }

    pub(super) fn host(&self) -> &RustHost {
        &self.owner.0
    }
}

impl Deref for Config {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("version", &self.version())
            .field("source_ids", &self.source_ids())
            .finish_non_exhaustive()
    }
}

/// Keeps [`Config::override_with`] in force. Dropping it puts back what the overlay held before.
#[must_use = "the override ends when this is dropped"]
pub struct Override {
    config: Config,
    undo: Option<Restore>,
}

impl Override {
    /// Ends the override, and gives the error that a drop could only log.
    pub fn restore(mut self) -> Result<()> {
        self.undo()
    }

    fn undo(&mut self) -> Result<()> {
        self.undo.take().map_or(Ok(()), |undo| self.config.host().edit(&[Edit::Restore(undo)]).map(drop))
    }
}

impl Drop for Override {
    fn drop(&mut self) {
        if let Err(error) = self.undo() {
            log::warn!("an override could not be undone: {error}");
        }
    }
}
