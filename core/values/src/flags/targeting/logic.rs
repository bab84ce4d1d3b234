//! JsonLogic's variables, branches and loops, as flagd's Go evaluator runs them.

use std::sync::Arc;

use super::{
    ALL_ATTRIBUTES, Context, fractional,
    operator::{self, Operator, is_truthy},
    time,
};
use crate::{List, Map, Text, Value, flag_fields::TARGETING_KEY, limits};

pub const FLAGD: &str = "$flagd";

/// An operator met a value that it cannot use, or the evaluation took too many steps.
pub struct Failed;

pub enum Logic {
    Constant(Value),
    List(Vec<Logic>),
    Shared(Arc<Logic>),
    Var(Var),
    ComputedVar(Box<Logic>),
    If(Vec<Logic>),
    And(Vec<Logic>),
    Or(Vec<Logic>),
    /// The list, the body and, for `reduce`, the initial value.
    Loop(Loop, Vec<Logic>),
    Apply(Operator, Vec<Logic>),
    /// An operator whose one operand gives the list of its arguments.
    ApplyTo(Operator, Box<Logic>),
    /// `in` with a constant list of strings, which is also held as a set.
    InStrings(Box<Logic>, foldhash::HashSet<Text>, Value),
    /// A comparison of a rule's result with a constant that holds a variable's text.
    CompareText(Operator, Box<Logic>, Box<Readings>),
}

/// A constant, with its variables' text read as each type that the other operand may have.
pub struct Readings {
    pub is_first: bool,
    pub text: Value,
    pub number: Value,
    pub boolean: Value,
}

