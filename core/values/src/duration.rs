//! Durations with units, as Go writes them, and with days: `250ms`, `1h30m`, `-1.5s`, `7d`.

use std::time::Duration;

const UNITS: [(&str, u128); 9] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("d", 86_400_000_000_000),
];

/// Digits of a fraction past this many are below a nanosecond, even in days.
const FRACTION_DIGITS: usize = 18;

/// What was found in place of a duration, and what to write.
type Fault = (&'static str, &'static str);

pub(crate) const NO_UNIT: Fault =
    ("a number with no unit", "write 30s for 30 seconds, or use other units as in 250ms or 1h30m");
const NOTATION: &str =
    "write each number with one of the units ns, us, ms, s, m, h and d, and no space, as in 250ms or 1h30m";

/// A span of time that may be negative, exact to the nanosecond, up to about 292 years.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignedDuration(i64);

impl SignedDuration {
    /// The length in nanoseconds.
    pub fn nanos(self) -> i64 {
        self.0
    }

    /// The same span, unless it is negative.
    pub fn to_std(self) -> Option<Duration> {
        u64::try_from(self.0).ok().map(Duration::from_nanos)
    }

    pub fn parse(text: &str) -> Option<SignedDuration> {
        let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
        if rest == "0" {
            return Some(SignedDuration(0));
        }
        let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
        let mut total: u128 = 0;
        loop {
            let (amount, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
            total = total.checked_add(scaled(amount, *scale)?)?;
            rest = after;
            if rest.is_empty() {
                let total = i128::try_from(total).ok()?;
                return i64::try_from(if text.starts_with('-') { -total } else { total }).ok().map(SignedDuration);
            }
        }
    }
}

/// Why [`SignedDuration::parse`] refuses `text`.
pub(crate) fn fault(text: &str) -> Fault {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_digit = |character: char| character.is_ascii_digit();
    if unsigned.strip_prefix('P').is_some_and(|rest| rest.trim_start_matches('T').starts_with(is_digit)) {
        return ("one in ISO 8601 notation", "write 5m for PT5M, or 1d12h for P1DT12H");
    }
    if unsigned.starts_with(is_digit) && unsigned.split_once(':').is_some_and(|(_, rest)| rest.starts_with(is_digit)) {
        return ("a time with colons", "write 1h30m for 01:30:00");
    }
    if !unsigned.starts_with(is_numeric) {
        return ("a string that does not start with a number", NOTATION);
    }
    let mut units = unsigned.split(is_numeric).filter(|unit| !unit.is_empty());
    let Some(unknown) = units.find(|unit| UNITS.iter().all(|(name, _)| name != unit)) else {
        let mut amounts = unsigned.split(|character| !is_numeric(character));
        return match amounts.any(|amount| amount == "." || amount.matches('.').count() > 1) {
            true => ("a number with a misplaced point", NOTATION),
            false if unsigned.ends_with(is_numeric) => NO_UNIT,
            false => ("one that is too long", "write at most 106751d, which is about 292 years"),
        };
    };
    match unknown.trim().to_ascii_lowercase().as_str() {
        "w" | "wk" | "week" | "weeks" => ("weeks, which are not a unit", "write days, 7d for each week"),
        "mo" | "month" | "months" | "y" | "yr" | "year" | "years" => {
            ("months or years, which vary in length", "write days, such as 30d or 365d")
        }
        _ if unknown.contains(' ') => ("a string with a space in it", NOTATION),
        _ => ("an unknown unit", NOTATION),
    }
}

/// `amount`, which has digits and at most one point, times `scale`. It is rounded down.
pub(crate) fn scaled(amount: &str, scale: u128) -> Option<u128> {
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(FRACTION_DIGITS)];
    let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<u128>().ok() };
    digits(whole)?.checked_mul(scale)?.checked_add(digits(fraction)? * scale / 10u128.pow(fraction.len() as u32))
}
