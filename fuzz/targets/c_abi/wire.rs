//! Arguments written as words, and a second reader of results.

use dagstack_config::Reason;

use crate::abi::{TAGS, code};

/// A word is a tag's name, a count, `'text`, `=` and an integer, `~` and a float, or else bytes as they are.
/// In text, `+` stands for a space.
pub fn encode<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut encoded = Vec::new();
    for word in words {
        let spelled = str::from_utf8(word).unwrap_or_default();
        if let Some(text) = word.strip_prefix(b"'") {
            push_count(&mut encoded, text.len() as u64);
            encoded.extend(text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
        } else if let Some(tag) = code(&TAGS, spelled) {
            encoded.push(tag);
        } else if let Ok(count) = spelled.parse() {
            push_count(&mut encoded, count);
        } else if let Some(Ok(number)) = spelled.strip_prefix('=').map(str::parse::<i64>) {
            encoded.extend(number.to_le_bytes());
        } else if let Some(Ok(number)) = spelled.strip_prefix('~').map(str::parse::<f64>) {
            encoded.extend(number.to_le_bytes());
        } else {
            encoded.extend(word);
        }
    }
    encoded
}

fn push_count(encoded: &mut Vec<u8>, mut count: u64) {
    while count >= 0x80 {
        encoded.push(count as u8 | 0x80);
        count >>= 7;
    }
    encoded.push(count as u8);
}

/// Panics on anything that is not encoded as the interface says.
pub struct Results<'a>(pub &'a [u8]);

impl<'a> Results<'a> {
    fn take(&mut self, len: usize) -> &'a [u8] {
        self.0.split_off(..len).expect("the results are cut short")
    }

    fn tag(&mut self) -> &'static str {
        TAGS[usize::from(self.take(1)[0])]
    }

    fn count(&mut self) -> usize {
        let len = self.0.iter().position(|byte| *byte < 0x80).unwrap() + 1;
        self.take(len).iter().rev().fold(0, |count, byte| count << 7 | usize::from(byte & 0x7f))
    }

    pub fn text(&mut self) -> &'a str {
        let len = self.count();
        str::from_utf8(self.take(len)).unwrap()
    }

    pub fn value(&mut self) {
        match self.tag() {
            "Null" | "False" | "True" => {}
            "Int" | "Float" | "Duration" => _ = self.take(8),
            "String" => _ = self.text(),
            "List" => (0..self.count()).for_each(|_| self.value()),
            "Map" => (0..self.count()).for_each(|_| _ = (self.text(), self.value())),
            tag => panic!("a value starts with {tag}"),
        }
    }

    /// Gives its details.
    pub fn error(&mut self) -> &'a str {
        self.text().parse::<Reason>().unwrap();
        let [_path, details, _source_id] = [(); 3].map(|()| self.text());
        let [_line, _column, _os_error] = [(); 3].map(|()| self.count());
        if self.tag() == "True" {
            self.error();
        }
        details
    }
}
