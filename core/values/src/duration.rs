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

pub(crate) const NEEDS_UNIT: &str = "a number needs its unit, so write 30s for 30 seconds";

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

/// What to write in place of `text`, if it is a duration in another notation or goes wrong in its units.
pub(crate) fn advice(text: &str) -> Option<&'static str> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_digit = |character: char| character.is_ascii_digit();
    if unsigned.strip_prefix('P').is_some_and(|rest| rest.trim_start_matches('T').starts_with(is_digit)) {
        return Some("ISO 8601 is not read, so write 5m for PT5M, or 1d12h for P1DT12H");
    }
    if unsigned.starts_with(is_digit) && unsigned.split_once(':').is_some_and(|(_, rest)| rest.starts_with(is_digit)) {
        return Some("a clock's notation is not read, so write 1h30m for 01:30:00");
    }
    if unsigned.starts_with(is_digit) && unsigned.chars().all(is_numeric) {
        return Some(NEEDS_UNIT);
    }
    let mut units = unsigned.strip_prefix(is_numeric)?.split(is_numeric).filter(|unit| !unit.is_empty());
    let unknown = units.find(|unit| UNITS.iter().all(|(name, _)| name != unit))?;
    Some(match unknown.trim().to_ascii_lowercase().as_str() {
        "w" | "wk" | "week" | "weeks" => "there is no unit for weeks, so write days: 7d for each week",
        "mo" | "month" | "months" | "y" | "yr" | "year" | "years" => {
            "months and years vary in length, so write days, such as 30d or 365d"
        }
        _ => "write each number with one of the units ns, us, ms, s, m, h and d, and no space",
    })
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
