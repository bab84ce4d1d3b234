//! Takes secret and substituted values out of messages that other code wrote, such as a validator's.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::{Cover, MASKED_PLACEHOLDER, Masking, mask_text, text::secret_ranges};
use crate::{
    Text, Value,
    tree::{Node, secret::Secret},
};

/// A shorter value counts only as a whole word, or `1` would be struck from every number.
const DISTINCTIVE_LENGTH: usize = 6;

#[derive(Default)]
pub struct Scrubber {
    hidden: Vec<String>,
    /// Of these, no part may show either: a parser quotes the text around a fault.
    secrets: Vec<Text>,
}

impl Scrubber {
    /// Hides what must not be shown of `node`, which has this cover.
    pub fn for_node(node: &Node, cover: &Cover<'_>) -> Scrubber {
        Scrubber::of(|scrubber| scrubber.collect(node, cover, false))
    }

    /// Hides every text and number in `value`.
    pub fn for_secret(value: &Value) -> Scrubber {
        Scrubber::of(|scrubber| scrubber.collect(&value.clone().into(), &Masking::BUILT_IN.root(), true))
    }

    /// Takes pairs of a value and its masked form, and hides what the masking hid.
    pub fn for_hidden<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Scrubber {
        Scrubber::of(|scrubber| pairs.for_each(|(real, shown)| scrubber.compare(&real.clone().into(), shown)))
    }

    /// Hides what either does. Scrubbing twice would not do, as the first pass can cut a secret of the second in two.
    pub fn and(mut self, other: Scrubber) -> Scrubber {
        self.hidden.extend(other.hidden);
        self.secrets.extend(other.secrets);
        self
    }

    fn of(fill: impl FnOnce(&mut Scrubber)) -> Scrubber {
        let mut scrubber = Scrubber::default();
        fill(&mut scrubber);
        scrubber.hidden.retain(|text| !text.is_empty());
        scrubber.hidden.sort_unstable();
        scrubber.hidden.dedup();
        scrubber
    }

    fn compare(&mut self, real: &Node, shown: &Value) {
        real.value.children().zip(shown.children()).for_each(|(real, shown)| self.compare(real, &shown.value));
        if !real.value.is_container() {
            let by_form = real.value.as_str().map(mask_text);
            // Where more is hidden than the text's own form explains, all of it counts as secret.
            let is_secret = shown.as_str() == Some(MASKED_PLACEHOLDER) || shown.as_str() != by_form.as_deref();
            self.collect(real, &Masking::BUILT_IN.root(), is_secret);
        }
    }

    fn collect(&mut self, node: &Node, cover: &Cover<'_>, is_secret: bool) {
        if let Some(Secret::Deferred(_, cell)) = node.secret()
            && let Some(Ok(found)) = cell.answer.get()
        {
            self.collect(&found.value.clone().into(), cover, true);
        }
        if node.value.is_container() {
            return cover.children(&node.value).for_each(|(cover, child)| self.collect(child, &cover, is_secret));
        }
        let is_secret = is_secret || node.secret().is_some() || cover.hides_whole(node);
        let is_hidden = is_secret || !node.variables().is_empty();
        match &node.value {
            Value::String(text) => {
                secret_ranges(text, cover.masking).into_iter().for_each(|secret| self.hide(&text[secret]));
                if is_hidden {
                    self.hide(text);
                }
                self.secrets.extend(is_secret.then(|| text.clone()));
            }
            Value::Int(number) if is_hidden => self.hide(&number.to_string()),
            Value::Float(number) if is_hidden => self.hide(&number.to_string()),
            _ => {}
        }
        // A field may be given the number's text, or the digits of a long one.
        if is_hidden {
            node.spelling().cloned().into_iter().chain(node.long_integer()).for_each(|text| self.hide(&text));
        }
    }

