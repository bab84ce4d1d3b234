//! The tokens of a server. Only their hashes are kept.

mod book;

use std::time::SystemTime;

pub use book::Book;
use dagstack_config::store::{Result, StoreError, StoreErrorCode, check_id};
use ring::{
    digest::{SHA256, digest},
    rand::{SystemRandom, generate},
};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// Lets a secret scanner know a token for one.
const PREFIX: &str = "dsc_";
/// The history has these for changes that no token made.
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

/// What a caller showed. A token is 256 random bits, so its hash needs no salt and no slowness.
pub struct Presented(String);

impl Token {
    /// With its secret.
    pub fn new(name: &str, read_only: bool, ids: Option<Vec<String>>) -> Result<(Token, String)> {
        ids.iter().flatten().try_for_each(|id| check_id(id))?;
        let random = generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| StoreError::new(StoreErrorCode::AdapterError, "the system gives no random numbers"))?;
        let secret = [PREFIX, &hex(&random.expose())].concat();
        let created_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Ok((
            Token { name: name.into(), sha256: Presented::new(secret.as_bytes()).0, read_only, ids, created_at },
            secret,
        ))
    }

    pub fn matches(&self, presented: &Presented) -> bool {
        self.sha256.as_bytes().ct_eq(presented.0.as_bytes()).into()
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
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.@".contains(&byte);
    match name {
        _ if RESERVED_NAMES.contains(&name) => Err("the history uses this name for changes without a token".into()),
        _ if (1..=64).contains(&name.len()) && name.bytes().all(is_plain) => Ok(name.into()),
        _ => Err("a name is up to 64 letters, digits and _-.@".into()),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}
