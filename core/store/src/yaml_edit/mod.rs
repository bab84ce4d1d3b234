//! Rewrites YAML text to hold another value, and leaves alone the lines that need no change.

mod block_text;
mod numbers;

use std::ops::Range;

use dagstack_values::{
    Format, List, Map, Value,
    inspect::{to_inline, to_verbatim_yaml},
    parse::{self, Child, Outline, Style},
};

use crate::{flag_entry::with_written_ids, list_matching::matches};

/// How deep to look for what changed: everywhere, and then, if that fails, only among the top keys.
const DEPTHS: [usize; 2] = [usize::MAX, 1];
/// An edit below an anchor changes its aliases too, and a further round puts them right. Moving a list's items
/// takes a round of its own.
const ROUNDS: usize = 10;
const MERGE_KEY: &str = "<<";

pub(super) fn value_of(text: &str) -> Option<Value> {
    let document = parse::parse(text, parse::Options { format: Format::Yaml, defer_tags: true }).ok()?;
    Some(with_written_ids(&document.root?.value))
}

/// `text`, changed to hold what `change` makes of its value. The result is parsed to make sure; `None` if no edit
/// would do.
pub(crate) fn edited_with(text: &str, change: impl FnOnce(&Value) -> Value) -> Option<String> {
    let old = value_of(text)?;
    let new = &change(&old);
    DEPTHS.into_iter().find_map(|depth| {
        let rounds = std::iter::successors(Some((text.to_owned(), old.clone())), |(text, old)| {
            (old != new).then(|| round(text, old, new, depth))?
        });
        rounds.take(ROUNDS).find(|(_, value)| value == new).and_then(|(text, _)| numbers::respelled(text, new))
    })
}

/// Makes one round of edits, and returns the new text with its value.
fn round(text: &str, old: &Value, new: &Value, depth: usize) -> Option<(String, Value)> {
    let outline = Outline::of(text)?;
    let mut editor = YamlEditor::new(text);
    let edited = editor.within(&outline, old, new, depth).then(|| editor.finish())?;
    if let Some(value) = value_of(&edited) {
        return Some((edited, value));
    }
    let anchors = edited.split(|c: char| c.is_whitespace() || "[]{},".contains(c));
    let mut editor = YamlEditor::new(text);
    editor.write_out_aliases(&outline, old, &anchors.filter_map(|word| word.strip_prefix('&')).collect());
    let edited = editor.finish();
    value_of(&edited).map(|value| (edited, value))
}

/// The value as text that can stand between brackets.
fn in_flow(value: &Value) -> String {
    without_brackets(&Value::List([value.clone()].into_iter().collect()))
}

fn without_brackets(siblings: &Value) -> String {
    let text = to_inline(siblings);
    text[1..text.len() - 1].into()
}

/// The entries that `<<` brought in.
fn unwritten(node: &Outline, map: &Map) -> Map {
    let written: foldhash::HashSet<&str> = node.children.iter().filter_map(|child| child.key.as_deref()).collect();
    map.iter().filter(|(key, _)| !written.contains(key)).map(|(key, value)| (key, value.clone())).collect()
}

pub(super) struct YamlEditor<'a> {
    text: &'a str,
    newline: &'static str,
    replacements: Vec<(Range<usize>, String)>,
}

impl<'a> YamlEditor<'a> {
    pub fn new(text: &'a str) -> Self {
        YamlEditor { text, newline: if text.contains("\r\n") { "\r\n" } else { "\n" }, replacements: Vec::new() }
    }

    pub fn replace(&mut self, range: Range<usize>, text: String) {
        self.replacements.push((range, text));
    }

