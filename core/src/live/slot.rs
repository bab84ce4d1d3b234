//! One place in the stack of layers: how it is read, and what it held.

use std::{
    hash::BuildHasher,
    sync::{Arc, LazyLock},
};

use super::SourceIndex;
use crate::{
    Environment, Result, Value,
    layer::Origin,
    problem::Problems,
    source::{file::File, variables::Variables},
    substitute::{Consulted, substitute},
    tree::Node,
};

pub(super) struct Slot {
    /// A source may have several slots, as a file with its layers does.
    pub source: SourceIndex,
    pub feed: Feed,
    pub interpolate: bool,
}

pub(super) enum Feed {
    /// The first of the candidates that exists.
    File {
        candidates: Vec<File>,
        is_required: bool,
    },
    Variables(Variables),
    /// The host gives the content.
    Tree {
        origin: Origin,
        is_watchable: bool,
    },
}

/// What a source gave, before substitution.
pub(super) struct Raw {
    pub origin: Origin,
    pub root: Result<Node>,
    /// Of a file's bytes, so that an unchanged file is not parsed again.
    digest: Option<u64>,
    /// A file with nothing in it, as one has for a moment while it is saved.
    pub is_blank: bool,
}

/// Absent for an optional file that does not exist.
pub(super) type Reading = Option<Arc<Raw>>;

impl Raw {
    pub fn of(origin: Origin, root: Result<Node>) -> Reading {
        Some(Arc::new(Raw { origin, root, digest: None, is_blank: false }))
    }

    pub fn of_tree(origin: &Origin, tree: Result<Value>) -> Reading {
        Raw::of(origin.clone(), tree.and_then(|tree| origin.accept(tree)))
    }

    pub fn is_unreadable(&self) -> bool {
        self.root.is_err() && self.digest.is_none()
    }
}

pub(super) fn is_same(a: &Reading, b: &Reading) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    let same_root = || a.root.as_ref().map(|root| &root.value) == b.root.as_ref().map(|root| &root.value);
    Arc::ptr_eq(a, b) || (a.origin.id == b.origin.id && a.digest == b.digest && (a.digest.is_some() || same_root()))
}

impl Slot {
    pub fn files(&self) -> &[File] {
        match &self.feed {
            Feed::File { candidates, .. } => candidates,
            _ => &[],
        }
    }

    pub fn is_watchable(&self) -> bool {
        matches!(self.feed, Feed::File { .. } | Feed::Tree { is_watchable: true, .. })
    }

    /// Reads a file slot. `known` is what it held last, which is given back if the bytes are the same.
    pub fn read_file(&self, known: &Reading) -> Reading {
        static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
        let is_required = matches!(self.feed, Feed::File { is_required: true, .. });
        // A pipe can be read only once.
        if known.is_some() && self.files().iter().any(File::is_stream) {
            return known.clone();
        }
        let (file, bytes) = self.files().iter().find_map(|file| {
            Some((file, if is_required { file.read() } else { file.read_if_present().transpose()? }))
        })?;
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(error) => return Raw::of(file.origin.clone(), Err(error)),
        };
        let digest = Some(HASHER.hash_one(&bytes));
        if known.as_ref().is_some_and(|known| known.digest == digest && known.origin.id == file.origin.id) {
            return known.clone();
        }
        let root = file.parse(&bytes, self.interpolate);
        Some(Arc::new(Raw { origin: file.origin.clone(), root, digest, is_blank: bytes.trim_ascii().is_empty() }))
    }
}

/// A reading after substitution.
pub(super) struct Content {
    pub reading: Reading,
    pub root: Result<Option<Node>>,
    consulted: Consulted,
}

impl Content {
    /// Unset variables go to `unresolved`, and leave the root as if they were not there.
    pub fn gathering(
        reading: Reading,
        slot: &Slot,
        environment: &dyn Environment,
        unresolved: &mut Problems,
    ) -> Content {
        let mut consulted = Consulted::default();
        let root = reading.as_ref().map(|raw| match &raw.root {
            Ok(root) if slot.interpolate => substitute(root, &raw.origin, environment, unresolved, &mut consulted),
            root => root.clone(),
        });
        Content { root: root.transpose(), reading, consulted }
    }

    pub fn new(reading: Reading, slot: &Slot, environment: &dyn Environment) -> Content {
        let mut unresolved = Problems::default();
        let content = Content::gathering(reading, slot, environment, &mut unresolved);
        Content { root: content.root.and_then(|root| unresolved.into_result().map(|()| root)), ..content }
    }

    /// Whether `reading`, substituted now, would give this content again.
    pub fn is_current(&self, reading: &Reading, environment: &dyn Environment) -> bool {
        is_same(&self.reading, reading) && self.consulted.is_current(environment)
    }
}
