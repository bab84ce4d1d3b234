//! The `when` of a rule, and the conditions of a segment.

use std::cmp::Ordering;

use super::{Compiler, written_text};
use crate::{
    FromValue, Text, Value,
    convert::{from_node, mismatch},
    flag_fields::{CUSTOMER_ID, TARGETING_KEY},
    flag_operand::{array_in, is_substituted, number_in, plain_boolean_in},
    flags::targeting::{
        condition::{Comparison, Condition, Number, OneOf, Subject, Test},
        time,
        version::{Version, comparison},
    },
    tree::{Entry, Node},
};

const OPERATORS: [&str; 11] =
    ["not", "starts_with", "ends_with", "contains", "gt", "gte", "lt", "lte", "semver", "before", "after"];

/// One part is left unwrapped, which saves a step in each evaluation.
fn joined<T>(mut parts: Vec<T>, join: fn(Vec<T>) -> T) -> Option<T> {
    if parts.len() == 1 { parts.pop() } else { Some(join(parts)) }
}

impl Compiler<'_> {
    /// A map, all of whose tests must pass, or a list of conditions, any of which must hold.
    pub(super) fn condition(&mut self, value: &Value) -> Option<Condition> {
        self.nested(|compiler| match value {
            Value::List(any) => joined(
                compiler.each_item(any.nodes(), |compiler, item| compiler.condition(&item.value)),
                Condition::Any,
            ),
            Value::Map(all) if all.is_empty() => compiler.refuse("a condition must have at least one test".into()),
            Value::Map(all) => {
                let mut part =
                    |Entry { key, node }: &Entry| compiler.in_field(key, |compiler| compiler.part(key, node));
                joined(all.entries().iter().filter_map(&mut part).collect(), Condition::All)
            }
            _ => compiler.refuse(mismatch("a condition, such as {plan: pro}", value)),
        })
    }

    fn part(&mut self, name: &str, node: &Node) -> Option<Condition> {
        if name == "$segment" {
            return self.membership(&node.value);
        }
        let subject = self.subject(name)?;
        let test = self.test(&subject, node)?;
        Some(Condition::Test(subject, test))
    }

    pub(super) fn subject(&mut self, name: &str) -> Option<Subject> {
        let path: Vec<Text> = name.split('.').map(Text::from).collect();
        match name {
            CUSTOMER_ID | TARGETING_KEY => Some(Subject::CustomerId),
            _ if path[0] == TARGETING_KEY => self.refuse("targetingKey is the customer id, which has no keys".into()),
            "$now" => Some(Subject::Now),
            _ if name.starts_with('$') => {
                self.refuse("the names that begin with '$' are $customer_id, $now and $segment".into())
            }
            _ if path.iter().any(Text::is_empty) => {
                self.refuse("an attribute's name must not have an empty part".into())
            }
            _ => {
                self.usage.attributes.insert(path[0].clone());
                Some(Subject::Attribute(path))
            }
        }
    }

    fn membership(&mut self, value: &Value) -> Option<Condition> {
        self.nested(|compiler| match value {
            Value::String(name) => Some(Condition::Segment(name.clone(), compiler.segment(name)?)),
            Value::List(any) => joined(
                compiler.each_item(any.nodes(), |compiler, item| compiler.membership(&item.value)),
                Condition::Any,
            ),
            _ => match value.as_map().filter(|map| map.len() == 1).and_then(|map| map.get("not")) {
                Some(excluded) => {
                    Some(Condition::Not(compiler.in_field("not", |compiler| compiler.membership(excluded))?.into()))
                }
                None => compiler.refuse(mismatch("a segment's name, a list of them, or {not: …}", value)),
            },
        })
    }

    fn test(&mut self, subject: &Subject, node: &Node) -> Option<Test> {
        let listed = array_in(&node.value).map(Node::from);
        let node = listed.as_ref().unwrap_or(node);
        self.nested(|compiler| match &node.value {
            Value::Map(all) if all.is_empty() => compiler.refuse("expected at least one operator".into()),
            Value::Map(all) => {
                let mut operator = |Entry { key, node }: &Entry| {
                    compiler.in_field(key, |compiler| compiler.operator(subject, key, node))
                };
                joined(all.entries().iter().filter_map(&mut operator).collect(), Test::All)
            }
            _ if matches!(subject, Subject::Now) => compiler.refuse("expected 'before' or 'after'".into()),
            _ if matches!(subject, Subject::CustomerId) => {
                let strings = compiler.one_or_more(node, Self::id).into_iter().collect();
                Some(Test::OneOf(OneOf { strings, ..OneOf::default() }))
            }
            _ => Some(Test::OneOf(compiler.one_of(node))),
        })
    }

    fn one_or_more<T>(&mut self, node: &Node, mut read: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        match node.value.as_list() {
            Some(items) => self.each_item(items.nodes(), read),
            None => read(self, node).into_iter().collect(),
        }
    }

    fn one_of(&mut self, node: &Node) -> OneOf {
        let mut listed = OneOf::default();
        self.one_or_more(node, |compiler, item| {
            match &item.value {
                // As for a getter, text is read as the type that is asked for, which here is the attribute's.
                Value::String(text) => {
                    listed.strings.insert(text.clone());
                    listed.numbers.extend(number_in(&item.value).as_ref().and_then(Number::of));
                    let read = if is_substituted(item) { bool::from_value } else { plain_boolean_in };
                    listed.booleans.extend(read(&item.value));
                }
                Value::Bool(boolean) => listed.booleans.push(*boolean),
                Value::Int(_) | Value::Float(_) => listed.numbers.push(compiler.number(item)?),
                other => compiler.refuse(mismatch("a string, a number or a boolean", other)),
            }
            Some(())
        });
        listed.numbers.sort_unstable_by(Number::order);
        listed.booleans.sort_unstable();
        listed.booleans.dedup();
        listed
    }

    fn number(&mut self, node: &Node) -> Option<Number> {
        match from_node(node).map(Value::Int).or_else(|_| from_node(node).map(Value::Float)) {
            Ok(number) => Number::of(&number).or_else(|| self.refuse("expected a number, found NaN".into())),
            Err(message) => self.refuse(crate::mask::with_advice(message, self.root, &self.path)),
        }
    }

    fn operator(&mut self, subject: &Subject, name: &str, node: &Node) -> Option<Test> {
        let texts = |compiler: &mut Self| {
            // Written by hand, `[404]` may be the very text to look for.
            let listed = array_in(&node.value).filter(|_| is_substituted(node)).map(Node::from);
            compiler.one_or_more(listed.as_ref().unwrap_or(node), |compiler, item| match written_text(item) {
                // A variable that is set to nothing would otherwise match everyone.
                Some(text) if text.is_empty() => compiler.refuse("expected a string that is not empty".into()),
                Some(text) => Some(text),
                None => compiler.refuse(Text::refusal(&item.value)),
            })
        };
        let number = |compiler: &mut Self, order: Comparison| Some(Test::Number(order, compiler.number(node)?));
        let moment = |compiler: &mut Self, order: Comparison| match node.value.as_str().and_then(time::parse) {
            Some(seconds) => Some(Test::Time(order, seconds)),
            None => {
                compiler.refuse(mismatch("a date, or a time with its zone such as 2030-01-31T09:00:00Z", &node.value))
            }
        };
        match (name, subject) {
            ("not", _) => Some(Test::Not(self.test(subject, node)?.into())),
            ("before", _) => moment(self, Ordering::is_lt),
            ("after", _) => moment(self, Ordering::is_ge),
            (_, Subject::Now) => self.refuse("expected 'before' or 'after'".into()),
            ("gt" | "gte" | "lt" | "lte", Subject::CustomerId) => {
                self.refuse("a customer id is text, so pass a number as an attribute".into())
            }
            ("starts_with", _) => Some(Test::StartsWith(texts(self))),
            ("ends_with", _) => Some(Test::EndsWith(texts(self))),
            ("contains", _) => Some(Test::Contains(texts(self))),
            ("gt", _) => number(self, Ordering::is_gt),
            ("gte", _) => number(self, Ordering::is_ge),
            ("lt", _) => number(self, Ordering::is_lt),
            ("lte", _) => number(self, Ordering::is_le),
            ("semver", _) => match node.value.as_str().and_then(version_range) {
                Some(bounds) => {
                    self.count(bounds.len(), 0)?;
                    joined(bounds, Test::All)
                }
                None => {
                    self.refuse(mismatch("comparisons with = != < <= > or >=, such as \">=2.1.0 <3\"", &node.value))
                }
            },
            _ => self.refuse_name("a test has no such operator", name, &OPERATORS),
        }
    }
}

/// Comparisons with spaces or commas between them. A version alone is compared with `=`.
fn version_range(text: &str) -> Option<Vec<Test>> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let mut bounds = Vec::new();
    while let Some(word) = words.next() {
        let attached = word.trim_start_matches(['<', '>', '=', '!']);
        let operator = Some(&word[..word.len() - attached.len()]).filter(|operator| !operator.is_empty());
        let version = if attached.is_empty() { words.next()? } else { attached };
        Version::parse(version)?;
        bounds.push(Test::Version(comparison(operator.unwrap_or("="))?, version.into()));
    }
    (!bounds.is_empty()).then_some(bounds)
}
