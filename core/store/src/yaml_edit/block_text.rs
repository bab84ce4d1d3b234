//! Keeps text under `|` or `>` in that style when it changes.

use dagstack_values::{
    Value,
    inspect::is_unprintable,
    parse::{Child, Style},
};

use super::YamlEditor;

impl YamlEditor<'_> {
    /// `None`, with nothing edited, if `child` is no block of text or a block cannot hold `new`.
    pub(super) fn block_text(&mut self, child: &Child, new: &Value) -> Option<()> {
        let is_writable = |c: char| matches!(c, '\n' | '\t') || !is_unprintable(c);
        let text = new.as_str().filter(|text| !text.trim().is_empty() && text.chars().all(is_writable))?;
        if child.node.style != Style::BlockText {
            return None;
        }
        // A tag would convert the new text, and a comment would mean that the header is on a later line.
        let header_end = self.line_end(child.lead.end);
        let start = child.lead.end + self.text[child.lead.end..header_end].find(['|', '>', '!', '#'])?;
        let remark = self.text[start..header_end].strip_prefix(['|', '>'])?;
        let remark = remark.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-'));

        let mut end = self.line_end(child.node.range.end.max(header_end));
        let outer = self.column(child.lead.start);
        let first_line = self.text[header_end..end].lines().find(|line| !line.trim().is_empty());
        let indent = first_line.map_or(outer + 2, |line| line.len() - line.trim_start_matches(' ').len());
        let step = indent.checked_sub(outer).filter(|step| *step > 0)?;

        let body = text.trim_end_matches('\n');
        let breaks = text.len() - body.len();
        let is_indented = |line: &str| line.starts_with([' ', '\t']);
        // Folding spares indented lines, so only text without any stays folded.
        let folds = self.text[start..].starts_with('>') && !body.split('\n').any(is_indented);
        let mut block = String::from(if folds { '>' } else { '|' });
        if is_indented(body.trim_start_matches('\n')) {
            block.push(char::from_digit(step.try_into().ok()?, 10)?);
        }
        block.extend([["-", "", "+"][breaks.min(2)], remark]);
        let mut follows_text = false;
        for line in body.split('\n') {
            if folds && std::mem::replace(&mut follows_text, !line.is_empty()) {
                block.push_str(self.newline);
            }
            block.extend([&self.break_to(if line.is_empty() { 0 } else { indent }), line]);
        }
        if breaks > 1 {
            // Under `+`, the blank lines that follow are part of the text.
            let blank = self.text[end..].len() - self.text[end..].trim_start_matches([' ', '\r', '\n']).len();
            end += self.text[end..end + blank].rfind(self.newline).unwrap_or(0);
            block.push_str(&self.newline.repeat(breaks - 1));
        }
        // If the last round wrote this very block, it did not read back as it should, and quotes must do.
        (self.text[start..end] != block).then(|| self.replace(start..end, block))
    }
}
