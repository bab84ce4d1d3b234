//! The gateway's JSON: bytes are base64, 64-bit integers are strings, and a field that is zero is left out.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Default)]
pub(super) struct Bytes(pub Vec<u8>);

#[derive(Clone, Copy, Default)]
pub(super) struct Number(pub u64);

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Bytes).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Number).map_err(D::Error::custom)
    }
}

/// Every real reply has one, so that no other server's `{}` reads as an empty prefix.
#[derive(Deserialize)]
pub(super) struct Header {
    pub revision: Number,
}

#[derive(Deserialize)]
pub(super) struct Pair {
    pub key: Bytes,
    #[serde(default)]
    pub value: Bytes,
}

#[derive(Deserialize)]
pub(super) struct Range {
    pub header: Header,
    #[serde(default)]
    pub kvs: Vec<Pair>,
    #[serde(default)]
    pub more: bool,
    #[serde(default)]
    pub count: Number,
}

#[derive(Deserialize)]
pub(super) struct Transacted {
    #[serde(rename = "header")]
    _header: Header,
}

#[derive(Deserialize)]
pub(super) struct Login {
    pub token: String,
}

/// A line with no result is an error's.
#[derive(Deserialize)]
pub(super) struct WatchLine {
    pub result: Option<Watched>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Watched {
    pub header: WatchHeader,
    pub canceled: bool,
    pub fragment: bool,
    pub events: Vec<Event>,
}

/// That of a cancellation has no revision.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct WatchHeader {
    pub revision: Number,
}

#[derive(Deserialize)]
pub(super) struct Event {
    /// Absent for a put.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub kv: Changed,
}

#[derive(Deserialize)]
pub(super) struct Changed {
    pub key: Bytes,
    #[serde(default)]
    pub value: Bytes,
    pub mod_revision: Number,
}
