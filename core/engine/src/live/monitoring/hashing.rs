//! The key of the hashes, and the one order in which a tree is hashed.

use dagstack_values::{
    Environment, Error, Reason, Result, Value, inspect::children, mask::Cover, path::Segment, tree::Node,
};

use crate::digest::Digest;

const KEY_VARIABLE: &str = "DAGSTACK_FINGERPRINT_KEY";
/// A shorter key could itself be guessed.
const SHORTEST_KEY: usize = 16;

/// What the processes of a fleet share, so that their hashes may cover secrets. It is empty if they have none.
#[derive(Default)]
pub(in crate::live) struct HashKey(Vec<u8>);

impl HashKey {
    pub fn of(environment: &dyn Environment) -> Result<HashKey> {
        let given = environment.get(KEY_VARIABLE).unwrap_or_default();
        // A key that came from a file may have kept its line break.
        let key = given.trim_ascii();
        if (1..SHORTEST_KEY).contains(&key.len()) {
            let message = format!(
                "{KEY_VARIABLE} needs at least {SHORTEST_KEY} characters; make one with 'openssl rand -hex 32'"
            );
            return Err(Error::new(Reason::ValidationFailed, "", message));
        }
        Ok(HashKey(key.into()))
    }

    pub(super) fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn digest(&self, purpose: &str) -> Digest {
        let mut digest = Digest::new(&self.0);
        digest.text(purpose);
        digest
    }
}

type Visit<'a, 'v> = dyn FnMut(&[Segment], &Cover<'a>, &'a Node) + 'v;

/// Visits each node before its children, and the keys of a map in the order of their bytes.
pub(super) fn walk<'a>(root: &'a Node, cover: &Cover<'a>, visit: &mut Visit<'a, '_>) {
    fn descend<'a>(node: &'a Node, cover: &Cover<'a>, path: &mut Vec<Segment>, visit: &mut Visit<'a, '_>) {
        visit(path, cover, node);
        let mut below: Vec<_> = children(&node.value).zip(cover.children(&node.value)).collect();
        below.sort_by(|((a, _), _), ((b, _), _)| a.as_key().cmp(&b.as_key()));
        for ((step, child), (cover, _)) in below {
            path.push(step);
            descend(child, &cover, path, visit);
            path.pop();
        }
    }
    descend(root, cover, &mut Vec::new(), visit);
}

impl Digest {
    /// The last key of a path in a [`walk`].
    pub(super) fn key(&mut self, path: &[Segment]) -> &mut Digest {
        self.text(path.last().and_then(Segment::as_key).unwrap_or_default())
    }

    /// A scalar, or the size of a container. A number's spelling counts, as a read of it as text gives that.
    pub(super) fn node(&mut self, node: &Node) -> &mut Digest {
        match &node.value {
            Value::Null => self.text("null"),
            Value::Bool(flag) => self.text("bool").number(u64::from(*flag)),
            Value::Int(number) => self.text("int").number(*number as u64),
            Value::Float(number) if number.is_nan() => self.text("nan"),
            Value::Float(number) => self.text("float").number(number.to_bits()),
            Value::String(text) => return self.text("string").text(text),
            Value::List(list) => return self.text("list").number(list.len() as u64),
            Value::Map(map) => return self.text("map").number(map.len() as u64),
        };
        self.text(node.spelling().map_or("", |spelling| spelling))
    }
}

/// What a snapshot shows in place of a scalar that it hides, whole or in part.
pub(super) fn mask_of<'a>(node: &'a Node, cover: &Cover<'a>) -> Option<Node> {
    let shown = (!node.value.is_container()).then(|| cover.masked(node))?;
    (shown != node.value).then(|| shown.into())
}
