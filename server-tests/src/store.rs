//! What the shared suite needs of a server.

use std::collections::BTreeMap;

use dagstack_config::{AnySource, host::source_from_options};
use serde_json::{Value, json};

use crate::Ca;

/// How a server is set up.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// With no TLS and no login, as far as the server allows.
    Open,
    /// With TLS under a private authority, and a login.
    Locked,
}

/// How a client reaches the server.
#[derive(Clone, Copy)]
pub struct Access {
    /// The server's own, or that of a proxy before it.
    pub port: u16,
    /// Whether to log in with [`Access::WRONG_SECRET`] in place of the right password or token.
    pub is_impostor: bool,
}

impl Access {
    /// No server accepts it, and no error may show it.
    pub const WRONG_SECRET: &str = "wrong-s3cret";

    /// With the right credentials.
    pub fn at(port: u16) -> Access {
        Access { port, is_impostor: false }
    }

    /// The password or token to send.
    pub fn secret<'a>(&self, right: &'a str) -> &'a str {
        if self.is_impostor { Self::WRONG_SECRET } else { right }
    }
}

/// A server for one test, and the place in it that a source reads.
///
/// The suite's keys are `fresh`, which is new, and the like of `db.host`, which overrides that path of a lower
/// layer. A store of keys writes them as they are; a store of documents writes them [`nested`].
pub trait Store: Sized {
    /// Whether the source takes the option `cache`.
    const HAS_CACHE: bool = true;

    /// How many descriptors the source may leave open, however often it is loaded.
    const KEPT_DESCRIPTORS: usize = 0;

    /// Starts a server in which the place exists and is empty.
    fn start(mode: Mode) -> Self;

    /// Where it listens.
    fn port(&self) -> u16;

    /// The authority of its certificate, if it has one.
    fn ca(&self) -> Option<&Ca>;

    /// The source as JSON, with credentials, `tls.ca_file` and a short poll interval where they apply.
    /// The suite adds or replaces `timeout`, `cache` and `tls`.
    fn spec(&self, access: Access) -> Value;

    /// Makes the source from such JSON.
    fn source(spec: Value) -> AnySource {
        source_from_options(spec).expect("a valid source").into()
    }

    /// The fields of a driver's `load` request for such JSON.
    fn load_request(spec: Value) -> Value {
        json!({"sources": [spec]})
    }

    /// Creates or replaces a key.
    fn put(&mut self, key: &str, value: &str);

    /// Removes a key.
    fn delete(&mut self, key: &str);

    /// Makes the server unreachable.
    fn stop(&mut self);

    /// Brings it back on the same port with the same content, and waits until it is ready.
    fn resume(&mut self);

    /// The source as JSON, with no proxy between.
    fn direct(&self) -> Value {
        self.spec(Access::at(self.port()))
    }
}

/// `spec` with these fields added or replaced.
pub fn with(mut spec: Value, fields: Value) -> Value {
    spec.as_object_mut().expect("an object").extend(fields.as_object().expect("an object").clone());
    spec
}

/// The keys as one document, split at each `.`.
pub fn nested(keys: &BTreeMap<String, String>) -> Value {
    let mut root = json!({});
    for (key, value) in keys {
        *key.split('.').fold(&mut root, |node, level| &mut node[level]) = value.as_str().into();
    }
    root
}
