//! A flag in flagd's format.

use super::{Compiler, shared::has_secret, structured};
use crate::{
    Map, Value,
    convert::mismatch,
    flags::targeting::{Rule, Serve, Style, Targeting},
};

/// The key in a flag's metadata, or in its file's, that chooses how `fractional` hashes.
const HASHING: &str = "fractionalHashing";

impl Compiler<'_> {
    pub(super) fn flagd_flag(&mut self, key: &str, fields: &Map) -> Targeting {
        let state = fields.get("state").and_then(Value::as_str);
        let style = match state {
            Some("ENABLED") => Style::Flagd,
            Some("DISABLED") => Style::DisabledFlagd,
            _ => {
                self.in_field("state", |compiler| compiler.refuse::<()>("expected ENABLED or DISABLED".into()));
                Style::Flagd
            }
        };
        let mut targeting = Targeting { key: key.into(), ..self.with_variants(fields, style, "defaultVariant") };
        targeting.written.state = state.map(String::from);
        targeting.written.targeting = fields.get("targeting").map(structured);
        let logic = self.in_field("targeting", |compiler| match targeting.written.targeting.as_ref()? {
            Value::Map(rule) if rule.is_empty() => None,
            rule @ (Value::Map(_) | Value::Null) => compiler.logic(rule),
            other => compiler.refuse(mismatch("a JsonLogic rule", other)),
        });
        targeting.rules.extend(logic.map(|logic| Rule { when: None, serve: Serve::Named(logic) }));
        let own = fields.get("metadata").map(structured).unwrap_or_default();
        let own = self.in_field("metadata", |compiler| compiler.metadata(&own, true));
        let all: Map = self.file_metadata().iter().chain(own.iter()).map(|(key, value)| (key, value.clone())).collect();
        targeting.hashes_text = all.get(HASHING).and_then(Value::as_str) == Some("text");
        (targeting.written.metadata, targeting.metadata) = (own, all);
        targeting
    }

    /// In a file that holds more than flags, `metadata` may be the application's, so it is not refused or passed on.
    fn file_metadata(&mut self) -> Map {
        if self.file_metadata.is_none() {
            let sources = self.sources;
            let (source, is_flagd_file) = (&sources.metadata, sources.is_flagd_file);
            let all = self.elsewhere(source, |compiler| compiler.metadata(&source.node.value, is_flagd_file));
            let kept = all.entries().iter().filter(|it| (is_flagd_file || it.key == HASHING) && !has_secret(&it.node));
            self.file_metadata = Some(Map::from_distinct(kept.cloned()));
        }
        self.file_metadata.clone().unwrap_or_default()
    }

    fn metadata(&mut self, value: &Value, is_flagd: bool) -> Map {
        let metadata = if is_flagd { self.map(value, "a map") } else { value.as_map().cloned().unwrap_or_default() };
        for (key, value) in metadata.iter() {
            self.in_field(key, |compiler| match value {
                _ if key == HASHING && !matches!(value.as_str(), Some("cbor" | "text")) => {
                    compiler.refuse("expected cbor or text".into())
                }
                Value::Null | Value::List(_) | Value::Map(_) if is_flagd => {
                    compiler.refuse(mismatch("a string, a number or a boolean", value))
                }
                _ => {}
            });
        }
        metadata
    }
}
