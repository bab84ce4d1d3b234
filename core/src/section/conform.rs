//! Converts a value to a [`Shape`].

use super::{
    Failure, Shape,
    shape::{Form, field},
};
use crate::{
    FromValue, List, Map, SignedDuration, Text, Value,
    convert::{SafeInt, mismatch, out_of_range},
    path::Segment,
};

/// A schema that refers to itself without ever reaching a value is given up after this many steps.
const REFERENCE_HOPS: usize = 16;

/// A converted value, for a binding to turn into its host's objects.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// Needs no more than the binding's usual conversion.
    Value(Value),
    /// For a floating-point field, even when whole.
    Number(f64),
    /// For a field of the host's big integer type.
    BigInt(i64),
    /// For a duration field.
    Duration(SignedDuration),
    /// A list whose items were converted.
    List(Vec<Typed>),
    /// A map whose values were converted.
    Map(Vec<(Text, Typed)>),
}

/// A key that its record has no field for.
pub(crate) struct Stray<'a> {
    pub path: Vec<Segment>,
    #[cfg_attr(not(feature = "schema"), expect(dead_code))]
    pub fields: &'a [(String, Form)],
}

/// Lists the stray keys too, if it is given a place for them.
pub(crate) fn conform<'a>(
    value: &Value,
    shape: &'a Shape,
    strays: Option<&mut Vec<Stray<'a>>>,
) -> (Typed, Vec<Failure>) {
    let mut walk = Walk {
        shape,
        failures: Vec::new(),
        strays: Vec::new(),
        lists_strays: strays.is_some(),
        fit: Fit::default(),
        chosen: Default::default(),
    };
    let typed = walk.convert(value, shape.definition(0), 0);
    walk.failures.iter_mut().for_each(|failure| failure.path.reverse());
    if let Some(strays) = strays {
        walk.strays.iter_mut().for_each(|stray| stray.path.reverse());
        *strays = walk.strays;
    }
    (typed, walk.failures)
}

/// How far a value is from a form; the least picks a union's member.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    wrong_literals: usize,
    failures: usize,
    unknown_keys: usize,
    conversions: usize,
}

struct Walk<'a> {
    shape: &'a Shape,
    /// Their paths grow from the inside out as the walk returns.
    failures: Vec<Failure>,
    strays: Vec<Stray<'a>>,
    lists_strays: bool,
    fit: Fit,
    /// The member picked for a value and a union, by their addresses. Without it, nested unions cost exponential time.
    chosen: foldhash::HashMap<(*const Value, *const Form), Option<&'a Form>>,
}

impl<'a> Walk<'a> {
    fn convert(&mut self, value: &Value, form: &'a Form, hops: usize) -> Typed {
        let converted = match (form, value) {
            (Form::Any, _) | (Form::Nullable(_), Value::Null) => Ok(Typed::Value(value.clone())),
            (Form::Ref(_), _) if hops == REFERENCE_HOPS => Ok(Typed::Value(value.clone())),
            (Form::Ref(index), _) => Ok(self.convert(value, self.shape.definition(*index), hops + 1)),
            (Form::Nullable(inner), _) => Ok(self.convert(value, inner, hops)),
            (Form::Lenient(inner), _) => Ok(self.attempt(value, inner, hops).0),
            (Form::Union(members), _) => match self.choose(value, form, members, hops) {
                Some(member) => Ok(self.convert(value, member, hops)),
                None => Err(Failure::invalid(mismatch("one of the field's types", value))),
            },
            (Form::List(item), Value::List(list)) => Ok(self.list(list, |_| item)),
            (Form::Tuple(items), Value::List(list)) => Ok(self.list(list, |at| items.get(at).unwrap_or(&Form::Any))),
            (Form::TupleRest(items, rest), Value::List(list)) => {
                Ok(self.list(list, |at| items.get(at).unwrap_or(rest)))
            }
            (Form::Map(item), Value::Map(map)) => Ok(self.map(map, &[], Some(item))),
            (Form::Record { fields, rest }, Value::Map(map)) => Ok(self.map(map, fields, rest.as_deref())),
            (Form::List(_) | Form::Tuple(_) | Form::TupleRest(..), _) => {
                Err(Failure::invalid(mismatch("a list", value)))
            }
            (Form::Map(_) | Form::Record { .. }, _) => Err(Failure::invalid(mismatch("a map", value))),
            _ => {
                let converted = scalar(value, form);
                let is_unchanged = matches!(&converted, Ok(Typed::Value(same)) if same == value);
                self.fit.conversions += usize::from(value.as_str().is_some() && !is_unchanged);
                self.fit.wrong_literals += usize::from(matches!(form, Form::Literal(_)) && converted.is_err());
                converted
            }
        };
        converted.unwrap_or_else(|failure| {
            self.fit.failures += 1;
            self.failures.push(failure);
            Typed::Value(value.clone())
        })
    }

