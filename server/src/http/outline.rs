//! The lines on which the parts of a YAML text start, so that an editor can point at a faulty field.

use dagstack_values::parse;

/// A field or an item of a YAML text, and where it starts.
#[derive(Debug, serde::Serialize)]
pub struct OutlinePart {
    /// `None` in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    line: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<OutlinePart>,
}

/// The parts of a text that `parse_value` has read, or that `format_value` has written.
pub fn outline(text: &str) -> Vec<OutlinePart> {
    fn parts(outline: &parse::Outline, breaks: &[usize]) -> Vec<OutlinePart> {
        let part = |child: &parse::Child| OutlinePart {
            key: child.key.as_deref().map(String::from),
            line: breaks.partition_point(|at| *at < child.lead.start) + 1,
            parts: parts(&child.node, breaks),
        };
        outline.children.iter().map(part).collect()
    }
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    parse::Outline::of(text).map(|outline| parts(&outline, &breaks)).unwrap_or_default()
}
