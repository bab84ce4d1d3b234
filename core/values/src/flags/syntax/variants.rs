//! Variants, and our own rules, which serve them.

use super::{Compiler, structured, written_text};
use crate::{
    FromValue, Map, Value,
    convert::mismatch,
    flags::{
        evaluate::BUCKETS,
        spelling::rule_with_ids_as_text,
        targeting::{OFF_AND_ON, Rule, Serve, Style, Targeting, Variant, condition::Subject},
    },
    tree::{Entry, Node},
};

const RULE_FIELDS: [&str; 5] = ["when", "serve", "split", "by", "description"];

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Int(_) | Value::Float(_) => "a number",
        Value::List(_) | Value::Map(_) => "a map or a list",
        other => other.kind(),
    }
}

impl Compiler<'_> {
    pub(super) fn own_flag(&mut self, fields: &Map, has_variants: bool) -> Targeting {
        let mut targeting = match has_variants {
            true => self.with_variants(fields, Style::Variants, "default"),
            false => Targeting { variants: OFF_AND_ON.to_vec(), when_killed: Some(0), ..Targeting::default() },
        };
        if has_variants && fields.get("default").is_none() {
            self.refuse::<()>("a flag with variants needs a 'default', which names one of them".into());
        }
        self.in_field("rules", |compiler| match fields.get("rules").map(structured) {
            None | Some(Value::Null) => {}
            Some(Value::List(rules)) => {
                targeting.rules = compiler.each_item(rules.nodes(), |compiler, rule| compiler.rule(rule, &targeting));
                targeting.written.rules = rules.nodes().iter().map(rule_with_ids_as_text).collect();
            }
            Some(other) => compiler.refuse(mismatch("a list of rules", &other)),
        });
        targeting
    }

    /// A flag with its variants and its default, and no rules yet.
    pub(super) fn with_variants(&mut self, fields: &Map, style: Style, default_field: &str) -> Targeting {
        let mut targeting = Targeting { style, ..Targeting::default() };
        let written = fields.get("variants").map(structured).unwrap_or_default();
        targeting.variants = self.in_field("variants", |compiler| compiler.variants(&written));
        targeting.written.variants = written.as_map().cloned().unwrap_or_default();
        let is_false = |variant: &Variant| variant.value == Value::Bool(false);
        if !targeting.variants.is_empty() && targeting.variants.iter().all(|variant| variant.value == Value::Bool(true))
        {
            targeting.variants.insert(0, Variant { name: "".into(), value: false.into() });
        }
        let is_given =
            |name: &&Node| style == Style::Variants || !(name.value == Value::Null || name.value == "".into());
        if let Some(name) = fields.node(default_field).filter(is_given) {
            targeting.default = self.in_field(default_field, |compiler| compiler.variant(name, &targeting));
        }
        targeting.written.default_variant = targeting.default.map(|at| targeting.variants[at].name.to_string());
        let default_if_off = targeting.default.filter(|at| is_false(&targeting.variants[*at]));
        targeting.when_killed = default_if_off.or(targeting.variants.iter().position(is_false)).or(targeting.default);
        targeting
    }

    fn variants(&mut self, written: &Value) -> Vec<Variant> {
        let Some(map) = written.as_map() else {
            return self.refuse(mismatch("a map from each variant's name to its value", written));
        };
        if map.is_empty() {
            return self.refuse("expected at least one variant".into());
        }
        // Among other types a string is the odd one out, since it may be a variable that lacks its tag.
        let mut values = map.iter().map(|(_, value)| value);
        let expected =
            values.find(|value| !matches!(value, Value::String(_) | Value::Null)).map_or("a string", type_of);
        for (name, value) in map.iter() {
            self.in_field(name, |compiler| match type_of(value) {
                _ if name.is_empty() => compiler.refuse("a variant's name must not be empty".into()),
                "null" => compiler.refuse("a variant must have a value".into()),
                found if found != expected => {
                    compiler.refuse(format!("a flag's variants are of one type: expected {expected}, found {found}"))
                }
                _ => {}
            });
        }
        let mut variants: Vec<_> =
            map.iter().map(|(name, value)| Variant { name: name.into(), value: value.clone() }).collect();
        variants.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        variants
    }

    /// The index of the variant that `name` names.
    fn variant(&mut self, name: &Node, targeting: &Targeting) -> Option<usize> {
        let text = match name.value {
            Value::Bool(is_true) => Some(is_true.to_string().into()),
            Value::Float(number) if name.spelling().is_none() => Some(number.to_string().into()),
            _ => written_text(name),
        };
        let Some(text) = text else { return self.refuse(mismatch("a variant's name", &name.value)) };
        let as_switch = || bool::from_value(&text.clone().into()).filter(|_| targeting.style == Style::OnOff);
        match targeting.variant_named(&text).or_else(|| as_switch().map(usize::from)) {
            // The fault is in the variants, and has been reported.
            None if targeting.variants.is_empty() => None,
            None => {
                let names =
                    targeting.variants.iter().map(|variant| variant.name.as_str()).filter(|name| !name.is_empty());
                self.refuse_name("the flag has no such variant", &text, &names.take(200).collect::<Vec<_>>())
            }
            found => found,
        }
    }

    fn rule(&mut self, node: &Node, targeting: &Targeting) -> Option<Rule> {
        self.count(1, 0)?;
        let Some(fields) = node.value.as_map() else {
            return self.refuse(mismatch("a rule, such as {when: {plan: pro}, serve: true}", &node.value));
        };
        let faults = self.faults;
        let (mut when, mut variant, mut shares, mut by) = (None, None, None, None);
        for Entry { key, node } in fields.entries() {
            self.in_field(key, |compiler| match key.as_str() {
                "when" => when = compiler.condition(&node.value),
                "serve" => variant = compiler.variant(node, targeting),
                "split" => shares = compiler.split(&node.value, targeting),
                "by" if fields.get("split").is_none() => compiler.refuse("only a rule with 'split' has 'by'".into()),
                "by" => by = compiler.bucketing_subject(&node.value),
                "description" if node.value == Value::Null => {}
                "description" => drop(compiler.convert::<crate::Text>(&node.value)),
                other => compiler.refuse_name("a rule has no such field", other, &RULE_FIELDS),
            });
        }
        if self.faults == faults && fields.get("serve").is_some() == fields.get("split").is_some() {
            return self.refuse("a rule has either 'serve' or 'split'".into());
        }
        let split = || Some(Serve::Split { by: by.unwrap_or(Subject::CustomerId), shares: shares? });
        Some(Rule { when, serve: variant.map(Serve::Variant).or_else(split)? })
    }

    fn bucketing_subject(&mut self, name: &Value) -> Option<Subject> {
        match name.as_str() {
            Some(name) if name != "$now" => self.subject(name),
            _ => self.refuse(mismatch("an attribute's name", name)),
        }
    }

    /// Each variant with the bucket at which its share ends.
    fn split(&mut self, value: &Value, targeting: &Targeting) -> Option<Vec<(usize, u32)>> {
        let share = |compiler: &mut Self, Entry { key, node }: &Entry| {
            compiler.in_field(key, |compiler| {
                compiler.count(1, 0)?;
                compiler.variant(&Value::from(key.clone()).into(), targeting).zip(compiler.hundredths(node))
            })
        };
        let (written, mut shares) = match value {
            Value::Map(map) => {
                let mut shares: Vec<_> = map.entries().iter().filter_map(|entry| share(self, entry)).collect();
                // Stores and languages reorder a map's keys, so the names give the order. `on` comes first, which
                // makes its share the same customers as a `percentage`.
                shares.sort_unstable();
                if targeting.style == Style::OnOff {
                    shares.reverse();
                }
                (map.len(), shares)
            }
            Value::List(list) => {
                let shares =
                    self.each_item(list.nodes(), |compiler, item| match item.value.as_map().map(Map::entries) {
                        Some([entry]) => share(compiler, entry),
                        _ => compiler.refuse("expected one variant with its percentage, such as {wizard: 10}".into()),
                    });
                (list.len(), shares)
            }
            _ => return self.refuse(mismatch("each variant's percentage, such as {a: 50, b: 50}", value)),
        };
        let mut total = 0;
        for (_, share) in &mut shares {
            total += *share;
            *share = total;
        }
        if shares.len() == written && total != BUCKETS {
            let comparison = if total > BUCKETS { "more" } else { "less" };
            return self
                .refuse(format!("the percentages of a split must add up to 100, and these add up to {comparison}"));
        }
        (shares.len() == written).then_some(shares)
    }
}
