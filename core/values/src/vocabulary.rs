//! Tells a slip of the hand from a new key. A false alarm fails someone's build, so `min_size` does
//! not resemble `max_size`, nor `replica2` `replica1`.

use strsim::osa_distance;

use crate::{suggest, tree::loose_name::loose_name};

/// A key is compared with this many neighbours on each side, in order of their starts and then of their ends.
/// A slip leaves one or the other alone, and the cost stays the same in a map of any size.
const NEIGHBOURS: usize = 32;

/// Edit distance is quadratic, and nobody types a longer key.
const LONGEST_KEY: usize = 128;

/// The keys that a new one is compared with.
pub struct Vocabulary<'a> {
    by_start: Vec<Known<'a>>,
    /// Places in `by_start`.
    by_end: Vec<usize>,
}

struct Known<'a> {
    key: &'a str,
    loose: String,
    /// A bit for each letter in it.
    letters: u32,
    /// A hash of its digits, in order.
    digits: u64,
}

impl<'a> Known<'a> {
    fn new(key: &'a str) -> Self {
        let loose = loose_name(key);
        let letters = loose.bytes().filter(u8::is_ascii_lowercase).fold(0, |bits, letter| bits | 1 << (letter - b'a'));
        let digits = loose.bytes().filter(u8::is_ascii_digit);
        let digits = digits.fold(0_u64, |hash, digit| hash.wrapping_mul(61).wrapping_add(digit.into()));
        Known { key, loose, letters, digits }
    }

    fn backwards(&self) -> impl Iterator<Item = u8> {
        self.loose.bytes().rev()
    }

    /// The number of slips between the two, if they are that alike.
    fn slips_from(&self, other: &Known<'_>) -> Option<usize> {
        if self.digits != other.digits
            || self.loose.len().abs_diff(other.loose.len()) > 2
            || (self.letters ^ other.letters).count_ones() > 4
            || self.loose.len() > LONGEST_KEY
        {
            return None;
        }
        let slips = osa_distance(&self.loose, &other.loose);
        let is_alike = match slips {
            0 => !self.loose.is_empty(),
            1 | 2 => match (words(self.key), words(other.key)) {
                (ours, theirs) if ours.len() > 1 && ours.len() == theirs.len() => {
                    ours.iter().zip(&theirs).all(|(a, b)| a == b || is_slip(a, b, 3))
                }
                // One changed letter makes another short word: `host` and `post`.
                _ if self.loose.len() == 4 && other.loose.len() == 4 => slips == 1 && self.letters == other.letters,
                _ => is_slip(&self.loose, &other.loose, 4),
            },
            _ => false,
        };
        is_alike.then_some(slips)
    }
}

fn is_slip(a: &str, b: &str, shortest: usize) -> bool {
    let length = a.chars().count().max(b.chars().count());
    let allowed = if length > 7 { 2 } else { usize::from(length >= shortest) };
    osa_distance(a, b) <= allowed && !matches!((a, b), ("http", "https") | ("https", "http"))
}

impl<'a> Vocabulary<'a> {
    pub fn new(keys: impl Iterator<Item = &'a str>) -> Self {
        let mut by_start: Vec<Known<'a>> = keys.map(Known::new).collect();
        by_start.sort_by(|a, b| a.loose.cmp(&b.loose));
        let mut by_end: Vec<usize> = (0..by_start.len()).collect();
        by_end.sort_by(|a, b| by_start[*a].backwards().cmp(by_start[*b].backwards()));
        Vocabulary { by_start, by_end }
    }

    /// The key that `key` is most likely a misspelling of.
    pub fn resembling(&self, key: &str) -> Option<&'a str> {
        let wanted = Known::new(key);
        self.closest(&wanted, |known| known.slips_from(&wanted))
    }

    /// As [`resembling`](Self::resembling), but one slip counts in a short key too. It suits a warning that fails nothing.
    pub fn possibly_meant(&self, key: &str) -> Option<&'a str> {
        let wanted = Known::new(key);
        let short_slip = |known: &Known<'_>| {
            let is_short = [known, &wanted].iter().all(|key| (3..=4).contains(&key.loose.len()));
            (is_short && known.digits == wanted.digits && is_slip(&known.loose, &wanted.loose, 3)).then_some(1)
        };
        self.closest(&wanted, |known| known.slips_from(&wanted).or_else(|| short_slip(known)))
    }

    /// The key that is most like `key`, however little that is.
    pub fn nearest(&self, key: &str) -> Option<&'a str> {
        let wanted = Known::new(key);
        let mut places: Vec<usize> = self.neighbours(&wanted).collect();
        places.sort_unstable();
        places.dedup();
        let mut near = places.iter().map(|at| &self.by_start[*at]);
        let loose = suggest::nearest(&wanted.loose, near.clone().map(|known| known.loose.as_str()))?;
        near.find(|known| known.loose == loose).map(|known| known.key)
    }

    fn closest(&self, wanted: &Known<'_>, slips: impl Fn(&Known<'_>) -> Option<usize>) -> Option<&'a str> {
        let near = self.neighbours(wanted).map(|at| &self.by_start[at]);
        near.filter_map(|known| Some((slips(known)?, known.key))).min().map(|(_, key)| key)
    }

    /// Places in `by_start`.
    fn neighbours(&self, wanted: &Known<'_>) -> impl Iterator<Item = usize> {
        let around = |at: usize| at.saturating_sub(NEIGHBOURS)..self.by_start.len().min(at + NEIGHBOURS);
        let start = self.by_start.partition_point(|known| known.loose < wanted.loose);
        let end = self.by_end.partition_point(|at| self.by_start[*at].backwards().lt(wanted.backwards()));
        around(start).chain(self.by_end[around(end)].iter().copied())
    }
}

/// The words of `pool_size`, `pool-size` or `poolSize`, in lower case.
pub fn words(key: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for character in key.chars() {
        if !character.is_alphanumeric() || (character.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.extend(character.to_lowercase());
        }
        previous = character;
    }
    words.retain(|word| !word.is_empty());
    words
}
