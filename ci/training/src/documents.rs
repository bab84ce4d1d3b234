//! Seeded configuration files, in the mix of styles that people write. They share nothing with the benchmark's.

use std::fmt::Write;

use fastrand::Rng;

const WORDS: [&str; 16] = [
    "ingress", "probe", "image", "mount", "job", "label", "smtp", "bucket", "trace", "cors", "session", "index",
    "theme", "locale", "webhook", "région",
];

/// A YAML document, and the path of each of its integers.
#[derive(Default)]
pub struct Document {
    pub text: String,
    pub integers: Vec<String>,
}

pub fn yaml(sections: usize, seed: u64) -> Document {
    let mut writer = Writer { chance: Rng::with_seed(seed), document: Document::default() };
    writer.line(0, "base: &base {enabled: true, weight: 1}");
    for section in 0..sections {
        let name = format!("{}{section}", WORDS[section % WORDS.len()]);
        writer.line(0, &format!("{name}:"));
        writer.map(1, &name);
        writer.line(0, "");
    }
    writer.document
}

pub fn toml(tables: usize) -> String {
    let table = |at: usize| {
        let word = WORDS[at % (WORDS.len() - 1)];
        format!(
            "# {word}\n[{word}.t{at}]\n\"name\" = \"{word} {at}\"\nlimit = {at}\nshare = 0.{at}\nlive = true\nports = [80, {at}]\n"
        )
    };
    (0..tables).map(table).collect()
}

struct Writer {
    chance: Rng,
    document: Document,
}

impl Writer {
    fn line(&mut self, depth: usize, text: &str) {
        writeln!(self.document.text, "{}{text}", "  ".repeat(depth)).expect("a string takes any text");
    }

    fn words(&mut self, most: usize, separator: &str) -> String {
        let words = (0..self.chance.usize(1..=most)).map(|_| WORDS[self.chance.usize(..WORDS.len())]);
        words.collect::<Vec<_>>().join(separator)
    }

    fn map(&mut self, depth: usize, path: &str) {
        if self.chance.u8(..40) == 0 {
            self.line(depth, "<<: *base");
        }
        for at in 0..self.chance.usize(2..14) {
            let key = format!("{}{}", self.words(2, "_"), char::from(b'a' + at as u8));
            let (path, sentence) = (format!("{path}.{key}"), self.words(8, " "));
            if self.chance.u8(..8) == 0 {
                self.line(depth, &format!("# {sentence}"));
            }
            match self.chance.u8(..40) {
                0..5 if depth < 5 => {
                    self.line(depth, &format!("{key}:"));
                    self.map(depth + 1, &path);
                }
                5..8 => {
                    self.line(depth, &format!("{key}:"));
                    (0..self.chance.usize(1..6)).for_each(|_| self.item(depth + 1));
                }
                8 => {
                    let style = ["|", ">-"][self.chance.usize(..2)];
                    self.line(depth, &format!("{key}: {style}"));
                    (0..3).for_each(|_| self.line(depth + 1, &sentence));
                }
                9..18 => {
                    let number = self.chance.u32(..) >> self.chance.u32(12..32);
                    self.line(depth, &format!("{key}: {number}"));
                    self.document.integers.push(path);
                }
                18 => self.line(depth, &format!("{key}: false # {sentence}")),
                _ => {
                    let value = self.value();
                    self.line(depth, &format!("{key}: {value}"));
                }
            }
        }
    }

    fn item(&mut self, depth: usize) {
        let value = self.value();
        if self.chance.u8(..3) == 0 {
            self.line(depth, "- name: item");
            self.line(depth + 1, &format!("value: {value}"));
        } else {
            self.line(depth, &format!("- {value}"));
        }
    }

    fn value(&mut self) -> String {
        match self.chance.u8(..24) {
            0..4 => self.chance.bool().to_string(),
            4..6 => format!("{}.25", self.chance.u8(..)),
            6 => format!("{}s", self.chance.u8(..)),
            7..10 => format!("\"{}\"", self.words(5, " ")),
            10 => format!("'{}'", self.words(3, ":")),
            11..13 => format!("[{}]", self.words(4, ", ")),
            13 => format!("{{cpu: {}m, kind: {}}}", self.chance.u8(..), self.words(1, "")),
            14 => format!("https://{}.${{ZONE}}/v1", self.words(2, ".")),
            15 => ["${ZONE}", "${LEVEL:-info}", "null", "\"a\\tb\""][self.chance.usize(..4)].into(),
            16..18 => self.words(6, " "),
            _ => self.words(3, "-"),
        }
    }
}
