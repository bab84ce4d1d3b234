//! Finds which old item of a list each new one was, so that it keeps its comments.

use std::{cmp::Reverse, collections::VecDeque, ops::Range};

use dagstack_values::{Value, canonical_json};

/// Past this many pairs of changed items, they are told apart by their places alone.
const MOST_COMPARISONS: usize = 40_000;

/// The old and the new index of each item that is the same, or is a map with fields in common. In the new order.
pub(crate) fn matches(old: &[&Value], new: &[&Value]) -> Vec<(usize, usize)> {
    let same_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let ends = old[same_start..].iter().rev().zip(new[same_start..].iter().rev());
    let same_end = ends.take_while(|(old, new)| old == new).count();
    let mut found: Vec<_> = (0..same_start).map(|at| (at, at)).collect();
    found.extend((1..=same_end).map(|back| (old.len() - back, new.len() - back)));

    let mut unmatched: foldhash::HashMap<_, VecDeque<usize>> = Default::default();
    for (from, item) in old[..old.len() - same_end].iter().enumerate().skip(same_start) {
        unmatched.entry(canonical_json(item).ok()).or_default().push_back(from);
    }
    let mut changed = Vec::new();
    for (to, item) in new[..new.len() - same_end].iter().enumerate().skip(same_start) {
        match unmatched.get_mut(&canonical_json(item).ok()).and_then(VecDeque::pop_front) {
            Some(from) => found.push((from, to)),
            None => changed.push(to),
        }
    }

    let left: Vec<usize> = unmatched.into_values().flatten().collect();
    if left.len().saturating_mul(changed.len()) <= MOST_COMPARISONS {
        let pairs = left.iter().flat_map(|from| changed.iter().map(move |to| (*from, *to)));
        let mut pairs: Vec<_> =
            pairs.map(|(from, to)| (Reverse(common_fields(old[from], new[to])), from, to)).collect();
        pairs.sort_unstable();
        let (mut old_taken, mut new_taken) = (vec![false; old.len()], vec![false; new.len()]);
        for (Reverse(common), from, to) in pairs {
            if common > 0 && !old_taken[from] && !new_taken[to] {
                (old_taken[from], new_taken[to]) = (true, true);
                found.push((from, to));
            }
        }
    }
    found.sort_unstable_by_key(|(_, to)| *to);
    found
}

fn common_fields(old: &Value, new: &Value) -> usize {
    let maps = old.as_map().zip(new.as_map());
    maps.map_or(0, |(old, new)| old.iter().filter(|(key, value)| new.get(key) == Some(value)).count())
}

/// What becomes of a list whose items do not move.
#[derive(Default)]
pub(super) struct Plan {
    /// An old item, and the new one that it turns into.
    pub kept: Vec<(usize, usize)>,
    pub removed: Vec<usize>,
    /// The old index at which these new items go in.
    pub added: Vec<(usize, Range<usize>)>,
}

impl Plan {
    /// Between two `matches`, old and new items are paired by their places.
    pub fn around(matches: &[(usize, usize)], old_length: usize, new_length: usize) -> Plan {
        let (mut plan, mut from, mut to) = (Plan::default(), 0, 0);
        for &(old_end, new_end) in matches.iter().chain([&(old_length, new_length)]) {
            let paired = (old_end - from).min(new_end - to);
            plan.kept.extend((from..old_end).zip(to..new_end));
            plan.removed.extend(from + paired..old_end);
            plan.added.extend((to + paired < new_end).then_some((from + paired, to + paired..new_end)));
            (from, to) = (old_end + 1, new_end + 1);
        }
        plan.kept.extend(matches);
        plan
    }
}
