//! What a process tells an operator: each source's revision, the fingerprint and the metrics.
//!
//! These are published more widely than the configuration, and a hash of a secret lets its reader test guesses. So
//! nothing is hashed that a snapshot hides, except with a key that the reader lacks. Hashes are made when they are
//! first asked for, and kept with the candidate.

mod counts;
mod fingerprint;
mod hashing;
mod metrics;
mod revisions;

use once_cell::race::OnceBox;

pub(super) use counts::ChangeCounts;
pub(super) use hashing::HashKey;
pub(super) use revisions::listed;

/// The hashes of one candidate.
#[derive(Default)]
pub(super) struct Hashes {
    content: OnceBox<fingerprint::Content>,
    /// One for each layer source.
    layers: OnceBox<Vec<Option<revisions::LayerHash>>>,
}
