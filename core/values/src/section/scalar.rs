//! Converts one scalar to a [`Form`].

use super::{Mismatch, Typed};
use crate::{
    ByteSize, FromValue, Text, Value,
    convert::{SafeInt, from_node},
    shape::Form,
    tree::Node,
};

pub(super) fn scalar(node: &Node, form: &Form) -> Result<Typed, Mismatch> {
    let value = &node.value;
    Ok(match form {
        Form::String => Typed::Value(Value::String(Mismatch::check_string(value)?.clone())),
        Form::Text => Typed::Value(text(node).ok_or_else(|| Mismatch::invalid(Text::refusal(value)))?),
        Form::AsWritten => Typed::Value(node.spelling().map_or_else(|| value.clone(), |text| text.clone().into())),
        Form::Decimal => decimal(node)?,
        Form::Bool => Typed::Value(Value::Bool(Mismatch::check(node)?)),
        Form::Number => Typed::Number(Mismatch::check(node)?),
        Form::Int => match Mismatch::check(node) {
            Ok(number) => Typed::Value(Value::Int(number)),
            Err(failure) => Typed::BigInt(node.long_integer().ok_or(failure)?),
        },
        Form::SafeInt => Typed::Value(Value::Int(Mismatch::check::<SafeInt>(node)?.0)),
        Form::BigInt => Typed::BigInt(match Mismatch::check::<i64>(node) {
            Ok(number) => number.to_string().into(),
            Err(failure) => node.long_integer().ok_or(failure)?,
        }),
        Form::Duration => Typed::Duration(Mismatch::check(node)?),
        Form::ByteSize => Typed::Value(Value::Int(Mismatch::check::<ByteSize>(node)?.0 as i64)),
        Form::IntRange(min, max) => {
            let number = Mismatch::check_integer(node, *min, *max)?;
            i64::try_from(number)
                .map_or_else(|_| Typed::BigInt(number.to_string().into()), |number| Typed::Value(number.into()))
        }
        Form::Literal(allowed) => Typed::Value(literal(node, allowed)?.clone()),
        _ => Typed::Value(value.clone()),
    })
}

fn text(node: &Node) -> Option<Value> {
    match (&node.value, node.spelling()) {
        (_, Some(spelling)) => Some(spelling.clone().into()),
        (Value::String(_), _) => Some(node.value.clone()),
        (Value::Bool(flag), _) => Some(flag.to_string().into()),
        (Value::Int(number), _) => Some(number.to_string().into()),
        (Value::Float(number), _) => Some(ryu_js::Buffer::new().format(*number).into()),
        _ => None,
    }
}

fn decimal(node: &Node) -> Result<Typed, Mismatch> {
    match node.spelling() {
        // Such as `1.10`, and not `0x1F`.
        Some(text) if !node.has_two_readings() && text.parse::<f64>().is_ok() => Ok(Typed::Decimal(text.clone())),
        Some(_) => scalar(node, &Form::Int),
        None => Ok(Typed::Value(node.value.clone())),
    }
}

fn literal<'a>(node: &Node, allowed: &'a [Value]) -> Result<&'a Value, Mismatch> {
    let spells = |literal: &&Value| match literal {
        Value::Bool(flag) => from_node(node) == Ok(*flag),
        Value::Int(number) => from_node(node) == Ok(*number),
        Value::Float(number) => from_node(node) == Ok(*number),
        _ => false,
    };
    if let Some(found) = allowed.iter().find(|literal| **literal == node.value).or_else(|| allowed.iter().find(spells))
    {
        return Ok(found);
    }
    if node.has_two_readings() && allowed.iter().any(|literal| matches!(literal, Value::Int(_))) {
        Mismatch::check::<i64>(node)?;
    }
    let shown: Vec<_> = allowed.iter().filter_map(|literal| serde_json::to_string(literal).ok()).collect();
    Err(Mismatch::invalid(format!("expected one of {}", shown.join(", "))))
}
