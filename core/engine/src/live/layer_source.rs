//! One place in the stack of layers: how it is read, and what it held.

use std::{
    hash::BuildHasher,
    sync::{Arc, atomic::AtomicBool},
};

use once_cell::race::OnceBox;

use dagstack_sops::Parsed;
use dagstack_values::{
    Environment, Map, Reason, Result, Text, Value,
    error::Problems,
    flags::with_flags_by_key,
    layer::Origin,
    local::{arguments::Arguments, env_file::EnvFile, file::File, variables::Variables},
    parse,
    substitute::{Findings, References, substitute},
    tree::{Entry, Node},
};

use super::{SourceIndex, decryption::Sealed, follow::Followed};
use crate::source::{Part, Payload};

pub(super) struct LayerSource {
    /// A source may have several layer sources, as a file with its layers does.
    pub source: SourceIndex,
    pub feed: Feed,
    pub references: References,
}

pub(super) enum Feed {
    /// A file, which may have one of several names.
    File {
        candidates: Vec<File>,
        is_required: bool,
    },
    /// A `.env` file, which gives variables to the others and has no layer.
    EnvFile(File),
    Variables(Variables),
    Arguments(Arguments),
    Remote(Box<Followed>),
    /// One part of the next remote layer source, which makes the layer of all its parts.
    Part,
    /// The host gives the content.
    Tree {
        origin: Origin,
        is_watchable: bool,
        watch_has_failed: AtomicBool,
    },
}

/// What a source gave, before substitution.
pub(super) struct Raw {
    pub origin: Origin,
    pub root: Result<Node>,
    /// A hash of the file's bytes, so that an unchanged file is not parsed again.
    pub digest: Option<u64>,
    /// A file with nothing in it, as one has for a moment while it is saved.
    pub is_blank: bool,
    /// What a server gave, for the offline cache.
    pub payload: Option<Payload>,
    /// The server's own name for that.
    pub revision: Option<Text>,
    pub part: Option<Arc<Part>>,
    /// What can be read of a file that is refused.
    pub salvaged: Option<Node>,
    /// The unseen revisions before a part that cannot be read, newest first.
    pub missed: Vec<Arc<Raw>>,
    /// Whether it is one of those.
    pub is_missed: bool,
    /// For a file that SOPS has encrypted.
    pub sealed: Option<Sealed>,
}

/// Absent for an optional file that does not exist.
pub(super) type Reading = Option<Arc<Raw>>;

impl Raw {
    pub fn new(origin: Origin, root: Result<Node>) -> Raw {
        Raw {
            origin,
            root,
            digest: None,
            is_blank: false,
            payload: None,
            revision: None,
            part: None,
            salvaged: None,
            missed: Vec::new(),
            is_missed: false,
            sealed: None,
        }
    }

    pub fn of(origin: Origin, root: Result<Node>) -> Reading {
        Some(Arc::new(Raw::new(origin, root)))
    }

    pub fn of_tree(origin: &Origin, tree: Result<Value>) -> Reading {
        Raw::of(origin.clone(), tree.and_then(|tree| origin.accept(tree)))
    }

    pub fn of_part(origin: &Origin, part: Arc<Part>) -> Reading {
        Some(Arc::new(Raw::part(origin, part)))
    }

    pub fn part(origin: &Origin, part: Arc<Part>) -> Raw {
        let root = part.value.clone().map(|value| under(&part, value));
        let root = root.map_err(|why| origin.fault(Reason::SourceUnavailable, why));
        Raw { part: Some(part), ..Raw::new(origin.clone(), root) }
    }

    /// The root, or else as much of it as can be read.
    pub fn remains(&self, interpolate: bool) -> Option<Node> {
        let of_part = || self.part.as_ref().map(|part| under(part, part.remains.clone()));
        let own = self.root.as_ref().ok().or(self.salvaged.as_ref()).cloned();
        own.or_else(of_part).or_else(|| self.payload.as_ref()?.remains(&self.origin, interpolate))
    }

    pub fn is_unreadable(&self) -> bool {
        self.root.is_err() && self.digest.is_none()
    }
}

