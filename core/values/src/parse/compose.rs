//! Builds a tree from the parser's events, without recursion: anchors, `<<`, tags and the limits.

use std::borrow::Cow;

use granit_parser::{Event, Parser, ScalarStyle, Tag};

use super::{Document, Fault, Format, Options, escape_references, json, scalar, syntax};
use crate::{
    List, Map, Text, Value,
    limits::{self, Weight},
    mask, numeral,
    path::Segment,
    tree::{CoreTag, Duplicate, Entry, Node, Notes, Position},
};

type Outcome<T = ()> = Result<T, Box<Fault>>;

pub(super) const MERGE_KEY: &str = "<<";
pub const SECOND_DOCUMENT: &str = "a second document starts here; a file holds one, so put each in its own file";

/// A key that waits for its value.
struct Key {
    text: Text,
    position: Position,
    is_merge: bool,
}

/// An open map or list. Its children so far are the tail of the composer's stack, from `start`.
struct Frame {
    is_map: bool,
    start: usize,
    key: Option<Key>,
    /// Where among the entries `<<` stands.
    merge_at: Option<usize>,
    position: Position,
    anchor_id: usize,
    weight_before: Weight,
    height: usize,
}

#[derive(Clone)]
struct Anchored {
    node: Node,
    /// A scalar as written, for use as a key.
    text: Option<Text>,
    weight: Weight,
    height: usize,
}

struct Composer {
    options: Options,
    has_no_break_spaces: bool,
    merges: bool,
    frames: Vec<Frame>,
    entries: Vec<Entry>,
    key_positions: Vec<Position>,
    items: Vec<Node>,
    anchors: foldhash::HashMap<usize, Anchored>,
    weight: Weight,
    aliased: Weight,
    root: Option<Node>,
    /// The documents before `root`, which only a file of SOPS's may have.
    earlier: Vec<Node>,
}

fn parser_options(format: Format) -> granit_parser::Options {
    let limit = limits::DEPTH + 1;
    // YAML limits a key to 1,024 characters. JSON does not, but the parser holds back as much text as it may look ahead.
    let longest_key = if format == Format::Json { 64 * 1024 } else { 1024 };
    granit_parser::options! {
        flow_nesting_limit: limit,
        block_nesting_limit: limit,
        simple_key_max_lookahead: longest_key,
    }
}

/// Whether the parser reads the text to its end.
pub(super) fn is_yaml(text: &str, format: Format) -> bool {
    Parser::new_from_str_with_options(text, parser_options(format)).all(|event| event.is_ok())
}

/// `escaped` says that the text went through [`escape_references::escape`].
pub(super) fn compose(text: &str, options: Options, escaped: bool) -> Outcome<Document> {
    let Composer { root, weight, aliased, .. } = compose_with(text, options, escaped, true)?;
    Ok(Document { root: root.map(|root| root.with_aliases_if(aliased.nodes > 0)), weight })
}

/// Every document of the text, with `<<` left as an ordinary key.
pub(super) fn compose_unmerged(text: &str, options: Options) -> Outcome<Vec<Node>> {
    let Composer { mut earlier, root, .. } = compose_with(text, options, false, false)?;
    earlier.extend(root);
    Ok(earlier)
}

