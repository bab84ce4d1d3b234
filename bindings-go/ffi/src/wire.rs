//! The encoding of arguments and results.
//!
//! A *word* is eight little-endian bytes, a *count* is an unsigned LEB128 number, and *text* is a
//! count of bytes and then those bytes. A *value* is a [`Tag`] and what that tag says follows it.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use dagstack_config::host::{Issue, Typed};
use dagstack_config::{ChangeEvent, Error, Explanation, Reason, Result, Segment, SourceStatus, Value};

use crate::internal_error;

/// The first byte of a value.
#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Tag {
    Null,
    False,
    True,
    /// A word.
    Int,
    /// A word of IEEE 754 bits.
    Float,
    /// A word of nanoseconds. Results only.
    Duration,
    /// Text.
    String,
    /// In a result, a count and that many values. From the host, values until `End`.
    List,
    /// In a result, a count and that many pairs of text and value. From the host, pairs of `Key`
    /// and value until `End`.
    Map,
    /// Text. Outside the steps of a path, this tag and those below come from the host only.
    Key,
    End,
    /// Text that was substituted already, and so holds no reference.
    Substituted,
    /// The digits, as text, of an integer that does not fit a word.
    BigInt,
    /// Text that describes a host value with no place in a tree.
    Unsupported,
    /// A scheme, a path, a flag, and a default if that is set.
    SecretRef,
}

/// Reads arguments in order.
pub struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| internal_error("truncated arguments"))
    }

    pub fn tag(&mut self) -> Result<Tag> {
        use Tag::*;
        #[rustfmt::skip]
        const TAGS: [Tag; 15] = [
            Null, False, True, Int, Float, Duration, String, List, Map,
            Key, End, Substituted, BigInt, Unsupported, SecretRef,
        ];
        let byte = self.take(1)?[0];
        TAGS.get(usize::from(byte)).copied().ok_or_else(|| internal_error("an unknown tag"))
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(matches!(self.tag()?, Tag::True))
    }

    pub fn word(&mut self) -> Result<[u8; 8]> {
        let mut word = [0; 8];
        word.copy_from_slice(self.take(8)?);
        Ok(word)
    }

    pub fn count(&mut self) -> Result<usize> {
        let mut count = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.take(1)?[0];
            count |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(count);
            }
        }
        Err(internal_error("an oversized count"))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.count()?;
        self.take(len)
    }

    /// Text that is only shown, so that a stray byte does no harm.
    pub fn label(&mut self) -> Result<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    /// Text that must arrive unchanged. `what` names it in the error.
    pub fn text(&mut self, what: &str) -> Result<&'a str> {
        str::from_utf8(self.bytes()?)
            .map_err(|_| Error::new(Reason::TypeMismatch, "", format!("{what} is not valid UTF-8")))
    }

    pub fn path(&mut self) -> Result<&'a str> {
        let bytes = self.bytes()?;
        str::from_utf8(bytes)
            .map_err(|_| Error::new(Reason::ParseError, String::from_utf8_lossy(bytes), "the path is not UTF-8"))
    }

    /// All that is left, as the issues of a section.
    pub fn issues(&mut self) -> Result<Vec<Issue>> {
        let mut issues = Vec::new();
        while !self.is_empty() {
            let message = self.label()?.into_owned();
            let path = (0..self.count()?).map(|_| self.step()).collect::<Result<_>>()?;
            issues.push(Issue { path, message });
        }
        Ok(issues)
    }

    fn step(&mut self) -> Result<Segment> {
        Ok(match self.tag()? {
            Tag::Int => Segment::Index(u64::from_le_bytes(self.word()?) as usize),
            _ => Segment::Key(self.label()?.into()),
        })
    }

    /// A reason, a path, details and a source id.
    pub fn error(&mut self) -> Result<Error> {
        let reason = self.label()?.parse().unwrap_or(Reason::SourceUnavailable);
        Ok(Error::new(reason, self.label()?, self.label()?).with_source_id(self.label()?))
    }
}

/// Collects results in order.
#[derive(Default)]
pub struct Output(Vec<u8>);

impl Output {
    pub fn into_bytes(self) -> Box<[u8]> {
        self.0.into_boxed_slice()
    }

    pub fn count(&mut self, mut count: usize) {
        while count >= 0x80 {
            self.0.push(count as u8 | 0x80);
            count >>= 7;
        }
        self.0.push(count as u8);
    }

    fn word(&mut self, tag: Tag, word: [u8; 8]) {
        self.0.push(tag as u8);
        self.0.extend_from_slice(&word);
    }

