//! What a number's text says that its value does not.
//!
//! A node keeps the text of a bare number wherever printing the value would give other text. A number that no value
//! stands for safely is a string that keeps its text too, which tells it from a quoted string.

use crate::{
    Text, Value,
    tree::{MAX_SAFE_INTEGER, Node, Notes, Position},
};

/// Why `0640` is not read as a number.
pub(crate) const TWO_READINGS: &str = "with its leading zero, this number is octal in YAML 1.1 and decimal in YAML 1.2";

/// A host takes quadratic time over longer integers, and Python refuses those past 4,300 digits.
const MOST_DIGITS: usize = 4000;

/// The node for the bare scalar `text`, which the core schema reads as `value`.
#[inline]
pub fn node(text: &str, value: Value, at: Position) -> Node {
    let keeps_text = match value {
        Value::Int(_) => !is_plain_integer(text),
        Value::Float(number) => number.is_finite() && !prints_as(number, text),
        Value::String(_) => text.len() > 17 && (is_digits(unsigned(text)) || radix_integer(text).is_some()),
        _ => false,
    };
    if !keeps_text {
        return Node::at(value, at);
    }
    let value = match value {
        _ if has_two_readings(text) => text.into(),
        // The nearest float to 4503599627370497.5 is whole, but the number is no integer.
        Value::Int(number) if has_fraction(text) => Value::Float(number as f64),
        value => value,
    };
    Node::at(value, at).noted(Notes { spelling: Some(text.into()), ..Notes::default() })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Whether a number's text stands for something other than a whole number.
fn has_fraction(text: &str) -> bool {
    if text.starts_with("0x") {
        return false;
    }
    let (mantissa, exponent) = unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    let whole_digits = mantissa.find('.').unwrap_or(mantissa.len());
    let digits = mantissa.replace('.', "");
    let significant = digits.trim_end_matches('0').len();
    significant > 0 && exponent.parse::<f64>().is_ok_and(|shift| significant as f64 > whole_digits as f64 + shift)
}

/// Whether `text` is an integer as JSON writes it.
pub(crate) fn is_plain_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text == "0" || (is_digits(digits) && !digits.starts_with('0'))
}

fn prints_as(number: f64, text: &str) -> bool {
    ryu_js::Buffer::new().format_finite(number) == text
}

/// `007` is seven either way, and `089` cannot be octal.
pub(crate) fn has_two_readings(text: &str) -> bool {
    let digits = unsigned(text);
    digits.starts_with('0')
        && digits.trim_start_matches('0').len() > 1
        && digits.bytes().all(|digit| matches!(digit, b'0'..=b'7'))
}

fn radix_integer(text: &str) -> Option<u128> {
    let (digits, radix) =
        text.strip_prefix("0x").map(|hex| (hex, 16)).or(text.strip_prefix("0o").map(|oct| (oct, 8)))?;
    u128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// Whether `number`, the nearest float to the integer `digits`, is that integer or at least prints as it.
pub(crate) fn holds_integer(number: f64, digits: impl FnOnce() -> String) -> bool {
    number.abs() <= MAX_SAFE_INTEGER as f64 || {
        let (number, digits) = (number.abs(), digits());
        let digits = unsigned(&digits).trim_start_matches('0');
        format!("{number:.0}") == digits || number.to_string() == digits
    }
}

impl Node {
    /// Whether this is a bare number such as `0640`, which reads as text alone.
    #[inline]
    pub(crate) fn has_two_readings(&self) -> bool {
        self.spelling().is_some_and(|text| self.value.as_str().is_some() && has_two_readings(text))
    }

    /// The same node with a number such as `0640` read as decimal, as a variable's digits are.
    pub(crate) fn into_decimal(self) -> Node {
        match self.value.as_str().filter(|_| self.has_two_readings()).and_then(|text| text.parse().ok()) {
            Some(number) => Node { value: Value::Int(number), ..self },
            None => self,
        }
    }

    /// The plain digits of an integer that does not fit 64 signed bits, whether it is bare or a string.
    pub fn long_integer(&self) -> Option<Text> {
        let text = self
            .value
            .as_str()
            .map(without_line_end)
            .filter(|text| text.parse::<i64>().is_err() && !self.has_two_readings())?;
        let is_bare = self.spelling().is_some();
        if let Some(number) = radix_integer(text).filter(|_| is_bare) {
            return Some(number.to_string().into());
        }
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None => ("", if is_bare { unsigned(text) } else { text }),
        };
        (is_digits(digits) && digits.len() <= MOST_DIGITS)
            .then(|| [sign, digits.trim_start_matches('0')].concat().into())
    }

    /// The same node with the spelling of `original`, if it has none and the two are equal.
    pub fn spelt_like(self, original: &Node) -> Node {
        match original.spelling().filter(|_| self.value == original.value && self.spelling().is_none()) {
            Some(text) => {
                let notes =
                    Notes { spelling: Some(text.clone()), ..self.notes.as_deref().cloned().unwrap_or_default() };
                self.noted(notes)
            }
            None => self,
        }
    }

    /// Whether every reader gets the same from both. `1.1` and `1.10` are equal values, and different text.
    pub fn reads_like(&self, other: &Node) -> bool {
        self.value.reads_like(&other.value) && self.spelling() == other.spelling()
    }
}

impl Value {
    /// See [`Node::reads_like`].
    #[doc(hidden)]
    pub fn reads_like(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::List(a), Value::List(b)) => {
                std::ptr::eq(a.nodes(), b.nodes())
                    || (a.len() == b.len() && a.nodes().iter().zip(b.nodes()).all(|(a, b)| a.reads_like(b)))
            }
            (Value::Map(a), Value::Map(b)) => a.matches(b, Node::reads_like),
            _ => self == other,
        }
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The text of a number, a boolean or a duration, without the one line break that `echo` or an editor leaves after it.
#[inline]
pub(crate) fn without_line_end(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line))
}