fn compose_with(text: &str, options: Options, escaped: bool, merges: bool) -> Outcome<Composer> {
    let mut composer = Composer {
        options,
        merges,
        has_no_break_spaces: !text.is_ascii() && text.contains('\u{A0}'),
        frames: Vec::with_capacity(8),
        entries: Vec::with_capacity(32),
        key_positions: Vec::with_capacity(32),
        items: Vec::new(),
        anchors: Default::default(),
        weight: Weight::default(),
        aliased: Weight::default(),
        root: None,
        earlier: Vec::new(),
    };
    for next in Parser::new_from_str_with_options(text, parser_options(options.format)) {
        let (mut event, span) = next.map_err(|error| syntax::fault(&error, text))?;
        let position = syntax::position(&span.start);
        if escaped && let Event::Scalar { value, style, .. } = &mut event {
            *value = Cow::Owned(escape_references::restore(value));
            if !style.is_double_quoted() && !style.is_single_quoted() && value.contains(escape_references::needs_quotes)
            {
                return Err(Fault::syntax(syntax::CONTROL_CHARACTER, position));
            }
        }
        if options.format == Format::Json {
            json::check(&event, composer.expects_key()).map_err(|message| Fault::syntax(message, position))?;
        }
        match &event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                composer.scalar(value, style, *anchor_id, tag.as_deref(), position)?;
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                composer.open(CoreTag::Map, *anchor_id, tag.as_deref(), position)?
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                composer.open(CoreTag::Seq, *anchor_id, tag.as_deref(), position)?
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => composer.close()?,
            Event::Alias { anchor_id, .. } => composer.alias(*anchor_id, position)?,
            _ => {}
        }
    }
    Ok(composer)
}

