//! Each entry's flags, compiled once for each change.

use std::{collections::HashMap, sync::Arc};

use dagstack_config::{FlagDefinition, FlagSnapshot, Map, Text, Value, store::StoreErrorCode};
use dagstack_store::admin::is_flag_entry;

use super::{
    App,
    reads::Freshness,
    reply::{Refusal, rendered},
};
use crate::{
    flags::{field, hidden_part},
    stored_flags::StoredFlags,
};

pub struct FlagEntry {
    /// Whether the store counts it as an entry of flags.
    pub holds_flags: bool,
    pub flags: Result<StoredFlags, String>,
    /// The value as it may be shown.
    pub masked: Value,
    /// Only for the flags that have variants.
    pub variants: HashMap<Text, Variants>,
}

/// What is known of one flag's variants before any is served.
pub struct Variants {
    /// The names of those that hold a secret.
    pub hidden: Vec<Text>,
    pub has_fraction: bool,
    /// The flag's metadata, less any secret.
    pub metadata: Option<Value>,
}

impl Variants {
    fn of(FlagDefinition { variants, metadata, .. }: &FlagDefinition, masked: &Value) -> Variants {
        let hidden = variants.iter().filter(|(name, _)| hidden_part(masked, "variants", name).is_some());
        let shown = metadata.iter().filter(|(name, _)| hidden_part(masked, "metadata", name).is_none());
        let shown: Map = shown.map(|(name, value)| (name, value.clone())).collect();
        Variants {
            hidden: hidden.map(|(name, _)| name.into()).collect(),
            has_fraction: variants.iter().any(|(_, value)| matches!(value, Value::Float(_))),
            metadata: (!shown.is_empty()).then_some(Value::Map(shown)),
        }
    }
}

/// `None` if there is no such entry.
pub async fn get(app: &Arc<App>, id: &str, freshness: Freshness) -> Result<Option<Arc<FlagEntry>>, Refusal> {
    app.flag_entries.get(app, id, freshness, read).await
}

fn read(app: &App, id: &str) -> Result<(Option<Arc<FlagEntry>>, usize), Refusal> {
    let entry = match app.store.entry(id) {
        Err(error) if error.code == StoreErrorCode::NotFound => return Ok((None, 0)),
        entry => entry?,
    };
    let (flags, masked) = (StoredFlags::of(&entry), app.store.masked(id, &entry.value, entry.summary.schema.as_ref()));
    let snapshots = flags
        .iter()
        .flat_map(|flags| flags.unreadable.values().filter_map(|flag| flag.remains.as_ref()).chain([&flags.readable]));
    let with_variants = snapshots.flat_map(FlagSnapshot::list).filter(|(_, flag)| !flag.variants.is_empty());
    let variants = with_variants.map(|(key, flag)| (key.into(), Variants::of(&flag, field(&masked, key)))).collect();
    let (holds_flags, bytes) = (is_flag_entry(id, &entry.summary.metadata), rendered(&entry.value).len());
    Ok((Some(Arc::new(FlagEntry { holds_flags, flags, masked, variants })), bytes))
}
