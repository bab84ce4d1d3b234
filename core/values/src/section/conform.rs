//! Converts a value to a [`Shape`].

use super::{Mismatch, Shape, fields::respelled, scalar::scalar};
use crate::{
    List, Map, SignedDuration, Text, Value,
    convert::{mismatch, not_a_list, not_a_map, would_round},
    path::Segment,
    shape::{Field, Form, field},
    tree::{Entry, Node, loose_name::loose_name},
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
    /// An integer's digits, for a field of the host's big integer type or for an integer past 64 signed bits.
    BigInt(Text),
    /// A number's text, for a field of the host's decimal type.
    Decimal(Text),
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
    pub fields: &'a [Field],
}

/// Lists the stray keys too, if it is given a place for them.
pub(crate) fn conform<'a>(
    node: &Node,
    shape: &'a Shape,
    strays: Option<&mut Vec<Stray<'a>>>,
) -> (Typed, Vec<Mismatch>) {
    let mut walk = Walk {
        shape,
        failures: Vec::new(),
        strays: Vec::new(),
        lists_strays: strays.is_some(),
        converts_scalars: true,
        fit: Fit::default(),
        chosen: Default::default(),
    };
    let typed = walk.convert(node, shape.definition(0), 0);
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
    failures: Vec<Mismatch>,
    strays: Vec<Stray<'a>>,
    lists_strays: bool,
    converts_scalars: bool,
    fit: Fit,
    /// The member picked for a value and a union, by their addresses. Without it, nested unions cost exponential time.
    chosen: foldhash::HashMap<(*const Node, *const Form), Option<&'a Form>>,
}

impl<'a> Walk<'a> {
    fn convert(&mut self, node: &Node, form: &'a Form, hops: usize) -> Typed {
        let value = &node.value;
        let converted = match (form, value) {
            (Form::Any, _) | (Form::Nullable(_), Value::Null) => Ok(Typed::Value(value.clone())),
            (Form::Ref(_), _) if hops == REFERENCE_HOPS => Ok(Typed::Value(value.clone())),
            (Form::Ref(index), _) => Ok(self.convert(node, self.shape.definition(*index), hops + 1)),
            (Form::Nullable(inner), _) => Ok(self.convert(node, inner, hops)),
            (Form::Coerced(inner), _) if node.has_two_readings() || would_round(value) => {
                Ok(self.convert(node, inner, hops))
            }
            // JavaScript takes any text for true, `off` included.
            (Form::Coerced(inner), Value::String(text)) if matches!(**inner, Form::Bool) && !text.is_empty() => {
                Ok(self.convert(node, inner, hops))
            }
            (Form::Coerced(inner), Value::Float(_)) if matches!(**inner, Form::BigInt) => {
                Ok(self.convert(node, inner, hops))
            }
            (Form::KeysOf(inner), Value::Map(_) | Value::List(_)) => {
                let outer = std::mem::replace(&mut self.converts_scalars, false);
                let (typed, _) = self.attempt(node, inner, hops);
                self.converts_scalars = outer;
                Ok(typed)
            }
            (Form::KeysOf(_), _) => Ok(Typed::Value(value.clone())),
            (Form::IfSameKind(inner), _) => Ok(match (&**inner, value) {
                (Form::Record { .. }, Value::Map(_)) | (Form::TupleRest(..), Value::List(_)) => {
                    // A form that only describes parts is no worse a member of a union for converting them.
                    let Fit { unknown_keys, conversions, .. } = self.fit;
                    let typed = self.convert(node, inner, hops);
                    self.fit = Fit { unknown_keys, conversions, ..self.fit };
                    typed
                }
                _ => Typed::Value(value.clone()),
            }),
            (Form::Lenient(inner) | Form::Coerced(inner), _) => Ok(self.attempt(node, inner, hops).0),
            (Form::Union(members), _) => match self.choose(node, form, members, hops) {
                Some(member) => Ok(self.convert(node, member, hops)),
                None if node.has_two_readings() && members.iter().any(|member| self.wants_number(member, hops)) => {
                    scalar(node, &Form::Int)
                }
                None => Err(Mismatch::invalid(mismatch("one of the field's types", value))),
            },
            (Form::List(item), Value::List(list)) => Ok(self.list(list, |_| item)),
            (Form::Tuple(items), Value::List(list)) => Ok(self.list(list, |at| items.get(at).unwrap_or(&Form::Any))),
            (Form::TupleRest(items, rest), Value::List(list)) => {
                Ok(self.list(list, |at| items.get(at).unwrap_or(rest)))
            }
            (Form::Map(item), Value::Map(map)) => Ok(self.map(map, map, &[], |_| Some(item))),
            (Form::Record { fields, loose, rest }, Value::Map(map)) => {
                let loosely = |key: &str| if loose.is_empty() { None } else { field(loose, &loose_name(key)) };
                let other = |key: &str| loosely(key).map(|field| &field.form).or(rest.as_deref());
                respelled(map, fields.iter().map(|field| field.name.as_str())).map(|keys| {
                    let keys = keys.as_ref().unwrap_or(map);
                    self.require(keys, fields, loose);
                    self.map(map, keys, fields, other)
                })
            }
            (Form::List(_) | Form::Tuple(_) | Form::TupleRest(..), _) => Err(Mismatch::invalid(not_a_list(value))),
            (Form::Map(_) | Form::Record { .. }, _) => Err(Mismatch::invalid(not_a_map(value))),
            _ => {
                let converted = scalar(node, form);
                let is_unchanged = matches!(&converted, Ok(Typed::Value(same)) if same == value);
                // A bare integer past 64 bits is held as a string, and yet is nearer to an integer field.
                let is_bare_integer = node.spelling().is_some() && node.long_integer().is_some();
                self.fit.conversions += usize::from(value.as_str().is_some() && is_unchanged == is_bare_integer);
                self.fit.wrong_literals += usize::from(matches!(form, Form::Literal(_)) && converted.is_err());
                converted.map(|typed| if self.converts_scalars { typed } else { Typed::Value(value.clone()) })
            }
        };
        converted.unwrap_or_else(|failure| {
            self.fit.failures += 1;
            self.failures.push(failure);
            Typed::Value(value.clone())
        })
    }

