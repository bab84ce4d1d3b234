//! Feature flags: a typed section of the configuration, compiled for evaluation.

mod compile;
mod definition;
mod evaluate;
mod rollback;
mod spelling;
mod table;

use std::{fmt, sync::Arc};

use arc_swap::ArcSwap;
pub use compile::{FlagSet, is_stray_field};
pub use definition::FlagDefinition;
pub use evaluate::{Evaluation, FlagReason, flag_bucket};
pub use evaluate::{FNV_OFFSET, fnv};
pub use rollback::{Violation, check_rollback};
pub use spelling::with_ids_as_text;

use crate::{Result, Segment, parse_path};

/// The flags at one version of the configuration. A request takes one, and no flag flips under it.
#[derive(Clone)]
pub struct FlagSnapshot(Arc<Versioned>);

pub struct Versioned {
    pub set: Arc<FlagSet>,
    pub version: u64,
}

impl FlagSnapshot {
    /// The configuration's version.
    pub fn version(&self) -> u64 {
        self.0.version
    }

    /// Whether the flag is on for this customer. The empty id is no customer.
    ///
    /// # Errors
    /// `missing` for an unknown flag.
    #[inline]
    pub fn enabled(&self, key: &str, customer_id: &str) -> Result<bool> {
        self.0.evaluate(key, customer_id).map(|evaluation| evaluation.value)
    }

    /// As [`enabled`](Self::enabled), with the reason and the version.
    #[inline]
    pub fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        self.0.evaluate(key, customer_id)
    }

    /// Each flag's key and definition, in the order written.
    pub fn list(&self) -> impl ExactSizeIterator<Item = (&str, FlagDefinition)> {
        self.0.set.definitions()
    }
}

impl Versioned {
    #[inline]
    fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        let (value, reason) = self.set.get(key)?.decide(customer_id);
        Ok(Evaluation { key, customer_id, value, reason, version: self.version })
    }
}

/// Shows no customer id.
impl fmt::Debug for FlagSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlagSnapshot").field("version", &self.version()).finish_non_exhaustive()
    }
}

/// The flags of one section, as they are at each call.
#[derive(Clone)]
pub struct FlagReader {
    #[doc(hidden)]
    pub path: Arc<str>,
    #[doc(hidden)]
    pub current: Arc<ArcSwap<Versioned>>,
}

impl FlagReader {
    /// The section's path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The flags as they are now, in constant time.
    pub fn snapshot(&self) -> FlagSnapshot {
        FlagSnapshot(self.current.load_full())
    }

    /// The configuration's version.
    pub fn version(&self) -> u64 {
        self.current.load().version
    }

    /// See [`FlagSnapshot::list`].
    pub fn list(&self) -> Vec<(String, FlagDefinition)> {
        self.snapshot().list().map(|(key, definition)| (key.into(), definition)).collect()
    }

    /// See [`FlagSnapshot::enabled`].
    #[inline]
    pub fn enabled(&self, key: &str, customer_id: &str) -> Result<bool> {
        self.evaluate(key, customer_id).map(|evaluation| evaluation.value)
    }

    /// See [`FlagSnapshot::evaluate`].
    #[inline]
    pub fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        self.current.load().evaluate(key, customer_id)
    }
}

impl fmt::Debug for FlagReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flags").field("path", &self.path).field("version", &self.version()).finish()
    }
}

/// What an OpenFeature provider calls a changed `path`: the key of the flag of `section` that it is in, or else itself.
pub fn changed_key(section: &str, path: &str) -> String {
    let key = || match parse_path(path).ok()?.strip_prefix(&*parse_path(section).ok()?)? {
        [Segment::Key(key), ..] => Some(key.to_string()),
        _ => None,
    };
    key().unwrap_or_else(|| path.into())
}
