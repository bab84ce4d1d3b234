//! The order of the rules, and the bucket.

use std::{fmt, sync::Arc};

use super::targeting::{Context, Decision, OFF_AND_ON, Style, Targeting, Variant};
use crate::{Map, Text, Value};

pub(super) const BUCKETS: u32 = 10_000;
pub const FNV_OFFSET: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// The answer for one boolean flag and one customer.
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

/// What decided an evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagReason {
    /// The flag is killed.
    KillSwitch,
    /// The customer is in `deny`.
    DenyList,
    /// The customer is in `allow`.
    AllowList,
    /// No rule matches, and there is no customer id.
    DefaultAnonymous,
    /// No rule matches, and there is no percentage.
    Default,
    /// The customer's bucket, against the percentage.
    Percentage,
    /// A rule, or flagd's `targeting`, chose the variant.
    RuleMatch,
    /// The customer's bucket, against a rule's `split`.
    Split,
    /// A flag in flagd's format has no `targeting`.
    Static,
    /// A flag in flagd's format is disabled, so the caller's default stands.
    Disabled,
    /// The `targeting` failed or named no variant, so the caller's default stands.
    TargetingError,
    /// There is no such flag, so the caller's default stands.
    UnknownFlag,
}

impl FlagReason {
    /// Every reason, in the order of their numbers.
    pub const ALL: [FlagReason; 12] = [
        Self::KillSwitch,
        Self::DenyList,
        Self::AllowList,
        Self::DefaultAnonymous,
        Self::Default,
        Self::Percentage,
        Self::RuleMatch,
        Self::Split,
        Self::Static,
        Self::Disabled,
        Self::TargetingError,
        Self::UnknownFlag,
    ];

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
            Self::RuleMatch => ("rule_match", "TARGETING_MATCH"),
            Self::Split => ("split", "SPLIT"),
            Self::Static => ("static", "STATIC"),
            Self::Disabled => ("disabled", "DISABLED"),
            Self::TargetingError => ("targeting_error", "ERROR"),
            Self::UnknownFlag => ("unknown_flag", "ERROR"),
        }
    }
}

impl fmt::Display for FlagReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

pub(super) type Ids = Arc<foldhash::HashSet<Text>>;

/// A compiled flag. A binding asks it which attributes to convert, and then for a decision.
#[derive(Clone, Default)]
pub struct Flag {
    pub(super) default: bool,
    pub(super) killed: bool,
    /// The percentage, in hundredths.
    pub(super) threshold: u32,
    pub(super) allow: Ids,
    pub(super) deny: Ids,
    pub(super) description: Text,
    /// The hash so far of every customer's bucket.
    pub(super) seed: u32,
    /// `None` for a flag with neither variants nor rules.
    pub(super) targeting: Option<Arc<Targeting>>,
}

impl Flag {
    /// The names of the attributes that it reads. [`ALL_ATTRIBUTES`](super::ALL_ATTRIBUTES) stands for the map of all.
    #[inline]
    pub fn attributes(&self) -> &[Text] {
        self.targeting.as_ref().map_or(&[], |targeting| &targeting.attributes)
    }

    #[inline]
    pub fn variants(&self) -> &[Variant] {
        self.targeting.as_ref().map_or(&OFF_AND_ON, |targeting| &targeting.variants)
    }

    #[inline]
    pub fn is_boolean(&self) -> bool {
        matches!(self.variants()[0].value, Value::Bool(_))
    }

    /// Whether it has neither variants nor rules.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.targeting.is_none()
    }

    /// What a flag in flagd's format, and its file, say about it.
    pub fn metadata(&self) -> Map {
        self.targeting.as_ref().map(|targeting| targeting.metadata.clone()).unwrap_or_default()
    }

    /// Whether the decision is true. One without a value is not.
    #[inline]
    pub fn is_on(&self, decision: Decision) -> bool {
        decision.variant.is_some_and(|at| matches!(self.variants()[at].value, Value::Bool(true)))
    }

    /// `values` has one for each of its [`attributes`](Self::attributes), or is empty if none were given.
    #[inline]
    pub fn decide(&self, customer_id: &str, values: &[Value]) -> Decision {
        let (is_on, reason) = self.decide_plain(customer_id);
        let plain = Decision::of(Some(usize::from(is_on)), reason);
        let Some(targeting) = self.targeting.as_deref() else { return plain };
        let first_match = || targeting.first_match(self.seed, Context { targeting, customer_id, values });
        match (reason, targeting.style) {
            (FlagReason::KillSwitch, _) => Decision::of(targeting.when_killed, reason),
            (FlagReason::DenyList | FlagReason::AllowList, _) => plain,
            (_, Style::OnOff) => first_match().unwrap_or(plain),
            (_, Style::Variants) => first_match().unwrap_or(Decision::of(targeting.default, reason)),
            (_, Style::DisabledFlagd) => Decision::of(None, FlagReason::Disabled),
            (_, Style::Flagd) if targeting.rules.is_empty() && targeting.default.is_some() => {
                Decision::of(targeting.default, FlagReason::Static)
            }
            (_, Style::Flagd) => first_match().unwrap_or(Decision::of(targeting.default, FlagReason::Default)),
        }
    }

    /// The answer if there were no variants and no rules.
    #[inline]
    pub fn decide_plain(&self, customer_id: &str) -> (bool, FlagReason) {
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
