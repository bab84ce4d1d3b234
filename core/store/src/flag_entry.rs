//! What is special about an entry that holds feature flags.

use dagstack_values::{FromValue, Map, Value, flags::with_ids_as_text};

use crate::{
    admission,
    storage::{Content, Current},
};

/// The metadata's `kind` decides, and without one the id does.
pub(super) fn holds_flags(id: &str, content: &Content) -> bool {
    content.metadata.as_map().and_then(|metadata| metadata.get("kind")?.as_str()).unwrap_or(id) == "flags"
}

/// A record is JSON, in which the customer id `007` would be `7`.
pub(super) fn with_written_ids(value: &Value) -> Value {
    with_ids_as_text(value).unwrap_or_else(|| value.clone())
}

/// The content in force with the kills of a refused edit, if that has any new one. A mistake elsewhere in a file
/// must not keep a flag on.
pub(super) fn with_refused_kills(id: &str, current: &Current) -> Option<Content> {
    let content = current.live().map(|record| &record.content).filter(|content| holds_flags(id, content))?;
    let (flags, refused) = (content.value.as_map()?, current.refused.as_ref()?.as_map()?);
    let is_killed = |flag: &Value| flag.as_map().and_then(|flag| bool::from_value(flag.get("killed")?)) == Some(true);
    let value = Value::Map(flags.with_nodes(|_, flag| {
        if is_killed(&flag.node.value) || !refused.get(&flag.key).is_some_and(is_killed) {
            return flag.node.clone();
        }
        let fields = flag.node.value.as_map().into_iter().flat_map(Map::iter).map(|(key, value)| (key, value.clone()));
        Value::Map(fields.chain([("killed", true.into())]).collect()).into()
    }));
    Some(Content { value, ..content.clone() })
        .filter(|killed| killed != content && admission::check(id, killed, current.live_schema(), current).is_ok())
}
