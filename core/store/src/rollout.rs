//! The state of a staged rollout, as each revision of its entry records it. Nothing here holds a value.

use std::{collections::BTreeMap, fmt, time::Duration};

use dagstack_values::Value;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{Result, error::unfit};

/// How long each stage runs unless the plan says otherwise.
const DEFAULT_BAKE: Duration = Duration::from_secs(60);
const LONGEST_BAKE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LABEL_BYTES: usize = 512;

/// The stages in which a value is to reach the instances.
///
/// ```
/// # use std::time::Duration;
/// dagstack_store::RolloutPlan::new([10, 50, 100]).first_to("canary=yes").bake(Duration::from_secs(300));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RolloutPlan {
    percents: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_to: Option<String>,
    #[serde(default = "default_bake_seconds")]
    pub(super) bake_seconds: f64,
}

fn default_bake_seconds() -> f64 {
    DEFAULT_BAKE.as_secs_f64()
}

impl RolloutPlan {
    /// Each stage's share of the instances, from 1 to 100 and rising. After the last, the value is promoted.
    pub fn new(percents: impl IntoIterator<Item = u64>) -> RolloutPlan {
        let percents = percents.into_iter().collect();
        RolloutPlan { percents, first_to: None, bake_seconds: default_bake_seconds() }
    }

    /// Starts with a stage of the instances that have this label, written as `key=value`.
    #[must_use]
    pub fn first_to(self, label: impl Into<String>) -> RolloutPlan {
        RolloutPlan { first_to: Some(label.into()), ..self }
    }

    /// How long each stage must run without a fault; 60 s by default.
    #[must_use]
    pub fn bake(self, bake: Duration) -> RolloutPlan {
        self.bake_seconds(bake.as_secs_f64())
    }

    /// As [`bake`](Self::bake), for a number that has yet to be checked.
    #[doc(hidden)]
    #[must_use]
    pub fn bake_seconds(self, bake_seconds: f64) -> RolloutPlan {
        RolloutPlan { bake_seconds, ..self }
    }

    pub(super) fn stages(&self, id: &str) -> Result<Vec<RolloutStage>> {
        let refuse = |why| Err(unfit(id, &format!("cannot follow this plan: {why}")));
        let is_label = |label: &String| {
            label.len() <= LABEL_BYTES
                && !label.contains(char::is_control)
                && label.split_once('=').is_some_and(|(key, _)| !key.is_empty())
        };
        if self.percents.is_empty() && self.first_to.is_none() {
            return refuse("it needs a percentage or a label");
        }
        if !self.percents.is_sorted_by(|a, b| a < b) || !self.percents.iter().all(|it| (1..=100).contains(it)) {
            return refuse("its percentages must rise, from 1 to 100");
        }
        if !self.first_to.iter().all(is_label) {
            return refuse("its label must be written as key=value");
        }
        if !(0.0..=LONGEST_BAKE.as_secs_f64()).contains(&self.bake_seconds) {
            return refuse("its bake must be from 0 s to 7 days");
        }
        let labelled = self.first_to.iter().cloned().map(RolloutStage::Label);
        Ok(labelled.chain(self.percents.iter().copied().map(RolloutStage::Percent)).collect())
    }
}

/// Records and replies are read with the text of their numbers, and only a `Value` can take `60.0` from such a reader.
fn optional_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::Int(seconds) => Ok(Some(seconds as f64)),
        Value::Float(seconds) => Ok(Some(seconds)),
        _ => Err(D::Error::custom("expected a number of seconds")),
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    optional_seconds(deserializer)?.ok_or_else(|| D::Error::custom("expected a number of seconds"))
}

/// A rollout as of one revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rollout {
    /// The revision that started it.
    pub began: u64,
    /// Who started it.
    pub by: String,
    /// Whether it goes on or how it ended: `running`, `paused`, `promoted`, `rolled_back` or `aborted`.
    pub state: RolloutState,
    /// All its stages, such as `canary=yes` and `10%`.
    pub stages: Vec<RolloutStage>,
    /// The index of the stage that it has reached.
    pub stage: u64,
    /// How long each stage must run without a fault.
    #[serde(deserialize_with = "seconds")]
    pub bake_seconds: f64,
    /// What this revision did, such as `started`, `advanced` or `rolled_back`.
    pub step: RolloutStep,
    /// Why, for a person.
    pub cause: String,
    #[serde(default, skip_serializing_if = "Audience::is_empty")]
    pub(super) audience: Audience,
}

/// Whether a rollout goes on, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutState {
    /// It advances by itself.
    Running,
    /// It stays at its stage. A fault still rolls it back.
    Paused,
    /// Its value is now the entry's.
    Promoted,
    /// It stopped itself, and every instance has the old value.
    RolledBack,
    /// An operator or another write ended it.
    Aborted,
}

