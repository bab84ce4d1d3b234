//! The operations on a store. Those that can fail as a store does give an *outcome*: a flag, and then
//! either their results or the error's code, message and fields.

use std::collections::HashMap;
use std::mem;

use dagstack_config::host::SourceSpec;
use dagstack_config::store::{self, Registration, Store, StoreEventKind, StoreOptions, StoreSummary};
use dagstack_config::{Environment, Error, Reason, Result, Value};
use serde::Serialize;

use crate::call::Call;
use crate::internal_error;
use crate::object::{Object, variant};
use crate::wire::Output;

/// A copy of the host's variables, for the core's own threads, which must not call the host.
struct Variables(HashMap<Vec<u8>, Vec<u8>>);

impl Environment for Variables {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(name.as_bytes()).cloned()
    }
}

impl<'a> Call<'a> {
    pub fn store(&self) -> Result<&'a Store> {
        variant!(self.subject, Store)
    }

    pub fn add_store_secrets(&self) -> Result<()> {
        let backend = variant!(self.other, Backend)?.clone();
        variant!(self.subject, StoreOptions)?.with(|options| {
            *options = mem::take(options).secret_source(backend);
            Ok(())
        })
    }

    pub fn open_store(&mut self, out: &mut Output) -> Result<Option<Object>> {
        let options: StoreOptions = *variant!(self.subject, StoreOptions)?.take()?;
        let opened = out.outcome(options.open_with(self.variables()?), |out, store| out.text(store.location()));
        Ok(opened.map(Object::Store))
    }

    /// Runs a call whose first argument is an entry's id.
    pub fn on_entry<T>(
        &mut self,
        out: &mut Output,
        call: impl FnOnce(&Store, &str) -> store::Result<T>,
        write: impl FnOnce(&mut Output, &T),
    ) -> Result<()> {
        out.outcome(call(self.store()?, &self.input.label()?), write);
        Ok(())
    }

    pub fn store_register(&mut self, out: &mut Output) -> Result<()> {
        let (name, description) = (self.input.text("an entry's name")?, self.input.text("an entry's description")?);
        let Value::Map(values) = self.tree()? else { return Err(internal_error("expected a registration")) };
        let given = |key: &str| values.get(key).filter(|value| **value != Value::Null).cloned();
        let registration = Registration {
            metadata: given("metadata").unwrap_or_default(),
            seed: given("seed"),
            initial_value: given("initial_value"),
            ..Registration::new(given("schema").unwrap_or_default(), name, description)
        };
        self.on_entry(out, |store, id| store.register(id, registration), Output::number)
    }

    pub fn store_get(&mut self, out: &mut Output) -> Result<()> {
        // The handle that asks the host for variables ends with this call.
        let environment = self.caller.environment(0);
        self.on_entry(out, |store, id| store.with_environment(environment).get(id), Output::value)
    }

    pub fn store_entry(&mut self, out: &mut Output) -> Result<()> {
        self.on_entry(out, Store::entry, |out, entry| {
            out.summary(&entry.summary);
            out.value(&entry.value);
        })
    }

    pub fn store_set(&mut self, out: &mut Output) -> Result<()> {
        let (value, is_conditional, revision) = (self.tree()?, self.input.flag()?, self.revision()?);
        self.on_entry(out, |store, id| store.set_if(id, value, is_conditional.then_some(revision)), Output::number)
    }

    pub fn store_list(&self, out: &mut Output) -> Result<()> {
        out.outcome(self.store()?.list(), |out, summaries| {
            out.count(summaries.len());
            summaries.iter().for_each(|summary| out.summary(summary));
        });
        Ok(())
    }

    pub fn store_history(&mut self, out: &mut Output) -> Result<()> {
        let reveal = self.input.flag()?;
        let write = |out: &mut Output, history: &Vec<store::StoreRevision>| {
            out.count(history.len());
            for past in history {
                out.change(past.revision, past.at, &past.by);
                out.name(past.action);
                out.value(&past.value);
            }
        };
        self.on_entry(out, |store, id| store.history(id, reveal), write)
    }

    pub fn store_rollback(&mut self, out: &mut Output) -> Result<()> {
        let (revision, is_conditional, expected) = (self.revision()?, self.input.flag()?, self.revision()?);
        let if_revision = is_conditional.then_some(expected);
        self.on_entry(out, |store, id| store.rollback_if(id, revision, if_revision), Output::number)
    }

    pub fn store_source(&mut self, store: &Store) -> Result<SourceSpec> {
        let ids = self.labels()?;
        Ok(SourceSpec::from(store.with_environment(self.variables()?).source(ids)))
    }

    pub fn store_listen(&mut self, out: &mut Output) -> Result<Option<Object>> {
        let ids = self.labels()?;
        let kinds: Vec<StoreEventKind> = serde_json::from_value(self.labels()?.into())
            .map_err(|error| Error::new(Reason::ValidationFailed, "", format!("the kinds of event: {error}")))?;
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        Ok(out.outcome(self.store()?.listen(&ids, &kinds), |_, _| ()).map(Object::Listening))
    }

    pub fn next_store_event(&self, out: &mut Output) -> Result<()> {
        let listening = variant!(self.subject, Listening)?;
        while listening.queue().wait(None) {
            if let Some(event) = listening.take(&self.caller.environment(0)) {
                out.name(event.kind);
                out.text(&event.id);
                out.change(event.revision, event.at, &event.by);
                out.value(&event.old_value);
                out.value(&event.new_value);
                break;
            }
        }
        Ok(())
    }

    pub fn take_warnings(&self, out: &mut Output) -> Result<()> {
        let warnings = variant!(self.subject, Warnings)?;
        out.texts(&std::iter::from_fn(|| warnings.take()).collect::<Vec<_>>());
        Ok(())
    }

    fn revision(&mut self) -> Result<u64> {
        self.input.word().map(u64::from_le_bytes)
    }

    fn labels(&mut self) -> Result<Vec<String>> {
        (0..self.input.count()?).map(|_| self.input.label().map(String::from)).collect()
    }

    fn variables(&mut self) -> Result<Variables> {
        let pairs = (0..self.input.count()?).map(|_| Ok((self.input.bytes()?.to_vec(), self.input.bytes()?.to_vec())));
        pairs.collect::<Result<_>>().map(Variables)
    }
}

