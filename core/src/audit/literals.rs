//! Finds secrets that are written in a file. It is narrower than masking, where a false alarm costs little.

use super::{Code, Finding, Lint, spelling::words};
use crate::{
    Value, has_interpolation,
    inspect::children,
    is_secret_field,
    layer::Origin,
    path::Segment,
    tree::{Node, Position},
};

/// A key that ends in one of these describes a secret without holding it: `secretName`, `password_min_length`.
const DESCRIPTIONS: [&str; 14] =
    ["name", "names", "namespace", "ref", "file", "path", "dir", "url", "length", "type", "ttl", "header", "env", "id"];

/// A `key` after one of these is no credential: `partition_key`, `publicKey`.
const HARMLESS_KEYS: [&str; 8] = ["public", "primary", "foreign", "partition", "sort", "routing", "cache", "topology"];

pub(super) fn lint(root: &Node, origin: &Origin, findings: &mut Vec<Finding>) {
    Search { origin, findings, path: Vec::new(), reported: Default::default() }.node(root);
}

struct Search<'a> {
    origin: &'a Origin,
    findings: &'a mut Vec<Finding>,
    path: Vec<Segment>,
    reported: foldhash::HashSet<Position>,
}

impl Search<'_> {
    fn node(&mut self, node: &Node) {
        for (step, child) in children(&node.value) {
            self.path.push(step);
            self.node(child);
            self.path.pop();
        }
        let Some(key) = self.path.iter().rev().find_map(Segment::as_key) else { return };
        if !node.value.is_container()
            && holds_a_secret(key)
            && could_be_a_secret(&node.value)
            && self.reported.insert(node.position)
        {
            let mut name = words(key);
            if let (1, Some(parent)) = (name.len(), self.path.iter().rev().filter_map(Segment::as_key).nth(1)) {
                name.splice(..0, words(parent));
            }
            let name = name.join("_").to_ascii_uppercase();
            let code = Code::Warning(Lint::LiteralSecret);
            let finding = Finding::new(code, &self.path, "this looks like a secret, and it is written in the file")
                .help(format!("take it from a variable, as in ${{{name}}}"));
            self.findings.push(finding.at(self.origin.place(node.position, &[])));
        }
    }
}

fn holds_a_secret(key: &str) -> bool {
    is_secret_field(key)
        && match words(key).as_slice() {
            [.., kind, last] if last == "key" => !HARMLESS_KEYS.contains(&kind.as_str()),
            [.., last] => !DESCRIPTIONS.contains(&last.as_str()),
            [] => false,
        }
}

fn could_be_a_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && !has_interpolation(text) && !is_file_path(text),
        _ => matches!(value, Value::Int(_) | Value::Float(_)),
    }
}

/// Base64 may start with a slash too, but it has no dot, and seldom goes without a capital.
fn is_file_path(text: &str) -> bool {
    ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start))
        && (text.contains('.') || !text.contains(char::is_uppercase))
}
