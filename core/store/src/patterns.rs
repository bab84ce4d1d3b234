//! Refuses a value on which a schema's patterns would backtrack for long.
//!
//! The validator limits each match, and a value can ask for thousands. So the matches are tried here first, against
//! one budget. The work is counted and not timed, which gives the same verdict on every machine.

use dagstack_values::Value;
use jsonschema::{PatternOptions, Validator, error::ValidationErrorKind};
use serde_json::json;

use crate::{EntrySchema, schema_limits};

/// The engine does not say how often it backtracked, so a match is tried under each of these limits in turn.
const LIMITS: [usize; 6] = [16, 128, 1024, 8192, 65_536, 1_000_000];
/// The sum of the limits that one value's matches may need.
const BUDGET: usize = 4_000_000;

pub(super) fn has_any(schema: &EntrySchema) -> bool {
    schema.text().contains("\"pattern")
}

pub(super) fn check_cost(root: &Value, value: &Value) -> Result<(), String> {
    let mut meter = Meter::default();
    meter.survey(root, vec![(root, value)]);
    meter.too_costly.map_or(Ok(()), |pattern| Err(format!("takes too long to check against the pattern {pattern}")))
}

#[derive(Default)]
struct Meter<'a> {
    /// By pattern and limit. `None` for a pattern that does not compile.
    matchers: foldhash::HashMap<(&'a str, usize), Option<Validator>>,
    spent: usize,
    too_costly: Option<&'a str>,
}

impl<'a> Meter<'a> {
    fn survey(&mut self, root: &'a Value, start: Vec<(&'a Value, &Value)>) {
        schema_limits::apply(root, start, |keyword, held, value| {
            let keys = || value.as_map().into_iter().flat_map(|map| map.iter()).map(|(key, _)| key);
            match (keyword, held, value) {
                ("pattern", Value::String(pattern), Value::String(text)) => self.charge(pattern, [text.as_str()]),
                ("patternProperties", Value::Map(by_pattern), _) => {
                    by_pattern.iter().for_each(|(pattern, _)| self.charge(pattern, keys()));
                }
                ("propertyNames", _, Value::Map(_)) if self.too_costly.is_none() => {
                    let names: Vec<Value> = keys().map(Value::from).collect();
                    self.survey(root, names.iter().map(|name| (held, name)).collect());
                }
                _ => {}
            }
        });
    }

    fn charge<'t>(&mut self, pattern: &'a str, texts: impl IntoIterator<Item = &'t str>) {
        if self.too_costly.is_some() || !may_backtrack(pattern) {
            return;
        }
        for text in texts {
            let needed = LIMITS.into_iter().find(|limit| self.finishes(pattern, text, *limit));
            self.spent += needed.unwrap_or(BUDGET + 1);
            if self.spent > BUDGET {
                self.too_costly = Some(pattern);
                return;
            }
        }
    }

    fn finishes(&mut self, pattern: &'a str, text: &str, limit: usize) -> bool {
        let matcher = self.matchers.entry((pattern, limit)).or_insert_with(|| {
            let options = jsonschema::options().offline();
            let options = options.with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(limit));
            dagstack_validator::build(&options, &json!({"pattern": pattern})).ok()
        });
        let text = text.into();
        let mismatch = matcher.as_ref().and_then(|matcher| matcher.validate(&text).err());
        mismatch.is_none_or(|error| matches!(error.kind(), ValidationErrorKind::Pattern { .. }))
    }
}

/// Without a look-around, a back-reference, a word boundary or an atomic part, a match takes linear time.
fn may_backtrack(pattern: &str) -> bool {
    pattern.as_bytes().windows(2).enumerate().any(|(at, pair)| match pair {
        b"(?" => pattern.as_bytes().get(at + 2) != Some(&b':'),
        [b'\\', escaped] => escaped.is_ascii_alphanumeric() && !b"dDwWsSnrtfvxupP".contains(escaped),
        [b'*' | b'+' | b'?' | b'}', b'+'] => true,
        _ => false,
    })
}
