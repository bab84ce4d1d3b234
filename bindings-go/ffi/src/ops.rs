//! The operations: each reads its arguments, calls the core and writes its results.

use dagstack_config::host::{self, Edit, Loader, Shape, SourceSpec, Stamp, TreeBuilder};
use dagstack_config::store::{self, Store};
use dagstack_config::{
    Error, FromValue, Reader, Reason, Result, SecretBackend, SignedDuration, Value, is_secret_field, mask_value,
    parse_path,
};
use serde::de::DeserializeOwned;

use crate::host::{Caller, EngineHost};
use crate::object::{Object, Slot, variant};
use crate::tree;
use crate::wire::{Input, Output};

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
    /// `reader (secrets flag) -> value`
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
    /// `loader, tree (source)`, where the tree describes a built-in source; for a Vault layer,
    /// `loader, backend (source, path, at)`; for a store's, `loader, store (source, texts of ids, variables)`.
    AddSource,
    /// `loader, tree (source, id, interpolate flag, watchable flag, in-memory flag)`
    AddTree,
    /// `loader (count of sources) -> engine, texts of warnings`
    FinishLoad,
    /// `loader -> value, references`. A reference is its steps, scheme, path, source id and optional default.
    Unresolved,
    /// `_, tree -> text`, or `_, backend (path, at) -> text`; see `AddSource`.
    SourceId,
    /// `(id, message)`, which fails with the masked error of a user's source.
    SourceFailed,
    /// `(path) -> steps`
    ParsePath,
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
    /// `-> stamp`, a count that orders the loads of a user's source.
    Stamp,
    /// `batch or engine, tree (stamp, source)`; for a source that failed, no tree and `(stamp, source, error)`.
    Offer,
    /// `engine, batch -> wanted`, or nothing once the batch is applied.
    TryReload,
    /// `batch, wanted`
    Supply,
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
    /// `_, tree -> backend, text` of its id, where the tree describes a built-in secret source.
    NewBackend,
    /// `backend`
    LogIn,
    /// `backend (path) -> secret`: a value, a version and an optional time of expiry.
    ResolveSecret,
    /// `(id, path) -> secret`, from the variables of source 0.
    ResolveVariable,
    /// `loader, backend`; for a user's source, `loader (scheme, id)`.
    AddSecretSource,
    /// `engine -> wanted`
    SecretsInUse,
    /// `engine, wanted`, which blocks.
    FetchSecrets,
    /// `engine, wanted`
    ApplySecrets,
    /// `engine`, which blocks.
    ResolveWanted,
    /// `engine (path) -> flags`
    OpenFlags,
    /// `flags -> snapshot, version`
    FlagSnapshot,
    /// `snapshot (key, customer id)`, which fails where `dsc_decide` does not decide.
    CheckFlag,
    /// `snapshot -> ` a count of keys and definitions.
    ListFlags,
    /// `engine, flags (key, definition)`, whose percentage is a bare word.
    SetFlag,
    /// `engine, flags (key, flag)`
    KillFlag,
    /// `-> texts, texts`: their names, and OpenFeature's.
    FlagReasons,
    /// `_, tree -> store options`
    NewStoreOptions,
    /// `store options, backend`
    AddStoreSecrets,
    /// `store options (variables) -> store, outcome` with its location. Variables are a count of names and values.
    OpenStore,
    /// `store, tree (name, description, id) -> outcome` with a revision, where the tree holds the values.
    StoreRegister,
    /// `store (id) -> outcome` with a value, from the variables of source 0.
    StoreGet,
    /// `store (id) -> outcome` with a summary and a value.
    StoreEntry,
    /// `store, tree (conditional flag, word of a revision, id) -> outcome` with a revision.
    StoreSet,
    /// `store -> outcome` with a count of summaries.
    StoreList,
    /// `store (id) -> outcome` with a summary.
    StoreSchema,
    /// `store (id) -> outcome` with a revision.
    StoreDelete,
    /// `store (reveal flag, id) -> outcome` with a count of changes.
    StoreHistory,
    /// `store (word of a revision, id) -> outcome` with a revision.
    StoreRollback,
    /// `store`
    CloseStore,
    /// `store (texts of ids, texts of kinds) -> listening, outcome`
    StoreListen,
    /// `listening -> ` an event's fields, from the variables of source 0. It blocks, and gives nothing once closed.
    NextStoreEvent,
    /// `listening`
    StopListening,
    /// `_, tree (text) -> text` without the tree's values.
    ScrubValues,
    /// `store -> warnings`
    StoreWarnings,
    /// `warnings -> flag`, which blocks until there is one, and is false once closed.
    WaitForWarnings,
    /// `warnings -> texts`
    TakeWarnings,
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
            Op::Snapshot if self.input.flag()? => out.value(&self.reader()?.snapshot_with_secrets()?),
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
                let (environment, spec) = (self.caller.environment(self.input.count()?), self.source()?);
                self.loader()?.with(|loader| loader.add(&spec, &environment))?;
            }
            Op::AddTree => self.add_tree()?,
            Op::FinishLoad => {
                let sources = self.input.count()?;
                let loaded = self.loader()?.take()?.finish_with(&EngineHost::new(self.caller, sources))?;
                out.texts(&loaded.warnings);
                return Ok(Some(Object::Engine((loaded.engine, sources))));
            }
            Op::Unresolved => out.unresolved(&self.loader()?.take()?.unresolved()?),
            Op::SourceId => out.text(&self.source()?.id()),
            Op::SourceFailed => {
                return Err(Loader::source_failed(self.input.label()?, &self.input.label()?));
            }
            Op::ParsePath => out.steps(&parse_path(self.input.path()?)?),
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
            Op::Stamp => out.count(Stamp::now().0 as usize),
            Op::Offer => self.offer()?,
            Op::TryReload => return self.try_reload(),
            Op::Supply => self.supply()?,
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
            Op::NewBackend => {
                let backend = SecretBackend::new(self.described()?)?;
                out.text(&backend.id());
                return Ok(Some(Object::Backend(backend)));
            }
            Op::LogIn => self.backend()?.log_in()?,
            Op::ResolveSecret => out.secret(&self.backend()?.resolve(self.input.path()?)?),
            Op::ResolveVariable => out.secret(&self.resolve_variable()?),
            Op::AddSecretSource => self.add_secret_source()?,
            Op::SecretsInUse => {
                return Ok(Some(Object::Wanted(Slot::new(self.engine()?.secrets_in_use(&self.host()?)?))));
            }
            Op::FetchSecrets => self.fetch_secrets()?,
            Op::ApplySecrets => self.engine()?.apply_secrets(self.wanted()?, &self.host()?)?,
            Op::ResolveWanted => self.engine()?.resolve_wanted(&self.host()?),
            Op::OpenFlags => return Ok(Some(Object::Flags(self.engine()?.flags(self.input.path()?, &self.host()?)?))),
            Op::FlagSnapshot => return self.flag_snapshot(out).map(Some),
            Op::CheckFlag => self.check_flag()?,
            Op::ListFlags => out.flags(variant!(self.subject, FlagSnapshot)?),
            Op::SetFlag => self.set_flag()?,
            Op::KillFlag => self.kill_flag()?,
            Op::FlagReasons => out.flag_reasons(),
            Op::NewStoreOptions => return Ok(Some(Object::StoreOptions(Slot::new(self.described()?)))),
            Op::AddStoreSecrets => self.add_store_secrets()?,
            Op::OpenStore => return self.open_store(out),
            Op::StoreRegister => self.store_register(out)?,
            Op::StoreGet => self.store_get(out)?,
            Op::StoreEntry => self.store_entry(out)?,
            Op::StoreSet => self.store_set(out)?,
            Op::StoreList => self.store_list(out)?,
            Op::StoreSchema => self.on_entry(out, Store::schema, Output::summary)?,
            Op::StoreDelete => self.on_entry(out, Store::delete, Output::number)?,
            Op::StoreHistory => self.store_history(out)?,
            Op::StoreRollback => self.store_rollback(out)?,
            Op::CloseStore => self.store()?.close(),
            Op::StoreListen => return self.store_listen(out),
            Op::NextStoreEvent => self.next_store_event(out)?,
            Op::StopListening => variant!(self.subject, Listening)?.close(),
            Op::ScrubValues => out.text(&store::scrub(&self.input.label()?, &self.tree()?)),
            Op::StoreWarnings => return Ok(self.store()?.warnings().map(Object::Warnings)),
            Op::WaitForWarnings => out.flag(variant!(self.subject, Warnings)?.wait(None)),
            Op::TakeWarnings => self.take_warnings(out)?,
        }
        Ok(None)
    }

    fn reader(&self) -> Result<&'a Reader> {
        variant!(self.subject, Reader)
    }

    pub fn loader(&self) -> Result<&'a Slot<Loader>> {
        variant!(self.subject, Loader)
    }

    pub fn tree(&self) -> Result<Value> {
        variant!(self.other, Tree)?.take()?.finish()
    }

    fn described<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::to_value(self.tree()?)
            .and_then(serde_json::from_value)
            .map_err(|error| Error::new(Reason::ValidationFailed, "", format!("a source's options: {error}")))
    }

    fn source(&mut self) -> Result<SourceSpec> {
        match self.other {
            Some(Object::Backend(vault)) => {
                Ok(SourceSpec::Vault(vault.layer(self.input.path()?).at(self.input.path()?)))
            }
            Some(Object::Store(store)) => self.store_source(store),
            _ => self.described(),
        }
    }

    fn add_tree(&mut self) -> Result<()> {
        let (environment, id) = (self.caller.environment(self.input.count()?), self.input.label()?);
        let (interpolate, is_watchable, is_memory) = (self.input.flag()?, self.input.flag()?, self.input.flag()?);
        let tree = self.tree()?;
        self.loader()?.with(|loader| {
            if is_memory {
                return loader.add_memory(&id, tree, interpolate, &environment);
            }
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
