//! The fingerprint, in two parts. The first is of what a snapshot shows, so no secret bears on it, fetched or not.
//! The second is of the secrets: of their values if there is a key, and otherwise of their versions.

use std::fmt;

use dagstack_values::{
    path::format_path,
    secret::{Secret, deferred},
    tree::Node,
};

use super::hashing::{HashKey, mask_of, walk};
use crate::live::{
    Engine,
    candidate::Candidate,
    engine_state::{EngineState, Plan},
};

pub(super) struct Fingerprint {
    pub content: String,
    /// `None` if no secret counts.
    pub secrets: Option<String>,
    /// How many lazy secrets are left out, as no read has fetched them.
    pub unfetched: usize,
}

/// All that can be worked out once for a candidate. A lazy secret may be fetched later.
pub(super) struct Content {
    hash: String,
    /// Each scalar that a snapshot hides, with its path.
    hidden: Vec<(String, Node)>,
    /// The layer sources that are read as secrets, as Vault's layer is.
    secret_layers: Vec<usize>,
}

impl Content {
    fn of(candidate: &Candidate, key: &HashKey) -> Content {
        let (state, mut digest, mut hidden) = (&candidate.state, key.digest("content"), Vec::new());
        walk(&state.root, &state.cover(&[]), &mut |path, cover, node| {
            digest.key(path);
            if let Some(cell) = node.secret().and_then(Secret::cell) {
                digest.text("reference").text(&cell.address.to_string());
            } else if let Some(mask) = mask_of(node, cover) {
                digest.node(&mask);
            } else {
                digest.node(node);
                return;
            }
            hidden.push((format_path(path), node.clone()));
        });
        let holds_secrets = |at: &usize| {
            let Some(raw) = &candidate.stack[*at].content.reading else { return false };
            let mut is_found = raw.sealed.is_some();
            if let (Ok(root), Some(_)) = (&raw.root, &raw.payload) {
                deferred::visit(root, &mut Vec::new(), &mut |_, _, secret| {
                    is_found |= matches!(secret, Secret::Stored)
                });
            }
            is_found
        };
        let secret_layers = (0..candidate.stack.len()).filter(holds_secrets).collect();
        Content { hash: digest.finish(), hidden, secret_layers }
    }
}

/// The secret at `node`, if it has been fetched.
fn fetched(node: &Node) -> Option<Node> {
    match node.secret() {
        Some(Secret::Deferred(reference, cell)) => deferred::resolved(node, reference, cell, cell.answer.get()?).ok(),
        _ => Some(node.clone()),
    }
}

fn version_of(node: &Node) -> Option<&str> {
    node.secret()?.cell()?.answer.get()?.as_ref().ok()?.version.as_deref()
}

impl Fingerprint {
    pub fn of(plan: &Plan, engine_state: &EngineState) -> Fingerprint {
        let (accepted, key) = (&engine_state.accepted, &plan.hash_key);
        let content = accepted.hashes.content.get_or_init(|| Box::new(Content::of(accepted, key)));
        let (mut digest, mut counted) = (key.digest("secrets"), 0);
        for (path, node) in &content.hidden {
            if let Some(secret) = key.is_set().then(|| fetched(node)).flatten() {
                digest.text(path).node(&secret);
            } else if let Some(version) = version_of(node) {
                digest.text(path).text(version);
            } else {
                continue;
            }
            counted += 1;
        }
        for at in content.secret_layers.iter().filter(|_| !key.is_set()) {
            let sealed = accepted.stack[*at].content.reading.as_ref().and_then(|raw| raw.sealed.as_ref());
            if let Some(version) = sealed.map(|sealed| sealed.mac()).or(engine_state.records[*at].revision.as_deref()) {
                digest.text("layer").text(version);
                counted += 1;
            }
        }
        Fingerprint {
            content: content.hash.clone(),
            secrets: (counted > 0).then(|| digest.finish()),
            unfetched: accepted.secrets.values().filter(|binding| binding.cell.answer.get().is_none()).count(),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.content)?;
        self.secrets.iter().try_for_each(|secrets| write!(f, "-{secrets}"))
    }
}

impl Engine {
    /// A short text that is equal in every process that runs the same configuration. It fetches no secret.
    pub fn fingerprint(&self) -> String {
        Fingerprint::of(&self.shared.plan, &self.shared.engine_state.load_full()).to_string()
    }
}