impl Composer {
    #[inline]
    fn expects_key(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.is_map && frame.key.is_none())
    }

    #[inline]
    fn scalar(
        &mut self,
        text: &str,
        style: &ScalarStyle,
        anchor_id: usize,
        tag: Option<&Tag>,
        at: Position,
    ) -> Outcome {
        let text = if style.is_omitted() { "" } else { text };
        let weight = Weight { nodes: 1, bytes: text.len() };
        self.weight.add(weight);
        let is_key = self.expects_key();
        // SOPS writes the key as `!!merge <<`.
        let tag = tag.filter(|_| self.merges || !is_key || text != MERGE_KEY);
        let is_plain = style.is_plain() && tag.is_none();
        if self.has_no_break_spaces && is_plain && self.starts_line(at) && syntax::has_no_break_space(text) {
            return Err(self.fault(syntax::NO_BREAK_SPACE, at));
        }
        if !is_key || anchor_id != 0 || tag.is_some() {
            let node = match tag {
                Some(tag) => self.tagged(text, tag, at)?,
                None if style.is_omitted() => Node::at(Value::Null, at).noted(Notes { bare: true, ..Notes::default() }),
                None if is_plain => numeral::node(text, scalar::resolve_plain(text), at),
                None => Node::at(text.into(), at),
            };
            if anchor_id != 0 {
                self.anchors
                    .insert(anchor_id, Anchored { node: node.clone(), text: Some(text.into()), weight, height: 0 });
            }
            if !is_key {
                return self.place(node, 0);
            }
        }
        self.name_next(Key { text: text.into(), position: at, is_merge: is_plain && text == MERGE_KEY && self.merges });
        Ok(())
    }

    fn tagged(&self, text: &str, tag: &Tag, at: Position) -> Outcome<Node> {
        let tag = self.core_tag(tag, CoreTag::Str, at)?;
        if self.options.defer_tags && (tag != CoreTag::Str || text.contains("ref:")) && text.contains("${") {
            return Ok(Node::at(text.into(), at).noted(Notes { pending_tag: Some(tag), ..Notes::default() }));
        }
        let value = tag.resolve(text).ok_or_else(|| self.fault(tag.misfit(), at))?;
        Ok(if tag == CoreTag::Str { Node::at(value, at) } else { numeral::node(text, value, at) })
    }

    /// `natural` is what the non-specific tag `!` means for this kind of node.
    fn core_tag(&self, tag: &Tag, natural: CoreTag, at: Position) -> Outcome<CoreTag> {
        let written = tag.original();
        if written == "!" {
            return Ok(natural);
        }
        // A tree holds no bytes, so they stay as their base64 text.
        if tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|name| name == "binary") {
            return Ok(CoreTag::Str);
        }
        tag.core_suffix().and_then(CoreTag::from_suffix).ok_or_else(|| {
            // An unquoted password that starts with '!' reads as a tag.
            let shown = if is_well_known(&written) { &written } else { mask::MASKED_PLACEHOLDER };
            self.fault(
                format!("the tag {shown} is outside the YAML core schema; quote a value that starts with '!'"),
                at,
            )
        })
    }

    fn open(&mut self, kind: CoreTag, anchor_id: usize, tag: Option<&Tag>, at: Position) -> Outcome {
        if self.expects_key() {
            return Err(self.container_as_key(at));
        }
        if self.frames.len() == limits::DEPTH {
            return Err(self.fault(limits::too_deep(), at));
        }
        self.check_single_document(at)?;
        if let Some(tag) = tag.map(|tag| self.core_tag(tag, kind, at)).transpose()?
            && tag != kind
        {
            return Err(self.fault(tag.misfit(), at));
        }
        let is_map = kind == CoreTag::Map;
        self.frames.push(Frame {
            is_map,
            start: if is_map { self.entries.len() } else { self.items.len() },
            key: None,
            merge_at: None,
            position: self.key_position().unwrap_or(at),
            anchor_id,
            weight_before: self.weight,
            height: 1,
        });
        self.weight.nodes += 1;
        Ok(())
    }

    fn close(&mut self) -> Outcome {
        let frame = self.frames.pop().expect("the parser ends only what it started");
        let value = if frame.is_map {
            let map = match frame.merge_at {
                None => Map::from_entries(self.entries.drain(frame.start..)),
                Some(at) => with_merged(self.entries.split_off(frame.start), at),
            };
            let map = map.map_err(|duplicate| self.duplicate(duplicate, frame.start))?;
            self.key_positions.truncate(frame.start);
            Value::Map(map)
        } else {
            Value::List(List::from_nodes(self.items.drain(frame.start..)))
        };
        let node = Node::at(value, frame.position);
        if frame.anchor_id != 0 {
            let weight = self.weight.since(frame.weight_before);
            self.anchors
                .insert(frame.anchor_id, Anchored { node: node.clone(), text: None, weight, height: frame.height });
        }
        self.place(node, frame.height)
    }

    fn alias(&mut self, anchor_id: usize, at: Position) -> Outcome {
        // The parser refuses an unknown anchor, so one that is absent here is still open.
        let Some(anchored) = self.anchors.get(&anchor_id).cloned() else {
            return Err(self.fault("a recursive alias, which is inside its own anchor; move it out", at));
        };
        self.weight.add(anchored.weight);
        self.aliased.add(anchored.weight);
        self.aliased.check_added("aliases").map_err(|message| self.fault(message, at))?;
        if self.expects_key() {
            let text = anchored.text.ok_or_else(|| self.container_as_key(at))?;
            self.name_next(Key { text, position: at, is_merge: false });
            return Ok(());
        }
        // What `<<` merges lands beside its key, one level up.
        let is_merged = self.frames.last().and_then(|frame| frame.key.as_ref()).is_some_and(|key| key.is_merge);
        if self.frames.len() + anchored.height > limits::DEPTH + usize::from(is_merged) {
            return Err(self.fault(limits::too_deep(), at));
        }
        self.place(anchored.node, anchored.height)
    }

    #[inline]
    fn name_next(&mut self, key: Key) {
        self.frames.last_mut().expect("a key stands in a map").key = Some(key);
    }

    #[inline]
    fn place(&mut self, mut node: Node, height: usize) -> Outcome {
        let Some(frame) = self.frames.last_mut() else { return self.place_root(node) };
        let Some(key) = frame.key.take() else {
            frame.height = frame.height.max(height + 1);
            self.items.push(node);
            return Ok(());
        };
        frame.height = frame.height.max(height + usize::from(!key.is_merge));
        if key.is_merge {
            if !merged_values(&node).all(|value| value.as_map().is_some()) {
                return Err(self.fault("'<<' merges only maps; write '<<: *a' or '<<: [*a, *b]'", key.position));
            }
            if let Some(first) = frame.merge_at.replace(self.entries.len() - frame.start) {
                let line = self.key_positions[frame.start + first].line;
                let advice = "merge several maps with '<<: [*a, *b]'";
                let message = format!("duplicate key '<<' on lines {line} and {}; {advice}", key.position.line);
                return Err(self.fault(message, key.position));
            }
        }
        if node.is_bare() {
            node.position = key.position;
        }
        self.key_positions.push(key.position);
        self.entries.push(Entry { key: key.text, node });
        Ok(())
    }

    fn place_root(&mut self, node: Node) -> Outcome {
        if !node.is_bare() {
            self.check_single_document(node.position)?;
            self.earlier.extend(self.root.replace(node));
        }
        Ok(())
    }

    fn check_single_document(&self, at: Position) -> Outcome {
        if self.root.is_some() && self.merges { Err(self.fault(SECOND_DOCUMENT, at)) } else { Ok(()) }
    }

    /// Whether a scalar is anything but the value on its key's line.
    fn starts_line(&self, at: Position) -> bool {
        self.key_position().is_none_or(|key| key.line < at.line)
    }

    fn key_position(&self) -> Option<Position> {
        Some(self.frames.last()?.key.as_ref()?.position)
    }

    #[cold]
    fn container_as_key(&self, at: Position) -> Box<Fault> {
        self.fault("a map or a list cannot be a key; quote a value that starts with '{{'", at)
    }

    #[cold]
    fn duplicate(&self, duplicate: Duplicate, start: usize) -> Box<Fault> {
        let [first, second] = [duplicate.first, duplicate.second].map(|at| self.key_positions[start + at]);
        let message =
            format!("duplicate key '{}' on lines {} and {}; keep one", duplicate.key, first.line, second.line);
        let mut fault = self.fault(message, second);
        fault.path.push(Segment::Key(duplicate.key));
        fault
    }

    #[cold]
    fn fault(&self, message: impl Into<String>, position: Position) -> Box<Fault> {
        Box::new(Fault { message: message.into(), position, path: self.path(), is_syntax: false })
    }

    /// The path of the value being read.
    fn path(&self) -> Vec<Segment> {
        let mut path = Vec::new();
        let mut items_end = self.items.len();
        for frame in self.frames.iter().rev() {
            if frame.is_map {
                path.extend(frame.key.as_ref().filter(|key| !key.is_merge).map(|key| Segment::Key(key.text.clone())));
            } else {
                path.push(Segment::Index(items_end - frame.start));
                items_end = frame.start;
            }
        }
        path.reverse();
        path
    }
}

