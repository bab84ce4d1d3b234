//! The tokens of a server. Only their hashes are kept.

mod store;

use std::time::SystemTime;

use dagstack_config::store::{Result, StoreError, StoreErrorCode};
use dagstack_store::admin::check_id;
use regex::Regex;
use ring::{
    digest::{SHA256, digest},
    rand::{SystemRandom, generate},
};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

pub use store::TokenStore;

/// Lets a secret scanner recognise a token.
const PREFIX: &str = "dsc_";
/// Tells a person that a token is fit for a web page.
const EVALUATING_PREFIX: &str = "dsc_eval_";
/// Stands before the hash of a token that only evaluates. A server of a release without such tokens finds no secret
/// with that hash, and so refuses this one token. A new field would make it refuse the whole file.
const EVALUATING_MARK: &str = "evaluate-only:";
/// The names that the history gives to changes that no token made.
const RESERVED_NAMES: [&str; 2] = ["file", "ttl"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub name: String,
    sha256: String,
    pub read_only: bool,
    /// `None` for every entry.
    pub ids: Option<Vec<String>>,
    pub created_at: String,
}

/// What a token may do with the entries that it is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadWrite,
    ReadOnly,
    EvaluateOnly,
}

/// The hash of the secret that a caller sent. A token is 256 random bits, so its hash needs no salt and no slowness.
pub struct Presented(String);

impl Token {
    /// Makes a token, and returns it with its secret.
    pub fn new(name: &str, access: Access, ids: Option<Vec<String>>) -> Result<(Token, String)> {
        ids.iter().flatten().try_for_each(|id| check_id(id))?;
        let random = generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| StoreError::new(StoreErrorCode::AdapterError, "the system gives no random numbers"))?;
        let (prefix, mark) =
            if access == Access::EvaluateOnly { (EVALUATING_PREFIX, EVALUATING_MARK) } else { (PREFIX, "") };
        let secret = [prefix, &hex(&random.expose())].concat();
        let created_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let sha256 = [mark, &Presented::new(secret.as_bytes()).0].concat();
        Ok((Token { name: name.into(), sha256, read_only: access != Access::ReadWrite, ids, created_at }, secret))
    }

    pub fn matches(&self, presented: &Presented) -> bool {
        let hash = self.sha256.strip_prefix(EVALUATING_MARK).unwrap_or(&self.sha256);
        hash.as_bytes().ct_eq(presented.0.as_bytes()).into()
    }

    pub fn only_evaluates(&self) -> bool {
        self.sha256.starts_with(EVALUATING_MARK)
    }

    pub fn may_see(&self, id: &str) -> bool {
        self.ids.as_ref().is_none_or(|ids| ids.iter().any(|allowed| allowed == id))
    }
}

impl Presented {
    pub fn new(secret: &[u8]) -> Presented {
        Presented(hex(digest(&SHA256, secret).as_ref()))
    }
}

pub fn check_name(name: &str) -> Result<String, String> {
    let form = Regex::new("^[A-Za-z0-9_.@-]{1,64}$").expect("the pattern is valid");
    match name {
        _ if RESERVED_NAMES.contains(&name) => Err("the history uses this name for changes without a token".into()),
        _ if form.is_match(name) => Ok(name.into()),
        _ => Err("a name is up to 64 letters, digits and _-.@".into()),
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}
