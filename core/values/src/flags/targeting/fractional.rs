//! flagd's `fractional`: MurmurHash3 of the bucketing value's deterministic CBOR, scaled to the total weight.

use super::{
    logic::{Failed, Run},
    operator::number,
};
use crate::Value;

const TWO_TO_THE_64: f64 = 18_446_744_073_709_551_616.0;

/// `keys` are the flag's key and the targeting key, which are hashed unless the first argument is a bucketing value.
/// Arguments that cannot be used give null.
pub(super) fn choose(arguments: &[Value], keys: Option<(&str, &str)>, run: &mut Run<'_>) -> Result<Value, Failed> {
    let (by, buckets) = match arguments {
        [] | [Value::List(_), ..] => (None, arguments),
        [by, buckets @ ..] => (Some(by), buckets),
    };
    let mut bytes = Vec::with_capacity(64);
    match (run.context.targeting.hashes_text, by, keys) {
        (true, Some(Value::String(text)), _) => bytes.extend(text.bytes()),
        (true, None, Some((flag, customer))) => bytes.extend(flag.bytes().chain(customer.bytes())),
        (false, Some(by), _) if !matches!(by, Value::Null) => encode(by, &mut bytes, run)?,
        (false, None, Some((flag, customer))) => {
            head(ARRAY, 2, &mut bytes);
            [flag, customer].into_iter().for_each(|key| text(key, &mut bytes));
        }
        _ => return Ok(Value::Null),
    }
    Ok(pick(murmur3(&bytes), buckets).cloned().unwrap_or_default())
}

fn pick(hash: u32, buckets: &[Value]) -> Option<&Value> {
    let total = buckets.iter().map(|bucket| Some(weighted(bucket)?.1)).sum::<Option<u64>>();
    let mut point = (u64::from(hash) * total.filter(|total| *total <= i32::MAX as u64)?) >> 32;
    buckets.iter().filter_map(weighted).find_map(|(variant, weight)| match point.checked_sub(weight) {
        Some(rest) => {
            point = rest;
            None
        }
        None => Some(variant),
    })
}

/// A weight is 1 unless given. A computed one may be negative, and then counts as 0.
fn weighted(bucket: &Value) -> Option<(&Value, u64)> {
    let bucket = bucket.as_list()?;
    let weight = match bucket.get(1) {
        None | Some(Value::Null) => 1.0,
        Some(weight) => number(weight)?,
    };
    let is_usable = weight.fract() == 0.0 && (i64::MIN as f64..=f64::from(i32::MAX)).contains(&weight);
    Some((bucket.get(0).filter(|variant| is_usable && !variant.is_container())?, weight as u64))
}

const UNSIGNED: u8 = 0x00;
const NEGATIVE: u8 = 0x20;
const TEXT: u8 = 0x60;
const ARRAY: u8 = 0x80;
const MAP: u8 = 0xa0;

fn encode(value: &Value, out: &mut Vec<u8>, run: &mut Run<'_>) -> Result<(), Failed> {
    run.spend_on(value)?;
    match value {
        Value::Null => out.push(0xf6),
        Value::Bool(is_true) => out.push(0xf4 + u8::from(*is_true)),
        Value::Int(whole) => encode_number(*whole as f64, out),
        Value::Float(float) => encode_number(*float, out),
        Value::String(string) => text(string, out),
        Value::List(items) => {
            head(ARRAY, items.len() as u64, out);
            items.iter().try_for_each(|item| encode(item, out, run))?;
        }
        Value::Map(map) => {
            head(MAP, map.len() as u64, out);
            let mut entries: Vec<_> = map.iter().collect();
            // This is the order of the encoded keys, which begin with their length.
            entries.sort_unstable_by_key(|(key, _)| (key.len(), *key));
            for (key, value) in entries {
                text(key, out);
                encode(value, out, run)?;
            }
        }
    }
    Ok(())
}

fn text(text: &str, out: &mut Vec<u8>) {
    head(TEXT, text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

fn head(kind: u8, argument: u64, out: &mut Vec<u8>) {
    let (size, width) = match argument {
        0..24 => (argument as u8, 0),
        24..0x100 => (24, 1),
        0x100..0x1_0000 => (25, 2),
        0x1_0000..0x1_0000_0000 => (26, 4),
        _ => (27, 8),
    };
    out.push(kind | size);
    out.extend_from_slice(&argument.to_be_bytes()[8 - width..]);
}

/// A whole number is an integer, and any other is the shortest float that holds it.
fn encode_number(number: f64, out: &mut Vec<u8>) {
    if number.fract() == 0.0 && (0.0..TWO_TO_THE_64).contains(&number) {
        head(UNSIGNED, number as u64, out);
    } else if number.fract() == 0.0 && (i64::MIN as f64..0.0).contains(&number) {
        head(NEGATIVE, !(number as i64) as u64, out);
    } else if let Some(bits) = half_precision(number) {
        out.push(0xf9);
        out.extend(bits.to_be_bytes());
    } else if f64::from(number as f32) == number {
        out.push(0xfa);
        out.extend((number as f32).to_be_bytes());
    } else {
        out.push(0xfb);
        out.extend(number.to_be_bytes());
    }
}

fn half_precision(number: f64) -> Option<u16> {
    let sign = if number < 0.0 { 0x8000 } else { 0 };
    if !number.is_finite() {
        return Some(if number.is_nan() { 0x7e00 } else { sign | 0x7c00 });
    }
    let exponent = ((number.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    // A normal number's leading bit is in `units`, and carries into the exponent's field.
    let units = number.abs() * 2f64.powi(10 - exponent);
    (exponent <= 15 && units.fract() == 0.0).then(|| sign | ((((exponent + 14) as u16) << 10) + units as u16))
}

/// The 32-bit x86 variant, with the seed 0.
fn murmur3(bytes: &[u8]) -> u32 {
    let scramble = |block: u32| block.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (blocks, tail) = bytes.as_chunks::<4>();
    let mut hash = blocks.iter().fold(0, |hash: u32, block| {
        (hash ^ scramble(u32::from_le_bytes(*block))).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    hash ^= scramble(tail.iter().rfold(0, |block, byte| block << 8 | u32::from(*byte))) ^ bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