/// What a `<<` key names: one value, or each item of a list.
pub(super) fn merged_values(node: &Node) -> impl Iterator<Item = &Value> {
    node.value.as_list().map_or(std::slice::from_ref(node), List::nodes).iter().map(|node| &node.value)
}

/// Replaces the `<<` entry at `merge_at` with the keys that it brings and the map itself lacks.
pub(super) fn with_merged(mut entries: Vec<Entry>, merge_at: usize) -> Result<Map, Duplicate> {
    let merge = entries.remove(merge_at);
    let own = Map::from_entries(entries.into_iter()).map_err(|duplicate| {
        let restored = |at: usize| at + usize::from(at >= merge_at);
        Duplicate { first: restored(duplicate.first), second: restored(duplicate.second), ..duplicate }
    })?;
    let brought = merged_values(&merge.node).filter_map(Value::as_map).flat_map(Map::entries);
    let (before, after) = own.entries().split_at(merge_at);
    let in_order = before.iter().chain(brought).chain(after);
    Ok(Map::keeping_first(
        in_order
            .map(|entry| Entry { key: entry.key.clone(), node: own.node(&entry.key).unwrap_or(&entry.node).clone() }),
    ))
}

/// Whether a tag is one of YAML 1.1 or of a common tool, and so is no password.
fn is_well_known(tag: &str) -> bool {
    const TAGS: &str = "!!timestamp !!set !!omap !!pairs !!merge !include !reference !env !ENV !Ref !Sub !vault";
    tag.starts_with("!!python/") || TAGS.split(' ').any(|known| known == tag)
}
