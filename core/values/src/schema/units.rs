//! Durations and byte sizes in a schema: how they are marked, and how their defaults and limits are written.

use serde_json::{Map, Value as Json};

use crate::{ByteSize, FromValue, SignedDuration, Value};

const NANOS_PER_MILLISECOND: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    /// Its limits are milliseconds.
    Duration,
    Bytes,
}

impl Unit {
    pub fn of(keywords: &Map<String, Json>) -> Option<Unit> {
        match keywords.get("format")?.as_str()? {
            // With a pattern, it is zod's ISO 8601 string instead.
            "duration" if !keywords.contains_key("pattern") => Some(Unit::Duration),
            "byte-size" => Some(Unit::Bytes),
            _ => None,
        }
    }

    /// The number that the schema's limits apply to.
    pub fn amount(self, written: &Json) -> Option<Json> {
        match self {
            Unit::Duration => nanos(written).map(|nanos| (nanos as f64 / NANOS_PER_MILLISECOND).into()),
            Unit::Bytes => ByteSize::from_value(&Value::from(written.clone())).map(|size| size.0.into()),
        }
    }

    /// The one way to write an amount that any exporter may have written, if `written` is one.
    pub fn respell(self, written: &Json) -> Option<Json> {
        match self {
            Unit::Duration => nanos(written).map(|nanos| duration_text(nanos).into()),
            Unit::Bytes => ByteSize::from_value(&Value::from(written.clone())).map(|size| size_json(size.0)),
        }
    }
}

fn nanos(written: &Json) -> Option<i64> {
    match written {
        Json::Number(milliseconds) => Some((milliseconds.as_f64()? * NANOS_PER_MILLISECOND).round() as i64),
        Json::String(text) => SignedDuration::parse(text).map(SignedDuration::nanos).or_else(|| iso_nanos(text)),
        // As serde writes Rust's `Duration`.
        _ => written["secs"].as_i64()?.checked_mul(1_000_000_000)?.checked_add(written["nanos"].as_i64()?),
    }
}

/// pydantic writes a default as `-P1Y2DT3H4M5.5S`, where a year is 365 days.
fn iso_nanos(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let rest = unsigned.strip_prefix('P').filter(|rest| !rest.is_empty())?;
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    let (years, days) = date.split_once('Y').unwrap_or(("0", date));
    let days: u64 = if days.is_empty() { 0 } else { days.strip_suffix('D')?.parse().ok()? };
    let hours = years.parse::<u64>().ok()?.checked_mul(365)?.checked_add(days)?.checked_mul(24)?;
    let sign = &text[..text.len() - unsigned.len()];
    SignedDuration::parse(&format!("{sign}{hours}h{}", time.to_ascii_lowercase())).map(SignedDuration::nanos)
}

fn duration_text(nanos: i64) -> String {
    let units = [
        ("h", 3_600_000_000_000),
        ("m", 60_000_000_000),
        ("s", 1_000_000_000),
        ("ms", 1_000_000),
        ("us", 1_000),
        ("ns", 1),
    ];
    let mut rest = nanos.unsigned_abs();
    let mut text = String::from(if nanos < 0 { "-" } else { "" });
    for (name, scale) in units {
        if rest >= scale {
            text += &format!("{}{name}", rest / scale);
            rest %= scale;
        }
    }
    if nanos == 0 { "0s".into() } else { text }
}

fn size_json(bytes: u64) -> Json {
    let units = [("T", 4), ("G", 3), ("M", 2), ("K", 1)].into_iter().flat_map(|(prefix, power)| {
        [(format!("{prefix}iB"), 1024u64.pow(power)), (format!("{prefix}B"), 1000u64.pow(power))]
    });
    let mut exact = units.filter(|(_, scale)| bytes > 0 && bytes.is_multiple_of(*scale));
    exact.next().map_or(bytes.into(), |(name, scale)| format!("{}{name}", bytes / scale).into())
}