    /// Reports each required field that `map` has under none of its names.
    fn require(&mut self, map: &Map, fields: &[Field], loose: &[Field]) {
        for absent in fields.iter().filter(|field| field.is_required() && map.node(&field.name).is_none()) {
            let is_alias = |key| field(fields, key).is_some_and(|it| it.facts.alias_of.as_ref() == Some(&absent.name));
            let name = loose_name(&absent.name);
            let takes_any_spelling = field(loose, &name).is_some();
            if !map.iter().any(|(key, _)| is_alias(key) || (takes_any_spelling && loose_name(key) == name)) {
                let path = vec![Segment::Key(absent.name.as_str().into())];
                self.fit.failures += 1;
                self.failures.push(Mismatch { path, ..Mismatch::invalid(Mismatch::REQUIRED.into()) });
            }
        }
    }

    fn list(&mut self, list: &List, form_at: impl Fn(usize) -> &'a Form) -> Typed {
        Typed::List(
            list.nodes()
                .iter()
                .enumerate()
                .map(|(at, item)| self.child(item, form_at(at), || Segment::Index(at)))
                .collect(),
        )
    }

    /// `keys` has the key to use for each entry of `map`, whose own nodes are walked because `chosen` knows their addresses.
    fn map(&mut self, map: &Map, keys: &Map, fields: &'a [Field], other: impl Fn(&str) -> Option<&'a Form>) -> Typed {
        let entries = map.entries().iter().zip(keys.entries()).map(|(entry, Entry { key, .. })| {
            let form = field(fields, key).map(|field| &field.form).or_else(|| other(key));
            self.fit.unknown_keys += usize::from(form.is_none());
            let step = || Segment::Key(key.clone());
            if form.is_none() && self.lists_strays {
                self.strays.push(Stray { path: vec![step()], fields });
            }
            (key.clone(), self.child(&entry.node, form.unwrap_or(&Form::Any), step))
        });
        Typed::Map(entries.collect())
    }

    fn child(&mut self, node: &Node, form: &'a Form, step: impl Fn() -> Segment) -> Typed {
        let (before, strays_before) = (self.failures.len(), self.strays.len());
        let typed = self.convert(node, form, 0);
        self.strays[strays_before..].iter_mut().for_each(|stray| stray.path.push(step()));
        self.failures[before..].iter_mut().for_each(|failure| failure.path.push(step()));
        typed
    }

    fn wants_number(&self, form: &Form, hops: usize) -> bool {
        match form {
            Form::Ref(index) => hops < REFERENCE_HOPS && self.wants_number(self.shape.definition(*index), hops + 1),
            Form::Nullable(inner) | Form::Coerced(inner) => self.wants_number(inner, hops),
            Form::Union(members) => members.iter().any(|member| self.wants_number(member, hops)),
            Form::ByteSize => true,
            Form::Number | Form::Decimal | Form::Int | Form::SafeInt | Form::BigInt | Form::IntRange(..) => true,
            _ => false,
        }
    }

    /// Converts without reporting. Also says how well the value fits, unless it is of another kind altogether.
    fn attempt(&mut self, node: &Node, form: &'a Form, hops: usize) -> (Typed, Option<Fit>) {
        let (before, outer) = (self.failures.len(), std::mem::take(&mut self.fit));
        let typed = self.convert(node, form, hops);
        let is_other_kind = self.failures.drain(before..).any(|failure| failure.path.is_empty());
        (typed, Some(std::mem::replace(&mut self.fit, outer)).filter(|_| !is_other_kind))
    }

    fn choose(&mut self, node: &Node, union: &'a Form, members: &'a [Form], hops: usize) -> Option<&'a Form> {
        let key = (node as *const Node, union as *const Form);
        if let Some(member) = self.chosen.get(&key) {
            return *member;
        }
        let lists_strays = std::mem::take(&mut self.lists_strays);
        let fits = members.iter().filter_map(|member| Some((self.attempt(node, member, hops).1?, member)));
        let member = fits.min_by_key(|(fit, _)| *fit).map(|(_, member)| member);
        self.lists_strays = lists_strays;
        self.chosen.insert(key, member);
        member
    }
}
