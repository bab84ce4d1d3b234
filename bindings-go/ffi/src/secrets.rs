//! The operations on secret sources, and on the secrets that a change wants.

use dagstack_config::host::{Host, Unresolved, Wanted, resolve_variable, with_ids_as_text};
use dagstack_config::{Result, SecretBackend, SecretValue};

use crate::call::Call;
use crate::object::{Object, Slot, variant};
use crate::wire::Output;

impl<'a> Call<'a> {
    pub fn backend(&self) -> Result<&'a SecretBackend> {
        variant!(self.subject, Backend)
    }

    pub fn wanted(&self) -> Result<Wanted> {
        Ok(*variant!(self.other, Wanted)?.take()?)
    }

    pub fn add_secret_source(&mut self) -> Result<()> {
        self.loader()?.with(|loader| match self.other {
            Some(Object::Backend(backend)) => loader.add_secret_source(backend),
            _ => loader.add_own_secret_source(&self.input.label()?, &self.input.label()?),
        })
    }

    pub fn resolve_variable(&mut self) -> Result<SecretValue> {
        resolve_variable(&self.input.label()?, self.input.path()?, &self.caller.environment(0))
    }

    pub fn try_reload(&self) -> Result<Option<Object>> {
        let wanted = variant!(self.other, Batch)?.with(|batch| self.engine()?.try_reload(batch, &self.host()?))?;
        Ok(wanted.map(|wanted| Object::Wanted(Slot::new(wanted))))
    }

    pub fn fetch_secrets(&self) -> Result<()> {
        variant!(self.other, Wanted)?.with(|wanted| self.host().map(|host| wanted.fetch(host.secrets())))
    }

    pub fn supply(&self) -> Result<()> {
        variant!(self.subject, Batch)?.with(|batch| self.wanted().map(|wanted| batch.supply(wanted)))
    }
}

impl Output {
    pub fn secret(&mut self, secret: &SecretValue) {
        self.text(&secret.value);
        self.text(secret.version.as_deref().unwrap_or_default());
        self.optional(secret.expires_at.as_ref(), |out, time| out.time(*time));
    }

    pub fn unresolved(&mut self, unresolved: &Unresolved) {
        self.value(with_ids_as_text(&unresolved.tree).as_ref().unwrap_or(&unresolved.tree));
        self.count(unresolved.references.len());
        for reference in &unresolved.references {
            self.steps(&reference.at);
            [&reference.scheme, &reference.path, &reference.source_id].into_iter().for_each(|text| self.text(text));
            self.optional(reference.default.as_ref(), |out, default| out.text(default));
        }
    }
}
