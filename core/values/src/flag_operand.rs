//! Text where a flag's rule or variant means a number, a boolean or a list. A variable or a server's key has only text.

use crate::{
    FromValue, List, Segment, Value,
    flag_fields::{TEXT_OPERANDS, is_flag, is_reserved},
    lookup::walk,
    numeral::without_line_end,
    parse,
    tree::Node,
};

/// Whether a variable or a secret gave this value, so that nobody chose its type.
pub(crate) fn is_substituted(node: &Node) -> bool {
    !node.variables().is_empty() || node.secret().is_some()
}

/// The number that a string spells. With a leading zero it is a code, such as a postcode, and no number.
pub(crate) fn number_in(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    if matches!(text.strip_prefix('-').unwrap_or(text).as_bytes(), [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    i64::from_value(value).map(Value::Int).or_else(|| f64::from_value(value).map(Value::number))
}

/// The boolean that a string spells as `true` or `false`. The getters' other words may be text, as the country `NO` is.
pub(crate) fn plain_boolean_in(value: &Value) -> Option<bool> {
    let text = without_line_end(value.as_str()?);
    bool::from_value(value).filter(|_| ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)))
}

/// The list that a string holds as a JSON array.
pub(crate) fn array_in(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with('['))?;
    parse::json_value(text).filter(|value| value.as_list().is_some())
}

/// What a flat name's `text` stands for, if it overrides an operand or a variant's value: it keeps that one's type.
pub(crate) fn overriding(lower: &Node, path: &[Segment], text: &Value) -> Option<Value> {
    let field = path.iter().enumerate().find_map(|(at, step)| {
        let is_in_flag = || walk(lower, &path[..at]).is_ok_and(|flag| is_flag(&path[..at], &flag.value));
        step.as_key().filter(|key| match *key {
            "rules" => path.get(at + 2).and_then(Segment::as_key) == Some("when") && is_in_flag(),
            "targeting" | "variants" => is_in_flag(),
            key => is_reserved(key),
        })
    })?;
    let is_text = |key: &str| TEXT_OPERANDS.contains(&key) || matches!(key, "sem_ver" | "cat");
    let like = |old: &Value, text: &Value| match old {
        _ if path.iter().filter_map(Segment::as_key).any(is_text) => None,
        Value::Int(_) | Value::Float(_) => number_in(text),
        Value::Bool(_) => bool::from_value(text).map(Value::Bool),
        _ => None,
    };
    match &walk(lower, path).ok()?.value {
        Value::List(old) if array_in(text).is_none() => {
            let kind =
                |item: &Value| matches!(item, Value::Int(_) | Value::Float(_)).then_some("").unwrap_or(item.kind());
            let first = old.get(0).filter(|first| old.iter().all(|item| kind(item) == kind(first)))?;
            let items = crate::shape::list_in(text.as_str()?)?;
            items.as_list()?.iter().map(|item| like(first, item)).collect::<Option<List>>().map(Value::from)
        }
        old if old.is_container() => None,
        old => like(old, text).or_else(|| array_in(text).filter(|_| field != "variants")),
    }
}
