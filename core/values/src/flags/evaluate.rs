//! The order of the rules, and the bucket.

use std::{fmt, sync::Arc};

use crate::Text;

const BUCKETS: u32 = 10_000;
pub const FNV_OFFSET: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// The answer for one flag and one customer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The flag's key.
    pub key: &'a str,
    /// Empty if there was none.
    pub customer_id: &'a str,
    /// Whether the flag is on.
    pub value: bool,
    /// The rule that decided.
    pub reason: FlagReason,
    /// The version of the configuration that answered.
    pub version: u64,
}

/// The rules, in the order that they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagReason {
    /// The flag is killed.
    KillSwitch,
    /// The customer is in `deny`.
    DenyList,
    /// The customer is in `allow`.
    AllowList,
    /// There is no customer id.
    DefaultAnonymous,
    /// The percentage is 0.
    Default,
    /// The customer's bucket, against the percentage.
    Percentage,
}

impl FlagReason {
    /// Every reason, in the order of their numbers.
    pub const ALL: [FlagReason; 6] =
        [Self::KillSwitch, Self::DenyList, Self::AllowList, Self::DefaultAnonymous, Self::Default, Self::Percentage];

    /// The name in snake case, such as `kill_switch`.
    pub fn as_str(self) -> &'static str {
        self.names().0
    }

    /// The reason that an OpenFeature provider gives for it.
    pub fn open_feature(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::KillSwitch => ("kill_switch", "DISABLED"),
            Self::DenyList => ("deny_list", "TARGETING_MATCH"),
            Self::AllowList => ("allow_list", "TARGETING_MATCH"),
            Self::DefaultAnonymous => ("default_anonymous", "DEFAULT"),
            Self::Default => ("default", "DEFAULT"),
            Self::Percentage => ("percentage", "SPLIT"),
        }
    }
}

impl fmt::Display for FlagReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

pub(super) type Ids = Arc<foldhash::HashSet<Text>>;

#[derive(Clone, Default)]
pub(super) struct Flag {
    pub default: bool,
    pub killed: bool,
    /// The percentage, in hundredths.
    pub threshold: u32,
    pub allow: Ids,
    pub deny: Ids,
    pub description: Text,
    /// The hash so far of every customer's bucket.
    pub seed: u32,
}

impl Flag {
    #[inline]
    pub fn decide(&self, customer_id: &str) -> (bool, FlagReason) {
        if self.killed {
            (false, FlagReason::KillSwitch)
        } else if self.deny.contains(customer_id) {
            (false, FlagReason::DenyList)
        } else if self.allow.contains(customer_id) {
            (true, FlagReason::AllowList)
        } else if customer_id.is_empty() {
            (self.default, FlagReason::DefaultAnonymous)
        } else if self.threshold == 0 {
            (self.default, FlagReason::Default)
        } else {
            (fnv(self.seed, customer_id) % BUCKETS < self.threshold, FlagReason::Percentage)
        }
    }
}

pub(super) fn seed(key: &str) -> u32 {
    fnv(fnv(FNV_OFFSET, key), "\0")
}

/// From 0 to 9,999: 32-bit FNV-1a over the key, a zero byte and the id. A customer is in a rollout if their
/// bucket is below 100 times its percentage.
pub fn flag_bucket(key: &str, customer_id: &str) -> u32 {
    fnv(seed(key), customer_id) % BUCKETS
}

#[inline]
pub fn fnv(state: u32, text: &str) -> u32 {
    text.bytes().fold(state, |state, byte| (state ^ u32::from(byte)).wrapping_mul(FNV_PRIME))
}
