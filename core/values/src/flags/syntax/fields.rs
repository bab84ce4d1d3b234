//! The fields that every flag has.

use std::sync::Arc;

use super::{Compiler, Usage, structured, written_text};
use crate::{
    FromValue, Map, Text, Value,
    convert::mismatch,
    flag_fields::{FLAGD_FIELDS, OWN_FIELDS, is_flagd_flag},
    flags::evaluate::{Flag, Ids, seed},
    shape::list_in,
    suggest,
    tree::Node,
};

impl Compiler<'_> {
    /// `earlier` is the flag before this change, whose lists of ids may be shared.
    pub fn flag(&mut self, key: &str, value: &Value, earlier: Option<(&Map, &Flag)>) -> Flag {
        if key.is_empty() {
            self.refuse::<()>("a flag's key must not be empty".into());
        }
        let fields = self.map(value, "a flag's fields, such as {default: true}");
        let is_flagd = is_flagd_flag(&fields);
        let has_variants = is_flagd || fields.get("variants").is_some_and(|variants| *variants != Value::Null);
        let mut flag = Flag { seed: seed(key), ..Flag::default() };
        for entry in fields.entries() {
            let value = &entry.node.value;
            let ids = |compiler: &mut Self, of: fn(&Flag) -> &Ids| {
                let list = |value: &Value| value.as_list().map(|list| std::ptr::from_ref(list.nodes()));
                let same = earlier.filter(|(fields, _)| {
                    list(value).is_some() && fields.get(&entry.key).and_then(list) == list(value)
                });
                same.map_or_else(|| compiler.ids(&entry.node), |(_, earlier)| of(earlier).clone())
            };
            self.in_field(&entry.key, |compiler| match entry.key.as_str() {
                "default" | "rules" if is_flagd => {
                    compiler.refuse("a flag in flagd's format has 'defaultVariant' and 'targeting' instead".into())
                }
                "default" if !has_variants => flag.default = compiler.convert(value),
                "killed" => flag.killed = compiler.convert(value),
                "percentage" => flag.threshold = compiler.hundredths(&entry.node).unwrap_or_default(),
                "allow" => flag.allow = ids(compiler, |flag| &flag.allow),
                "deny" => flag.deny = ids(compiler, |flag| &flag.deny),
                "description" if *value == Value::Null => {}
                "description" => flag.description = compiler.convert(value),
                "default" | "variants" | "rules" => {}
                other if is_flagd => compiler.check_flagd_field(other),
                other => compiler.refuse_name("a flag has no such field", other, &OWN_FIELDS),
            });
        }
        let uses =
            [("percentage", flag.threshold > 0), ("allow", !flag.allow.is_empty()), ("deny", !flag.deny.is_empty())];
        for (field, _) in uses.into_iter().filter(|(_, is_used)| has_variants && *is_used) {
            let advice = "a flag with variants has no such field; use a rule with 'split' or '$customer_id'";
            self.in_field(field, |compiler| compiler.refuse::<()>(advice.into()));
        }
        if has_variants || fields.get("rules").is_some() {
            self.usage = Usage::default();
            let mut targeting =
                if is_flagd { self.flagd_flag(key, &fields) } else { self.own_flag(&fields, has_variants) };
            targeting.attributes = std::mem::take(&mut self.usage).attribute_list();
            flag.targeting = (has_variants || !targeting.rules.is_empty()).then(|| Arc::new(targeting));
        }
        flag
    }

    /// flagd lets a flag have any other field, but a misspelt kill must not pass.
    fn check_flagd_field(&mut self, name: &str) {
        if !FLAGD_FIELDS.contains(&name) && suggest::likely_typo(name, FLAGD_FIELDS.into_iter()).is_some() {
            self.refuse_name("a flag has no such field", name, &FLAGD_FIELDS)
        }
    }

    /// A percentage, in hundredths.
    pub(super) fn hundredths(&mut self, node: &Node) -> Option<u32> {
        let percentage: f64 = match crate::convert::from_node(node) {
            Ok(percentage) => percentage,
            Err(message) => return self.refuse(crate::mask::with_advice(message, self.root, &self.path)),
        };
        let hundredths = (percentage * 100.0).round();
        if !(0.0..=100.0).contains(&percentage) {
            self.refuse("expected a percentage from 0 to 100".into())
        } else if hundredths / 100.0 != percentage {
            self.refuse("expected a percentage with two decimals at most".into())
        } else {
            Some(hundredths as u32)
        }
    }

    fn ids(&mut self, node: &Node) -> Ids {
        let of_variable = node.value.as_str().filter(|_| !node.variables().is_empty()).and_then(list_in);
        match of_variable.unwrap_or_else(|| structured(&node.value)) {
            Value::List(list) => Arc::new(self.each_item(list.nodes(), Self::id).into_iter().collect()),
            Value::Null => Ids::default(),
            _ => self.refuse(mismatch("a list of customer ids", &node.value) + "; write it as [\"a\", \"b\"]"),
        }
    }

    pub(super) fn id(&mut self, item: &Node) -> Option<Text> {
        match written_text(item) {
            Some(id) if !id.is_empty() => Some(id),
            None if item.value != Value::Null => self.refuse(Text::refusal(&item.value)),
            _ => self.refuse("a customer id must not be empty".into()),
        }
    }
}
