//! The operations on a running engine that take more than a line.

use dagstack_config::host::{Edit, Engine, Event, INACTIVE_REASON, Interest, SourceIndex, Stamp, SubscriptionId};
use dagstack_config::{Result, Value};

use crate::call::Call;
use crate::host::EngineHost;
use crate::internal_error;
use crate::object::{Object, Slot, variant};
use crate::wire::Output;

impl<'a> Call<'a> {
    pub fn engine(&self) -> Result<&'a Engine> {
        Ok(&variant!(self.subject, Engine)?.0)
    }

    pub fn host(&self) -> Result<EngineHost> {
        Ok(EngineHost::new(self.caller, variant!(self.subject, Engine)?.1))
    }

    pub fn subscription(&mut self) -> Result<SubscriptionId> {
        Ok(self.input.count()? as SubscriptionId)
    }

    pub fn newer_view(&mut self, out: &mut Output) -> Result<Option<Object>> {
        let (view, known) = (self.engine()?.reader().view(), self.input.count()?);
        let version = view.version() as usize;
        out.count(version);
        Ok((version != known).then_some(Object::Reader(view)))
    }

    pub fn offer(&mut self) -> Result<()> {
        let (began, source): (_, SourceIndex) = (Stamp(self.input.count()? as u64), self.input.count()?);
        let content: Result<Value> = if self.other.is_some() { self.tree() } else { Err(self.input.error()?) };
        match self.subject {
            Some(Object::Batch(batch)) => batch.with(|batch| {
                batch.offer_since(began, source, content);
                Ok(())
            }),
            _ => self.engine().map(|engine| engine.offer_since(began, source, content)),
        }
    }

    pub fn add_edit(&mut self, edit: impl FnOnce(String) -> Edit) -> Result<()> {
        let edit = edit(self.input.path()?.into());
        variant!(self.subject, Edits)?.with(|edits| {
            edits.push(edit);
            Ok(())
        })
    }

    pub fn apply_edits(&self) -> Result<Object> {
        let undo = variant!(self.other, Edits)?.with(|edits| self.engine()?.edit(edits, &self.host()?))?;
        Ok(Object::Edits(Slot::new(vec![Edit::Restore(undo)])))
    }

    pub fn subscribe(&mut self, out: &mut Output) -> Result<()> {
        let (id, path) = (self.subscription()?, self.input.path()?);
        let interest = if self.input.flag()? { Interest::Section } else { Interest::Leaves };
        let is_active = self.engine()?.subscribe(id, path, interest, &self.host()?)?;
        out.text(if is_active { "" } else { INACTIVE_REASON });
        Ok(())
    }

    pub fn next_event(&mut self, out: &mut Output) -> Result<Option<Object>> {
        let event = self.engine()?.next_event(self.subscription()?);
        if let Some(Event::Leaf(leaf)) = &event {
            out.event(leaf);
        }
        Ok(event.map(Object::Event))
    }

    pub fn side(&mut self) -> Result<Object> {
        let Event::Section { old, new } = variant!(self.subject, Event)? else {
            return Err(internal_error("a side of a leaf"));
        };
        Ok(Object::Reader(if self.input.flag()? { new } else { old }.clone()))
    }

    pub fn scrub(&mut self, out: &mut Output) -> Result<()> {
        let message = self.input.label()?;
        let message = match self.other {
            Some(Object::Event(Event::Leaf(leaf))) => leaf.scrub(&message),
            Some(Object::Event(Event::Section { old, new })) => old.scrub(&new.scrub(&message)),
            _ => message.into_owned(),
        };
        out.text(&self.engine()?.reader().scrub(&message));
        Ok(())
    }
}
