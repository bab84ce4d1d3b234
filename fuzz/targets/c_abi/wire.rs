//! Arguments written as words, and a second reader of results.

use crate::abi::{TAGS, code};

/// A word is a tag's name, a count, `'text`, `=` and an integer, `~` and a float, or else bytes as they are.
/// In text, `+` stands for a space. What is between `(` and `)` is one tree, as an argument.
pub fn encode<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut encoded, mut tree_start) = (Vec::new(), None);
    for word in words {
        let spelled = str::from_utf8(word).unwrap_or_default();
        if spelled == "(" {
            encoded.extend(code(&TAGS, "Tree").into_iter().chain([0; 8]));
            tree_start = Some(encoded.len());
        } else if let Some(start) = tree_start.take_if(|_| spelled == ")") {
            let len = (encoded.len() - start) as u64;
            encoded[start - 8..start].copy_from_slice(&len.to_le_bytes());
        } else if let Some(text) = word.strip_prefix(b"'") {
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

    fn text(&mut self) -> &'a str {
        let len = self.count();
        str::from_utf8(self.take(len)).unwrap()
    }

    /// Reads all that is left as values, and gives each string and the name of each record among them.
    pub fn texts(mut self, objects: usize) -> Vec<&'a str> {
        let mut texts = Vec::new();
        while !self.0.is_empty() {
            self.value(objects, &mut texts);
        }
        texts
    }

    /// The place among the objects of the job of a command that has not ended.
    pub fn job(mut self, objects: usize) -> usize {
        self.value(objects, &mut Vec::new());
        assert_eq!(self.tag(), "Object");
        self.count()
    }

    fn value(&mut self, objects: usize, texts: &mut Vec<&'a str>) {
        match self.tag() {
            "Null" | "False" | "True" => {}
            "Int" | "Float" | "Duration" => _ = self.take(8),
            "String" | "Literal" | "BigInt" => texts.push(self.text()),
            "List" => (0..self.count()).for_each(|_| self.value(objects, texts)),
            "Map" => (0..self.count()).for_each(|_| _ = (self.text(), self.value(objects, texts))),
            "Record" => {
                texts.push(self.text());
                let len = u64::from_le_bytes(self.take(8).try_into().unwrap());
                texts.extend(Results(self.take(len as usize)).texts(objects));
            }
            "Object" => assert!(self.count() < objects),
            tag => panic!("a value starts with {tag}"),
        }
    }
}
