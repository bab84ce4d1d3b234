//! Flags, as the command line and the server show them.

use dagstack_config::{
    Environment, FlagDefinition, FlagReader, FlagReason, FlagSnapshot, MASKED_PLACEHOLDER, Map, Reader, Result, Value,
};
use dagstack_engine::live::{Host, Loaded, Notice, SourceIndex, SubscriptionId};
use serde::Serialize;

#[derive(Serialize)]
pub struct Listed {
    pub key: String,
    #[serde(flatten)]
    pub definition: FlagDefinition,
}

#[derive(Serialize)]
pub struct Answer {
    /// `None` where a program would get the default in its code.
    pub value: Option<Value>,
    /// Left out where it is only `on` for true or `off` for false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub reason: FlagReason,
    /// `None` without a customer, and in a flag of flagd's.
    pub bucket: Option<u32>,
    /// The index of the rule that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<usize>,
    /// Why each rule before it did not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_rules: Vec<String>,
    /// The attributes that the flag reads, and that were not given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_attributes: Vec<String>,
}

/// The host of a configuration that is read once, and so is never asked for anything.
struct Idle;

impl Host for Idle {
    fn environment(&self, _: SourceIndex) -> &dyn Environment {
        &[("", ""); 0]
    }

    fn validate(&self, _: SubscriptionId, _: &Reader) -> Result<()> {
        Ok(())
    }

    fn notify(&self, _: Notice) {}
}

/// The flags at `path` of a configuration that is not watched.
pub fn section(loaded: &Loaded, path: &str) -> Result<FlagReader> {
    loaded.engine.flags(path, &Idle)
}

pub fn listed(flags: &FlagSnapshot) -> Vec<Listed> {
    flags.list().map(|(key, definition)| Listed { key: key.into(), definition }).collect()
}

impl Listed {
    /// Takes the variants, rules and metadata that hold a secret from `masked`, the same flag as it may be shown.
    pub fn mask(&mut self, masked: &Value) {
        let hidden = |name| Some(field(masked, name)).filter(|part| holds_mask(part));
        let FlagDefinition { variants, rules, targeting, metadata, .. } = &mut self.definition;
        for (name, map) in [("variants", variants), ("metadata", metadata)] {
            if let Some(hidden) = hidden(name) {
                *map = hidden.as_map().cloned().unwrap_or_default();
            }
        }
        if let Some(hidden) = hidden("rules") {
            *rules = hidden.as_list().iter().flat_map(|rules| rules.iter().cloned()).collect();
        }
        if let Some(hidden) = hidden("targeting") {
            *targeting = Some(hidden.clone());
        }
    }
}

impl Answer {
    pub fn of(flags: &FlagSnapshot, key: &str, customer_id: &str, attributes: &Map) -> Result<Answer> {
        let explained = flags.explain(key, customer_id, attributes)?;
        let value = explained.answer.value;
        let says_nothing =
            |name: &str| matches!((name, &value), ("on", Some(Value::Bool(true))) | ("off", Some(Value::Bool(false))));
        Ok(Answer {
            variant: explained.answer.variant.filter(|name| !says_nothing(name)).map(Into::into),
            value,
            reason: explained.answer.reason,
            bucket: explained.bucket,
            rule: explained.answer.rule,
            skipped_rules: explained.skipped_rules,
            missing_attributes: explained.missing_attributes.into_iter().map(Into::into).collect(),
        })
    }

    /// Takes a value that holds a secret from `masked`, the flag as it may be shown.
    pub fn mask(&mut self, masked: &Value) {
        if let Some(shown) = self.variant.as_ref().and_then(|name| hidden_part(masked, "variants", name)) {
            self.value = Some(shown.clone());
        }
    }
}

/// One of a masked flag's variants or of its metadata, if that holds a secret.
pub fn hidden_part<'a>(masked: &'a Value, group: &str, name: &str) -> Option<&'a Value> {
    let group = field(masked, group);
    // A group that is written as one text is masked as one.
    Some(if group.is_container() { field(group, name) } else { group }).filter(|part| holds_mask(part))
}

/// Null if there is none.
pub fn field<'a>(map: &'a Value, name: &str) -> &'a Value {
    map.as_map().and_then(|map| map.get(name)).unwrap_or(&Value::Null)
}

pub fn holds_mask(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(MASKED_PLACEHOLDER))
        || value.children().any(|child| holds_mask(&child.value))
}
