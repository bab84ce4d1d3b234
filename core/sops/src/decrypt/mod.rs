//! From a file's own layout to its plain text.

mod age;
mod data_key;
mod identities;
mod shamir;
mod values;

use dagstack_values::{
    Format, List, Map, Reason, Result, Value,
    layer::Origin,
    parse::sops,
    secret::Secret,
    tree::{Entry, Node, Position},
};
use serde_json::Value as Json;
use values::Decrypter;

use crate::KeyVariables;

/// Deeper than any name that SOPS gives a line of its own.
const METADATA_DEPTH: usize = 8;

pub fn document(origin: &Origin, root: &Node, format: Format, variables: &KeyVariables) -> Result<Node> {
    let section = sops::metadata(root).expect("the document was recognised by it");
    let metadata = serde_json::to_value(&section.value).expect("every key is a string");
    let mut decrypter = Decrypter::new(origin, section.position, &metadata, variables)?;
    let entries = root.value.as_map().map_or(&[][..], Map::entries).iter().filter(|entry| entry.key != "sops");
    let plain = decrypter.node(&root.with_value(Map::from_distinct(entries.cloned()).into()));
    decrypter.verify()?;
    Ok(if format == Format::Yaml { sops::with_merges(&plain) } else { plain })
}

/// Gives the lines that `sops decrypt` prints. SOPS splits a line at its first `=`, and knows no quotes.
pub fn dotenv(origin: &Origin, text: &str, variables: &KeyVariables) -> Result<Node> {
    // A value may end in a carriage return, but SOPS's own lines do so only if git has changed every line's end.
    let is_converted = text.split('\n').any(|line| line.starts_with("sops_mac=") && line.ends_with('\r'));
    let (mut metadata, mut metadata_at, mut entries) = (Json::Null, None, Vec::new());
    for (line, number) in text.split('\n').zip(1..) {
        let line = line.strip_suffix('\r').filter(|_| is_converted).unwrap_or(line);
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        let position = Position { line: number, column: 1 };
        let Some((name, value)) = line.split_once('=') else {
            return Err(origin.fault_at(position, Reason::ParseError, "expected NAME=value, as SOPS writes each line"));
        };
        let value = value.replace("\\n", "\n");
        match name.strip_prefix("sops_") {
            Some(flat_name) => {
                metadata_at.get_or_insert(position);
                unflatten(&mut metadata, flat_name, value);
            }
            None => entries.push(Entry { key: name.into(), node: Node::at(value.into(), position) }),
        }
    }
    let metadata_at = metadata_at.ok_or_else(|| origin.fault(Reason::ParseError, sops::NO_SECTION))?;
    let mut decrypter = Decrypter::new(origin, metadata_at, &metadata, variables)?;
    let line = |entry: &Entry| {
        let plain = decrypter.entry(entry);
        let value = plain.value.as_str().map_or_else(|| values::printed(&plain), |text| text.replace('\n', "\\n"));
        let line = Node::at(format!("{}={value}", entry.key).into(), plain.position);
        if plain.secret().is_some() { Secret::Stored.mark(&line, line.value.clone()) } else { line }
    };
    let lines = List::from_nodes(entries.iter().map(line));
    decrypter.verify().map(|()| Value::List(lines).into())
}

/// Puts a value at a name such as `age__list_0__map_enc`. A list becomes a map by its indices.
fn unflatten(metadata: &mut Json, flat_name: &str, value: String) {
    let steps = flat_name.split("__map_").flat_map(|part| part.split("__list_")).take(METADATA_DEPTH);
    let place = steps.fold(metadata, |place, step| {
        if !place.is_object() {
            *place = Json::Null;
        }
        &mut place[step]
    });
    *place = value.into();
}
