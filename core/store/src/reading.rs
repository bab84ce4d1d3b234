//! What one reader makes of stored values: which variables they may name, and what waits for its restart.

use std::sync::Arc;

use arc_swap::ArcSwap;
use dagstack_engine::source::SecretBackend;
use dagstack_values::{
    Environment, Text, Value,
    lookup::walk,
    patch::Patch,
    path::format_path,
    secret::{Address, Miss, Reference, Secret, private_scheme, read_variable},
    tree::Node,
};

use crate::{
    EntrySchema, RawEvent, Result, StoreError, StoreErrorCode, StoreEvent, StoreEventKind,
    queue::Warnings,
    restart,
    template::{self, Access},
};

pub(super) struct ReaderState {
    /// Names, and prefixes that end in `*`.
    variables: ArcSwap<Vec<Text>>,
    /// `None` unless the reader has opted in to secret references.
    secrets: Option<Vec<SecretBackend>>,
    /// No lock guards it, since a forked child must keep these values and could inherit a lock that is held.
    started: ArcSwap<foldhash::HashMap<String, Arc<Started>>>,
    warnings: Warnings,
}

/// An entry with `x-restart` properties that this reader has seen.
struct Started {
    first: Value,
    /// The last value that fitted the schema with those properties held back.
    last_good: Value,
    held: Vec<String>,
}

impl Started {
    fn at(value: &Value, schema: Option<&EntrySchema>) -> Option<Started> {
        let started = || Started { first: value.clone(), last_good: value.clone(), held: Vec::new() };
        (*value != Value::Null && has_restart(schema)).then(started)
    }
}

/// One handle's access to variables and secrets.
pub(super) struct ReaderAccess<'a> {
    reading: &'a ReaderState,
    environment: &'a dyn Environment,
    /// The number of the layer that it reads for. A layer's secrets are left for the engine to fetch.
    layer: Option<u64>,
}

impl ReaderState {
    pub fn new(variables: &[String], secrets: Option<Vec<SecretBackend>>, warnings: Warnings) -> ReaderState {
        let variables = ArcSwap::from_pointee(variables.iter().map(Text::from).collect());
        ReaderState { variables, secrets, started: ArcSwap::default(), warnings }
    }

    pub fn secret_sources(&self) -> &[SecretBackend] {
        self.secrets.as_deref().unwrap_or_default()
    }

    pub fn for_layer<'a>(&'a self, environment: &'a dyn Environment, layer: u64) -> ReaderAccess<'a> {
        ReaderAccess { reading: self, environment, layer: Some(layer) }
    }

    pub fn allows(&self, name: &str) -> bool {
        let matches =
            |pattern: &Text| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix));
        self.variables.load().iter().any(matches)
    }

    pub fn allowed_count(&self) -> usize {
        self.variables.load().len()
    }

    pub fn allow(&self, names: &[Text]) {
        self.variables.rcu(|known| {
            known.iter().chain(names.iter().filter(|name| !known.contains(name))).cloned().collect::<Vec<_>>()
        });
    }

    /// The entry's `x-restart` properties stay as they are in `value`, unless they are fixed already.
    fn start(&self, id: &str, value: &Value, schema: Option<&EntrySchema>) {
        if let Some(started) = Started::at(value, schema) {
            self.replace_started(id, None, Some(started));
        }
    }

    /// Fixes the entry's `x-restart` properties at `value`, even if they were fixed before.
    pub fn restart(&self, id: &str, value: &Value, schema: Option<&EntrySchema>) {
        while !self.replace_started(id, self.started(id).as_ref(), Started::at(value, schema)) {}
    }

    fn started(&self, id: &str) -> Option<Arc<Started>> {
        self.started.load().get(id).cloned()
    }

    /// Replaces what is kept for the entry. It returns `false` and replaces nothing if that is no longer `old`.
    fn replace_started(&self, id: &str, old: Option<&Arc<Started>>, new: Option<Started>) -> bool {
        let is_old =
            |all: &foldhash::HashMap<String, Arc<Started>>| all.get(id).map(Arc::as_ptr) == old.map(Arc::as_ptr);
        if old.is_none() && new.is_none() || !is_old(&self.started.load()) {
            return is_old(&self.started.load());
        }
        let new = new.map(Arc::new);
        is_old(&self.started.rcu(|all| {
            let mut all = foldhash::HashMap::clone(all);
            if is_old(&all) {
                all.remove(id);
                all.extend(new.clone().map(|new| (id.into(), new)));
            }
            all
        }))
    }

    pub fn read(
        &self,
        id: &str,
        stored: &Value,
        schema: Option<&EntrySchema>,
        environment: &dyn Environment,
    ) -> Result<Value> {
        ReaderAccess { reading: self, environment, layer: None }.read(id, stored, schema).map(|node| node.value)
    }

    /// Whether a change to the entry is held back until this reader starts again.
    pub fn needs_restart(&self, id: &str) -> bool {
        self.started(id).is_some_and(|started| !started.held.is_empty())
    }

    /// `None` if nothing changes for this reader. It logs the error for a value that it cannot read.
    pub fn hear(
        &self,
        raw: &RawEvent,
        last_heard: Option<Value>,
        environment: &dyn Environment,
    ) -> Result<Option<StoreEvent>> {
        let (event, schema) = (&raw.event, raw.schema.as_ref());
        self.start(&event.id, &event.old_value, schema);
        let old_value = last_heard.unwrap_or_else(|| {
            let old = self.in_force(&event.id, &event.old_value, schema, false);
            let expand = |schema| {
                template::expand(&event.id, &old, schema, &ReaderAccess { reading: self, environment, layer: None })
            };
            expand(schema).or_else(|_| expand(None)).unwrap_or_default().value
        });
        let new_value = match &event.new_value {
            Value::Null => Ok(Value::Null),
            stored => self.read(&event.id, stored, schema, environment),
        };
        let unheard = |error: &StoreError| {
            self.warnings.send(format!("revision {} of '{}' is not passed on: {error}", event.revision, event.id))
        };
        let new_value = new_value.inspect_err(unheard)?;
        Ok((event.kind != StoreEventKind::Updated || !old_value.reads_like(&new_value)).then(|| StoreEvent {
            old_value,
            new_value,
            ..event.clone()
        }))
    }

    /// `stored`, with the start-up values of its `x-restart` properties.
    fn in_force(&self, id: &str, stored: &Value, schema: Option<&EntrySchema>, is_newest: bool) -> Value {
        let Some(marked) = schema.filter(|_| has_restart(schema) && *stored != Value::Null) else {
            return stored.clone();
        };
        let Some(started) = self.started(id) else { return stored.clone() };
        let Started { first, last_good, held } = &*started;
        let paths = restart::changed_paths(marked.value(), first, stored);
        let (mut pins, first) = (Patch::default(), first.clone().into());
        paths.iter().for_each(|path| pins.replace(path, Some(Patch::pinned(walk(&first, path).ok().cloned()))));
        let value = pins.apply(Some(&stored.clone().into())).unwrap_or_default().value;
        // The rest of the change may make sense only with what is held back.
        let value =
            if paths.is_empty() || template::check(id, &value, schema).is_ok() { value } else { last_good.clone() };
        let value = if paths.is_empty() { value } else { restart::with_kills(id, value, stored) };
        if is_newest {
            let paths: Vec<String> = paths.iter().map(|path| format_path(path)).collect();
            let news: Vec<String> = paths.iter().filter(|path| !held.contains(path)).cloned().collect();
            if paths != *held || value != *last_good {
                let next = Started { first: started.first.clone(), last_good: value.clone(), held: paths };
                if !self.replace_started(id, Some(&started), Some(next)) {
                    return self.in_force(id, stored, schema, is_newest);
                }
            }
            news.iter()
                .for_each(|path| self.warnings.send(format!("the change to '{path}' of '{id}' waits for a restart")));
        }
        value
    }
}

