//! Semantic versions, read as flagd reads them: a leading `v` is optional, and `1` and `1.2` end in zeros.

use std::cmp::Ordering;

use super::condition::Comparison;

/// Its numbers stay text, since they may be of any size.
pub struct Version<'a> {
    pub numbers: [&'a str; 3],
    /// Empty for a release.
    prerelease: &'a str,
}

impl<'a> Version<'a> {
    pub fn parse(text: &'a str) -> Option<Version<'a>> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let split = |text: &'a str, at| text.split_once(at).map_or((text, None), |(head, tail)| (head, Some(tail)));
        let (rest, build) = split(text, '+');
        let (core, prerelease) = split(rest, '-');
        let (mut numbers, mut count) = (["0"; 3], 0);
        for number in core.split('.') {
            *numbers.get_mut(count)? = Some(number).filter(|number| is_numeric(number) && !is_padded(number))?;
            count += 1;
        }
        let is_identifier =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let is_valid = (count == 3 || core.len() == text.len())
            && build.is_none_or(|build| build.split('.').all(is_identifier))
            && prerelease.is_none_or(|parts| parts.split('.').all(|part| is_identifier(part) && !is_padded(part)));
        is_valid.then(|| Version { numbers, prerelease: prerelease.unwrap_or_default() })
    }

    /// The precedence of the specification, in which the build does not count.
    pub fn order(&self, other: &Version<'_>) -> Ordering {
        let by_size = |number: &'_ &str| number.len();
        let mut pairs = self.numbers.iter().zip(&other.numbers);
        if let Some((ours, theirs)) = pairs.find(|(ours, theirs)| ours != theirs) {
            return by_size(ours).cmp(&by_size(theirs)).then(ours.cmp(theirs));
        }
        let by_release = self.prerelease.is_empty().cmp(&other.prerelease.is_empty());
        by_release.then_with(|| self.prerelease.split('.').map(rank).cmp(other.prerelease.split('.').map(rank)))
    }
}

/// Numbers come before words, and a longer number after a shorter one.
fn rank(identifier: &str) -> (usize, &str) {
    (if is_numeric(identifier) { identifier.len() } else { usize::MAX }, identifier)
}

fn is_numeric(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_padded(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && is_numeric(text)
}

pub fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "=" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    })
}
