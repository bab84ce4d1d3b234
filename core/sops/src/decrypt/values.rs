//! Decrypts a file's values, and checks the MAC over them.

use aes_gcm::{AeadInOut, AesGcm, KeyInit, aead::consts::U32, aes::Aes256};
use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_values::{
    Error, List, Problem, Reason, Result, Segment, Value, format_path,
    layer::Origin,
    numeral,
    parse::{resolve_plain, sops::CIPHERTEXT_START},
    secret::Secret,
    tree::{Entry, Node, Notes, Position},
};
use ring::digest::{Context, SHA256, SHA512, digest};
use serde_json::Value as Json;

use super::{
    comments::Layout,
    data_key,
    rules::{Picked, Rule},
};
use crate::{KeyVariables, refusal::Refusal};

const REPAIR: &str = "restore the file, and change it only with 'sops edit'";

pub struct Decrypter<'a> {
    origin: &'a Origin,
    metadata: &'a Json,
    metadata_at: Position,
    cipher: AesGcm<Aes256, U32>,
    hash: Context,
    hashes_plain_values: bool,
    rule: Rule,
    path: Vec<Segment>,
    /// What the rule says of the value at `path`.
    picked: Picked,
    /// The first sign of an edit that the MAC may not show.
    edited: Option<Error>,
    /// The first value that looks encrypted and does not open. It may be plain text that only looks so.
    unopened: Option<Error>,
    /// The first value that opens, but that a configuration cannot hold.
    unfit: Option<Error>,
}

impl<'a> Decrypter<'a> {
    pub fn new(
        origin: &'a Origin,
        at: Position,
        metadata: &'a Json,
        layout: Layout<'_>,
        variables: &KeyVariables,
    ) -> Result<Self> {
        let rule = Rule::of(metadata, layout).map_err(|why| origin.fault_at(at, Reason::ParseError, why))?;
        let key = data_key::recover(metadata, variables)
            .map_err(|(reason, why)| origin.fault_at(at, reason, format!("cannot decrypt this SOPS file: {why}")))?;
        let only_encrypted = &metadata["mac_only_encrypted"];
        let hashes_plain_values = *only_encrypted != true && *only_encrypted != "true";
        let mut hash = Context::new(&SHA512);
        if !hashes_plain_values {
            hash.update(digest(&SHA256, b"sops").as_ref());
        }
        let (cipher, (path, picked, edited, unopened, unfit)) = (AesGcm::new(&key.into()), Default::default());
        Ok(Decrypter {
            origin,
            metadata,
            metadata_at: at,
            cipher,
            hash,
            hashes_plain_values,
            rule,
            path,
            picked,
            edited,
            unopened,
            unfit,
        })
    }

    pub fn entry(&mut self, entry: &Entry) -> Node {
        self.child(Segment::Key(entry.key.clone()), &entry.node)
    }

    fn child(&mut self, step: Segment, node: &Node) -> Node {
        let outer = self.picked;
        self.picked = outer.max(self.rule.picks(&step, node));
        self.path.push(step);
        let plain = self.node(node);
        self.path.pop();
        self.picked = outer;
        plain
    }

    pub fn node(&mut self, node: &Node) -> Node {
        match &node.value {
            Value::Map(map) => node.with_value(map.with_nodes(|_, entry| self.entry(entry)).into()),
            Value::List(list) => {
                let items: Vec<&Node> = list.nodes().iter().filter(|item| !self.is_comment(item)).collect();
                let plain = items.into_iter().enumerate().map(|(at, item)| self.child(Segment::Index(at), item));
                node.with_value(List::from_nodes(plain).into())
            }
            _ => self.scalar(node),
        }
    }

    fn scalar(&mut self, node: &Node) -> Node {
        let (encrypts, rule) = (self.rule.encrypts(self.picked), self.rule.name);
        if let Some(plain) = self.decrypted(node) {
            if encrypts == Some(false) {
                self.refuse(node, &format!("this value is encrypted, though the file's {rule} says that it is not"));
            }
            return plain;
        }
        let text = printed(node);
        if encrypts == Some(true) && !text.is_empty() {
            self.refuse(node, &format!("this value is not encrypted, though the file's {rule} says that it is"));
        }
        if self.hashes_plain_values {
            self.hash.update(text.as_bytes());
        }
        node.clone()
    }

    /// Refuses the file even if its MAC matches.
    pub fn refuse(&mut self, node: &Node, why: &str) {
        if self.edited.is_none() {
            self.edited = Some(self.fault(node, format!("{why}; {REPAIR}")));
        }
    }

    /// SOPS writes a comment in a list as one more item.
    fn is_comment(&self, item: &Node) -> bool {
        let text = item.value.as_str().filter(|text| text.ends_with(",type:comment]"));
        text.is_some_and(|text| self.open(text, &self.place()).is_some())
    }

