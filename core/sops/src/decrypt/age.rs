//! Opens a short message in the format of age, version 1, with an X25519 or an SSH Ed25519 key.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use bech32::{Bech32, primitives::decode::CheckedHrpstring};
use ring::{aead, digest, hkdf, hmac};
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

const X25519_LABEL: &str = "age-encryption.org/v1/X25519";
const SSH_LABEL: &str = "age-encryption.org/v1/ssh-ed25519";

pub struct Identity {
    secret: [u8; 32],
    /// For an SSH key, its public half as SSH encodes it.
    ssh_public: Option<Vec<u8>>,
}

pub struct Message {
    /// The header, as far as its MAC covers it.
    header: String,
    mac: Vec<u8>,
    payload: Vec<u8>,
}

impl Identity {
    /// Reads `AGE-SECRET-KEY-1…`.
    pub fn parse(text: &str) -> Option<Identity> {
        let decoded = CheckedHrpstring::new::<Bech32>(text).ok()?;
        let secret = decoded.byte_iter().collect::<Vec<u8>>().try_into().ok()?;
        decoded.hrp().as_str().eq_ignore_ascii_case("AGE-SECRET-KEY-").then_some(Identity { secret, ssh_public: None })
    }

    /// Reads an Ed25519 key with no passphrase, as `ssh-keygen` writes it.
    pub fn parse_ssh(text: &str) -> Option<Identity> {
        let bytes = unarmored(text, "OPENSSH PRIVATE KEY")?;
        let mut rest = bytes.strip_prefix(b"openssh-key-v1\0")?;
        let [cipher, _derivation, _options] = ssh_fields(&mut rest)?;
        // The number of keys comes next, and the private part starts with two check numbers.
        let [public, private] = ssh_fields(&mut rest.get(4..)?)?;
        let [kind, _public, pair] = ssh_fields(&mut private.get(8..)?)?;
        let secret = *digest::digest(&digest::SHA512, pair.get(..32)?).as_ref().first_chunk()?;
        (cipher == b"none" && kind == b"ssh-ed25519").then(|| Identity { secret, ssh_public: Some(public.into()) })
    }

    /// The file key in a stanza, if that is for this identity.
    fn unwrap(&self, stanza: &str) -> Option<Vec<u8>> {
        let (arguments, body) = stanza.split_once('\n')?;
        let (kind, label) =
            if self.ssh_public.is_some() { ("ssh-ed25519 ", SSH_LABEL) } else { ("X25519 ", X25519_LABEL) };
        let share = BASE64_STANDARD_NO_PAD.decode(arguments.strip_prefix(kind)?.rsplit(' ').next()?).ok()?;
        let share: [u8; 32] = share.try_into().ok()?;
        let mut shared = Some(x25519(self.secret, share)).filter(|shared| *shared != [0; 32])?;
        if let Some(public) = &self.ssh_public {
            shared = x25519(derive(&[], public, label), shared);
        }
        let salt = [share, x25519(self.secret, X25519_BASEPOINT_BYTES)].concat();
        open(derive(&shared, &salt, label), [0; 12], BASE64_STANDARD_NO_PAD.decode(body.lines().next()?).ok()?)
    }
}

impl Message {
    pub fn parse(armored: &str) -> Option<Message> {
        let bytes = unarmored(armored, "AGE ENCRYPTED FILE").filter(|it| it.starts_with(b"age-encryption.org/v1\n"))?;
        let (header, rest) = bytes.split_at(bytes.windows(5).position(|window| window == b"\n--- ")? + 4);
        let (mac, payload) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let mac = BASE64_STANDARD_NO_PAD.decode(&mac[1..]).ok()?;
        Some(Message { header: String::from_utf8(header.into()).ok()?, mac, payload: payload[1..].into() })
    }

    pub fn is_for_ssh(&self) -> bool {
        self.header.contains("\n-> ssh-")
    }

    pub fn open(&self, identity: &Identity) -> Option<Vec<u8>> {
        let file_key = self.header.split("\n-> ").skip(1).find_map(|stanza| identity.unwrap(stanza))?;
        let mac_key = hmac::Key::new(hmac::HMAC_SHA256, &derive(&file_key, &[], "header"));
        hmac::verify(&mac_key, self.header.as_bytes(), &self.mac).ok()?;
        let (salt, chunk) = self.payload.split_at_checked(16)?;
        // A data key fits the first chunk, whose nonce says that it is the last too.
        open(derive(&file_key, salt, "payload"), [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1], chunk.into())
    }
}

fn unarmored(text: &str, label: &str) -> Option<Vec<u8>> {
    let (_, rest) = text.split_once(&format!("-----BEGIN {label}-----"))?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()
}

/// Takes the next fields, each of which starts with its length.
fn ssh_fields<'a, const N: usize>(rest: &mut &'a [u8]) -> Option<[&'a [u8]; N]> {
    let mut fields = [&[][..]; N];
    for field in &mut fields {
        let (length, after) = rest.split_first_chunk()?;
        (*field, *rest) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    }
    Some(fields)
}

fn derive(secret: &[u8], salt: &[u8], label: &str) -> [u8; 32] {
    let (mut key, label) = ([0; 32], [label.as_bytes()]);
    let extracted = hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(secret);
    extracted.expand(&label, hkdf::HKDF_SHA256).and_then(|output| output.fill(&mut key)).expect("the lengths agree");
    key
}

fn open(key: [u8; 32], nonce: [u8; 12], mut sealed: Vec<u8>) -> Option<Vec<u8>> {
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::CHACHA20_POLY1305, &key).ok()?);
    let plain = key.open_in_place(aead::Nonce::assume_unique_for_key(nonce), aead::Aad::empty(), &mut sealed);
    plain.ok().map(|plain| plain.to_vec())
}
