//! Finds the name that someone probably meant.

/// Edit distance is quadratic, so it sees only this much of each name.
const COMPARED_CHARS: usize = 64;

/// The candidate that takes the fewest edits to reach, case aside; the first of equals.
pub(crate) fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = comparable(wanted);
    candidates.min_by_key(|candidate| strsim::osa_distance(&wanted, &comparable(candidate)))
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
