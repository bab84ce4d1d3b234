//! JsonLogic, with flagd's operators. What could never give a usable answer is refused.

use std::{mem, ops::RangeInclusive};

use super::Compiler;
use crate::{
    FromValue, List, Map, Segment, Value,
    convert::mismatch,
    flag_fields::TARGETING_KEY,
    flag_operand::{array_in, is_substituted, number_in, plain_boolean_in},
    flags::targeting::{
        ALL_ATTRIBUTES,
        logic::{FLAGD, Logic, Loop, Readings, Var},
        operator::{Operator, number, version_text},
        version::{Version, comparison},
    },
    tree::{Entry, Node},
};

#[derive(Clone, Copy)]
enum Form {
    Branch(fn(Vec<Logic>) -> Logic),
    Loop(Loop),
    Apply(Operator),
    /// It also takes one operand that is not in a list.
    Loose(Operator),
}

const ANY: usize = usize::MAX;

/// Each operator's name, and how many operands it takes.
const OPERATORS: &[(&str, Form, RangeInclusive<usize>)] = &[
    ("if", Form::Branch(Logic::If), 1..=ANY),
    ("?:", Form::Branch(Logic::If), 1..=ANY),
    ("and", Form::Branch(Logic::And), 1..=ANY),
    ("or", Form::Branch(Logic::Or), 1..=ANY),
    ("map", Form::Loop(Loop::Map), 2..=2),
    ("filter", Form::Loop(Loop::Filter), 2..=2),
    ("reduce", Form::Loop(Loop::Reduce), 3..=3),
    ("all", Form::Loop(Loop::All), 2..=2),
    ("some", Form::Loop(Loop::Some), 2..=2),
    ("none", Form::Loop(Loop::None), 2..=2),
    ("!", Form::Loose(Operator::Not), 0..=ANY),
    ("!!", Form::Loose(Operator::Truthy), 0..=ANY),
    ("==", Form::Apply(Operator::Equal), 2..=2),
    ("!=", Form::Apply(Operator::NotEqual), 2..=2),
    ("===", Form::Apply(Operator::Identical), 2..=2),
    ("!==", Form::Apply(Operator::NotIdentical), 2..=2),
    ("<", Form::Apply(Operator::Less), 2..=3),
    ("<=", Form::Apply(Operator::LessOrEqual), 2..=3),
    (">", Form::Apply(Operator::Greater), 2..=3),
    (">=", Form::Apply(Operator::GreaterOrEqual), 2..=3),
    ("+", Form::Loose(Operator::Add), 1..=ANY),
    ("-", Form::Apply(Operator::Subtract), 1..=ANY),
    ("*", Form::Apply(Operator::Multiply), 1..=ANY),
    ("/", Form::Apply(Operator::Divide), 2..=ANY),
    ("%", Form::Apply(Operator::Remainder), 2..=2),
    ("abs", Form::Loose(Operator::Abs), 1..=1),
    ("max", Form::Loose(Operator::Max), 1..=ANY),
    ("min", Form::Loose(Operator::Min), 1..=ANY),
    ("in", Form::Apply(Operator::In), 2..=2),
    ("merge", Form::Loose(Operator::Merge), 0..=ANY),
    ("cat", Form::Loose(Operator::Cat), 0..=ANY),
    ("substr", Form::Apply(Operator::Substr), 2..=3),
    ("contains_all", Form::Apply(Operator::ContainsAll), 2..=2),
    ("contains_any", Form::Apply(Operator::ContainsAny), 2..=2),
    ("contains_none", Form::Apply(Operator::ContainsNone), 2..=2),
    ("starts_with", Form::Apply(Operator::StartsWith), 2..=2),
    ("ends_with", Form::Apply(Operator::EndsWith), 2..=2),
    ("sem_ver", Form::Apply(Operator::SemVer), 3..=3),
    ("missing", Form::Loose(Operator::Missing), 0..=ANY),
    ("missing_some", Form::Apply(Operator::MissingSome), 2..=2),
    ("fractional", Form::Apply(Operator::Fractional), 1..=ANY),
];

/// Whether it holds no rule.
fn is_constant(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.is_empty(),
        Value::List(items) => items.iter().all(is_constant),
        _ => true,
    }
}

/// Whether it is a variable's text, or a list that has one.
fn has_substituted_text(node: &Node) -> bool {
    match &node.value {
        Value::List(items) => items.nodes().iter().any(has_substituted_text),
        value => value.as_str().is_some() && is_substituted(node),
    }
}

