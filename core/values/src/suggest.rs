//! Finds the name that someone probably meant.

/// Edit distance is quadratic, so it sees only this much of each name.
const COMPARED_CHARS: usize = 64;

/// A program may ask for a missing key again and again, so edit distance sees only this many candidates.
const SHORTLIST: usize = 16;

/// The candidate that takes the fewest edits to reach, case aside; the first of equals. Of many candidates, only
/// those that start and end most like `wanted` are compared.
pub(crate) fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut shortlist: Vec<_> = candidates.enumerate().map(|(at, name)| (unshared(wanted, name), at, name)).collect();
    if shortlist.len() > SHORTLIST {
        shortlist.select_nth_unstable(SHORTLIST);
        shortlist.truncate(SHORTLIST);
    }
    let wanted = comparable(wanted);
    let best =
        shortlist.into_iter().min_by_key(|(_, at, name)| (strsim::osa_distance(&wanted, &comparable(name)), *at));
    best.map(|(_, _, name)| name)
}

/// The bytes of the longer name that lie between what the two share at the start and at the end.
fn unshared(a: &str, b: &str) -> usize {
    let is_same = |(a, b): &(u8, u8)| a.eq_ignore_ascii_case(b);
    let start = a.bytes().zip(b.bytes()).take_while(is_same).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(is_same).count();
    a.len().max(b.len()) - (start + end).min(a.len().min(b.len()))
}

fn comparable(name: &str) -> String {
    name.chars().take(COMPARED_CHARS).flat_map(char::to_lowercase).collect()
}

/// The nearest candidate, if it is near enough to be a slip of the hand.
pub fn likely_typo<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let near = nearest(wanted, candidates)?;
    let allowed = if wanted.len() > 7 { 2 } else { usize::from(wanted.len() > 4) };
    (strsim::osa_distance(&comparable(wanted), &comparable(near)) <= allowed).then_some(near)
}

/// Whether one edit turns `name` into `known`. It suits a few known names, however short they are.
pub fn is_one_slip_from(name: &str, known: &str) -> bool {
    strsim::osa_distance(&comparable(name), &comparable(known)) <= 1
}
