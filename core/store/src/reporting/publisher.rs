//! The thread that keeps one instance's report in the store.

use std::{collections::BTreeMap, fmt::Display, sync::Arc, time::Duration};

use dagstack_engine::task::backoff;

use super::board::{Board, Summary};
use crate::{
    fleet::report::{Ledger, MOST_ENTRIES, Report, Roster},
    queue::Warnings,
    reading::ReaderState,
};

/// Changes that come faster than this share a report.
const SHORTEST_GAP: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(1);
/// For a store that answers, and does not take reports.
const LONGEST_RETRY_IF_REFUSED: Duration = Duration::from_secs(30);
/// Further faults are reported without their reasons, which keeps a report within its limit.
const MOST_REASONS: usize = 100;

/// Who a handle is, in one process.
pub(crate) struct Identity {
    pub key: String,
    pub name: String,
    /// What stays the same after a restart.
    pub seat: String,
    pub labels: BTreeMap<String, String>,
    pub(super) started_at: u64,
    /// Proves to a server that a report is this instance's own.
    pub(super) secret: String,
}

pub(super) struct Publisher {
    pub roster: Box<dyn Roster>,
    pub identity: Arc<Identity>,
    pub board: Arc<Board>,
    pub reading: Arc<ReaderState>,
    pub warnings: Warnings,
}

impl Publisher {
    /// Goes on until it has sent the instance's last report.
    pub fn run(mut self) {
        let (mut ledger, mut last) = (Ledger::default(), None);
        let (mut failures, mut has_warned) = (0, false);
        for sequence in 1.. {
            let summary = self.board.summary();
            let (version, report) = (summary.version, self.report(summary));
            if last.as_ref() != Some(&report) {
                ledger.changed.insert(report.key.clone());
            }
            ledger.reports.insert(report.key.clone(), Arc::new(Report { sequence, ..report.clone() }));
            let synced = self.roster.sync(&ledger);
            // Nothing is sent after the last report, so nobody must wait for more.
            self.board.note_sent(if report.is_last() { u64::MAX } else { version }, self.roster.interrupt());
            if last.insert(report).is_last() {
                return;
            }
            let Err(error) = synced else {
                failures = 0;
                ledger.changed.clear();
                self.board.pause(version, SHORTEST_GAP);
                self.board.wait(version, self.roster.wait());
                continue;
            };
            // An outage shows in the reads.
            if !error.is_outage && !std::mem::replace(&mut has_warned, true) {
                self.warnings.send(unlisted(&error.message));
            }
            failures += 1;
            let longest = if error.is_outage { LONGEST_RETRY } else { LONGEST_RETRY_IF_REFUSED };
            self.board.pause(version, backoff(failures, FIRST_RETRY, longest));
        }
    }

    fn report(&self, Summary { entries, is_stopping, ended, .. }: Summary) -> Report {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(_, entry)| (entry.rejected.is_none(), entry.unhealthy.is_none()));
        entries.truncate(MOST_ENTRIES);
        entries.iter_mut().for_each(|(id, entry)| entry.needs_restart = self.reading.needs_restart(id));
        let faults = entries.iter_mut().flat_map(|(_, entry)| entry.faults());
        faults.skip(MOST_REASONS).for_each(|fault| fault.reason.clear());
        let Identity { key, name, seat, labels, started_at, .. } = &*self.identity;
        Report {
            key: key.clone(),
            name: name.clone(),
            seat: seat.clone(),
            labels: labels.clone(),
            started_at: *started_at,
            entries: entries.into_iter().collect(),
            stopping: is_stopping,
            ended,
            ..Report::default()
        }
    }
}

pub(super) fn unlisted(why: impl Display) -> String {
    format!("this process reads as usual, but is not listed among the store's instances: {why}")
}