    pub fn text(&mut self, text: &str) {
        self.count(text.len());
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn texts(&mut self, texts: &[impl AsRef<str>]) {
        self.count(texts.len());
        texts.iter().for_each(|text| self.text(text.as_ref()));
    }

    pub fn flag(&mut self, flag: bool) {
        self.0.push(if flag { Tag::True } else { Tag::False } as u8);
    }

    pub fn duration(&mut self, nanos: i64) {
        self.word(Tag::Duration, nanos.to_le_bytes());
    }

    fn open(&mut self, tag: Tag, len: usize) {
        self.0.push(tag as u8);
        self.count(len);
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.0.push(Tag::Null as u8),
            Value::Bool(flag) => self.flag(*flag),
            Value::Int(number) => self.word(Tag::Int, number.to_le_bytes()),
            Value::Float(number) => self.word(Tag::Float, number.to_le_bytes()),
            Value::String(text) => {
                self.0.push(Tag::String as u8);
                self.text(text);
            }
            Value::List(list) => {
                self.open(Tag::List, list.len());
                list.iter().for_each(|item| self.value(item));
            }
            Value::Map(map) => {
                self.open(Tag::Map, map.len());
                for (key, item) in map.iter() {
                    self.text(key);
                    self.value(item);
                }
            }
        }
    }

    pub fn typed(&mut self, typed: &Typed) {
        match typed {
            Typed::Value(value) => self.value(value),
            Typed::Number(number) => self.value(&Value::Float(*number)),
            Typed::BigInt(text) | Typed::Decimal(text) => {
                self.0.push(Tag::BigInt as u8);
                self.text(text);
            }
            Typed::Duration(duration) => self.duration(duration.nanos()),
            Typed::List(items) => {
                self.open(Tag::List, items.len());
                items.iter().for_each(|item| self.typed(item));
            }
            Typed::Map(entries) => {
                self.open(Tag::Map, entries.len());
                for (key, item) in entries {
                    self.text(key);
                    self.typed(item);
                }
            }
        }
    }

    /// A count, and that many steps: a `Key`, an `Int` for an index, or `Null` for a whole list.
    pub fn steps(&mut self, steps: &[Segment]) {
        self.count(steps.len());
        for step in steps {
            match step {
                Segment::Index(index) => self.word(Tag::Int, (*index as u64).to_le_bytes()),
                Segment::Key(key) => {
                    self.0.push(Tag::Key as u8);
                    self.text(key);
                }
                Segment::All => self.0.push(Tag::Null as u8),
            }
        }
    }

    /// A source id, a line and a column; empty or zero where unknown.
    fn origin(&mut self, source_id: &str, line: Option<u32>, column: Option<u32>) {
        self.text(source_id);
        self.count(line.unwrap_or(0) as usize);
        self.count(column.unwrap_or(0) as usize);
    }

    pub fn explanation(&mut self, explanation: &Explanation) {
        self.value(&explanation.value);
        self.origin(&explanation.source_id, explanation.line, explanation.column);
        self.texts(&explanation.variables);
        self.count(explanation.overridden.len());
        explanation.overridden.iter().for_each(|lower| self.explanation(lower));
        self.flag(explanation.absent);
        self.optional(explanation.pending.as_deref(), Self::explanation);
    }

    /// A flag, and the thing if there is one.
    pub fn optional<T>(&mut self, thing: Option<&T>, write: impl FnOnce(&mut Self, &T)) {
        self.flag(thing.is_some());
        if let Some(thing) = thing {
            write(self, thing);
        }
    }

    /// A count of nanoseconds since 1970.
    pub fn time(&mut self, time: SystemTime) {
        self.count(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as usize);
    }

    pub fn event(&mut self, event: &ChangeEvent) {
        [&event.path, &event.source_id, &event.change_id].into_iter().for_each(|text| self.text(text));
        self.time(event.timestamp);
        for value in [event.old_value.as_ref(), event.new_value.as_ref()].into_iter().chain(event.masked_values()) {
            self.optional(value, Self::value);
        }
    }

    pub fn statuses(&mut self, statuses: &[SourceStatus]) {
        self.count(statuses.len());
        for status in statuses {
            self.text(&status.source_id);
            self.flag(status.watched);
            self.flag(status.healthy);
            self.time(status.accepted_at);
            self.optional(status.last_error.as_ref(), Self::error);
        }
    }

    pub fn error(&mut self, error: &Error) {
        self.text(error.reason().as_str());
        self.text(error.path());
        self.text(error.details());
        self.origin(error.source_id().unwrap_or_default(), error.line(), error.column());
        self.count(error.os_error().unwrap_or(0).unsigned_abs() as usize);
        self.optional(error.cause(), Self::error);
    }
}