impl Readings {
    /// Both operands, in their order.
    fn beside(&self, other: Value) -> [Value; 2] {
        let own = match other.as_list().and_then(|items| items.get(0)).unwrap_or(&other) {
            Value::Int(_) | Value::Float(_) => self.number.clone(),
            Value::Bool(_) => self.boolean.clone(),
            _ => self.text.clone(),
        };
        if self.is_first { [own, other] } else { [other, own] }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Loop {
    Map,
    Filter,
    Reduce,
    All,
    Some,
    None,
}

#[derive(Default)]
pub struct Var {
    pub path: Vec<Text>,
    default: Value,
    /// Inside a loop it reads the item, even if the data around the loop has its path.
    pub is_local: bool,
    /// A null path gives the data only if that is a scalar.
    is_null: bool,
}

impl Var {
    pub fn of(operand: &Value) -> Result<Var, Failed> {
        let split = |path: &str| path.split('.').filter(|key| !key.is_empty()).map(Text::from).collect();
        Ok(match operand {
            Value::Null => Var { is_null: true, ..Var::default() },
            Value::String(path) => {
                Var { path: split(path), is_local: path.is_empty() || path.starts_with('.'), ..Var::default() }
            }
            Value::List(items) => Var {
                path: split(items.get(0).map_or(Some(""), Value::as_str).ok_or(Failed)?),
                default: items.get(1).filter(|_| items.len() == 2).cloned().unwrap_or_default(),
                ..Var::default()
            },
            other => Var { path: split(&operator::text(other)?), ..Var::default() },
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    /// A loop's item. `None` is the evaluation's context.
    item: Option<&'a Value>,
    /// `filter`, `all`, `some` and `none` look for a variable in the scope around them first.
    outer: Option<&'a Scope<'a>>,
}

pub(super) struct Run<'a> {
    pub context: Context<'a>,
    steps_left: usize,
    /// The clock is read once, if at all.
    timestamp: Option<i64>,
}

impl Logic {
    pub(super) fn run(&self, context: Context<'_>) -> Result<Value, Failed> {
        Run { context, steps_left: limits::FLAG_STEPS, timestamp: None }.evaluate(self, Scope::default())
    }

    fn unshared(&self) -> &Logic {
        if let Logic::Shared(logic) = self { logic.unshared() } else { self }
    }
}

impl Run<'_> {
    /// Counts the work of going through a value, so that loops can neither run nor grow without bound.
    pub fn spend_on(&mut self, value: &Value) -> Result<(), Failed> {
        let size = match value {
            Value::String(text) => text.len() / 16,
            Value::List(items) => items.len(),
            _ => 0,
        };
        self.steps_left = self.steps_left.checked_sub(1 + size).ok_or(Failed)?;
        Ok(())
    }

    fn evaluate(&mut self, logic: &Logic, scope: Scope<'_>) -> Result<Value, Failed> {
        self.spend_on(&Value::Null)?;
        match logic {
            Logic::Constant(value) => Ok(value.clone()),
            Logic::List(items) => Ok(List::from_iter(self.each(items, scope)?).into()),
            Logic::Shared(logic) => self.evaluate(logic, scope),
            Logic::Var(_) | Logic::ComputedVar(_) => match self.bound(logic, scope)? {
                Value::Null => self.read(logic, scope.item),
                value => Ok(value),
            },
            Logic::If(clauses) => {
                let (pairs, otherwise) = clauses.as_chunks::<2>();
                for [condition, result] in pairs {
                    if is_truthy(&self.evaluate(condition, scope)?) {
                        return self.evaluate(result, scope);
                    }
                }
                otherwise.first().map_or(Ok(Value::Null), |result| self.evaluate(result, scope))
            }
            Logic::And(operands) => self.first_with_truth(false, operands, scope),
            Logic::Or(operands) => self.first_with_truth(true, operands, scope),
            Logic::Loop(kind, operands) => self.iterate(*kind, operands, scope),
            Logic::Apply(operator, operands) if operands.len() <= 4 => {
                let mut arguments = [const { Value::Null }; 4];
                for (argument, operand) in arguments.iter_mut().zip(operands) {
                    *argument = self.evaluate(operand, scope)?;
                }
                self.apply(*operator, &arguments[..operands.len()], scope)
            }
            Logic::Apply(operator, operands) => {
                let arguments = self.each(operands, scope)?;
                self.apply(*operator, &arguments, scope)
            }
            Logic::ApplyTo(operator, operand) => match (operator, self.evaluate(operand, scope)?) {
                (_, Value::List(items)) => self.apply(*operator, &items.iter().cloned().collect::<Vec<_>>(), scope),
                (Operator::Max | Operator::Min, _) => Ok(Value::Null),
                (Operator::Merge, Value::Null | Value::Map(_)) => Err(Failed),
                (Operator::Cat | Operator::Missing, value) if value.as_str().is_none() => Err(Failed),
                (_, value) => self.apply(*operator, &[value], scope),
            },
            Logic::CompareText(operator, other, readings) => {
                let arguments = readings.beside(self.evaluate(other, scope)?);
                self.apply(*operator, &arguments, scope)
            }
            Logic::InStrings(needle, strings, list) => match self.evaluate(needle, scope)? {
                Value::String(text) => Ok(strings.contains(&text).into()),
                Value::Null => Ok(false.into()),
                other => self.apply(Operator::In, &[other, list.clone()], scope),
            },
        }
    }

    fn each(&mut self, operands: &[Logic], scope: Scope<'_>) -> Result<Vec<Value>, Failed> {
        operands.iter().map(|operand| self.evaluate(operand, scope)).collect()
    }

    /// The first operand with this truth, or else the last.
    fn first_with_truth(&mut self, truth: bool, operands: &[Logic], scope: Scope<'_>) -> Result<Value, Failed> {
        let mut last = Value::Null;
        for operand in operands {
            last = self.evaluate(operand, scope)?;
            if is_truthy(&last) == truth {
                break;
            }
        }
        Ok(last)
    }

    fn apply(&mut self, operator: Operator, arguments: &[Value], scope: Scope<'_>) -> Result<Value, Failed> {
        arguments.iter().try_for_each(|argument| self.spend_on(argument))?;
        match (operator, arguments) {
            (Operator::Fractional, _) => {
                let Context { targeting, customer_id, .. } = self.context;
                // A loop's item hides the context's keys.
                let has_keys = scope.item.is_none() && !customer_id.is_empty();
                if scope.item.is_some_and(|item| item.as_map().is_none()) {
                    return Ok(Value::Null);
                }
                fractional::choose(arguments, has_keys.then_some((&targeting.key, customer_id)), self)
            }
            (Operator::Missing, names) => Ok(self.missing(names.iter(), scope)?.into()),
            (Operator::MissingSome, [needed, names]) => {
                let (needed, names) = (operator::operand(needed)?, names.as_list().cloned().unwrap_or_default());
                let missing = self.missing(names.iter(), scope)?;
                let is_short = operator::truncated(needed) > (names.len() - missing.len()) as i64;
                Ok(if is_short { missing } else { List::default() }.into())
            }
            (Operator::ContainsAll | Operator::ContainsAny | Operator::ContainsNone, [list, Value::List(wanted)]) => {
                wanted.iter().try_for_each(|_| self.spend_on(list))?;
                operator.apply(arguments)
            }
            _ => operator.apply(arguments),
        }
    }

    fn missing<'v>(&mut self, names: impl Iterator<Item = &'v Value>, scope: Scope<'_>) -> Result<List, Failed> {
        let mut missing = Vec::new();
        for name in names {
            self.spend_on(name)?;
            if matches!(self.look_up(&Var::of(name)?, scope.item), Value::Null) {
                missing.push(name.clone());
            }
        }
        Ok(missing.into_iter().collect())
    }

    fn iterate(&mut self, kind: Loop, operands: &[Logic], scope: Scope<'_>) -> Result<Value, Failed> {
        let initial = operands.get(2).map(|initial| self.evaluate(initial, scope)).transpose()?;
        if initial.as_ref().is_some_and(|initial| initial.is_container() || *initial == Value::Null) {
            return Err(Failed);
        }
        let (list, body) = (&operands[0], &operands[1]);
        let subject = match self.settled(list, scope)? {
            None => self.evaluate(list, scope)?,
            Some(items @ Value::List(_)) => items,
            Some(_) => Value::Null,
        };
        let is_quantifier = matches!(kind, Loop::All | Loop::Some | Loop::None);
        let items = match &subject {
            _ if is_quantifier && !is_truthy(&subject) => return Ok((kind == Loop::None).into()),
            Value::Null => return Ok(if kind == Loop::Reduce { 0.into() } else { List::default().into() }),
            other => other.as_list().ok_or(Failed)?,
        };
        let outer = if matches!(kind, Loop::Map | Loop::Reduce) { scope.outer } else { Some(&scope) };
        // These loops fail on a body that is not a rule.
        let is_rule = !matches!(body.unshared(), Logic::List(_) | Logic::Constant(Value::List(_)))
            && self.settled(body, Scope { item: None, outer })?.is_none_or(|value| value.is_container());
        let mut run = |item: &Value| match is_rule || matches!(kind, Loop::Map | Loop::Filter) {
            true => self.evaluate(body, Scope { item: Some(item), outer }),
            false => Err(Failed),
        };
        if let Some(initial) = initial {
            return items.iter().filter(|item| !matches!(item, Value::Null)).try_fold(initial, |so_far, item| {
                let data = Map::from_iter([("current", item.clone()), ("accumulator", so_far.clone())]);
                let next = run(&data.into())?;
                // The accumulator keeps the type of the initial value.
                Ok(match so_far {
                    Value::Bool(_) => is_truthy(&next).into(),
                    Value::String(_) => operator::text(&next)?.into(),
                    _ => Value::Float(operator::operand(&next)?),
                })
            });
        }
        let mut results = Vec::new();
        for item in items.iter() {
            let result = run(item)?;
            match (kind, is_truthy(&result)) {
                (Loop::Map, _) => results.push(result),
                (Loop::Filter, true) => results.push(item.clone()),
                (Loop::All, false) | (Loop::Some | Loop::None, true) => return Ok((kind == Loop::Some).into()),
                _ => {}
            }
        }
        Ok(if is_quantifier { (kind != Loop::Some).into() } else { List::from_iter(results).into() })
    }

    /// Its value, if it is no longer a rule: it is a written scalar, or a variable that a scope around it has.
    fn settled(&mut self, logic: &Logic, scope: Scope<'_>) -> Result<Option<Value>, Failed> {
        Ok(match logic.unshared() {
            Logic::Constant(value) if !value.is_container() => Some(value.clone()),
            var @ (Logic::Var(_) | Logic::ComputedVar(_)) => {
                Some(self.bound(var, scope)?).filter(|it| *it != Value::Null)
            }
            _ => None,
        })
    }

    /// The variable's value in the outermost of the scopes around `scope` that has one, or else null.
    fn bound(&mut self, var: &Logic, scope: Scope<'_>) -> Result<Value, Failed> {
        let Some(outer) = scope.outer.filter(|_| !matches!(var, Logic::Var(var) if var.is_local)) else {
            return Ok(Value::Null);
        };
        match self.bound(var, *outer)? {
            Value::Null => self.read(var, outer.item),
            value => Ok(value),
        }
    }

    fn read(&mut self, var: &Logic, item: Option<&Value>) -> Result<Value, Failed> {
        match var {
            Logic::Var(var) => Ok(self.look_up(var, item)),
            Logic::ComputedVar(operand) => {
                let operand = self.evaluate(operand, Scope { item, outer: None })?;
                self.spend_on(&operand)?;
                Ok(self.look_up(&Var::of(&operand)?, item))
            }
            _ => Err(Failed),
        }
    }

    fn look_up(&mut self, var: &Var, item: Option<&Value>) -> Value {
        let found = match (item, var.path.as_slice()) {
            (Some(item), _) if var.is_null => Some(item).filter(|item| !item.is_container()).cloned(),
            (None, _) if var.is_null => None,
            (Some(item), path) => descend(item, path),
            (None, []) => Some(self.whole_context().into()),
            (None, [name, property]) if name == FLAGD => self.flagd_property(property),
            (None, [name, path @ ..]) if name == FLAGD => descend(&self.flagd_properties(), path),
            (None, [name, path @ ..]) if name == TARGETING_KEY => descend(&self.targeting_key(), path),
            (None, [name, path @ ..]) => self.context.attribute(name).and_then(|value| descend(value, path)),
        };
        found.unwrap_or_else(|| var.default.clone())
    }

    fn targeting_key(&self) -> Value {
        Some(self.context.customer_id).filter(|id| !id.is_empty()).map_or(Value::Null, Value::from)
    }

    fn flagd_property(&mut self, name: &str) -> Option<Value> {
        match name {
            "flagKey" => Some(self.context.targeting.key.clone().into()),
            "timestamp" => Some((*self.timestamp.get_or_insert_with(|| time::now() as i64)).into()),
            _ => None,
        }
    }

    fn flagd_properties(&mut self) -> Value {
        Map::from_iter(["flagKey", "timestamp"].map(|name| (name, self.flagd_property(name).unwrap_or_default())))
            .into()
    }

    fn whole_context(&mut self) -> Map {
        let given = self.context.attribute(ALL_ATTRIBUTES).and_then(Value::as_map).cloned().unwrap_or_default();
        self.steps_left = self.steps_left.saturating_sub(given.len());
        let own = [(TARGETING_KEY, self.targeting_key()), (FLAGD, self.flagd_properties())];
        let own = own.into_iter().filter(|(_, value)| *value != Value::Null);
        given
            .iter()
            .filter(|(name, _)| *name != TARGETING_KEY)
            .map(|(name, value)| (name, value.clone()))
            .chain(own)
            .collect()
    }
}

fn descend(value: &Value, path: &[Text]) -> Option<Value> {
    let found = path.iter().try_fold(value, |value, key| match value {
        Value::Map(map) => map.get(key),
        Value::List(items) => items.get(usize::try_from(operator::truncated(key.parse().ok()?)).ok()?),
        _ => None,
    });
    found.filter(|value| !matches!(value, Value::Null)).cloned()
}
