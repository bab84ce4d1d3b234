//! Rewrites YAML text to hold another value, and leaves alone the lines that need no change.

use std::ops::Range;

use crate::{
    Format, List, Map, Value,
    inspect::{to_inline, to_verbatim_yaml},
    parse::{self, Child, Outline, Style},
};

/// How deep to look for what changed: everywhere, and then, if anchors spoil that, only among the top keys.
const DEPTHS: [usize; 2] = [usize::MAX, 1];

pub(super) fn value_of(text: &str) -> Option<Value> {
    let document = parse::parse(text, parse::Options { format: Format::Yaml, defer_tags: true }).ok()?;
    Some(document.root?.value)
}

/// `text`, changed to hold `new`. The result is parsed to make sure; `None` if no edit would do.
pub(super) fn edited(text: &str, new: &Value) -> Option<String> {
    let (old, outline) = (value_of(text)?, Outline::of(text)?);
    DEPTHS.into_iter().find_map(|depth| {
        let mut splicer = Splicer::new(text);
        splicer
            .within(&outline, &old, new, depth)
            .then(|| splicer.finish())
            .filter(|edited| value_of(edited).as_ref() == Some(new))
    })
}

pub(super) struct Splicer<'a> {
    text: &'a str,
    newline: &'static str,
    splices: Vec<(Range<usize>, String)>,
}

impl<'a> Splicer<'a> {
    pub fn new(text: &'a str) -> Self {
        Splicer { text, newline: if text.contains("\r\n") { "\r\n" } else { "\n" }, splices: Vec::new() }
    }

    pub fn replace(&mut self, range: Range<usize>, text: String) {
        self.splices.push((range, text));
    }

    pub fn finish(mut self) -> String {
        // Of two additions at one place, the inner map's was made first and stays first.
        self.splices.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (String::new(), 0);
        for (range, text) in &self.splices {
            edited.extend([&self.text[copied..range.start.max(copied)], text]);
            copied = range.end.max(copied);
        }
        edited + &self.text[copied..]
    }

    pub fn line_end(&self, from: usize) -> usize {
        self.text[from..].find(['\n', '\r']).map_or(self.text.len(), |length| from + length)
    }

    fn line_start(&self, from: usize) -> usize {
        self.text[..from].rfind(['\n', '\r']).map_or(0, |at| at + 1)
    }

    fn column(&self, at: usize) -> usize {
        self.text[self.line_start(at)..at].chars().count()
    }

    /// Edits inside a map or list. `false`, with nothing edited, if it must be replaced whole.
    fn within(&mut self, node: &Outline, old: &Value, new: &Value, depth: usize) -> bool {
        match (old, new) {
            _ if depth == 0 || node.children.is_empty() => false,
            (Value::Map(old), Value::Map(new)) => self.map(node, old, new, depth - 1),
            (Value::List(old), Value::List(new)) if old.len() == node.children.len() => {
                self.list(node, old, new, depth - 1)
            }
            _ => false,
        }
    }

    fn map(&mut self, node: &Outline, old: &Map, new: &Map, depth: usize) -> bool {
        let keyed = || {
            node.children
                .iter()
                .filter_map(|child| Some((child, child.key.as_deref()?, old.get(child.key.as_deref()?)?)))
        };
        let written: foldhash::HashSet<&str> = keyed().map(|(_, key, _)| key).collect();
        // A key that `<<` brought in is overridden by writing it.
        let added: Map = new
            .iter()
            .filter(|(key, value)| !written.contains(key) && old.get(key) != Some(value))
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let removed: Vec<&Child> =
            keyed().filter(|(_, key, _)| new.get(key).is_none()).map(|(child, ..)| child).collect();
        let is_reshaped = !added.is_empty() || !removed.is_empty();
        if (is_reshaped && node.style == Style::Flow)
            || removed.len() == node.children.len()
            || !self.can_remove(&removed)
        {
            return false;
        }
        for (child, key, old) in keyed() {
            new.get(key).into_iter().for_each(|new| self.child(node, child, old, new, depth));
        }
        if !added.is_empty() {
            self.append(node.children.last().expect("it has children"), &added.into());
        }
        removed.into_iter().for_each(|child| self.remove(child));
        true
    }

    fn list(&mut self, node: &Outline, old: &List, new: &List, depth: usize) -> bool {
        let (old, new): (Vec<_>, Vec<_>) = (old.iter().collect(), new.iter().collect());
        let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let same_end = old[same_start..]
            .iter()
            .rev()
            .zip(new[same_start..].iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let paired = old.len().min(new.len()) - same_end;
        let removed: Vec<&Child> = node.children[paired..old.len() - same_end].iter().collect();
        let added = &new[paired..new.len() - same_end];
        if (old.len() != new.len() && node.style == Style::Flow) || new.is_empty() || !self.can_remove(&removed) {
            return false;
        }
        (same_start..paired).for_each(|at| self.child(node, &node.children[at], old[at], new[at], depth));
        let added = Value::List(added.iter().copied().cloned().collect());
        match paired.checked_sub(1) {
            _ if new.len() <= old.len() => removed.into_iter().for_each(|child| self.remove(child)),
            Some(before) => self.append(&node.children[before], &added),
            None => {
                let (start, column) = (node.range.start, self.column(node.range.start));
                self.replace(start..start, self.block(&added, column) + &self.break_to(column));
            }
        }
        true
    }

    fn child(&mut self, parent: &Outline, child: &Child, old: &Value, new: &Value, depth: usize) {
        let node = &child.node;
        if old == new || self.within(node, old, new, depth) {
            return;
        }
        let is_leaf = new.children().next().is_none();
        if parent.style == Style::Flow {
            let listed = to_inline(&Value::List([new.clone()].into_iter().collect()));
            let space = if node.style == Style::Omitted { " " } else { "" };
            self.replace(node.range.clone(), format!("{space}{}", &listed[1..listed.len() - 1]));
        } else if (is_leaf && node.style == Style::Inline)
            || (node.style == Style::Flow && (is_leaf || !node.children.is_empty()))
        {
            self.replace(node.range.clone(), to_inline(new));
        } else if is_leaf {
            self.replace(child.lead.end..node.range.end, format!(" {}", to_inline(new)));
        } else {
            let column = self.column(child.lead.start) + 2;
            let lead = if child.key.is_some() { self.break_to(column) } else { " ".into() };
            self.replace(child.lead.end..node.range.end, lead + &self.block(new, column));
        }
    }

    /// One that shares its line with a dash cannot go without its neighbour moving up.
    fn can_remove(&self, children: &[&Child]) -> bool {
        children.iter().all(|child| self.text[self.line_start(child.lead.start)..child.lead.start].trim().is_empty())
    }

    /// With the line break before it, so that the end of the file stays as it was.
    fn remove(&mut self, child: &Child) {
        let start = self.line_start(child.lead.start);
        let before = self.text[..start].strip_suffix('\n').unwrap_or(&self.text[..start]);
        self.replace(
            before.strip_suffix('\r').unwrap_or(before).len()..self.line_end(child.node.range.end),
            String::new(),
        );
    }

    fn append(&mut self, after: &Child, siblings: &Value) {
        let (end, column) = (self.line_end(after.node.range.end), self.column(after.lead.start));
        self.replace(end..end, self.break_to(column) + &self.block(siblings, column));
    }

    /// The first line is not indented, and the last has no line break.
    fn block(&self, value: &Value, column: usize) -> String {
        to_verbatim_yaml(value).trim_end().replace('\n', &self.break_to(column))
    }

    fn break_to(&self, column: usize) -> String {
        format!("{}{:column$}", self.newline, "")
    }
}