impl Output {
    fn outcome<T>(&mut self, result: store::Result<T>, write: impl FnOnce(&mut Self, &T)) -> Option<T> {
        self.flag(result.is_ok());
        match &result {
            Ok(results) => write(self, results),
            Err(error) => {
                self.text(error.code.as_str());
                self.text(&error.message);
                self.count(error.fields.len());
                error.fields.iter().flat_map(|field| [&field.path, &field.message]).for_each(|text| self.text(text));
            }
        }
        result.ok()
    }

    pub fn number(&mut self, number: &u64) {
        self.count(*number as usize);
    }

    /// A revision, its time in milliseconds since 1970, and its author.
    fn change(&mut self, revision: u64, at: u64, by: &str) {
        self.number(&revision);
        self.number(&at);
        self.text(by);
    }

    /// The name that a variant has in JSON.
    fn name(&mut self, variant: impl Serialize) {
        self.text(serde_json::to_value(variant).unwrap_or_default().as_str().unwrap_or_default());
    }

    pub fn summary(&mut self, summary: &StoreSummary) {
        [&summary.id, &summary.name, &summary.description].into_iter().for_each(|text| self.text(text));
        self.value(&summary.metadata);
        self.value(summary.schema.as_ref().map_or(&Value::Null, |schema| schema.value()));
        self.change(summary.revision, summary.updated_at, &summary.updated_by);
    }
}
