//! Where each part of a document stands in its text, for editing it in place.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::escape_references;
use crate::Text;

/// To YAML, any other white space is text.
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

pub struct Outline {
    /// In bytes, without any anchor or tag before it, or space and comments after it.
    pub range: Range<usize>,
    pub style: Style,
    pub children: Vec<Child>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A plain or quoted scalar, or an alias.
    Inline,
    /// Text under `|` or `>`.
    BlockText,
    /// No value follows the key or the dash. Its range has any anchor or tag that does.
    Omitted,
    Flow,
    Block,
}

pub struct Child {
    /// `None` in a list.
    pub key: Option<Text>,
    /// The key with its colon, or the dash. In a flow list it is empty, and stands before any anchor or tag.
    pub lead: Range<usize>,
    pub node: Outline,
}

impl Outline {
    /// For text that has been parsed already. `None` if it holds no document.
    pub fn of(text: &str) -> Option<Outline> {
        let escaped = |hides_references| outline(&escape_references::escape(text, hides_references)?, text);
        outline(text, text).or_else(|| escaped(false)).or_else(|| escaped(true))
    }

    pub fn child(&self, key: &str) -> Option<&Child> {
        self.children.iter().find(|child| child.key.as_deref() == Some(key))
    }
}

struct Open {
    node: Outline,
    is_map: bool,
    key: Option<(Text, Range<usize>)>,
}

/// `parsed` has as many characters as `text`, though not as many bytes.
fn outline(parsed: &str, text: &str) -> Option<Outline> {
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let mut open: Vec<Open> = Vec::new();
    let mut root = None;
    for next in Parser::new_from_str(parsed) {
        let (event, span) = next.ok()?;
        let range = *offsets.get(span.start.index())?..*offsets.get(span.end.index())?;
        let end = text[..range.end].trim_end_matches(SPACE).len();
        // Empty text under `|` or `>` is reported at whatever follows it, and so is the missing key of a lone `?`.
        let is_at_next =
            |style| style == Style::BlockText || (style == Style::Omitted && !text[range.start..].starts_with(':'));
        let leaf = |style| Outline {
            range: if is_at_next(style) { range.start.min(end)..end } else { range.start..end.max(range.start) },
            style,
            children: Vec::new(),
        };
        let (node, name) = match &event {
            Event::Scalar { value, style, .. } => (leaf(scalar_style(style)), escape_references::restore(value)),
            Event::Alias { .. } => (leaf(Style::Inline), String::new()),
            Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                let mut node = leaf(if matches!(style, StructureStyle::Flow) { Style::Flow } else { Style::Block });
                let is_map = matches!(event, Event::MappingStart { .. });
                // A list at its key's own indentation is reported from after its first dash.
                if !is_map && node.style == Style::Block && open.last().is_some_and(|parent| parent.is_map) {
                    let line = text[..range.start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
                    node.range.start = mark_after(text, line, '-').unwrap_or(range.start);
                }
                open.push(Open { node, is_map, key: None });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let mut node = open.pop()?.node;
                node.range = match (node.style, node.children.first(), node.children.last()) {
                    (Style::Block, Some(first), Some(last)) => first.lead.start..last.node.range.end,
                    _ => node.range.start..text.len().min(range.start + 1),
                };
                (node, String::new())
            }
            _ => continue,
        };
        match open.last_mut() {
            Some(Open { is_map: true, key: key @ None, .. }) => *key = Some((name.into(), node.range)),
            Some(parent) => adopt(parent, node, text),
            None => root = root.or(Some(node)),
        }
    }
    root
}

fn scalar_style(style: &ScalarStyle) -> Style {
    if style.is_omitted() {
        Style::Omitted
    } else if style.is_plain() || style.is_single_quoted() || style.is_double_quoted() {
        Style::Inline
    } else {
        Style::BlockText
    }
}

fn adopt(parent: &mut Open, mut node: Outline, text: &str) {
    let (start, previous_end) = (parent.node.range.start, parent.node.children.last().map(|last| last.node.range.end));
    let (key, lead) = match parent.key.take() {
        Some((key, range)) => {
            (Some(key), range.start..mark_after(text, range.end, ':').map_or(range.end, |colon| colon + 1))
        }
        None if parent.node.style == Style::Flow => {
            let from = previous_end.map_or(Some(start), |end| mark_after(text, end, ','));
            let at = from.map_or(node.range.start, |from| skip_space(text, from + 1).min(node.range.start));
            (None, at..at)
        }
        None => {
            let from = previous_end.unwrap_or(start);
            let dash = mark_after(text, from, '-').or_else(|| text[..node.range.start].rfind('-')).unwrap_or(from);
            (None, dash..dash + 1)
        }
    };
    if node.style == Style::Omitted {
        let mut rest = &text[lead.end..];
        while let Some(name) = rest.trim_start_matches([' ', '\t']).strip_prefix(['&', '!']) {
            rest = name.trim_start_matches(|c: char| !SPACE.contains(&c) && !",]}".contains(c));
        }
        node.range = lead.end..text.len() - rest.len();
    }
    parent.node.children.push(Child { key, lead, node });
}

/// The offset of `mark`, if only space and comments stand between `from` and it.
fn mark_after(text: &str, from: usize, mark: char) -> Option<usize> {
    Some(skip_space(text, from)).filter(|at| text[*at..].starts_with(mark))
}

/// Comments count as space.
fn skip_space(text: &str, from: usize) -> usize {
    let mut rest = text[from..].trim_start_matches(SPACE);
    while rest.starts_with('#') {
        rest = rest.trim_start_matches(|c| !matches!(c, '\n' | '\r')).trim_start_matches(SPACE);
    }
    text.len() - rest.len()
}
