//! The operations: each reads its arguments, calls the core and writes its results.

use dagstack_config::host::{self, Edit, Loader, Shape, SourceSpec, TreeBuilder};
use dagstack_config::{FromValue, Reader, Result, SignedDuration, Value, is_secret_field, mask_value};
use serde::de::DeserializeOwned;

use crate::host::Caller;
use crate::object::{Object, Slot, variant};
use crate::wire::{Input, Output};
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
    /// `_, tree -> loader`, where the tree holds the options.
    NewLoader,
    /// `loader, tree (source)`, where the tree describes a built-in source.
    AddSource,
    /// `loader, tree (source, id, interpolate flag, watchable flag)`
    AddTree,
    /// `loader (count of sources) -> engine, texts of warnings`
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
    /// `engine`
    Start,
    /// `engine (known version) -> version, reader`, with no reader if the version is the known one.
    NewerView,
    /// `engine -> batch`
    Fetch,
    /// `batch or engine, tree (source)`; for a source that failed, no tree and `(source, error)`.
    Offer,
    /// `engine, batch`
    Reload,
    /// `-> edits`
    NewEdits,
    /// `edits, tree (path)`
    Set,
    /// `edits (path)`
    Unset,
    /// `edits (path)`
    Reset,
    /// `engine, edits -> edits` that undo them.
    ApplyEdits,
    /// `engine -> flag`, which blocks until a watcher has something, and is false once closed.
    Wait,
    /// `engine`
    ApplyWatched,
    /// `engine (subscription, path, section flag) -> text` of why it is inactive, or an empty one.
    Subscribe,
    /// `engine (subscription)`
    Unsubscribe,
    /// `engine (subscription) -> event`, with its fields if it is a leaf's; or nothing.
    NextEvent,
    /// `event (after flag) -> reader`, for a section's event.
    Side,
    /// `engine, event (text) -> text` without secrets. The event is optional.
    Scrub,
    /// `engine (subscription) -> flag`
    BeginCall,
    /// `engine -> statuses`
    Status,
    /// `engine`
    Close,
}

pub struct Call<'a> {
    pub subject: Option<&'a Object>,
    pub other: Option<&'a Object>,
    pub input: Input<'a>,
    pub caller: Caller,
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
            Op::SectionError => return Err(self.section()?.error(self.input.issues()?)),
            Op::NewTree => return Ok(Some(Object::Tree(Slot::new(TreeBuilder::new())))),
            Op::FeedTree => {
                variant!(self.subject, Tree)?.with(|tree| tree::feed(tree, &mut self.input))?;
            }
            Op::NewLoader => return Ok(Some(Object::Loader(Slot::new(Loader::with_options(self.described()?))))),
            Op::AddSource => {
                let (environment, spec) = (self.caller.environment(self.input.count()?), self.described()?);
                self.loader()?.with(|loader| loader.add(&spec, &environment))?;
            }
            Op::AddTree => self.add_tree()?,
            Op::FinishLoad => {
                let loaded = self.loader()?.take()?.finish()?;
                out.texts(&loaded.warnings);
                return Ok(Some(Object::Engine((loaded.engine, self.input.count()?))));
            }
            Op::SourceId => out.text(&self.described::<SourceSpec>()?.id()),
            Op::SourceFailed => {
                return Err(Loader::source_failed(self.input.label()?, &self.input.label()?));
            }
            Op::Normalize => out.value(&self.tree()?),
            Op::CanonicalJson => out.text(&variant!(self.other, Tree)?.take()?.canonical_json()?),
            Op::IsSecretField => out.flag(is_secret_field(&self.input.label()?)),
            Op::MaskValue => {
                let value = self.tree()?;
                let masked = mask_value(&self.input.label()?, &value);
                if masked != value {
                    out.value(&masked);
                }
            }
            Op::Start => self.engine()?.start(&self.host()?),
            Op::NewerView => return self.newer_view(out),
            Op::Fetch => return Ok(Some(Object::Batch(Slot::new(self.engine()?.fetch())))),
            Op::Offer => self.offer()?,
            Op::Reload => self.engine()?.reload(*variant!(self.other, Batch)?.take()?, &self.host()?)?,
            Op::NewEdits => return Ok(Some(Object::Edits(Slot::new(Vec::new())))),
            Op::Set => {
                let value = self.tree()?;
                self.add_edit(|path| Edit::Set(path, value))?;
            }
            Op::Unset => self.add_edit(Edit::Unset)?,
            Op::Reset => self.add_edit(Edit::Reset)?,
            Op::ApplyEdits => return self.apply_edits().map(Some),
            Op::Wait => out.flag(self.engine()?.wait()),
            Op::ApplyWatched => self.engine()?.apply_watched(&self.host()?),
            Op::Subscribe => self.subscribe(out)?,
            Op::Unsubscribe => self.engine()?.unsubscribe(self.subscription()?),
            Op::NextEvent => return self.next_event(out),
            Op::Side => return self.side().map(Some),
            Op::Scrub => self.scrub(out)?,
            Op::BeginCall => out.flag(self.engine()?.begin_call(self.subscription()?)),
            Op::Status => out.statuses(&self.engine()?.status()),
            Op::Close => self.engine()?.close(),
        }
        Ok(None)
    }

    fn reader(&self) -> Result<&'a Reader> {
        variant!(self.subject, Reader)
    }

    fn loader(&self) -> Result<&'a Slot<Loader>> {
        variant!(self.subject, Loader)
    }

    pub fn tree(&self) -> Result<Value> {
        variant!(self.other, Tree)?.take()?.finish()
    }

    fn described<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::to_value(self.tree()?)
            .and_then(serde_json::from_value)
            .map_err(|_| internal_error("a malformed description of a source or of options"))
    }

    fn add_tree(&mut self) -> Result<()> {
        let (environment, id) = (self.caller.environment(self.input.count()?), self.input.label()?);
        let (interpolate, is_watchable, tree) = (self.input.flag()?, self.input.flag()?, self.tree()?);
        self.loader()?.with(|loader| {
            loader.add_tree(&id, tree, interpolate, &environment)?;
            if is_watchable {
                loader.mark_watchable();
            }
            Ok(())
        })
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
}
