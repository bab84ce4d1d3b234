//! Decodes what the host gives. `output.rs` describes the encoding.

use std::{borrow::Cow, collections::HashMap, mem, sync::Arc};

use dagstack_config::host::{Argument, Handle, TreeBuilder};
use dagstack_config::{Environment, Error, Reason, Result, Value};

use crate::{Object, internal_error, output::Tag};

/// The bytes that remain to be read.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| internal_error("truncated arguments"))
    }

    fn tag(&mut self) -> Result<Tag> {
        match self.take(1)?[0] {
            // SAFETY: the tags are numbered from zero with no gap, and this is the last.
            byte if byte <= Tag::Variables as u8 => Ok(unsafe { mem::transmute::<u8, Tag>(byte) }),
            _ => Err(internal_error("an unknown tag")),
        }
    }

    fn word(&mut self) -> Result<[u8; 8]> {
        Ok(self.take(8)?.try_into().expect("eight bytes were taken"))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let mut len = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.take(1)?[0];
            len |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return self.take(len);
            }
        }
        Err(internal_error("an oversized count"))
    }

    /// Text that is only shown, so that a stray byte does no harm.
    pub fn label(&mut self) -> Result<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    /// Reads all that is left as arguments.
    pub(crate) fn arguments<'o>(&mut self, objects: &mut impl Iterator<Item = &'o Object>) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        while !self.0.is_empty() {
            let tag = self.tag()?;
            let object = if matches!(tag, Tag::Object | Tag::TreeEnd) { objects.next() } else { None };
            arguments.push(match (tag, object) {
                (Tag::Object, Some(Object::Handle(handle))) => handle.clone().into(),
                (Tag::Tree | Tag::TreeEnd, start) => {
                    let len = u64::from_le_bytes(self.word()?) as usize;
                    Argument::built(Input(self.take(len)?).tree(start))
                }
                (Tag::Error, _) => Argument::Error(self.error()?),
                (Tag::Thrown, _) => Argument::Thrown(self.label()?.into()),
                (Tag::Variables, _) => Handle::Variables(Arc::new(self.variables()?)).into(),
                _ => return Err(internal_error("a malformed argument")),
            });
        }
        Ok(arguments)
    }

    /// The next of a flag's attributes. It is null if there is none, or if no tree can hold it.
    pub(crate) fn attribute(&mut self) -> Result<Value> {
        Ok(match if self.0.is_empty() { Tag::Null } else { self.tag()? } {
            Tag::String => self.label()?.as_ref().into(),
            tag @ (Tag::False | Tag::True) => matches!(tag, Tag::True).into(),
            Tag::Int => Value::Int(i64::from_le_bytes(self.word()?)),
            Tag::Float => Value::number(f64::from_le_bytes(self.word()?)),
            Tag::Tree => {
                let len = u64::from_le_bytes(self.word()?) as usize;
                Input(self.take(len)?).tree(None).and_then(TreeBuilder::finish).unwrap_or_default()
            }
            _ => Value::Null,
        })
    }

    /// Reads all that is left as a tree, or as the next piece of `start`, which is used up.
    pub(crate) fn tree(mut self, start: Option<&Object>) -> Result<TreeBuilder> {
        let mut tree = match start {
            Some(Object::Tree(start)) => mem::take(&mut *start.lock().expect("nothing panics under this lock")),
            _ => TreeBuilder::new(),
        };
        while !self.0.is_empty() {
            match self.tag()? {
                Tag::Null => tree.scalar(Value::Null),
                Tag::False => tree.scalar(Value::Bool(false)),
                Tag::True => tree.scalar(Value::Bool(true)),
                Tag::Int => tree.scalar(Value::Int(i64::from_le_bytes(self.word()?))),
                Tag::Float => tree.number(f64::from_le_bytes(self.word()?)),
                Tag::String => tree.scalar(Value::String(self.text(&tree)?.into())),
                Tag::Literal => tree.literal(self.text(&tree)?),
                Tag::BigInt => tree.big_integer(self.text(&tree)?),
                Tag::List => tree.open_list(),
                Tag::Map => tree.open_map(),
                Tag::Key => tree.key(self.text(&tree)?),
                Tag::End => tree.close(),
                Tag::SecretRef => {
                    let (scheme, path) = (self.text(&tree)?, self.text(&tree)?);
                    let default = matches!(self.tag()?, Tag::String).then(|| self.text(&tree)).transpose()?;
                    tree.secret_reference(scheme, path, default)
                }
                Tag::Unsupported => Err(tree.refuse(&self.label()?)),
                _ => Err(internal_error("a malformed tree")),
            }?;
        }
        Ok(tree)
    }

    fn text(&mut self, tree: &TreeBuilder) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| tree.refuse("a string that is not UTF-8"))
    }

    fn error(&mut self) -> Result<Error> {
        let reason = self.label()?.parse().unwrap_or(Reason::SourceUnavailable);
        let (error, source_id) = (Error::new(reason, self.label()?, self.label()?), self.label()?);
        Ok(if source_id.is_empty() { error } else { error.with_source_id(source_id) })
    }

    fn variables(&mut self) -> Result<Variables> {
        let mut variables = HashMap::new();
        while let name @ [_, ..] = self.bytes()? {
            variables.insert(name.to_vec(), self.bytes()?.to_vec());
        }
        Ok(Variables(variables))
    }
}

/// A copy of the host's variables, for the core's own threads, which must not call the host.
struct Variables(HashMap<Vec<u8>, Vec<u8>>);

impl Environment for Variables {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(name.as_bytes()).cloned()
    }
}