/// What one revision did to a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutStep {
    /// The first stage began.
    Started,
    /// The next stage began.
    Advanced,
    /// Every instance of the stage had left, so it got others.
    Refilled,
    /// An operator paused it.
    Paused,
    /// An operator let it go on.
    Resumed,
    /// A flag was killed on both sides.
    Killed,
    /// The entry's schema, name, description or metadata changed.
    Registered,
    /// Its value became the entry's.
    Promoted,
    /// It stopped itself.
    RolledBack,
    /// An operator or another write ended it.
    Aborted,
}

/// Which instances a stage adds. It prints as `canary=yes` or `10%`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutStage {
    /// Those with this label, written as `key=value`.
    Label(String),
    /// Enough to make this share of all, and at least one.
    Percent(u64),
}

/// What an operator can do to a rollout that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolloutControl {
    /// Holds it at its stage.
    Pause,
    /// Lets it go on.
    Resume,
    /// Gives its value to every reader now.
    Promote,
    /// Gives the old value back to every reader.
    Abort,
}

/// How far the present stage has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RolloutProgress {
    /// That of the entry's newest revision.
    pub rollout: Option<Rollout>,
    /// The entry's newest revision.
    pub revision: u64,
    /// How many living instances follow the entry.
    pub fleet: usize,
    /// The names of those that get the staged value.
    pub staged: Vec<String>,
    /// How many of those run it.
    pub accepted: usize,
    /// How long the stage has baked, if it has begun to.
    #[serde(deserialize_with = "optional_seconds")]
    pub baked_seconds: Option<f64>,
    /// What the stage waits for, other than its bake.
    pub waiting: Option<String>,
}

/// Who gets the staged value. It only grows, and each reader finds its own side in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Audience {
    /// Whether instances are known by their seats, which outlast a restart. Where several share one, names are used.
    pub by_seat: bool,
    /// The instances that were chosen one by one.
    pub names: Vec<String>,
    /// Every instance whose rank is below this. A large stage is kept so, as each reader reads each step.
    pub below: u64,
    /// The revision at which it last grew.
    pub since: u64,
    /// How many living instances it had then, and how many there were in all.
    pub size: usize,
    pub fleet: usize,
    /// The keys of those in it that had crashed by then, and so on the old value.
    pub excused: Vec<String>,
}

impl Audience {
    /// Above every rank.
    pub const EVERYONE: u64 = 1 << 32;

    fn is_empty(&self) -> bool {
        *self == Audience::default()
    }
}

impl Rollout {
    /// Whether it is running or paused.
    #[doc(hidden)]
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, RolloutState::Running | RolloutState::Paused)
    }

    /// Whether this instance gets the staged value.
    pub(super) fn reaches(&self, name: &str, seat: &str, labels: &BTreeMap<String, String>) -> bool {
        let name = if self.audience.by_seat { seat } else { name };
        let has_label = match self.stages.first() {
            Some(RolloutStage::Label(label)) => {
                label.split_once('=').is_some_and(|(key, value)| labels.get(key).is_some_and(|own| own == value))
            }
            _ => false,
        };
        let is_chosen = || self.rank(name) < self.audience.below || self.audience.names.iter().any(|it| it == name);
        self.is_under_way() && (has_label || is_chosen())
    }

    /// An instance's place in the order of this rollout, so that the same ones are not always first. Every release
    /// must compute the same: it is FNV-1a, mixed as in SplitMix64.
    pub(super) fn rank(&self, name: &str) -> u64 {
        let bytes = self.began.to_le_bytes().into_iter().chain(name.bytes());
        let hash = bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3)
        });
        let hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32
    }

    pub(super) fn bake(&self) -> Duration {
        Duration::try_from_secs_f64(self.bake_seconds).unwrap_or(LONGEST_BAKE)
    }

    /// The rollout after `step`.
    pub(super) fn after(&self, step: RolloutStep, cause: impl Into<String>) -> Rollout {
        let state = match step {
            RolloutStep::Paused => RolloutState::Paused,
            RolloutStep::Resumed => RolloutState::Running,
            RolloutStep::Promoted => RolloutState::Promoted,
            RolloutStep::RolledBack => RolloutState::RolledBack,
            RolloutStep::Aborted => RolloutState::Aborted,
            _ => self.state,
        };
        let mut next = Rollout { state, step, cause: cause.into(), ..self.clone() };
        if !next.is_under_way() {
            next.audience = Audience::default();
        }
        next
    }

    pub(super) fn present_stage(&self) -> Option<&RolloutStage> {
        self.stages.get(self.stage as usize)
    }

    /// Such as `stage 2 of 3 (50%)`.
    #[doc(hidden)]
    pub fn describe_stage(&self) -> String {
        let share = self.present_stage().map(ToString::to_string).unwrap_or_default();
        format!("stage {} of {} ({share})", self.stage + 1, self.stages.len())
    }
}

impl RolloutControl {
    /// Its name in the server's paths.
    pub fn as_str(self) -> &'static str {
        match self {
            RolloutControl::Pause => "pause",
            RolloutControl::Resume => "resume",
            RolloutControl::Promote => "promote",
            RolloutControl::Abort => "abort",
        }
    }
}

impl fmt::Display for RolloutStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RolloutStage::Label(label) => f.write_str(label),
            RolloutStage::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
