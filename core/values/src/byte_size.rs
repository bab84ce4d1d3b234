//! Sizes with units: `512`, `10MiB`, `1.5GB`.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{FromValue, Value, convert::misread, duration::scaled, numeral::without_line_end, tree::MAX_SAFE_INTEGER};

/// By this name, a section's deserializer knows the type.
pub(crate) const SERDE_NAME: &str = "$dagstack::ByteSize";

const PREFIXES: [&str; 5] = ["k", "m", "g", "t", "p"];

/// A number of bytes, written as an integer or with a unit, as in `10MiB` or `1.5GB`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteSize(pub u64);

enum Refusal {
    Malformed,
    /// `10M` is 10 MB to Kubernetes, and 10 MiB to Docker, nginx and Java.
    Ambiguous,
    Negative,
    /// Past what a JavaScript number holds exactly.
    TooLarge,
}

fn read(value: &Value) -> Result<ByteSize, Refusal> {
    let bytes = match value {
        Value::Int(number) => u128::try_from(*number).map_err(|_| Refusal::Negative)?,
        Value::String(text) => parse(without_line_end(text))?,
        _ => return Err(Refusal::Malformed),
    };
    if bytes > MAX_SAFE_INTEGER as u128 { Err(Refusal::TooLarge) } else { Ok(ByteSize(bytes as u64)) }
}

fn parse(text: &str) -> Result<u128, Refusal> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (amount, unit) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
    let unit = unit.strip_prefix(' ').filter(|unit| !unit.is_empty()).unwrap_or(unit).to_ascii_lowercase();
    let prefixed = PREFIXES.iter().zip(1..).find_map(|(prefix, power)| Some((unit.strip_prefix(prefix)?, power)));
    let scale = match prefixed {
        _ if scaled(amount, 1).is_none() => return Err(Refusal::Malformed),
        Some(("b", power)) => 1000_u128.pow(power),
        Some(("i" | "ib", power)) => 1024_u128.pow(power),
        Some(("", _)) => return Err(Refusal::Ambiguous),
        // A point in a number of single bytes may be meant to group thousands.
        None if matches!(&*unit, "" | "b") && !amount.contains('.') => 1,
        _ => return Err(Refusal::Malformed),
    };
    if text.starts_with('-') { Err(Refusal::Negative) } else { scaled(amount, scale).ok_or(Refusal::TooLarge) }
}

impl FromValue for ByteSize {
    const EXPECTED: &'static str = "a size in bytes, such as 512, 10MiB or 1.5GB";
    const IS_NUMBER: bool = true;

    fn from_value(value: &Value) -> Option<Self> {
        read(value).ok()
    }

    fn refusal(found: &Value) -> String {
        match read(found) {
            Err(Refusal::Ambiguous) => {
                "a unit of one letter is ambiguous; write kB, MB or GB for powers of 1000, or KiB, MiB or GiB for \
                 powers of 1024"
                    .into()
            }
            Err(Refusal::Negative) => "expected a size that is not negative".into(),
            Err(Refusal::TooLarge) => "expected a size below 8PiB".into(),
            Err(Refusal::Malformed) | Ok(_) => {
                misread("a size in bytes", found, "a string in another notation")
                    + "; write a whole number, or a number with a unit, such as 512, 10MiB or 1.5GB"
            }
        }
    }
}

impl From<ByteSize> for u64 {
    fn from(size: ByteSize) -> u64 {
        size.0
    }
}

impl Serialize for ByteSize {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.0)
    }
}

/// It reads the same text from any other self-describing format.
impl<'de> Deserialize<'de> for ByteSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(SERDE_NAME, SizeVisitor)
    }
}

struct SizeVisitor;

impl SizeVisitor {
    fn convert<E: de::Error>(value: Value) -> Result<ByteSize, E> {
        ByteSize::from_value(&value).ok_or_else(|| E::custom(ByteSize::refusal(&value)))
    }
}

impl<'de> de::Visitor<'de> for SizeVisitor {
    type Value = ByteSize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ByteSize::EXPECTED)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<ByteSize, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<ByteSize, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<ByteSize, E> {
        Self::convert(number.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<ByteSize, E> {
        Self::convert(text.into())
    }
}
