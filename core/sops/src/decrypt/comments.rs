//! The comments that match a pattern, and the values that they stand above or beside.

use dagstack_values::{Segment, tree::Node};
use regex::Regex;

/// A file's text, if its format has comments for SOPS.
#[derive(Clone, Copy)]
pub enum Layout<'a> {
    Yaml(&'a str),
    Dotenv(&'a str),
    Json,
}

pub struct Comments(Vec<Line>);

struct Line {
    spaces: usize,
    /// Where its text starts, after the spaces and the dashes of lists.
    start: usize,
    is_blank: bool,
    is_comment: bool,
    matches: bool,
}

impl Comments {
    pub fn matching(pattern: &Regex, layout: Layout<'_>) -> Comments {
        let line = |line: &str, is_yaml: bool| {
            let mut text = if is_yaml { line.trim_start_matches(' ') } else { line };
            let spaces = line.len() - text.len();
            while is_yaml && let Some(item) = text.strip_prefix("- ") {
                text = item.trim_start_matches(' ');
            }
            let comment = if is_yaml { yaml_comment(text) } else { text.strip_prefix('#') };
            Line {
                spaces,
                start: line.len() - text.len(),
                is_blank: text.is_empty(),
                is_comment: text.starts_with('#'),
                matches: comment.is_some_and(|comment| pattern.is_match(comment)),
            }
        };
        Comments(match layout {
            Layout::Yaml(text) => text.lines().map(|text| line(text, true)).collect(),
            Layout::Dotenv(text) => text.lines().map(|text| line(text, false)).collect(),
            Layout::Json => Vec::new(),
        })
    }

    /// For each matching comment beside a value or right above it, whether it is placed as that value's own.
    pub fn of(&self, step: &Segment, node: &Node) -> impl Iterator<Item = bool> {
        let (is_scalar, column) = (!node.value.is_container(), (node.position.column as usize).saturating_sub(1));
        let mut lines = self.0.get(..node.position.line as usize).unwrap_or_default().iter().rev().peekable();
        // A block of text is placed at its first line, which is below its key or its dash.
        if is_scalar && !node.is_bare() && lines.next_if(|line| column > 0 && column <= line.spaces).is_some() {
            while lines.next_if(|line| line.is_blank).is_some() {}
        }
        let own = lines.next();
        let start = own.map_or(0, |line| line.start);
        let indent = match step {
            Segment::Key(_) => start,
            _ => if is_scalar { start } else { column }.saturating_sub("- ".len()),
        };
        let beside = own.filter(|line| line.matches && is_scalar).map(|_| true);
        let above = lines.take_while(|line| line.is_blank || line.is_comment).filter(|line| line.matches);
        beside.into_iter().chain(above.map(move |line| line.start == indent))
    }
}

/// What follows the first `#` that starts a word outside quotes.
fn yaml_comment(line: &str) -> Option<&str> {
    let (mut quote, mut previous, mut characters) = (None, ' ', line.char_indices());
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (None, '#') if previous.is_whitespace() => return Some(&line[at + 1..]),
            (None, '"' | '\'') if previous.is_whitespace() || previous == character => quote = Some(character),
            (Some('"'), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        previous = character;
    }
    None
}
