use std::{fmt, sync::Weak};

use super::host::RustHost;
use dagstack_host::{INACTIVE_REASON, SubscriptionId};

/// A registered callback. It stays registered when this is dropped.
#[derive(Clone)]
pub struct Subscription {
    pub(super) host: Weak<RustHost>,
    pub(super) id: SubscriptionId,
    pub(super) path: String,
    pub(super) is_active: bool,
}

impl Subscription {
    /// The path that it follows.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether any source is watched. If none is, it still hears of reloads and of changes to the overlay.
    pub fn active(&self) -> bool {
        self.is_active
    }

    /// Why it is not active.
    pub fn inactive_reason(&self) -> Option<&'static str> {
        (!self.is_active).then_some(INACTIVE_REASON)
    }

    /// Ends it without waiting, so one call that was already handed over may still run.
    /// It may be called again, and from the callback.
    pub fn unsubscribe(&self) {
        if let Some(host) = self.host.upgrade() {
            host.unsubscribe(self.id);
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").field("path", &self.path).field("active", &self.is_active).finish()
    }
}
