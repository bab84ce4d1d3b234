//! Turning a flag off changes the code path, not the data that the new path wrote.

use std::fmt::Display;

/// A record that the old code cannot read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// Its place in the stream, from 0.
    pub index: usize,
    /// What the id function gave for it.
    pub id: Option<String>,
    /// The reader's error.
    pub detail: String,
}

/// Passes each record to the old code's reader, as the result is iterated, and gives those that it fails on.
/// `id` is asked only for those; pass `|_| None` to go without.
pub fn check_rollback<R, T, E: Display>(
    records: impl IntoIterator<Item = R>,
    mut old_reader: impl FnMut(&R) -> Result<T, E>,
    mut id: impl FnMut(&R) -> Option<String>,
) -> impl Iterator<Item = Violation> {
    records.into_iter().enumerate().filter_map(move |(index, record)| {
        let detail = old_reader(&record).err()?.to_string();
        Some(Violation { index, id: id(&record), detail })
    })
}
