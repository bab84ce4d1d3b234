//! Reads what it can of well-formed text that the composer refuses, since that may hold a flag's kill.

use granit_parser::{Event, Parser};
use indexmap::IndexMap;

use super::{Format, decode, escape_references, json, scalar, syntax};
use crate::{
    FromValue, List, Map, Text,
    flag_fields::KILLED,
    limits::{self, Weight},
    tree::{Entry, Node, Position},
};

/// Deeper than a tree may be, so that the rest of a document that is too deep can be read.
const PARSER_DEPTH: usize = 255;

/// Tags are ignored, and duplicate keys and documents are merged. What has no place in a tree is left out.
/// `None` if the text is not well-formed, or has no map at the top.
pub fn salvage(bytes: &[u8], format: Format) -> Option<Node> {
    let text = decode(bytes).ok()?;
    let text = match format {
        Format::Yaml => text,
        Format::Json => json::without_comments(&text).ok()?.into_owned().into(),
        Format::Toml => return super::toml::salvage(&text),
    };
    let escaped = |hides_references| read(&escape_references::escape(&text, hides_references)?, format, true);
    read(&text, format, false).or_else(|| escaped(false)).or_else(|| escaped(true))
}

#[derive(Clone, Default)]
struct Piece {
    node: Node,
    /// A scalar as written, for use as a key.
    text: Option<Text>,
    weight: Weight,
    height: usize,
}

/// A map's children are its keys and values in turn.
struct Open {
    is_map: bool,
    anchor_id: usize,
    position: Position,
    children: Vec<Piece>,
}

fn read(text: &str, format: Format, is_escaped: bool) -> Option<Node> {
    let options = granit_parser::options! { flow_nesting_limit: PARSER_DEPTH, block_nesting_limit: PARSER_DEPTH };
    let (mut open, mut root) = (Vec::<Open>::new(), None);
    let (mut anchors, mut aliased) = (foldhash::HashMap::<usize, Piece>::default(), Weight::default());
    for next in Parser::new_from_str_with_options(text, options) {
        let (mut event, span) = next.ok()?;
        let position = syntax::position(&span.start);
        if is_escaped && let Event::Scalar { value, .. } = &mut event {
            *value = escape_references::restore(value).into();
        }
        if format == Format::Json {
            json::check(&event, open.last().is_some_and(|last| last.is_map && last.children.len() % 2 == 0)).ok()?;
        }
        let (piece, anchor_id) = match &event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let text = if style.is_omitted() { "" } else { &**value };
                let value =
                    if style.is_plain() || style.is_omitted() { scalar::resolve_plain(text) } else { text.into() };
                let weight = Weight { nodes: 1, bytes: text.len() };
                (Piece { node: Node::at(value, position), text: Some(text.into()), weight, height: 0 }, *anchor_id)
            }
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(Open { is_map, anchor_id: *anchor_id, position, children: Vec::new() });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let closed = open.pop()?;
                (closed.finish(), closed.anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let piece = anchors.get(anchor_id).cloned().unwrap_or_default();
                aliased.add(piece.weight);
                (if aliased.check_added("aliases").is_ok() { piece } else { Piece::default() }, 0)
            }
            _ => continue,
        };
        let piece = if open.len() + piece.height > limits::DEPTH { Piece::default() } else { piece };
        if anchor_id != 0 {
            anchors.insert(anchor_id, piece.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(piece),
            None if piece.node.value.as_map().is_some() => {
                root = Some(root.map_or_else(|| piece.node.clone(), |root| united("", &root, &piece.node)));
            }
            None => {}
        }
    }
    root
}

impl Open {
    fn finish(&self) -> Piece {
        let value = match self.is_map {
            true => self.map().into(),
            false => List::from_nodes(self.children.iter().map(|child| child.node.clone())).into(),
        };
        let mut weight = Weight { nodes: 1, bytes: 0 };
        self.children.iter().for_each(|child| weight.add(child.weight));
        let height = 1 + self.children.iter().map(|child| child.height).max().unwrap_or(0);
        Piece { node: Node::at(value, self.position), text: None, weight, height }
    }

    fn map(&self) -> Map {
        let pairs = self.children.chunks_exact(2).filter_map(|pair| Some((pair[0].text.as_ref()?, &pair[1].node)));
        let (merges, own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.as_str() == "<<");
        let merged =
            merges.iter().flat_map(|(_, node)| node.value.as_list().map_or(std::slice::from_ref(*node), List::nodes));
        let brought = merged.filter_map(|node| node.value.as_map()).flat_map(Map::entries).cloned();
        Map::keeping_first(distinct(own.into_iter()).chain(brought))
    }
}

fn distinct<'a>(pairs: impl Iterator<Item = (&'a Text, &'a Node)>) -> impl Iterator<Item = Entry> {
    let mut nodes = IndexMap::<Text, Node>::new();
    for (key, node) in pairs {
        nodes.entry(key.clone()).and_modify(|first| *first = united(key, first, node)).or_insert_with(|| node.clone());
    }
    nodes.into_iter().map(|(key, node)| Entry { key, node })
}

/// One node for a key that is written twice. A kill in either of them stays.
pub(super) fn united(key: &str, first: &Node, second: &Node) -> Node {
    match (first.value.as_map(), second.value.as_map()) {
        (Some(a), Some(b)) => {
            let pairs = a.entries().iter().chain(b.entries()).map(|entry| (&entry.key, &entry.node));
            first.with_value(Map::keeping_first(distinct(pairs)).into())
        }
        (Some(_), None) => first.clone(),
        _ if key == KILLED && bool::from_value(&first.value) == Some(true) => first.clone(),
        _ => second.clone(),
    }
}
