//! A configuration's figures for Prometheus. Each source has a fixed number of series.

use super::{ChangeCounts, fingerprint::Fingerprint};
use crate::{
    digest::Digest,
    live::{Engine, SourceStatus},
    prometheus::Page,
};

/// A store's layer names each of its entries, and may have thousands.
const LONGEST_LABEL: usize = 200;
/// A float holds a number of so many digits exactly, and no hash is as short.
const EXACT_DIGITS: usize = 15;

/// `text`, or its start and a hash of the whole.
fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_LABEL {
        return text.into();
    }
    let mut digest = Digest::new(&[]);
    digest.text(text);
    let end = format!("...{}", digest.finish());
    let start = (0..=LONGEST_LABEL - end.len()).rev().find_map(|length| text.get(..length));
    [start.unwrap_or_default(), &end].concat()
}

fn as_number(revision: &str) -> Option<u64> {
    revision.parse().ok().filter(|_| revision.len() <= EXACT_DIGITS)
}

impl Engine {
    /// The health, age, revision and changes of each source, and the fingerprint, in Prometheus's text format.
    pub fn metrics(&self) -> String {
        let (plan, engine_state) = (&self.shared.plan, self.shared.engine_state.load_full());
        let mut uses: foldhash::HashMap<String, usize> = Default::default();
        let named = |(status, changes): (SourceStatus, ChangeCounts)| {
            // A program chooses the id of its own source, and may put a password in it, or use it twice.
            let name = shortened(&plan.masking.mask_text(&status.source_id));
            match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => (name, status, changes),
                count => (format!("{name} #{count}"), status, changes),
            }
        };
        let sources: Vec<_> = self.status_of(&engine_state).into_iter().map(named).collect();

        let (mut page, fingerprint) = (Page::default(), Fingerprint::of(plan, &engine_state));
        page.family("fingerprint_info", "gauge", "The fingerprint of the configuration in force, and its first part.");
        page.sample(&[("fingerprint", &fingerprint.to_string()), ("content", &fingerprint.content)], 1);
        page.family("unfetched_secrets", "gauge", "Lazy secrets that have not been read, which the fingerprint lacks.");
        page.sample(&[], fingerprint.unfetched);

        let mut of_each = |name, kind, help, value: fn(&SourceStatus, &ChangeCounts) -> Option<u64>| {
            page.family(name, kind, help);
            for (source, status, changes) in &sources {
                if let Some(value) = value(status, changes) {
                    page.sample(&[("source", source)], value);
                }
            }
        };
        of_each("source_healthy", "gauge", "Whether the source's latest content is in force.", |status, _| {
            Some(status.healthy.into())
        });
        of_each("source_watched", "gauge", "Whether the source's changes are being followed.", |status, _| {
            Some(status.watched.into())
        });
        of_each("source_age_seconds", "gauge", "Time since the source's content was last accepted.", |status, _| {
            Some(status.accepted_at.elapsed().unwrap_or_default().as_secs())
        });
        of_each(
            "source_changes_accepted_total",
            "counter",
            "Changes of the source that were accepted.",
            |_, changes| Some(changes.accepted),
        );
        of_each(
            "source_changes_rejected_total",
            "counter",
            "Changes of the source that were rejected.",
            |_, changes| Some(changes.rejected),
        );
        of_each("source_revision", "gauge", "The source's revision in force, where that is a number.", |status, _| {
            as_number(status.revision.as_ref()?)
        });
        page.family("source_revision_info", "gauge", "The source's revision in force.");
        for (source, status, _) in &sources {
            if let Some(revision) = &status.revision {
                page.sample(&[("source", source), ("revision", &shortened(revision))], 1);
            }
        }
        page.into_text()
    }
}
