//! Everything that a change replaces. It is immutable, so a transaction works without a lock, and a forked
//! child never inherits one that is half made.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};

use dagstack_values::{Error, Reader, Result, Text, path::Segment, settings::Settings, state::State};

use super::{
    SourceIndex,
    candidate::Candidate,
    flags::FlagSection,
    frozen::Frozen,
    kills::{HeldKills, Kills},
    layer_source::{Content, Feed, LayerSource, Reading},
    monitoring::{ChangeCounts, HashKey},
    secrets::{Providers, Records},
    subscribe::Subscriber,
    undo::Undos,
};

/// The sources and options, which never change after the load.
#[derive(Default)]
pub(super) struct Plan {
    pub layer_sources: Vec<LayerSource>,
    /// Those that are `.env` files.
    pub env_files: std::ops::Range<usize>,
    pub watch: Option<bool>,
    pub loose_keys: bool,
    /// Whether a layer is a copy of another configuration, to which variables may have added keys.
    pub has_copy: bool,
    pub masking: dagstack_values::mask::Masking,
    pub exact: Arc<[Vec<Segment>]>,
    pub frozen_paths: Vec<Vec<Segment>>,
    pub frozen: Option<Frozen>,
    pub providers: Arc<Providers>,
    pub lazy_secrets: bool,
    /// An audit resolves them itself, as it must go on past the broken ones.
    pub leaves_key_references: bool,
    pub refreshes_on_read: bool,
    pub settings: Option<Arc<Settings>>,
    /// Whether a version must pass those settings.
    pub checks_settings: bool,
    pub hash_key: HashKey,
}

#[derive(Clone)]
pub(super) struct EngineState {
    pub records: Vec<Record>,
    pub accepted: Arc<Candidate>,
    pub subscribers: Arc<[Subscriber]>,
    pub flags: Arc<[FlagSection]>,
    pub secrets: Records,
    pub undos: Undos,
}

/// The history of one layer source.
#[derive(Clone)]
pub(super) struct Record {
    pub accepted_at: SystemTime,
    /// Newer content that was not accepted.
    pub held: Option<Arc<Content>>,
    pub error: Option<Error>,
    /// The kills in content that was not accepted.
    pub kills: Option<Arc<HeldKills>>,
    /// The newest reading's place in the order.
    pub stamp: Stamp,
    /// The server's revision of the content in force. It can advance while the content stays the same.
    pub revision: Option<Text>,
    /// The same for the newest reading.
    pub newest_revision: Option<Text>,
    pub changes: ChangeCounts,
    /// Whether the held content is among the rejected changes.
    pub is_counted: bool,
}

impl Record {
    pub fn new() -> Record {
        let (held, error, kills, revision, newest_revision, changes, is_counted) = Default::default();
        let (accepted_at, stamp) = (SystemTime::now(), Stamp::now());
        Record { accepted_at, held, error, kills, stamp, revision, newest_revision, changes, is_counted }
    }

    /// Notes that the layer source's newest content is the one in force.
    pub fn settle(&mut self) {
        (self.held, self.error, self.kills) = (None, None, None);
        self.revision.clone_from(&self.newest_revision);
    }

    /// Notes new content, which is yet to be accepted.
    pub fn hold(&mut self, content: Content) {
        (self.held, self.is_counted) = (Some(Arc::new(content)), false);
    }

    /// Notes what the load has settled on, which may be older than what it holds.
    pub fn start_on(&mut self, content: &Content) {
        let revision = |content: &Content| content.reading.as_ref()?.revision.clone();
        (self.revision, self.newest_revision) = (revision(content), revision(self.held.as_deref().unwrap_or(content)));
        self.count_rejection();
    }
}

/// Orders readings, so that a slow one cannot undo a later one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub u64);

impl Stamp {
    /// Later than every one taken before it.
    pub fn now() -> Stamp {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Stamp(NEXT.fetch_add(1, Ordering::SeqCst))
    }
}