    fn list(&mut self, list: &List, form_at: impl Fn(usize) -> &'a Form) -> Typed {
        Typed::List(
            list.iter().enumerate().map(|(at, item)| self.child(item, form_at(at), || Segment::Index(at))).collect(),
        )
    }

    fn map(&mut self, map: &Map, fields: &'a [(String, Form)], rest: Option<&'a Form>) -> Typed {
        let entries = map.entries().iter().map(|entry| {
            let form = field(fields, &entry.key).or(rest);
            self.fit.unknown_keys += usize::from(form.is_none());
            let step = || Segment::Key(entry.key.clone());
            if form.is_none() && self.lists_strays {
                self.strays.push(Stray { path: vec![step()], fields });
            }
            (entry.key.clone(), self.child(&entry.node.value, form.unwrap_or(&Form::Any), step))
        });
        Typed::Map(entries.collect())
    }

    fn child(&mut self, value: &Value, form: &'a Form, step: impl Fn() -> Segment) -> Typed {
        let (before, strays_before) = (self.failures.len(), self.strays.len());
        let typed = self.convert(value, form, 0);
        self.strays[strays_before..].iter_mut().for_each(|stray| stray.path.push(step()));
        self.failures[before..].iter_mut().for_each(|failure| failure.path.push(step()));
        typed
    }

    /// Converts without reporting. Also says how well the value fits, unless it is of another kind altogether.
    fn attempt(&mut self, value: &Value, form: &'a Form, hops: usize) -> (Typed, Option<Fit>) {
        let (before, outer) = (self.failures.len(), std::mem::take(&mut self.fit));
        let typed = self.convert(value, form, hops);
        let is_other_kind = self.failures.drain(before..).any(|failure| failure.path.is_empty());
        (typed, Some(std::mem::replace(&mut self.fit, outer)).filter(|_| !is_other_kind))
    }

    fn choose(&mut self, value: &Value, union: &'a Form, members: &'a [Form], hops: usize) -> Option<&'a Form> {
        let key = (value as *const Value, union as *const Form);
        if let Some(member) = self.chosen.get(&key) {
            return *member;
        }
        let lists_strays = std::mem::take(&mut self.lists_strays);
        let fits = members.iter().filter_map(|member| Some((self.attempt(value, member, hops).1?, member)));
        let member = fits.min_by_key(|(fit, _)| *fit).map(|(_, member)| member);
        self.lists_strays = lists_strays;
        self.chosen.insert(key, member);
        member
    }
}

fn scalar(value: &Value, form: &Form) -> Result<Typed, Failure> {
    Ok(match form {
        Form::String => Typed::Value(Value::String(Failure::check_string(value)?.clone())),
        Form::Text => Typed::Value(text(value).ok_or_else(|| Failure::invalid(Text::refusal(value)))?),
        Form::Bool => Typed::Value(Value::Bool(Failure::check(value)?)),
        Form::Number => Typed::Number(Failure::check(value)?),
        Form::Int => Typed::Value(Value::Int(Failure::check(value)?)),
        Form::SafeInt => Typed::Value(Value::Int(Failure::check::<SafeInt>(value)?.0)),
        Form::BigInt => Typed::BigInt(Failure::check(value)?),
        Form::Duration => Typed::Duration(Failure::check(value)?),
        Form::IntRange(min, max) => match Failure::check::<i64>(value)? {
            number if (*min..=*max).contains(&number.into()) => Typed::Value(Value::Int(number)),
            _ => return Err(Failure::invalid(out_of_range(min, max))),
        },
        Form::Literal(allowed) => Typed::Value(literal(value, allowed)?.clone()),
        _ => Typed::Value(value.clone()),
    })
}

fn text(value: &Value) -> Option<Value> {
    match value {
        Value::String(_) => Some(value.clone()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        Value::Int(number) => Some(number.to_string().into()),
        Value::Float(number) => Some(ryu_js::Buffer::new().format(*number).into()),
        _ => None,
    }
}

fn literal<'a>(value: &Value, allowed: &'a [Value]) -> Result<&'a Value, Failure> {
    let spells = |literal: &&Value| match literal {
        Value::Bool(flag) => bool::from_value(value) == Some(*flag),
        Value::Int(number) => i64::from_value(value) == Some(*number),
        Value::Float(number) => f64::from_value(value) == Some(*number),
        _ => false,
    };
    allowed.iter().find(|literal| *literal == value).or_else(|| allowed.iter().find(spells)).ok_or_else(|| {
        let shown: Vec<_> = allowed.iter().filter_map(|literal| serde_json::to_string(literal).ok()).collect();
        Failure::invalid(format!("expected one of {}", shown.join(", ")))
    })
}