    pub fn finish(mut self) -> String {
        // Of two additions at one place, the inner map's was made first and stays first.
        self.replacements.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (String::new(), 0);
        for (range, text) in &self.replacements {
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

    /// Puts its value in place of each alias whose anchor is not among `kept`.
    fn write_out_aliases(&mut self, node: &Outline, value: &Value, kept: &foldhash::HashSet<&str>) {
        for (at, child) in node.children.iter().enumerate() {
            let value = match (child.key.as_deref(), value) {
                (Some(MERGE_KEY), Value::Map(map)) => Some(unwritten(node, map).into()),
                (Some(key), Value::Map(map)) => map.get(key).cloned(),
                _ => value.as_list().and_then(|list| list.get(at)).cloned(),
            };
            let Some(value) = value else { continue };
            match self.text[child.node.range.clone()].strip_prefix('*').filter(|_| child.node.style == Style::Inline) {
                Some(anchor) if !kept.contains(anchor) => self.replace(child.node.range.clone(), in_flow(&value)),
                _ => self.write_out_aliases(&child.node, &value, kept),
            }
        }
    }

    fn map(&mut self, node: &Outline, old: &Map, new: &Map, depth: usize) -> bool {
        // A key that `<<` brought in is overridden by writing it, and removed by writing all the others.
        let ends_merge = unwritten(node, old).iter().any(|(key, _)| new.get(key).is_none());
        let added: Map = unwritten(node, new)
            .iter()
            .filter(|(key, value)| ends_merge || old.get(key) != Some(value))
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let (kept, removed): (Vec<&Child>, Vec<&Child>) = node.children.iter().partition(|child| {
            let key = child.key.as_deref().unwrap_or_default();
            if old.get(key).is_some() { new.get(key).is_some() } else { !ends_merge }
        });
        let Some(last) = kept.last().filter(|_| self.can_remove(node, &removed)) else { return false };
        for child in &kept {
            if let Some((old, new)) = child.key.as_deref().and_then(|key| old.get(key).zip(new.get(key))) {
                self.child(node, child, old, new, depth);
            }
        }
        if !added.is_empty() {
            self.append(node, last, &added.into());
        }
        removed.into_iter().for_each(|child| self.remove(child));
        true
    }

    fn list(&mut self, node: &Outline, old: &List, new: &List, depth: usize) -> bool {
        let (old, new): (Vec<_>, Vec<_>) = (old.iter().collect(), new.iter().collect());
        if new.is_empty() {
            return false;
        }
        let mut matches = matches(&old, &new);
        if !matches.is_sorted() {
            // An anchor must stay before its aliases.
            if !self.has_anchor(node) {
                self.reorder(node, matches.iter().map(|(from, _)| *from).collect());
                return true;
            }
            matches.clear();
        }
        let plan = crate::list_matching::Plan::around(&matches, old.len(), new.len());
        let removed: Vec<&Child> = plan.removed.iter().map(|at| &node.children[*at]).collect();
        if !self.can_remove(node, &removed) {
            return false;
        }
        plan.kept.into_iter().for_each(|(from, to)| self.child(node, &node.children[from], old[from], new[to], depth));
        for (place, added) in plan.added {
            let added = Value::List(new[added].iter().copied().cloned().collect());
            match place.checked_sub(1) {
                Some(before) => self.append(node, &node.children[before], &added),
                None => self.prepend(node, &added),
            }
        }
        removed.into_iter().for_each(|child| self.remove(child));
        true
    }

    fn has_anchor(&self, node: &Outline) -> bool {
        let mut words = self.text[node.range.clone()].split(|c: char| c.is_whitespace() || "[{,".contains(c));
        words.any(|word| word.strip_prefix('&').is_some_and(|name| self.text.contains(&format!("*{name}"))))
    }

    /// Puts these items, with their comments, in this order, in the places that they hold between them.
    fn reorder(&mut self, list: &Outline, order: Vec<usize>) {
        let has_own_lines = self.can_remove(list, &order.iter().map(|at| &list.children[*at]).collect::<Vec<_>>());
        let parts = |at: usize| {
            let child = &list.children[at];
            let (end, line_end) = (child.node.range.end, self.line_end(child.node.range.end));
            let previous_end = at.checked_sub(1).map_or(0, |before| list.children[before].node.range.end);
            let start = if has_own_lines { self.comments_above(child, previous_end) } else { child.lead.start };
            // A comma stays in its place, as the last item may have none.
            match list.style {
                Style::Flow if !has_own_lines => [start..end, end..end],
                Style::Flow if self.after(child) == "," => {
                    [start..end, self.text[end..].find(',').map_or(end, |comma| end + comma + 1)..line_end]
                }
                _ => [start..end, end..line_end],
            }
        };
        let mut places = order.clone();
        places.sort_unstable();
        let moves = places.into_iter().zip(order).flat_map(|(place, item)| parts(place).into_iter().zip(parts(item)));
        let replacements: Vec<_> = moves.map(|(place, item)| (place, self.text[item].to_owned())).collect();
        self.replacements.extend(replacements);
    }

    /// Where the comments start that stand right above `child`, in its column and after `limit`.
    fn comments_above(&self, child: &Child, limit: usize) -> usize {
        let (margin, mut start) = (self.before(child), child.lead.start);
        while margin.trim().is_empty()
            && let Some(above) = self.text[..start - margin.len()].strip_suffix(self.newline)
            && let comment = self.line_start(above.len())
            && comment >= limit
            && above[comment..].strip_prefix(margin).is_some_and(|rest| rest.starts_with('#'))
        {
            start = comment + margin.len();
        }
        start
    }

    fn child(&mut self, parent: &Outline, child: &Child, old: &Value, new: &Value, depth: usize) {
        let node = &child.node;
        if old == new || self.within(node, old, new, depth) || self.block_text(child, new).is_some() {
            return;
        }
        let is_leaf = new.children().next().is_none();
        let (before, space) = (child.lead.end.min(node.range.start), if child.lead.is_empty() { "" } else { " " });
        let inline = || if parent.style == Style::Flow { in_flow(new) } else { to_inline(new) };
        // A tag would convert the new value, and `<<` may need the anchor to be a map's.
        let keeps_marks = match node.style {
            Style::Inline => !self.text[before..node.range.start].contains('!'),
            Style::Flow => !self.text[before..node.range.start].contains(['!', '&']),
            _ => false,
        };
        if is_leaf || parent.style == Style::Flow || (node.style == Style::Flow && !node.children.is_empty()) {
            match keeps_marks {
                true => self.replace(node.range.clone(), inline()),
                false => self.replace(before..node.range.end, format!("{space}{}", inline())),
            }
        } else {
            let column = self.column(child.lead.start) + 2;
            let lead = if child.key.is_some() { self.break_to(column) } else { " ".into() };
            self.replace(child.lead.end..node.range.end, lead + &self.block(new, column));
        }
    }

    /// The text before `child` on its line.
    fn before(&self, child: &Child) -> &'a str {
        &self.text[self.line_start(child.lead.start)..child.lead.start]
    }

    /// The text after `child` on its last line, without any comment.
    fn after(&self, child: &Child) -> &'a str {
        let rest = &self.text[child.node.range.end..self.line_end(child.node.range.end)];
        rest.split('#').next().unwrap_or_default().trim()
    }