/// `node` with what `read` makes of each variable's text. Other strings convert only as they do in flagd.
fn with_text_read(node: &Node, read: fn(&Value) -> Option<Value>) -> Node {
    match &node.value {
        Value::List(items) => {
            node.with_value(List::from_nodes(items.nodes().iter().map(|item| with_text_read(item, read))).into())
        }
        value => read(value).filter(|_| is_substituted(node)).map_or_else(|| node.clone(), Node::from),
    }
}

/// The operands, with a variable's text read where its place calls for a boolean, a list or a weight.
fn typed_by_place(form: Form, operands: &List) -> List {
    use Operator::*;
    let typed = |(at, operand): (usize, &Node)| match (form, at, &operand.value) {
        (Form::Branch(_) | Form::Loose(Not | Truthy), _, Value::String(_)) => {
            with_text_read(operand, |text| plain_boolean_in(text).map(Value::Bool))
        }
        (Form::Apply(In), 1, Value::String(_))
        | (Form::Apply(ContainsAll | ContainsAny | ContainsNone), _, Value::String(_))
        | (Form::Loop(_), 0, Value::String(_)) => with_text_read(operand, array_in),
        (Form::Apply(Fractional), _, Value::List(bucket)) => match bucket.nodes() {
            [name, weight] => {
                Value::from(List::from_nodes([name.clone(), with_text_read(weight, number_in)].into_iter())).into()
            }
            _ => operand.clone(),
        },
        _ => operand.clone(),
    };
    List::from_nodes(operands.nodes().iter().enumerate().map(typed))
}

/// The readings of the operand that holds a variable's text, if `operator` tests it for equality.
fn readings(operator: Operator, operands: &List) -> Option<Readings> {
    use Operator::*;
    if !matches!(operator, Equal | NotEqual | Identical | NotIdentical | In | ContainsAll | ContainsAny | ContainsNone)
    {
        return None;
    }
    let at = operands.nodes().iter().rposition(|it| has_substituted_text(it) && is_constant(&it.value))?;
    let operand = &operands.nodes()[at];
    Some(Readings {
        is_first: at == 0,
        text: operand.value.clone(),
        number: with_text_read(operand, number_in).value,
        boolean: with_text_read(operand, |text| bool::from_value(text).map(Value::Bool)).value,
    })
}

