//! An entry's JSON Schema, compiled once however often it is read.

use std::{cell::RefCell, fmt, sync::Arc};

use arc_swap::ArcSwapOption;
use dagstack_values::{Value, json::exact, schema::Schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Result, StoreError, StoreErrorCode, spelling};

/// Schemas that a thread remembers.
const REMEMBERED: usize = 256;

/// A JSON Schema, with its properties in the order written.
#[derive(Clone)]
pub struct EntrySchema(Arc<Inner>);

struct Inner {
    text: Arc<str>,
    value: Value,
    compiled: Compiled,
    for_a_section: Compiled,
}

/// No thread waits for another to compile it, since a forked child would wait for ever.
#[derive(Default)]
struct Compiled(ArcSwapOption<Schema>);

impl Compiled {
    fn get(
        &self,
        text: &str,
        compile: fn(serde_json::Value) -> dagstack_values::Result<Schema>,
    ) -> Result<Arc<Schema>> {
        if let Some(known) = self.0.load_full() {
            return Ok(known);
        }
        let compiled = compile(
            serde_json::from_str(text)
                .map_err(|error| StoreError::new(StoreErrorCode::SchemaInvalid, error.to_string()))?,
        );
        let compiled =
            Arc::new(compiled.map_err(|error| StoreError::new(StoreErrorCode::SchemaInvalid, error.details()))?);
        self.0.store(Some(compiled.clone()));
        Ok(compiled)
    }
}

thread_local! {
    static KNOWN: RefCell<foldhash::HashMap<Arc<str>, EntrySchema>> = RefCell::default();
}

impl EntrySchema {
    /// The schema itself.
    pub fn value(&self) -> &Value {
        &self.0.value
    }

    pub(super) fn of(value: &Value) -> serde_json::Result<EntrySchema> {
        EntrySchema::of_text(&exact::to_string(&spelling::of_long_integers_only(value)))
    }

    pub(super) fn of_text(text: &str) -> serde_json::Result<EntrySchema> {
        KNOWN.with_borrow_mut(|known| {
            if let Some(schema) = known.get(text) {
                return Ok(schema.clone());
            }
            let schema = EntrySchema(Arc::new(Inner {
                text: text.into(),
                value: exact::from_slice(text.as_bytes())?,
                compiled: Compiled::default(),
                for_a_section: Compiled::default(),
            }));
            if known.len() == REMEMBERED {
                known.clear();
            }
            known.insert(schema.0.text.clone(), schema.clone());
            Ok(schema)
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.0.text
    }

    pub(super) fn compiled(&self) -> Result<Arc<Schema>> {
        self.0.compiled.get(self.text(), Schema::for_store)
    }

    /// As a reader's `get_section` understands it.
    pub(super) fn as_for_a_section(&self) -> Result<Arc<Schema>> {
        self.0.for_a_section.get(self.text(), Schema::new)
    }
}

impl PartialEq for EntrySchema {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl fmt::Debug for EntrySchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntrySchema").finish_non_exhaustive()
    }
}

impl Serialize for EntrySchema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EntrySchema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        EntrySchema::of(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