    /// Whether these children can be cut out. Between brackets, each must have lines of its own.
    fn can_remove(&self, parent: &Outline, children: &[&Child]) -> bool {
        let has_own_lines =
            |child: &&Child| self.before(child).trim().is_empty() && matches!(self.after(child), "" | ",");
        parent.style != Style::Flow || children.iter().all(has_own_lines)
    }

    /// Cuts out `child` and the line break before it, so the file ends as it did. A dash before it stays.
    fn remove(&mut self, child: &Child) {
        let before = self.text[..child.lead.start].trim_end_matches(' ');
        let before = before.strip_suffix('\n').unwrap_or(before);
        self.replace(
            before.strip_suffix('\r').unwrap_or(before).len()..self.line_end(child.node.range.end),
            String::new(),
        );
    }

    fn prepend(&mut self, list: &Outline, items: &Value) {
        let first = &list.children[0];
        let (start, column) = (first.lead.start, self.column(first.lead.start));
        let text = match list.style {
            Style::Flow if self.before(first).trim().is_empty() => {
                without_brackets(items) + "," + &self.break_to(column)
            }
            Style::Flow => without_brackets(items) + ", ",
            _ => self.block(items, column) + &self.break_to(column),
        };
        self.replace(start..start, text);
    }

    fn append(&mut self, parent: &Outline, after: &Child, siblings: &Value) {
        let (end, column) = (after.node.range.end, self.column(after.lead.start));
        let (at, text) = match parent.style {
            Style::Flow if self.after(after) == "," => {
                (self.line_end(end), self.break_to(column) + &without_brackets(siblings) + ",")
            }
            Style::Flow => (end, format!(", {}", without_brackets(siblings))),
            _ => (self.line_end(end), self.break_to(column) + &self.block(siblings, column)),
        };
        self.replace(at..at, text);
    }

    /// The value in block style at `column`. Its first line is not indented, and its last has no line break.
    fn block(&self, value: &Value, column: usize) -> String {
        to_verbatim_yaml(value).trim_end().replace('\n', &self.break_to(column))
    }

    fn break_to(&self, column: usize) -> String {
        format!("{}{:column$}", self.newline, "")
    }
}