fn has_restart(schema: Option<&EntrySchema>) -> bool {
    schema.is_some_and(|schema| schema.text().contains("\"x-restart\":true"))
}

impl ReaderAccess<'_> {
    pub fn read(&self, id: &str, stored: &Value, schema: Option<&EntrySchema>) -> Result<Node> {
        let reading = self.reading;
        reading.start(id, stored, schema);
        let expand = |value: &Value| template::expand(id, value, schema, self);
        let expanded = expand(&reading.in_force(id, stored, schema, true)).or_else(|error| {
            // A start-up value that this reader cannot read was never in use, and so holds nothing back.
            let first = reading.started(id).map(|started| started.first.clone());
            if first.is_none_or(|first| first == *stored || expand(&first).is_ok()) {
                return Err(error);
            }
            expand(stored).inspect(|_| reading.restart(id, stored, schema))
        });
        expanded.map_err(|error| match stored {
            Value::Null => StoreError::new(StoreErrorCode::NotFound, format!("the entry '{id}' has no value yet")),
            _ => error,
        })
    }
}

impl Access for ReaderAccess<'_> {
    fn environment(&self) -> &dyn Environment {
        self.environment
    }

    fn check_variable(&self, name: &str) -> Result<(), String> {
        if self.reading.allows(name) {
            return Ok(());
        }
        Err(format!("this reader has not allowed the variable {name}; add it to the store's option 'variables'"))
    }

    fn secret(&self, node: &Node, reference: Reference) -> Result<Node, String> {
        let not_allowed = "this reader has not allowed secret references; see the store's option 'secrets'";
        let backends = self.reading.secrets.as_ref().ok_or(not_allowed)?;
        let Reference { address, default } = reference;
        let answer = match (backends.iter().find(|backend| backend.scheme() == address.scheme), self.layer) {
            (Some(_), Some(layer)) => {
                let address = Address { scheme: private_scheme(&address.scheme, layer), ..Address::clone(&address) };
                let reference = Reference { address: address.into(), default };
                return Ok(Secret::Written(reference.into()).mark(node, node.value.clone()));
            }
            (Some(backend), None) => {
                backend.0.read(&address).and_then(|stored| stored.answer(address.field.as_deref()))
            }
            (None, _) if address.scheme == "env" => {
                self.check_variable(&address.path).map(|()| read_variable(&address, self.environment))?
            }
            (None, _) => Err(Miss::Absent(format!("no secret source has the scheme '{}'", address.scheme))),
        };
        let value = match (answer, default) {
            (Ok(found), _) => found.value,
            (Err(Miss::Absent(_)), Some(default)) => default.into(),
            (Err(miss), _) => return Err(format!("{}, for the secret {address}", miss.into_parts().1)),
        };
        Ok(Secret::Stored.mark(node, value))
    }
}

/// A handle's variables.
pub(super) type Variables = Arc<dyn Environment + Send + Sync>;