    /// With the forms in which a message is likely to quote it.
    fn hide(&mut self, text: &str) {
        let escaped = text.escape_debug().to_string();
        self.hidden.extend([escaped.replace("\\'", "'"), escaped.replace("\\\"", "\""), escaped]);
        self.hidden.extend([text.into(), text.trim().into(), text.to_lowercase(), text.to_uppercase()]);
        // A URL's parser gives its password decoded.
        self.hidden.extend(text.contains('%').then(|| percent_decode_str(text).decode_utf8_lossy().into_owned()));
        // A section converts `0123` before its validator sees it.
        self.hidden.extend(text.parse::<i64>().map(|number| number.to_string()));
    }

    /// Which bytes of `message` must not show.
    fn covered(&self, message: &str) -> Vec<bool> {
        let mut covered = vec![false; message.len()];
        for text in self.hidden.iter().filter(|text| text.len() <= message.len()) {
            for (start, _) in message.match_indices(text.as_str()) {
                let end = start + text.len();
                let is_word = !message[..start].ends_with(char::is_alphanumeric)
                    && !message[end..].starts_with(char::is_alphanumeric);
                if is_word || text.len() >= DISTINCTIVE_LENGTH {
                    covered[start..end].fill(true);
                }
            }
        }
        let mut starts: foldhash::HashMap<&[u8], Vec<usize>> = Default::default();
        for (at, run) in message.as_bytes().windows(DISTINCTIVE_LENGTH).enumerate() {
            starts.entry(run).or_default().push(at);
        }
        for run in self.secrets.iter().flat_map(|secret| secret.as_bytes().windows(DISTINCTIVE_LENGTH)) {
            starts.remove(run).into_iter().flatten().for_each(|at| covered[at..at + DISTINCTIVE_LENGTH].fill(true));
        }
        covered
    }

    pub fn scrub(&self, message: &str) -> String {
        let mut covered = self.covered(message);
        // Writers of JSON and of URLs differ in what they escape, so the message is also read with its escapes undone.
        let escapes: [(char, Escape); 2] = [('\\', json_escape), ('%', url_escape)];
        for (_, escape) in escapes.into_iter().filter(|(mark, _)| message.contains(*mark)) {
            let (plain, places) = unescaped(message, escape);
            let hidden = self.covered(&plain).into_iter().zip(places).filter(|(is_covered, _)| *is_covered);
            hidden.for_each(|(_, place)| covered[place].fill(true));
        }
        let mut scrubbed = String::new();
        for (at, character) in message.char_indices() {
            if !covered[at] {
                scrubbed.push(character);
            } else if at == 0 || !covered[at - 1] {
                scrubbed.push_str(MASKED_PLACEHOLDER);
            }
        }
        mask_text(&scrubbed).into_owned()
    }
}

/// Gives the character that an escape at the start of a text stands for, and the escape's length.
type Escape = fn(&str) -> Option<(char, usize)>;

/// `message` without its escapes, and for each byte of that the place of its character in `message`.
fn unescaped(message: &str, leading_escape: Escape) -> (String, Vec<Range<usize>>) {
    let (mut plain, mut places, mut at) = (String::new(), Vec::new(), 0);
    while let Some(first) = message[at..].chars().next() {
        let (character, length) = leading_escape(&message[at..]).unwrap_or((first, first.len_utf8()));
        plain.push(character);
        places.resize(plain.len(), at..at + length);
        at += length;
    }
    (plain, places)
}

fn url_escape(text: &str) -> Option<(char, usize)> {
    let of_bytes = |count: usize| {
        let plain = percent_decode_str(text.get(..3 * count)?).decode_utf8().ok()?;
        Some((plain.chars().next().filter(|_| plain.len() == count)?, 3 * count))
    };
    text.starts_with('%').then(|| (1..=4).find_map(of_bytes))?
}

fn json_escape(text: &str) -> Option<(char, usize)> {
    let character = match text.strip_prefix('\\')?.chars().next()? {
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        itself @ ('"' | '\\' | '/') => itself,
        _ => {
            let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
            let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}
