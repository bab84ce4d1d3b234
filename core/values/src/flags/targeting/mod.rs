//! The evaluator of a flag with variants or rules. Our own syntax and flagd's both compile to it.

pub(super) mod condition;
mod fractional;
pub(super) mod logic;
pub(super) mod operator;
pub(super) mod time;
pub(super) mod version;

use std::borrow::Cow;

use super::{
    FlagDefinition, FlagReason,
    evaluate::{BUCKETS, fnv},
};
use crate::{Map, Text, Value};
use condition::{Condition, Subject};
use logic::{Failed, Logic};

/// Stands among a flag's attributes for the whole map of them, when its rule computes their names.
pub const ALL_ATTRIBUTES: &str = "";

/// One of a flag's possible answers.
#[derive(Clone)]
pub struct Variant {
    /// Empty for the `false` of a killed flag that has no such variant.
    pub name: Text,
    pub value: Value,
}

/// The variants of a flag that declares none. Each is at the index of its value.
pub(super) static OFF_AND_ON: [Variant; 2] = [
    Variant { name: Text::new_static("off"), value: Value::Bool(false) },
    Variant { name: Text::new_static("on"), value: Value::Bool(true) },
];

/// What a flag decided. It holds only numbers, so that it crosses to a binding cheaply.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    /// An index into the flag's variants. With `None`, the caller's default stands.
    pub variant: Option<usize>,
    pub reason: FlagReason,
    /// An index into the flag's `rules`.
    pub rule: Option<usize>,
}

impl Decision {
    pub(super) fn of(variant: Option<usize>, reason: FlagReason) -> Decision {
        Decision { variant, reason, rule: None }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    /// It has rules, but no variants of its own.
    #[default]
    OnOff,
    Variants,
    Flagd,
    DisabledFlagd,
}

#[derive(Default)]
pub(super) struct Targeting {
    pub style: Style,
    /// Sorted by name.
    pub variants: Vec<Variant>,
    pub default: Option<usize>,
    pub when_killed: Option<usize>,
    pub rules: Vec<Rule>,
    /// The top-level names of the attributes that the rules read, sorted.
    pub attributes: Vec<Text>,
    pub key: Text,
    /// Whether `fractional` hashes text, as flagd did before its core 0.19.
    pub hashes_text: bool,
    /// A flagd flag's own, over that of its file.
    pub metadata: Map,
    /// The fields that were compiled, as written.
    pub written: FlagDefinition,
}

pub(super) struct Rule {
    pub when: Option<Condition>,
    pub serve: Serve,
}

pub(super) enum Serve {
    Variant(usize),
    /// Each variant comes with the bucket at which its share ends.
    Split {
        by: Subject,
        shares: Vec<(usize, u32)>,
    },
    /// The variant whose name the logic gives.
    Named(Logic),
}

/// Who a flag is evaluated for.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub targeting: &'a Targeting,
    pub customer_id: &'a str,
    /// One for each of the flag's attributes. Null is an absent one.
    pub values: &'a [Value],
}

impl<'a> Context<'a> {
    #[inline]
    fn attribute(&self, name: &str) -> Option<&'a Value> {
        let names = &self.targeting.attributes;
        match names.binary_search_by(|known| known.as_str().cmp(name)) {
            Ok(at) => self.values.get(at),
            Err(_) => self.values.first().filter(|_| names[0] == ALL_ATTRIBUTES)?.as_map()?.get(name),
        }
        .filter(|value| !matches!(value, Value::Null))
    }

    /// `None` if there is nothing to hash.
    #[inline]
    pub fn bucket(&self, seed: u32, by: &Subject) -> Option<u32> {
        let text = match by {
            Subject::Attribute(path) => match condition::attribute_at(self, path)? {
                Value::String(text) => Cow::Borrowed(text.as_str()),
                Value::Int(number) => number.to_string().into(),
                _ => return None,
            },
            _ => self.customer_id.into(),
        };
        (!text.is_empty()).then(|| fnv(seed, &text) % BUCKETS)
    }
}

impl Targeting {
    pub fn variant_named(&self, name: &str) -> Option<usize> {
        self.variants.binary_search_by(|variant| variant.name.as_str().cmp(name)).ok().filter(|_| !name.is_empty())
    }

    /// The decision of the first rule that matches.
    #[inline]
    pub fn first_match(&self, seed: u32, context: Context<'_>) -> Option<Decision> {
        self.rules.iter().enumerate().find_map(|(at, rule)| {
            if rule.when.as_ref().is_some_and(|when| when.holds(&context) != Some(true)) {
                return None;
            }
            let (variant, reason) = match &rule.serve {
                Serve::Variant(variant) => (*variant, FlagReason::RuleMatch),
                Serve::Split { by, shares } => {
                    let bucket = context.bucket(seed, by)?;
                    (shares.iter().find(|(_, end)| bucket < *end)?.0, FlagReason::Split)
                }
                Serve::Named(logic) => return self.named_by(logic.run(context)),
            };
            Some(Decision { variant: Some(variant), reason, rule: Some(at) })
        })
    }

    fn named_by(&self, result: Result<Value, Failed>) -> Option<Decision> {
        let variant = match result {
            Ok(Value::Null) => return None,
            Ok(Value::String(name)) => self.variant_named(&name),
            Ok(Value::Bool(is_true)) => self.variant_named(if is_true { "true" } else { "false" }),
            Ok(other) => operator::number(&other)
                .filter(|number| number.is_finite())
                .and_then(|number| self.variant_named(&number.to_string())),
            Err(Failed) => None,
        };
        Some(Decision::of(variant, if variant.is_some() { FlagReason::RuleMatch } else { FlagReason::TargetingError }))
    }
}

impl Rule {
    /// Why a rule that was tried did not decide. It names attributes, and quotes no value.
    pub fn why_skipped(&self, context: &Context<'_>) -> String {
        match (&self.when, &self.serve) {
            (Some(when), _) if when.holds(context) != Some(true) => when.why_not(context),
            (_, Serve::Split { by: by @ Subject::Attribute(_), .. }) => {
                format!("the split needs '{by}' as a string or an integer")
            }
            (_, Serve::Split { .. }) => "the split needs a customer id".into(),
            _ => "the targeting gives no variant".into(),
        }
    }
}