/// A new reading of one layer source.
#[derive(Clone)]
pub(super) struct Fetched {
    pub layer_source: usize,
    pub stamp: Stamp,
    pub reading: Reading,
}

/// The health of one source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceStatus {
    /// The source's id.
    pub source_id: String,
    /// Whether its changes are being followed.
    pub watched: bool,
    /// Whether its latest content is in force.
    pub healthy: bool,
    /// When its content was last accepted.
    pub accepted_at: SystemTime,
    /// Why it is not healthy.
    pub last_error: Option<Error>,
    /// The revision of its content in force, such as etcd's revision or a file's hash, if it has one.
    pub revision: Option<String>,
}

impl EngineState {
    /// The newest content of a layer source, accepted or not.
    pub fn latest(&self, layer_source: usize) -> &Arc<Content> {
        self.records[layer_source].held.as_ref().unwrap_or(&self.accepted.stack[layer_source].content)
    }

    /// The kills to enforce, given which layer sources' held content is `taken` after all.
    pub fn kills(&self, is_taken: impl Fn(usize) -> bool) -> Kills {
        let held = self.records.iter().enumerate().filter(|(layer_source, _)| !is_taken(*layer_source));
        Kills {
            sections: self.flags.iter().map(|section| section.path.clone()).collect(),
            held: held.filter_map(|(_, record)| record.kills.clone()).collect(),
        }
    }

    /// A source with parts is listed once, and is healthy if all of them are.
    pub fn status(&self, plan: &Plan, is_watched: impl Fn(&LayerSource) -> bool) -> Vec<(SourceStatus, ChangeCounts)> {
        let layers =
            plan.layer_sources.iter().enumerate().filter(|(_, layer_source)| !matches!(layer_source.feed, Feed::Part));
        let entries = layers.filter_map(|(at, layer_source)| {
            let raw = self.latest(at).reading.as_ref().or(self.accepted.stack[at].content.reading.as_ref())?;
            let records = || [&self.records[at]].into_iter().chain(&self.records[plan.parts_of(at)]);
            let last_error = records().find_map(|record| record.error.clone());
            let status = SourceStatus {
                source_id: raw.origin.id.clone(),
                watched: is_watched(layer_source),
                healthy: last_error.is_none(),
                accepted_at: records().map(|record| record.accepted_at).max()?,
                last_error,
                revision: self.revision(plan, at),
            };
            Some((status, records().map(|record| record.changes).sum()))
        });
        entries.collect()
    }
}

impl Plan {
    /// Judges a version by the schema of the load.
    pub fn check_settings(&self, state: &Arc<State>, ask_host: &dyn Fn(&Reader) -> Result<()>) -> Result<()> {
        let Some(settings) = self.settings.as_ref().filter(|_| self.checks_settings) else { return Ok(()) };
        let candidate = Reader::fixed(state.clone());
        if settings.has_validator {
            return ask_host(&candidate);
        }
        let section = candidate.settings_section()?;
        if section.is_valid() { Ok(()) } else { Err(section.error(Vec::new())) }
    }

    pub fn layer_source_of(&self, source: SourceIndex) -> Option<usize> {
        self.layer_sources.iter().position(|layer_source| layer_source.source == source)
    }

    /// The layer sources of the parts that make this layer source's layer. Most have none.
    pub fn parts_of(&self, layer_source: usize) -> std::ops::Range<usize> {
        layer_source
            - self.layer_sources[..layer_source]
                .iter()
                .rev()
                .take_while(|below| matches!(below.feed, Feed::Part))
                .count()..layer_source
    }

    /// The layer source whose layer has this layer source's content.
    pub fn layer_of(&self, layer_source: usize) -> usize {
        layer_source
            + self.layer_sources[layer_source..].iter().take_while(|above| matches!(above.feed, Feed::Part)).count()
    }
}
