//! Gives the numbers in a document the text that a value has for them. The other edits compare values alone.

use dagstack_values::{
    Value,
    inspect::to_inline,
    json::exact::kept_spelling,
    parse::{Outline, Style},
    tree::Node,
};

use super::{ROUNDS, YamlEditor, value_of};
use crate::spelling::{are_alike, has_spelling};

/// `text` holds a value equal to `wanted`. `None` if no edit would do.
pub(super) fn respelled(mut text: String, wanted: &Value) -> Option<String> {
    for _ in 0..ROUNDS {
        let written = value_of(&text)?;
        let mut edits = Vec::new();
        if has_spelling(&written) || has_spelling(wanted) {
            collect(&Outline::of(&text)?, &written.clone().into(), &wanted.clone().into(), &mut edits);
        }
        if edits.is_empty() {
            return are_alike(&written, wanted).then_some(text);
        }
        let mut editor = YamlEditor::new(&text);
        edits.into_iter().for_each(|(range, number)| editor.replace(range, number));
        text = editor.finish();
    }
    None
}

fn collect(outline: &Outline, written: &Node, wanted: &Node, edits: &mut Vec<(std::ops::Range<usize>, String)>) {
    if !wanted.value.is_container() && outline.style == Style::Inline && kept_spelling(written) != kept_spelling(wanted)
    {
        let text = wanted.spelling().map_or_else(|| to_inline(&wanted.value), ToString::to_string);
        edits.push((outline.range.clone(), text));
    }
    for (at, child) in outline.children.iter().enumerate() {
        let [written, wanted] = [written, wanted].map(|node| match &child.key {
            Some(key) => node.value.as_map()?.node(key),
            None => node.value.as_list()?.nodes().get(at),
        });
        if let (Some(written), Some(wanted)) = (written, wanted) {
            collect(&child.node, written, wanted, edits);
        }
    }
}