fn under(part: &Part, value: Option<Node>) -> Node {
    Value::from(Map::from_distinct(value.into_iter().map(|node| Entry { key: part.key.clone(), node }))).into()
}

pub(super) fn is_same(a: &Reading, b: &Reading) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    let same_root = || match (&a.payload, &b.payload) {
        (Some(a), Some(b)) => a == b,
        _ if a.part.is_some() => a.part == b.part,
        _ => match (&a.root, &b.root) {
            (Ok(a), Ok(b)) => a.reads_like(b),
            (a, b) => a.as_ref().err() == b.as_ref().err(),
        },
    };
    let digest_decides = a.digest.is_some() && !a.is_undecrypted() && !b.is_undecrypted();
    Arc::ptr_eq(a, b) || (a.origin.id == b.origin.id && a.digest == b.digest && (digest_decides || same_root()))
}

impl LayerSource {
    pub fn files(&self) -> &[File] {
        match &self.feed {
            Feed::File { candidates, .. } => candidates,
            Feed::EnvFile(file) => std::slice::from_ref(file),
            _ => &[],
        }
    }

    pub fn is_watchable(&self) -> bool {
        matches!(
            self.feed,
            Feed::File { .. } | Feed::EnvFile(_) | Feed::Remote(_) | Feed::Tree { is_watchable: true, .. }
        )
    }

    /// Reads a file layer source. `known` is what it held last, which is given back if the bytes are the same.
    pub fn read_file(&self, known: &Reading) -> Reading {
        // The hasher is made without a lock, which a forked child could inherit.
        static HASHER: OnceBox<foldhash::quality::RandomState> = OnceBox::new();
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
        let digest = Some(HASHER.get_or_init(Box::default).hash_one(&bytes));
        let is_unchanged = |known: &Arc<Raw>| known.digest == digest && known.origin.id == file.origin.id;
        if known.as_ref().is_some_and(|known| is_unchanged(known) && !known.is_undecrypted()) {
            return known.clone();
        }
        let parsed = match self.feed {
            Feed::EnvFile(_) => Parsed::env_file(file, &bytes),
            _ => Parsed::document(file, &bytes, self.references == References::All),
        };
        let root = match parsed {
            Parsed::Plain(root) => root,
            Parsed::Encrypted(sealed) => return Some(Raw::of_encrypted(&file.origin, sealed, digest, known).into()),
        };
        let salvaged = root.is_err().then(|| parse::salvage(&bytes, file.format)).flatten();
        Some(Arc::new(Raw {
            digest,
            salvaged,
            is_blank: bytes.trim_ascii().is_empty(),
            ..Raw::new(file.origin.clone(), root)
        }))
    }
}

/// A reading after substitution.
pub(super) struct Content {
    pub reading: Reading,
    pub root: Result<Option<Node>>,
    pub findings: Findings,
    pub env_file: Option<Arc<EnvFile>>,
}

impl Content {
    /// Unset variables go to `unresolved`, and leave the root as if they were not there.
    pub fn gathering(
        reading: Reading,
        layer_source: &LayerSource,
        environment: &dyn Environment,
        unresolved: &mut Problems,
    ) -> Content {
        // These may come with their references already marked.
        let has_secrets = matches!(layer_source.feed, Feed::Tree { .. } | Feed::Part);
        let mut findings = Findings { has_secrets, ..Findings::default() };
        let root = reading.as_ref().map(|raw| {
            let root = raw.root.as_ref().map_err(Clone::clone)?;
            substitute(root, &raw.origin, layer_source.references, environment, unresolved, &mut findings)
        });
        Content { root: root.transpose().map(|root| root.map(with_flags_by_key)), reading, findings, env_file: None }
    }

    pub fn new(reading: Reading, layer_source: &LayerSource, environment: &dyn Environment) -> Content {
        let mut unresolved = Problems::default();
        let content = Content::gathering(reading, layer_source, environment, &mut unresolved);
        Content { root: content.root.and_then(|root| unresolved.into_result().map(|()| root)), ..content }
    }

    /// Whether `reading`, substituted now, would give this content again.
    pub fn is_current(&self, reading: &Reading, environment: &dyn Environment) -> bool {
        is_same(&self.reading, reading) && self.findings.consulted.is_current(environment)
    }
}
