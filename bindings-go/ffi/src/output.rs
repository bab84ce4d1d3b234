//! Encodes what the host is given.
//!
//! A *word* is eight little-endian bytes, a *count* is an unsigned LEB128 number, and *text* is a count of bytes and
//! then those bytes. A *value* is a [`Tag`] and what that tag says follows it.

use std::time::UNIX_EPOCH;

use dagstack_config::Value;
use dagstack_config::host::{CallError, Reply, Typed};

use crate::Object;

/// Room for most records, so that writing one allocates once.
const RECORD_SIZE: usize = 160;

/// The first byte of a value or of an argument.
#[repr(u8)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the host constructs some of these")]
pub enum Tag {
    Null,
    False,
    True,
    /// A word. For a time it counts nanoseconds since 1970.
    Int,
    /// A word of IEEE 754 bits.
    Float,
    /// A word of nanoseconds.
    Duration,
    /// Text.
    String,
    /// Text that was substituted already, and so holds no reference.
    Literal,
    /// The digits, as text, of an integer that does not fit a word.
    BigInt,
    /// To the host, a count and that many values. From the host, values until `End`.
    List,
    /// To the host, a count and that many pairs of text and value. From the host, pairs of `Key` and value until `End`.
    Map,
    /// Its name as text, a word for its length, and then a value for each field.
    Record,
    /// To the host, a count: its place among the call's objects. From the host, the next of the call's objects.
    Object,
    /// Text. This tag and the rest come from the host only.
    Key,
    End,
    /// Text that describes a host value with no place in a tree.
    Unsupported,
    /// A scheme and a path as texts, and then a default: `Null` or a `String`.
    SecretRef,
    /// An argument that is plain data: a word for its length, and then a value.
    Tree,
    /// The same, for the last piece of the tree that is the next of the call's objects.
    TreeEnd,
    /// An argument that is an error: a reason, a path, details and a source id, as texts.
    Error,
    /// An argument that is the text of any other failure.
    Thrown,
    /// An argument that is a copy of some variables: names and values as texts, until an empty name.
    Variables,
}

/// What the results of a call end with.
#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Status {
    /// Its reply.
    Done,
    /// The record of its error.
    Failed,
    /// A job, to be resumed where it may block.
    Blocked,
    /// A job, and then the list of tasks whose outcomes it needs.
    Tasks,
}

/// Collects results in order.
#[derive(Default)]
pub struct Output {
    bytes: Vec<u8>,
    objects: Vec<Object>,
}

impl Output {
    /// The bytes with each object's address after them, and the number of objects.
    pub fn finish(mut self) -> (Box<[u8]>, usize) {
        let count = self.objects.len();
        let addresses = self.objects.into_iter().map(|object| Box::into_raw(object.into()).cast::<Object>());
        self.bytes.extend(addresses.flat_map(|address| (address.expose_provenance() as u64).to_le_bytes()));
        (self.bytes.into(), count)
    }

    /// Replaces the results with no tasks and an error.
    pub fn failure(&mut self, error: CallError) -> Status {
        *self = Output::default();
        self.open(Tag::List, 0);
        self.reply(error.into());
        Status::Failed
    }

    fn count(&mut self, mut count: usize) {
        while count >= 0x80 {
            self.bytes.push(count as u8 | 0x80);
            count >>= 7;
        }
        self.bytes.push(count as u8);
    }

    fn open(&mut self, tag: Tag, count: usize) {
        self.bytes.push(tag as u8);
        self.count(count);
    }

    fn key(&mut self, key: &str) {
        self.count(key.len());
        self.bytes.extend_from_slice(key.as_bytes());
    }

    pub fn text(&mut self, tag: Tag, text: &str) {
        self.bytes.push(tag as u8);
        self.key(text);
    }

    pub fn word(&mut self, tag: Tag, word: [u8; 8]) {
        self.bytes.push(tag as u8);
        self.bytes.extend_from_slice(&word);
    }

    pub(crate) fn object(&mut self, object: Object) {
        self.open(Tag::Object, self.objects.len());
        self.objects.push(object);
    }

    pub fn list<T>(&mut self, items: impl ExactSizeIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.open(Tag::List, items.len());
        items.for_each(|item| write(self, item));
    }

    pub fn map<K: AsRef<str>, T>(&mut self, map: impl ExactSizeIterator<Item = (K, T)>, write: impl Fn(&mut Self, T)) {
        self.open(Tag::Map, map.len());
        for (key, item) in map {
            self.key(key.as_ref());
            write(self, item);
        }
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.bytes.push(Tag::Null as u8),
            Value::Bool(flag) => self.bytes.push(if *flag { Tag::True } else { Tag::False } as u8),
            Value::Int(number) => self.word(Tag::Int, number.to_le_bytes()),
            Value::Float(number) => self.word(Tag::Float, number.to_le_bytes()),
            Value::String(text) => self.text(Tag::String, text),
            Value::List(list) => self.list(list.iter(), Self::value),
            Value::Map(map) => self.map(map.iter(), Self::value),
        }
    }

    pub fn typed(&mut self, typed: &Typed) {
        match typed {
            Typed::Value(value) => self.value(value),
            Typed::Number(number) => self.word(Tag::Float, number.to_le_bytes()),
            Typed::BigInt(text) | Typed::Decimal(text) => self.text(Tag::BigInt, text),
            Typed::Duration(duration) => self.word(Tag::Duration, duration.nanos().to_le_bytes()),
            Typed::List(items) => self.list(items.iter(), Self::typed),
            Typed::Map(entries) => self.map(entries.iter().map(|(key, item)| (key, item)), Self::typed),
        }
    }

    pub fn record(&mut self, name: &str, fields: impl IntoIterator<Item = Reply>) {
        self.bytes.reserve(RECORD_SIZE);
        self.text(Tag::Record, name);
        let start = self.bytes.len();
        self.bytes.extend([0; 8]);
        fields.into_iter().for_each(|field| self.reply(field));
        let len = (self.bytes.len() - start - 8) as u64;
        self.bytes[start..][..8].copy_from_slice(&len.to_le_bytes());
    }

    pub fn reply(&mut self, reply: Reply) {
        match reply {
            Reply::Nothing => self.value(&Value::Null),
            Reply::Value(value) => self.value(&value),
            Reply::Typed(typed) => self.typed(&typed),
            Reply::Time(time) => {
                let nanos = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
                self.word(Tag::Int, i64::try_from(nanos).unwrap_or(i64::MAX).to_le_bytes());
            }
            Reply::List(items) => self.list(items.into_iter(), Self::reply),
            Reply::Map(entries) => self.map(entries.into_iter(), Self::reply),
            Reply::Record(record) => self.record(record.name, record.values),
            Reply::Literal(text) => self.text(Tag::Literal, &text),
            Reply::Spelt(_, text) => self.text(Tag::String, &text),
            Reply::Handle(handle) => self.object(Object::Handle(handle)),
        }
    }
}
