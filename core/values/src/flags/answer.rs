//! What an evaluation with attributes gives.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{
    Flag, FlagReason,
    targeting::{ALL_ATTRIBUTES, Context, Decision, Serve, Style, condition::Subject},
};
use crate::{Map, Text, Value};

/// The answer for one flag of any type and one customer.
#[derive(Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct FlagAnswer<'a> {
    /// The flag's key.
    pub key: &'a str,
    /// Empty if there was none.
    pub customer_id: &'a str,
    /// `None` if the flag leaves it to the caller's default, which only one in flagd's format can.
    pub value: Option<Value>,
    /// The name of the variant. A flag that declares none has `on` and `off`.
    #[serde(serialize_with = "serialize_name")]
    pub variant: Option<Text>,
    /// What decided.
    pub reason: FlagReason,
    /// The place in `rules` of the rule that matched, from 0.
    pub rule: Option<usize>,
    /// The version of the configuration that answered.
    pub version: u64,
}

/// Leaves out the value, which may hold a secret.
impl fmt::Debug for FlagAnswer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("FlagAnswer");
        shown.field("key", &self.key).field("customer_id", &self.customer_id).field("variant", &self.variant);
        shown.field("reason", &self.reason).field("rule", &self.rule).field("version", &self.version);
        shown.finish_non_exhaustive()
    }
}

/// An answer, and how it came about. It quotes no value from a rule or an attribute.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct FlagExplanation<'a> {
    /// What an evaluation gives.
    pub answer: FlagAnswer<'a>,
    /// The bucket in the split that decided, or else the customer's. There is none in flagd's format, or if a kill,
    /// `allow` or `deny` decided.
    pub bucket: Option<u32>,
    /// The names of the attributes that the flag reads, sorted. It is empty if the flag computes them.
    #[serde(serialize_with = "serialize_names")]
    pub attributes: Vec<Text>,
    /// Those of them that were not given.
    #[serde(serialize_with = "serialize_names")]
    pub missing_attributes: Vec<Text>,
    /// Why each rule that was tried in vain did not match, from the first on.
    pub skipped_rules: Vec<String>,
}

fn serialize_name<S: Serializer>(name: &Option<Text>, serializer: S) -> Result<S::Ok, S::Error> {
    name.as_deref().serialize(serializer)
}

fn serialize_names<S: Serializer>(names: &[Text], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(Text::as_str))
}

impl Flag {
    /// Decides with the attributes that `read` gives. It is asked only for those that the flag reads, and gives null
    /// for an absent one.
    #[inline]
    pub fn decide_reading<E>(
        &self,
        customer_id: &str,
        mut read: impl FnMut(&str) -> Result<Value, E>,
    ) -> Result<Decision, E> {
        Ok(match self.attributes() {
            [] => self.decide(customer_id, &[]),
            [one] => self.decide(customer_id, &[read(one)?]),
            [one, two] => self.decide(customer_id, &[read(one)?, read(two)?]),
            [one, two, three] => self.decide(customer_id, &[read(one)?, read(two)?, read(three)?]),
            names => self.decide(customer_id, &names.iter().map(|name| read(name)).collect::<Result<Vec<_>, E>>()?),
        })
    }

    pub(super) fn decide_with(&self, customer_id: &str, attributes: &Map) -> Decision {
        let Ok(decision) =
            self.decide_reading(customer_id, |name| Ok::<_, std::convert::Infallible>(pick(attributes, name)));
        decision
    }

    pub fn answer<'a>(&self, key: &'a str, customer_id: &'a str, decision: Decision, version: u64) -> FlagAnswer<'a> {
        let Decision { variant, reason, rule } = decision;
        let variant = variant.map(|at| &self.variants()[at]);
        let value = variant.map(|variant| variant.value.clone());
        let variant = variant.map(|variant| variant.name.clone()).filter(|name| !name.is_empty());
        FlagAnswer { key, customer_id, value, variant, reason, rule, version }
    }

    pub(super) fn explain<'a>(&self, answer: FlagAnswer<'a>, given: &Map) -> FlagExplanation<'a> {
        let customer_id = answer.customer_id;
        let attributes: Vec<Text> = self.attributes().iter().filter(|name| *name != ALL_ATTRIBUTES).cloned().collect();
        let missing_attributes = attributes.iter().filter(|name| pick(given, name) == Value::Null).cloned().collect();
        let is_decided = matches!(answer.reason, FlagReason::KillSwitch | FlagReason::DenyList | FlagReason::AllowList);
        let mut bucket = (!customer_id.is_empty() && !is_decided).then(|| super::flag_bucket(answer.key, customer_id));
        let mut skipped_rules = Vec::new();
        if let Some(targeting) = &self.targeting {
            let values: Vec<Value> = targeting.attributes.iter().map(|name| pick(given, name)).collect();
            let context = Context { targeting, customer_id, values: &values };
            let fell_through =
                matches!(answer.reason, FlagReason::Default | FlagReason::DefaultAnonymous | FlagReason::Percentage);
            let tried = if fell_through { targeting.rules.len() } else { answer.rule.unwrap_or(0) };
            skipped_rules = targeting.rules[..tried].iter().map(|rule| rule.why_skipped(&context)).collect();
            bucket = match answer.rule.map(|at| &targeting.rules[at].serve) {
                Some(Serve::Split { by: by @ Subject::Attribute(_), .. }) => context.bucket(self.seed, by),
                _ => bucket.filter(|_| matches!(targeting.style, Style::OnOff | Style::Variants)),
            };
        }
        FlagExplanation { answer, bucket, attributes, missing_attributes, skipped_rules }
    }
}

fn pick(attributes: &Map, name: &str) -> Value {
    if name == ALL_ATTRIBUTES { attributes.clone().into() } else { attributes.get(name).cloned().unwrap_or_default() }
}