    fn decrypted(&mut self, node: &Node) -> Option<Node> {
        let text = node.value.as_str().filter(|text| text.starts_with(CIPHERTEXT_START))?;
        let Some((bytes, kind)) = self.open(text, &self.place()) else {
            if self.unopened.is_none() {
                let message = format!("this value was changed or moved after SOPS encrypted it; {REPAIR}");
                self.unopened = Some(self.fault(node, message));
            }
            return None;
        };
        // Nothing protects the type, so the text is hashed as it is, and a type that it does not fit is refused.
        let text = std::str::from_utf8(&bytes).ok();
        let plain = text.and_then(|text| typed(text, kind, node.position));
        match (&plain, kind) {
            (Some(plain), "bool") => self.hash.update(printed(plain).as_bytes()),
            _ => self.hash.update(&bytes),
        }
        if plain.is_none() && self.unfit.is_none() {
            let why = if text.is_some() { "does not fit the type written beside it" } else { "is not UTF-8 text" };
            self.unfit = Some(self.fault(node, format!("the value that SOPS encrypted here {why}")));
        }
        let plain = plain.unwrap_or_default();
        let spelling = plain.spelling().cloned();
        Some(plain.noted(Notes { spelling, literal: true, secret: Some(Secret::Stored), ..Notes::default() }))
    }

    /// What ties a value to its place: the keys that lead to it, without the indices.
    fn place(&self) -> String {
        self.path.iter().filter_map(Segment::as_key).flat_map(|key| [key, ":"]).collect()
    }

    /// The plain bytes of `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`, and the type.
    fn open<'t>(&self, text: &'t str, associated: &str) -> Option<(Vec<u8>, &'t str)> {
        let mut fields = text.strip_prefix(CIPHERTEXT_START)?.strip_suffix(']')?.split(',');
        let mut bytes = |name| BASE64_STANDARD.decode(fields.next()?.strip_prefix(name)?).ok();
        let (mut data, nonce, tag) = (bytes("data:")?, bytes("iv:")?, bytes("tag:")?);
        let (nonce, tag) = (<[u8; 32]>::try_from(nonce).ok()?, <[u8; 16]>::try_from(tag).ok()?);
        let buffer = data.as_mut_slice().into();
        self.cipher.decrypt_inout_detached(&nonce.into(), associated.as_bytes(), buffer, &tag.into()).ok()?;
        Some((data, fields.next()?.strip_prefix("type:")?))
    }

    /// Gives `plain` back if the file is authentic and every value fits.
    pub fn verified(mut self, plain: Node) -> Result<Node, Refusal> {
        let unfit = self.unfit.take();
        self.verify()?;
        match unfit {
            Some(error) => Err(Refusal { error, salvaged: Some(plain) }),
            None => Ok(plain),
        }
    }

    fn verify(self) -> Result<()> {
        let [mac, modified] = ["mac", "lastmodified"].map(|name| self.metadata[name].as_str().unwrap_or_default());
        let written = self.open(mac, modified).map(|(bytes, _)| bytes);
        let computed: String = self.hash.finish().as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
        let changed =
            |what: &str| self.origin.fault_at(self.metadata_at, Reason::ParseError, format!("{what}; {REPAIR}"));
        match (written, self.unopened) {
            (None, _) => Err(changed("the MAC cannot be read, so SOPS's own section has been changed")),
            (Some(written), unopened) if written != computed.as_bytes() => Err(unopened.unwrap_or_else(|| {
                changed("the MAC does not match: a value was added, removed or changed after SOPS encrypted the file")
            })),
            // This MAC does not vouch for it as plain text.
            (_, Some(unopened)) if !self.hashes_plain_values => Err(unopened),
            _ => self.edited.map_or(Ok(()), Err),
        }
    }

    fn fault(&self, node: &Node, message: String) -> Error {
        Problem::new(Reason::ParseError, format_path(&self.path), message)
            .at(self.origin.place(node.position, &[]))
            .into()
    }
}

fn typed(text: &str, kind: &str, at: Position) -> Option<Node> {
    let value = match (kind, text) {
        ("str" | "bytes" | "time", _) => text.into(),
        ("bool", "True" | "true") => true.into(),
        ("bool", "False" | "false") => false.into(),
        // Every number of a JSON file is a float to SOPS, and a long one may be an id.
        ("int" | "float", _) if text.parse::<i64>().is_ok() => {
            return Some(numeral::node(text, resolve_plain(text), at));
        }
        ("int", _) if text.parse::<u64>().is_ok() => return Some(numeral::node(text, text.into(), at)),
        ("float", _) => Value::number(text.parse().ok()?),
        _ => return None,
    };
    Some(Node::at(value, at))
}

/// A scalar as SOPS hashes it.
pub fn printed(node: &Node) -> String {
    match &node.value {
        Value::String(text) => text.to_string(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(0) if node.spelling().is_some_and(|text| text.starts_with('-')) => "-0".into(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) if number.is_infinite() => if *number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        Value::Float(number) => number.to_string(),
        Value::Null | Value::List(_) | Value::Map(_) => String::new(),
    }
}
