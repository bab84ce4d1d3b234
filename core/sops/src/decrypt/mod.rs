//! From a file's own layout to its plain text.

mod age;
mod comments;
mod data_key;
mod identities;
mod rules;
mod shamir;
mod values;

use std::collections::BTreeMap;

use comments::Layout;
use dagstack_values::{
    Format, List, Map, Reason, Result, Value,
    layer::Origin,
    parse::{dotenv::Dotenv, sops},
    secret::Secret,
    tree::{Entry, Node, Position},
};
use serde_json::Value as Json;
use values::Decrypter;

use crate::{KeyVariables, refusal::Refusal};

/// Deeper than any name that SOPS gives a line of its own.
const METADATA_DEPTH: usize = 8;

const APPENDED: &str = "an empty value stands after SOPS's own section, where SOPS writes none";
const REPEATED: &str = "this line is not encrypted, and replaces the value of an earlier line with the same name";

pub fn document(
    origin: &Origin,
    root: &Node,
    format: Format,
    text: &str,
    variables: &KeyVariables,
) -> Result<Node, Refusal> {
    let documents = root.value.as_list().map_or(std::slice::from_ref(root), List::nodes);
    let section = sops::metadata(&documents[0]).expect("the document was recognised by it");
    let metadata = serde_json::to_value(&section.value).expect("every key is a string");
    let layout = if format == Format::Yaml { Layout::Yaml(text) } else { Layout::Json };
    let mut decrypter = Decrypter::new(origin, section.position, &metadata, layout, variables)?;
    // One MAC covers all the documents.
    let plain = sops::united(documents.iter().map(|root| decrypted(root, format, &mut decrypter)));
    match (decrypter.verified(plain), documents.get(1)) {
        (Ok(plain), Some(second)) => {
            let error = origin.fault_at(second.position, Reason::ParseError, sops::SECOND_DOCUMENT);
            Err(Refusal { error, salvaged: Some(plain) })
        }
        (outcome, _) => outcome,
    }
}

fn decrypted(root: &Node, format: Format, decrypter: &mut Decrypter<'_>) -> Node {
    let entries = root.value.as_map().map_or(&[][..], Map::entries).iter();
    let mut appended = entries.clone().skip_while(|entry| entry.key != "sops").skip(1);
    if let Some(entry) = appended.find(|entry| has_empty_value(&entry.node)) {
        decrypter.refuse(&entry.node, APPENDED);
    }
    let entries = entries.filter(|entry| entry.key != "sops");
    let plain = decrypter.node(&root.with_value(Map::from_distinct(entries.cloned()).into()));
    if format == Format::Yaml { sops::with_merges(&plain) } else { plain }
}

/// SOPS does not encrypt such a value, and it adds nothing to the MAC.
fn has_empty_value(node: &Node) -> bool {
    match &node.value {
        value if value.is_container() => value.children().next().is_none() || value.children().any(has_empty_value),
        value => matches!(value, Value::Null) || value.as_str() == Some(""),
    }
}

/// Gives the lines that `sops decrypt` prints. SOPS splits a line at its first `=`, and knows no quotes.
pub fn dotenv(origin: &Origin, text: &str, variables: &KeyVariables) -> Result<Node, Refusal> {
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
            return Err(origin
                .fault_at(position, Reason::ParseError, "expected NAME=value, as SOPS writes each line")
                .into());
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
    let mut decrypter = Decrypter::new(origin, metadata_at, &metadata, Layout::Dotenv(text), variables)?;
    let mut was_encrypted = BTreeMap::new();
    let line = |entry: &Entry| {
        let plain = decrypter.entry(entry);
        let value = plain.value.as_str().map_or_else(|| values::printed(&plain), |text| text.replace('\n', "\\n"));
        let line = Node::at(format!("{}={value}", entry.key).into(), plain.position);
        let (is_encrypted, is_empty) = (plain.secret().is_some(), has_empty_value(&entry.node));
        // To SOPS, `export A` and `A` are two names.
        for assignment in Dotenv::new(line.value.as_str().unwrap_or_default()).assignments().flatten() {
            let earlier = was_encrypted.insert(assignment.name.to_owned(), is_encrypted);
            if !is_encrypted && earlier.is_some_and(|was_encrypted| was_encrypted || is_empty) {
                decrypter.refuse(&line, REPEATED);
            }
        }
        if is_empty && line.position.line > metadata_at.line {
            decrypter.refuse(&line, APPENDED);
        }
        if is_encrypted { Secret::Stored.mark(&line, line.value.clone()) } else { line }
    };
    let lines = List::from_nodes(entries.iter().map(line));
    decrypter.verified(Value::List(lines).into())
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
