//! Times in conditions, as seconds since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::Value;

pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

pub fn seconds(value: &Value) -> Option<f64> {
    value.as_str().map_or_else(|| super::operator::number(value), parse)
}

/// An RFC 3339 time, or a date, which begins at midnight UTC.
pub fn parse(text: &str) -> Option<f64> {
    let (date, rest) = text.split_at_checked(10)?;
    let [year, month, day] = fields(date, '-', [4, 2, 2])?;
    let midnight = days_since_1970(year, month, day)? * 86_400;
    if rest.is_empty() {
        return Some(midnight as f64);
    }
    let (clock, rest) = rest.strip_prefix(['T', 't', ' '])?.split_at_checked(8)?;
    let [hour, minute, second] = fields(clock, ':', [2, 2, 2]).filter(|&[h, m, s]| h < 24 && m < 60 && s <= 60)?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', 'z', '+', '-'])?);
    let fraction: f64 = match fraction.strip_prefix('.') {
        Some(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => fraction.parse().ok()?,
        _ => fraction.is_empty().then_some(0.0)?,
    };
    let offset = match zone.split_at(1) {
        ("Z" | "z", rest) => rest.is_empty().then_some(0)?,
        (sign, rest) => {
            let [hours, minutes] = fields(rest, ':', [2, 2]).filter(|&[h, m]| h < 24 && m < 60)?;
            (hours * 3600 + minutes * 60) * if sign == "-" { -1 } else { 1 }
        }
    };
    Some((midnight + hour * 3600 + minute * 60 + second - offset) as f64 + fraction)
}

fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i64; N]> {
    let (mut parts, mut numbers) = (text.split(separator), [0; N]);
    for (number, width) in numbers.iter_mut().zip(widths) {
        let digits = parts.next().filter(|part| part.len() == width && part.bytes().all(|it| it.is_ascii_digit()))?;
        *number = digits.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

fn days_since_1970(year: i64, month: i64, day: i64) -> Option<i64> {
    let leap_years_before = |year: i64| [4, -100, 400].map(|n: i64| (year - 1).div_euclid(n.abs()) * n.signum());
    let days_before = |year: i64| year * 365 + leap_years_before(year).iter().sum::<i64>();
    let february = days_before(year + 1) - days_before(year) - 337;
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (length, earlier) = lengths.get(..month as usize)?.split_last()?;
    (1..=*length).contains(&day).then(|| days_before(year) - days_before(1970) + earlier.iter().sum::<i64>() + day - 1)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_dates_offsets_and_fractions() {
        for (text, seconds) in [
            ("1970-01-01", 0.0),
            ("1969-12-31T23:59:59Z", -1.0),
            ("2000-02-29", 951_782_400.0),
            ("2100-03-01", 4_107_542_400.0),
            ("2024-12-31 23:00:00.25-01:00", 1_735_689_600.25),
            ("2025-01-01t05:30:00+05:30", 1_735_689_600.0),
        ] {
            assert_eq!(parse(text), Some(seconds), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_moment() {
        let times = ["T00:00:00", "T24:00:00Z", "T00:00:00.Z", "T00:00:00+1", "T00:00:00Zx", "T00:00Z", "é"];
        let dates = ["", "2100-02-29", "2025-13-01", "2025-00-10", "2025-1-1", "2025-04-31", "2025-01-0é"];
        for text in times.map(|time| format!("2025-01-01{time}")).into_iter().chain(dates.map(String::from)) {
            assert_eq!(parse(&text), None, "{text}");
        }
    }
}
