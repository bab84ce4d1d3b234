//! flagd also takes its flags as a list, each with a `key`.

use crate::{
    Map, Value,
    flag_fields::is_flagd_flag,
    tree::{Entry, Node},
};

/// A flagd file's list of flags as the map of them, so that layers and kills find each flag by its key. Any other
/// tree is left as it is.
pub fn with_flags_by_key(root: Node) -> Node {
    let keyed = |flag: &Node| {
        let fields = flag.value.as_map().filter(|fields| is_flagd_flag(fields) && fields.get("variants").is_some())?;
        let others = Map::from_distinct(fields.entries().iter().filter(|field| field.key != "key").cloned());
        Some(Entry { key: fields.get("key")?.as_str()?.into(), node: flag.with_value(others.into()) })
    };
    let rewritten = root.value.as_map().and_then(|document| {
        let list = document.get("flags")?.as_list().filter(|list| !list.is_empty())?;
        let flags = Map::from_entries(list.nodes().iter().map(keyed).collect::<Option<Vec<_>>>()?.into_iter()).ok()?;
        Some(document.with_nodes(|_, Entry { key, node }| match key == "flags" {
            true => node.with_value(Value::Map(flags.clone())),
            false => node.clone(),
        }))
    });
    rewritten.map_or_else(|| root.clone(), |document| root.with_value(document.into()))
}
