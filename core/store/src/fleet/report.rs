//! What a reader says of itself. This is the stored form, and what a client sends its server.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use dagstack_engine::task::Interrupt;
use serde::{Deserialize, Serialize};

use crate::{Result, StoreError, check_id};

/// The size of a report as JSON. A reader's own is always smaller, by the limits below.
pub const REPORT_BYTES: usize = 512 * 1024;
pub(crate) const MOST_ENTRIES: usize = 1000;
const MOST_LABELS: usize = 16;
/// For a name that is given, and for each half of a label.
pub(crate) const NAME_BYTES: usize = 128;
/// Room for the process id that is added to a name.
const SUFFIX_BYTES: usize = 16;
const REASON_BYTES: usize = 300;
/// How long the report of an instance that has ended is kept. It may go sooner by one [`KEEP_EVERY`].
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(120);
pub(crate) const KEEP_EVERY: Duration = Duration::from_secs(30);

/// One instance's report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The hash of a secret that only the instance knows.
    #[serde(default)]
    pub(crate) key: String,
    /// Rises with each report. Several servers may each hold one, and the highest counts.
    pub(crate) sequence: u64,
    pub(crate) name: String,
    pub(crate) seat: String,
    pub(crate) labels: BTreeMap<String, String>,
    /// Set by the server through which it came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) token: Option<String>,
    pub(crate) started_at: u64,
    pub(crate) entries: BTreeMap<String, EntryReport>,
    /// It has been asked to stop, so its going is no crash.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) stopping: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EntryReport {
    pub revision: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Fault>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unhealthy: Option<Fault>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_restart: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub revision: u64,
    pub reason: String,
}

/// How an instance ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ending {
    /// It closed the store, ended normally, or was asked to stop.
    Exited,
    /// It failed, or went without a word.
    Crashed,
    /// Its server has gone, or the store was restored, so nothing is known of it.
    Lost,
}

/// A report as a client sends it.
#[derive(Serialize, Deserialize)]
pub struct SentReport {
    pub(crate) secret: String,
    #[serde(flatten)]
    pub(crate) report: Report,
}

/// The reports that one process keeps in the store: a reader's own, or those of a server's clients.
#[derive(Default)]
pub(crate) struct Ledger {
    pub reports: BTreeMap<String, Arc<Report>>,
    /// The keys whose reports are new, or gone, since the last [`Roster::sync`] that succeeded.
    pub changed: BTreeSet<String>,
}

/// One process's place in the list of instances. It is seen to be gone when this is dropped, or the process ends.
pub(crate) trait Roster: Send {
    /// Stores what has changed, and renews the place.
    fn sync(&mut self, ledger: &Ledger) -> Result<()>;

    /// Gives the time until the next `sync` is due. It may first block, until it is [interrupted](Self::interrupt).
    fn wait(&mut self) -> Duration;

    fn interrupt(&self) -> Option<Interrupt> {
        None
    }
}

impl Report {
    pub(crate) fn key_of(secret: &str) -> String {
        let hash = ring::digest::digest(&ring::digest::SHA256, secret.as_bytes());
        hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// `None` for one that is damaged, which must not hide the others.
    pub(crate) fn parse(json: &[u8]) -> Option<Report> {
        serde_json::from_slice(json).ok()
    }

    pub(crate) fn json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("its keys are strings")
    }

    /// The ids of the entries that it is about.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Whether it is the instance's last.
    pub fn is_last(&self) -> bool {
        self.ended.is_some()
    }

    /// The report of an instance that is seen to be gone.
    pub(crate) fn gone(self) -> Report {
        let ending = if self.stopping { Ending::Exited } else { Ending::Crashed };
        Report { ended: self.ended.or(Some(ending)), ..self }
    }

    /// The report of an instance of which nothing more is known.
    pub(crate) fn lost(self) -> Report {
        Report { ended: self.ended.or(Some(Ending::Lost)), ..self }
    }

    /// The report once the process that stored it is gone. A server's end says nothing about its clients.
    pub(crate) fn abandoned(self) -> Report {
        if self.token.is_some() { self.lost() } else { self.gone() }
    }
}

impl SentReport {
    /// Reads a client's report, which came with the token of this name. Its key follows from its secret, so it
    /// cannot replace another instance's.
    pub fn read(json: &[u8], token: &str) -> Result<Report> {
        let refusal = |why: &str| StoreError::adapter(format!("the report {why}"));
        // serde's message could quote the secret.
        let SentReport { secret, report } =
            serde_json::from_slice(json).map_err(|_| refusal("lacks a field, or has one of the wrong type"))?;
        if !(16..=64).contains(&secret.len()) {
            return Err(refusal("needs a secret of 16 to 64 bytes"));
        }
        if report.entries.len() > MOST_ENTRIES {
            return Err(refusal("is about more than the limit of 1,000 entries"));
        }
        if report.ended == Some(Ending::Lost) {
            return Err(refusal("may end as exited or crashed"));
        }
        check_text("an instance's name", &report.name, NAME_BYTES + SUFFIX_BYTES)?;
        check_text("an instance's seat", &report.seat, NAME_BYTES)?;
        check_labels(&report.labels)?;
        report.ids().try_for_each(check_id)?;
        let mut report = Report { key: Report::key_of(&secret), token: Some(token.into()), ..report };
        for fault in report.entries.values_mut().flat_map(EntryReport::faults) {
            fault.reason = one_line(&fault.reason, REASON_BYTES);
        }
        Ok(report)
    }
}

impl EntryReport {
    pub fn faults(&mut self) -> impl Iterator<Item = &mut Fault> {
        self.rejected.iter_mut().chain(&mut self.unhealthy)
    }
}

impl Fault {
    pub fn new(revision: u64, reason: &str) -> Option<Fault> {
        Some(Fault { revision, reason: one_line(reason, REASON_BYTES) })
    }
}

impl Ledger {
    pub fn put(&mut self, report: Arc<Report>) {
        self.changed.insert(report.key.clone());
        self.reports.insert(report.key.clone(), report);
    }

    pub fn remove(&mut self, key: &str) {
        self.reports.remove(key);
        self.changed.insert(key.into());
    }
}

/// The start of `text`, with nothing that a terminal would act on.
pub(crate) fn one_line(text: &str, bytes: usize) -> String {
    text[..text.floor_char_boundary(bytes)].replace(char::is_control, " ").trim().into()
}

pub(crate) fn check_text(subject: &str, text: &str, bytes: usize) -> Result<()> {
    if text.is_empty() || text.len() > bytes || text.contains(char::is_control) {
        return Err(StoreError::adapter(format!("{subject} must be 1 to {bytes} bytes, with no control character")));
    }
    Ok(())
}

pub(crate) fn check_labels(labels: &BTreeMap<String, String>) -> Result<()> {
    if labels.len() > MOST_LABELS {
        return Err(StoreError::adapter(format!("an instance may have at most {MOST_LABELS} labels")));
    }
    for (name, value) in labels {
        check_text("a label's name", name, NAME_BYTES)?;
        if name.contains('=') {
            return Err(StoreError::adapter("a label's name cannot hold '='"));
        }
        // A label that comes from a variable which is not set is empty.
        if !value.is_empty() {
            check_text(&format!("the label '{name}'"), value, NAME_BYTES)?;
        }
    }
    Ok(())
}
