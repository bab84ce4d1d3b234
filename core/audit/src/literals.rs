//! Finds secrets that are written in a file. Of what masking hides, it reports only what is a secret
//! beyond doubt, because a false alarm fails a build.

use dagstack_values::{
    Value, has_interpolation,
    inspect::children,
    layer::Origin,
    mask::{Cover, Masking, is_file_path},
    path::Segment,
    tree::{Node, Position},
    vocabulary::words,
};

use crate::{Code, Finding, Lint};

pub(super) fn lint(root: &Node, origin: &Origin, masking: &Masking, findings: &mut Vec<Finding>) {
    Search { origin, findings, path: Vec::new(), reported: Default::default() }.node(root, &masking.root());
}

struct Search<'a> {
    origin: &'a Origin,
    findings: &'a mut Vec<Finding>,
    path: Vec<Segment>,
    reported: foldhash::HashSet<Position>,
}

impl Search<'_> {
    fn node(&mut self, node: &Node, cover: &Cover<'_>) {
        for ((step, _), (cover, child)) in children(&node.value).zip(cover.children(&node.value)) {
            self.path.push(step);
            self.node(child, &cover);
            self.path.pop();
        }
        let Some(key) = cover.secret_name().filter(|_| node.secret().is_none()) else { return };
        if cover.hides(&node.value) && could_be_a_secret(&node.value) && self.reported.insert(node.position) {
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

fn could_be_a_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && !has_interpolation(text) && !is_file_path(text),
        _ => matches!(value, Value::Int(_) | Value::Float(_)),
    }
}
