//! Joins the shares of a key that SOPS has split among key groups, by Shamir's scheme over the field of AES.

pub const MOST_SHARES: usize = 255;

/// A share is a polynomial's value for each byte of the key, and then the point at which they were taken.
pub fn combine(shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let points = shares.iter().map(|share| share.split_last()).collect::<Option<Vec<_>>>()?;
    let mut key = vec![0; points.first()?.1.len()];
    for (x, values) in &points {
        let others = points.iter().filter(|(other, _)| other != x);
        let weight = others.fold(1, |weight, (other, _)| multiply(weight, divide(**other, *other ^ *x)));
        key.iter_mut().zip(*values).for_each(|(byte, value)| *byte ^= multiply(*value, weight));
    }
    Some(key)
}

/// It has no branch, so its time says nothing of the key.
fn multiply(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |product: u8, bit| (product << 1) ^ ((product >> 7) * 0x1B) ^ (((b >> bit) & 1) * a))
}

/// The inverse of a number is its 254th power.
fn divide(a: u8, b: u8) -> u8 {
    (0..254).fold(a, |quotient, _| multiply(quotient, b))
}
