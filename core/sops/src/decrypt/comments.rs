//! The comments that match a pattern, and the values that they stand above or beside.

use std::collections::BTreeSet;

use dagstack_values::{Segment, tree::Node};
use regex::Regex;

/// A file's text, if its format has comments for SOPS.
#[derive(Clone, Copy)]
pub enum Layout<'a> {
    Yaml(&'a str),
    Dotenv(&'a str),
    Json,
}

/// Many values may share a line, so what stands above each line is worked out once.
#[derive(Default)]
pub struct Comments {
    lines: Vec<(Line, Above)>,
    /// The start and the index of each matching line.
    matching: BTreeSet<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Above {
    /// The nearest line that is not blank.
    last_text: Option<usize>,
    /// The first of the comments and blank lines right above.
    first_comment: usize,
    has_match: bool,
}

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
        let (text, is_yaml) = match layout {
            Layout::Yaml(text) => (text, true),
            Layout::Dotenv(text) => (text, false),
            Layout::Json => ("", false),
        };
        let (mut comments, mut above) = (Comments::default(), Above::default());
        for (at, line) in text.lines().map(|text| line(text, is_yaml)).enumerate() {
            let next = match line {
                Line { is_blank: true, .. } => above,
                Line { is_comment: true, matches, .. } => {
                    Above { last_text: Some(at), has_match: above.has_match || matches, ..above }
                }
                _ => Above { last_text: Some(at), first_comment: at + 1, has_match: false },
            };
            comments.matching.extend(line.matches.then_some((line.start, at)));
            comments.lines.push((line, std::mem::replace(&mut above, next)));
        }
        comments
    }

    /// If a comment beside a value or right above it matches, whether one is placed as that value's own.
    pub fn of(&self, step: &Segment, node: &Node) -> Option<bool> {
        let (is_scalar, column) = (!node.value.is_container(), (node.position.column as usize).saturating_sub(1));
        let mut at = (node.position.line as usize).checked_sub(1)?;
        let (first, above) = self.lines.get(at)?;
        // A block of text is placed at its first line, which is below its key or its dash.
        if is_scalar && !node.is_bare() && column > 0 && column <= first.spaces {
            at = above.last_text?;
        }
        let (own, above) = &self.lines[at];
        if own.matches && is_scalar {
            return Some(true);
        }
        let indent = match step {
            Segment::Key(_) => own.start,
            _ => if is_scalar { own.start } else { column }.saturating_sub("- ".len()),
        };
        above.has_match.then(|| self.matching.range((indent, above.first_comment)..(indent, at)).next().is_some())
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
