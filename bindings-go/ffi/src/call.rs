//! One call: its objects and arguments, and the code that each operation runs.

use dagstack_config::host::{Edit, Loader, Shape, Stamp, TreeBuilder, changed_key};
use dagstack_config::store::{self, Store};
use dagstack_config::{Error, Reason, Result, SecretBackend, SignedDuration, Value, is_secret_field, mask_value};
use serde::de::DeserializeOwned;

use crate::host::Caller;
use crate::object::{Object, Slot, variant};
use crate::ops::Op;
use crate::tree;
use crate::wire::{Input, Output};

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
            Op::FinishLoad => return self.finish_load(out).map(Some),
            Op::Unresolved => out.unresolved(&self.loader()?.take()?.unresolved()?),
            Op::SourceId => out.text(&self.source()?.id()),
            Op::SourceFailed => {
                return Err(Loader::source_failed(self.input.label()?, &self.input.label()?));
            }
            Op::ChangedKey => out.text(&changed_key(self.input.path()?, self.input.path()?)),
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
            Op::Status => out.statuses(&self.engine()?.status()),
            Op::Close => self.engine()?.close(),
            Op::NewBackend => {
                let backend = SecretBackend::new(self.described::<dagstack_config::SecretSpec>()?)?;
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

    pub fn tree(&self) -> Result<Value> {
        variant!(self.other, Tree)?.take()?.finish()
    }

    pub fn described<T: DeserializeOwned>(&self) -> Result<T> {
        self.described_with(serde_json::from_value)
    }

    pub fn described_with<T>(&self, read: fn(serde_json::Value) -> serde_json::Result<T>) -> Result<T> {
        serde_json::to_value(self.tree()?)
            .and_then(read)
            .map_err(|error| Error::new(Reason::ValidationFailed, "", format!("a source's options: {error}")))
    }
}
