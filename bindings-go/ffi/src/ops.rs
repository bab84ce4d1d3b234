//! The operations: each reads its arguments, calls the core and writes its results.

use dagstack_config::host::{self, Issue, Loader, Shape, SourceSpec, TreeBuilder};
use dagstack_config::{
    FromValue, Reader, Result, Segment, SignedDuration, Value, canonical_json, is_secret_field, mask_value,
};

use crate::environment::HostEnvironment;
use crate::object::{Object, Slot, variant};
use crate::wire::{Input, Output, Tag};
use crate::{internal_error, tree};

/// An operation, noted as `subject, other (arguments) -> results`.
#[repr(u8)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the host constructs these")]
pub enum Op {
    /// `reader (path) -> flag`
    Has,
    /// `reader (path, optional flag) -> value`, or nothing if optional and missing.
    Get,
    /// As `Get`.
    GetString,
    /// As `Get`.
    GetInt,
    /// As `Get`.
    GetNumber,
    /// As `Get`.
    GetBool,
    /// As `Get`.
    GetDuration,
    /// As `Get`.
    GetList,
    /// `reader (path) -> reader`
    Scope,
    /// `reader -> value`
    Snapshot,
    /// `reader (path) -> explanation`
    Explain,
    /// `reader -> texts`
    SourceIds,
    /// `(JSON text) -> shape`
    NewShape,
    /// `reader, shape (path) -> valid flag, value`
    Section,
    /// `reader, shape (path, issues)`, which fails with the section's error. An issue is a message,
    /// a count, and that many steps: a `Key`, or an `Int` for an index.
    SectionError,
    /// `-> tree`
    NewTree,
    /// `tree (a piece of a value)`
    FeedTree,
    /// `-> loader`
    NewLoader,
    /// `loader, tree`, where the tree describes a built-in source.
    AddSource,
    /// `loader, tree (id, interpolate flag)`
    AddTree,
    /// `loader -> reader, texts of warnings`
    FinishLoad,
    /// `_, tree -> text`, where the tree describes a built-in source.
    SourceId,
    /// `(id, message)`, which fails with the masked error of a user's source.
    SourceFailed,
    /// `_, tree -> value`
    Normalize,
    /// `_, tree -> text`
    CanonicalJson,
    /// `(name) -> flag`
    IsSecretField,
    /// `_, tree (name) -> value`, or nothing if there was nothing to mask.
    MaskValue,
}

pub struct Call<'a> {
    pub subject: Option<&'a Object>,
    pub other: Option<&'a Object>,
    pub input: Input<'a>,
    pub environment: HostEnvironment,
}

impl<'a> Call<'a> {
    pub fn run(mut self, op: Op, out: &mut Output) -> Result<Option<Object>> {
        match op {
            Op::Has => out.flag(self.reader()?.has(self.input.path()?)),
            Op::Get => self.get(|value| out.value(&value))?,
            Op::GetString => self.get(|text| out.value(&Value::String(text)))?,
            Op::GetInt => self.get(|number| out.value(&Value::Int(number)))?,
            Op::GetNumber => self.get(|number| out.value(&Value::Float(number)))?,
            Op::GetBool => self.get(|flag| out.flag(flag))?,
            Op::GetDuration => self.get(|time: SignedDuration| out.duration(time.nanos()))?,
            Op::GetList => self.get(|list| out.value(&Value::List(list)))?,
            Op::Scope => {
                return Ok(Some(Object::Reader(self.reader()?.scope(self.input.path()?)?)));
            }
            Op::Snapshot => out.value(&self.reader()?.snapshot()?),
            Op::Explain => out.explanation(&self.reader()?.explain(self.input.path()?)?),
            Op::SourceIds => out.texts(&self.reader()?.source_ids()),
            Op::NewShape => return Ok(Some(Object::Shape(Shape::from_json(&self.input.label()?)?))),
            Op::Section => {
                let section = self.section()?;
                out.flag(section.is_valid());
                out.typed(section.value());
            }
            Op::SectionError => return Err(self.section()?.error(self.issues()?)),
            Op::NewTree => return Ok(Some(Object::Tree(Slot::new(TreeBuilder::new())))),
            Op::FeedTree => {
                variant!(self.subject, Tree)?.with(|tree| tree::feed(tree, &mut self.input))?;
            }
            Op::NewLoader => return Ok(Some(Object::Loader(Slot::new(Loader::new())))),
            Op::AddSource => {
                let spec = self.spec()?;
                self.loader()?.with(|loader| loader.add(&spec, &self.environment))?;
            }
            Op::AddTree => {
                let (id, interpolate, tree) = (self.input.label()?, self.input.flag()?, self.tree()?);
                self.loader()?.with(|loader| loader.add_tree(&id, tree, interpolate, &self.environment))?;
            }
            Op::FinishLoad => {
                let loaded = self.loader()?.take()?.finish()?;
                out.texts(&loaded.warnings);
                return Ok(Some(Object::Reader(loaded.reader)));
            }
            Op::SourceId => out.text(&self.spec()?.id()),
            Op::SourceFailed => {
                return Err(Loader::source_failed(self.input.label()?, &self.input.label()?));
            }
            Op::Normalize => out.value(&self.tree()?),
            Op::CanonicalJson => out.text(&canonical_json(&self.tree()?)?),
            Op::IsSecretField => out.flag(is_secret_field(&self.input.label()?)),
            Op::MaskValue => {
                let value = self.tree()?;
                let masked = mask_value(&self.input.label()?, &value);
                if masked != value {
                    out.value(&masked);
                }
            }
        }
        Ok(None)
    }

    fn reader(&self) -> Result<&'a Reader> {
        variant!(self.subject, Reader)
    }

    fn loader(&self) -> Result<&'a Slot<Loader>> {
        variant!(self.subject, Loader)
    }

    fn tree(&self) -> Result<Value> {
        variant!(self.other, Tree)?.take()?.finish()
    }

    fn spec(&self) -> Result<SourceSpec> {
        serde_json::to_value(self.tree()?)
            .and_then(serde_json::from_value)
            .map_err(|_| internal_error("a malformed description of a source"))
    }

    fn get<T: FromValue>(&mut self, write: impl FnOnce(T)) -> Result<()> {
        let (reader, path, optional) = (self.reader()?, self.input.path()?, self.input.flag()?);
        let found = if optional { reader.get_optional(path)? } else { Some(reader.get_as(path)?) };
        if let Some(value) = found {
            write(value);
        }
        Ok(())
    }

    fn section(&mut self) -> Result<host::Section> {
        self.reader()?.section(self.input.path()?, variant!(self.other, Shape)?)
    }

    fn issues(&mut self) -> Result<Vec<Issue>> {
        let mut issues = Vec::new();
        while !self.input.is_empty() {
            let message = self.input.label()?.into_owned();
            let path = (0..self.input.count()?).map(|_| self.step()).collect::<Result<_>>()?;
            issues.push(Issue { path, message });
        }
        Ok(issues)
    }

    fn step(&mut self) -> Result<Segment> {
        Ok(match self.input.tag()? {
            Tag::Int => Segment::Index(u64::from_le_bytes(self.input.word()?) as usize),
            _ => Segment::Key(self.input.label()?.into()),
        })
    }
}