impl Compiler<'_> {
    pub(super) fn logic(&mut self, value: &Value) -> Option<Logic> {
        if is_constant(value) {
            return self.count(1, 0).map(|()| Logic::Constant(value.clone()));
        }
        self.nested(|compiler| match (value, value.as_map().map(Map::entries)) {
            (Value::List(items), _) => compiler.operands(items, false).map(Logic::List),
            (_, Some([Entry { key, node }])) => compiler.in_field(key, |compiler| compiler.operation(key, node)),
            _ => compiler.refuse("a rule has one operator, and this map has more".into()),
        })
    }

    /// The second operand of a loop is its body.
    fn operands(&mut self, items: &List, is_loop: bool) -> Option<Vec<Logic>> {
        let mut at = 0;
        let operands = self.each_item(items.nodes(), |compiler, item| {
            at += 1;
            let is_in_loop = compiler.is_in_loop || (is_loop && at == 2);
            let around = mem::replace(&mut compiler.is_in_loop, is_in_loop);
            let operand = compiler.logic(&item.value);
            compiler.is_in_loop = around;
            operand
        });
        (operands.len() == items.len()).then_some(operands)
    }

    fn operation(&mut self, name: &str, node: &Node) -> Option<Logic> {
        let operand = &node.value;
        match (name, operand) {
            ("var", _) => return self.var(operand),
            ("$ref", Value::String(name)) => return self.evaluator(name).map(Logic::Shared),
            ("$ref", _) => return self.refuse(mismatch("an evaluator's name", operand)),
            _ => {}
        }
        let Some((_, form, counts)) = OPERATORS.iter().find(|(known, ..)| *known == name) else {
            let names: Vec<_> = OPERATORS.iter().map(|(name, ..)| *name).collect();
            return self.refuse_name("there is no such operator", name, &names);
        };
        let items = match (operand, form) {
            (Value::List(items), _) if counts.contains(&items.len()) => items,
            (Value::List(_), _) | (_, Form::Branch(_) | Form::Loop(_) | Form::Apply(_)) => {
                return self.refuse(match (*counts.start(), *counts.end()) {
                    (least, ANY) => format!("expected a list of {least} or more operands"),
                    (least, most) if least == most => format!("expected a list of {least} operands"),
                    (least, most) => format!("expected a list of {least} or {most} operands"),
                });
            }
            (_, Form::Loose(operator)) => {
                if *operator == Operator::Missing {
                    self.reads_named(operand);
                }
                let typed = typed_by_place(*form, &List::from_nodes([node.clone()].into_iter()));
                return Some(Logic::ApplyTo(*operator, self.logic(typed.get(0)?)?.into()));
            }
        };
        let typed = items.nodes().iter().any(has_substituted_text).then(|| typed_by_place(*form, items));
        let items = typed.as_ref().unwrap_or(items);
        let mut operands = self.operands(items, matches!(form, Form::Loop(_)))?;
        let operator = match *form {
            Form::Branch(make) => return Some(make(operands)),
            Form::Loop(kind) => return Some(Logic::Loop(kind, operands)),
            Form::Apply(operator) | Form::Loose(operator) => operator,
        };
        for (at, item) in items.iter().enumerate() {
            self.at(Segment::Index(at), |compiler| compiler.check_operand(operator, at, item));
        }
        if let Some(readings) = readings(operator, items) {
            let other = operands.swap_remove(usize::from(readings.is_first));
            return Some(Logic::CompareText(operator, other.into(), readings.into()));
        }
        if let (Operator::In, [_, Logic::Constant(list @ Value::List(items))]) = (operator, operands.as_slice())
            && let Some(strings) = items.iter().map(|item| item.as_str().map(Into::into)).collect()
        {
            let list = list.clone();
            return Some(Logic::InStrings(operands.swap_remove(0).into(), strings, list));
        }
        Some(Logic::Apply(operator, operands))
    }

    fn check_operand(&mut self, operator: Operator, at: usize, item: &Value) {
        let is_version = || version_text(item).is_some_and(|text| Version::parse(&text).is_some());
        let expected = match (operator, at, item) {
            (Operator::Missing, ..) => return self.reads_named(item),
            (Operator::MissingSome, 1, Value::List(names)) => return names.iter().for_each(|it| self.reads_named(it)),
            (Operator::MissingSome, 1, Value::Map(_)) => return self.reads_named(item),
            (_, _, Value::Map(_)) => return,
            (Operator::StartsWith | Operator::EndsWith, ..) if item.as_str().is_none() => "a string",
            (Operator::SemVer, 1, _)
                if !item.as_str().is_some_and(|it| matches!(it, "^" | "~") || comparison(it).is_some()) =>
            {
                "one of = != < <= > >= ^ ~"
            }
            (Operator::SemVer, 0 | 2, _) if !is_version() => "a semantic version",
            (Operator::Fractional, _, Value::List(bucket)) if (1..=2).contains(&bucket.len()) => {
                let is_weight = |weight: f64| weight.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&weight);
                if let Some(weight) =
                    bucket.get(1).filter(|it| it.as_map().is_none() && !number(it).is_some_and(is_weight))
                {
                    let expected = format!("a whole weight from 0 to {}", i32::MAX);
                    self.at(Segment::Index(1), |compiler| compiler.refuse::<()>(mismatch(&expected, weight)));
                }
                return;
            }
            (Operator::Fractional, 0, _) => "a rule that gives the value to hash, or a variant with its weight",
            (Operator::Fractional, ..) => "a variant with its weight, such as [\"red\", 50]",
            _ => return,
        };
        self.refuse(mismatch(expected, item))
    }

    fn var(&mut self, operand: &Value) -> Option<Logic> {
        self.reads_named(operand);
        if !is_constant(operand) {
            return Some(Logic::ComputedVar(self.logic(operand)?.into()));
        }
        let Ok(var) = Var::of(operand) else { return self.refuse(mismatch("an attribute's path", operand)) };
        match var.path.as_slice() {
            [name, property @ ..] if name == FLAGD && !matches!(&*property.join("."), "" | "flagKey" | "timestamp") => {
                self.refuse("'$flagd' has only flagKey and timestamp".into())
            }
            _ => Some(Logic::Var(var)),
        }
    }

    /// Notes the attribute that `operand` names. If the name is computed, the flag needs all attributes.
    fn reads_named(&mut self, operand: &Value) {
        let path = operand.as_list().and_then(|items| items.get(0)).unwrap_or(operand);
        match Var::of(path) {
            Ok(var) if self.is_in_loop && var.is_local && operand.as_list().is_none() => {}
            Ok(var) if var.path.first().is_some_and(|name| name == FLAGD || name == TARGETING_KEY) => {}
            var => {
                let name = var.ok().and_then(|var| var.path.into_iter().next());
                self.usage.attributes.insert(name.unwrap_or(ALL_ATTRIBUTES.into()));
            }
        }
    }
}
