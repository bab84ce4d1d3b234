//! The instances that follow an entry, as their reports show them.

pub(crate) mod report;

use std::{collections::BTreeMap, hash::BuildHasher};

use serde::{Deserialize, Serialize};

pub(crate) use self::report::Ending;
use self::report::{EntryReport, Report};

/// The instances of one entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fleet {
    /// The entry's id.
    pub id: String,
    /// The entry's revision.
    pub revision: u64,
    /// How many instances have accepted that, and are healthy.
    pub accepted: usize,
    /// How many instances there are.
    pub total: usize,
    /// Those that are running, sorted by name.
    pub instances: Vec<StoreInstance>,
    /// Those that have ended within the last minutes, sorted by name.
    pub ended: Vec<StoreInstance>,
}

/// A process that follows an entry, and what it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreInstance {
    /// Tells it from every other instance, and from itself after a restart.
    pub key: String,
    /// The name that it was given, or else its host and process id.
    pub name: String,
    /// What stays the same when it restarts: the name that it was given, or else its host.
    pub seat: String,
    /// The labels that it was given.
    pub labels: BTreeMap<String, String>,
    /// The name of its token, if it reads through a server.
    pub token: Option<String>,
    /// When it began to report, in milliseconds since 1970.
    pub started_at: u64,
    /// Where it stands with the entry's newest revision.
    pub state: InstanceState,
    /// The revision that it runs; 0 for none.
    pub revision: u64,
    /// A revision that it has refused or has failed at, if there is one.
    pub rejected_revision: Option<u64>,
    /// Why it refused that. It quotes no value.
    pub rejection: Option<String>,
    /// The reason that it gave, if it has said that it is unhealthy.
    pub unhealthy: Option<String>,
    /// The revision that it had when it said so.
    pub unhealthy_revision: Option<u64>,
    /// Whether it holds back a change to an `x-restart` property.
    pub needs_restart: bool,
    /// `None` while it runs.
    pub(crate) ended: Option<Ending>,
}

/// Where an instance stands with an entry's newest revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InstanceState {
    /// It runs it.
    Accepted,
    /// It has yet to accept or reject it.
    Pending,
    /// It has refused it, or has failed at it.
    Rejected,
    /// It runs it, and has said that it is unhealthy.
    Unhealthy,
}

impl Fleet {
    pub(crate) fn of(id: &str, revision: u64, reports: Vec<Report>) -> Fleet {
        let instance = |mut report: Report| Some(StoreInstance::of(report.entries.remove(id)?, report, revision));
        let mut all: Vec<_> = newest(reports).into_iter().filter_map(instance).collect();
        all.sort_by(|a, b| (&a.name, a.started_at).cmp(&(&b.name, b.started_at)));
        let (instances, ended): (Vec<_>, _) = all.into_iter().partition(|instance| instance.ended.is_none());
        let accepted = instances.iter().filter(|instance| instance.state == InstanceState::Accepted).count();
        Fleet { id: id.into(), revision, accepted, total: instances.len(), instances, ended }
    }

    /// Those that have crashed within the last minutes.
    pub fn crashed(&self) -> impl Iterator<Item = &StoreInstance> {
        self.ended.iter().filter(|instance| instance.ended == Some(Ending::Crashed))
    }

    /// Such as `accepted by 19 of 20`.
    pub fn summary(&self) -> String {
        format!("accepted by {} of {}", self.accepted, self.total)
    }
}

impl StoreInstance {
    fn of(entry: EntryReport, report: Report, newest: u64) -> StoreInstance {
        let (rejected_revision, rejection) = entry.rejected.map(|fault| (fault.revision, fault.reason)).unzip();
        let (unhealthy_revision, unhealthy) = entry.unhealthy.map(|fault| (fault.revision, fault.reason)).unzip();
        let state = match entry.revision == newest {
            _ if rejected_revision == Some(newest) => InstanceState::Rejected,
            false => InstanceState::Pending,
            true if unhealthy.is_some() => InstanceState::Unhealthy,
            true => InstanceState::Accepted,
        };
        let Report { key, name, seat, labels, token, started_at, ended, .. } = report;
        StoreInstance {
            key,
            name,
            seat,
            labels,
            token,
            started_at,
            state,
            revision: entry.revision,
            rejected_revision,
            rejection,
            unhealthy,
            unhealthy_revision,
            needs_restart: entry.needs_restart,
            ended,
        }
    }
}

/// For each entry, a hash of the reports on it.
pub(crate) fn marks(reports: Vec<Report>) -> BTreeMap<String, u64> {
    let (mut marks, hasher) = (BTreeMap::new(), foldhash::quality::FixedState::default());
    for Report { key, sequence, ended, entries, .. } in newest(reports) {
        for id in entries.into_keys() {
            let mark: &mut u64 = marks.entry(id).or_default();
            *mark = hasher.hash_one((*mark, &key, sequence, ended));
        }
    }
    marks
}

/// The last report of each instance, in the order of their keys. Of two with one number, the later one counts.
fn newest(mut reports: Vec<Report>) -> Vec<Report> {
    reports.reverse();
    reports.sort_by(|a, b| a.key.cmp(&b.key).then(b.sequence.cmp(&a.sequence)));
    reports.dedup_by(|a, b| a.key == b.key);
    reports
}
