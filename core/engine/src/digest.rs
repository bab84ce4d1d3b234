//! A short hash that is the same in every process, on every platform and in every release.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// HMAC-SHA-256 over a list of fields, cut to 64 bits. Each field has its length before it, so no two lists run
/// together into the same bytes.
pub struct Digest(Hmac<Sha256>);

impl Digest {
    /// With an empty key, anyone can compute it.
    pub fn new(key: &[u8]) -> Digest {
        Digest(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    pub fn text(&mut self, text: &str) -> &mut Digest {
        self.number(text.len() as u64).0.update(text.as_bytes());
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Digest {
        self.0.update(&number.to_be_bytes());
        self
    }

    /// Sixteen hexadecimal digits.
    pub fn finish(self) -> String {
        self.0.finalize().into_bytes()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
