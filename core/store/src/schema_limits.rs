//! Refuses a schema that would overflow the stack, or take for ever, in every process that reads its entry.

use dagstack_values::Value;
use percent_encoding::percent_decode_str;

/// Of the schemas that apply to one value, how many may be inside one another, and how many there may be.
const DEPTH: usize = 16;
const COUNT: usize = 10_000;

/// How often schemas may be applied in checking one value: a start, more for each of its parts, and at the most.
const STEPS: usize = 100_000;
const STEPS_PER_PART: usize = 64;
const MOST_STEPS: usize = 2_000_000;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords whose schemas apply to the same value, and those whose schemas apply to its parts.
const SAME_VALUE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
const PARTS: [&str; 10] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];

pub(super) fn check(root: &Value) -> Result<(), String> {
    if !matches!(root, Value::Map(_) | Value::Bool(_)) {
        return Err("it is neither a map nor a boolean".into());
    }
    for child in root.children() {
        refers(&child.value)?;
    }
    let mut survey = Survey { root, measured: Default::default(), parts: vec![root] };
    while let Some(schema) = survey.parts.pop() {
        survey.measure(schema, 0)?;
    }
    Ok(())
}

/// Whether every fault of `value` could be listed. Where a union's members recur, their faults multiply at each level.
pub(super) fn can_check(root: &Value, value: &Value) -> bool {
    apply(root, vec![(root, value)], |_, _, _| {})
}

/// Applies each schema in `pending` to its value. `visit` gets every keyword that may then apply to a part, with what
/// the keyword holds and that part. `false` if this stopped at the limit.
pub(super) fn apply<'s, 'v>(
    root: &'s Value,
    mut pending: Vec<(&'s Value, &'v Value)>,
    mut visit: impl FnMut(&'s str, &'s Value, &'v Value),
) -> bool {
    fn parts(value: &Value) -> usize {
        value.children().map(|child| parts(&child.value)).sum::<usize>() + 1
    }
    let limit = MOST_STEPS.min(STEPS + STEPS_PER_PART * pending.iter().map(|(_, value)| parts(value)).sum::<usize>());
    let mut steps = 0;
    while let Some((schema, value)) = pending.pop() {
        let Some(keywords) = schema.as_map() else { continue };
        let property = |key: &str| keywords.get("properties")?.as_map()?.get(key);
        let entries = || value.as_map().into_iter().flat_map(|map| map.iter());
        for (keyword, held) in keywords.iter() {
            visit(keyword, held, value);
            let before = pending.len();
            match keyword {
                "properties" => pending.extend(entries().filter_map(|(key, part)| Some((property(key)?, part)))),
                "additionalProperties" => {
                    pending.extend(entries().filter(|(key, _)| property(key).is_none()).map(|(_, part)| (held, part)));
                }
                _ if REFERENCES.contains(&keyword) => {
                    pending.extend(held.as_str().and_then(|to| Some((resolve(root, to)?, value))));
                }
                _ if SAME_VALUE.contains(&keyword) => {
                    pending.extend(members(keyword, held).into_iter().map(|member| (member, value)));
                }
                _ if PARTS.contains(&keyword) => {
                    let with_parts = |member| value.children().map(move |part| (member, &part.value));
                    pending.extend(members(keyword, held).into_iter().flat_map(with_parts).take(limit + 1));
                }
                _ => {}
            }
            steps += pending.len() - before;
            if steps > limit {
                return false;
            }
        }
    }
    true
}

/// Whether there is a reference in it. Below an `$id` of its own, one would not start from the root.
fn refers(value: &Value) -> Result<bool, String> {
    let text = |keyword| value.as_map()?.get(keyword)?.as_str();
    let mut found = REFERENCES.into_iter().any(|keyword| text(keyword).is_some());
    for child in value.children() {
        found |= refers(&child.value)?;
    }
    if found && text("$id").is_some_and(|id| !id.starts_with('#')) {
        return Err("a part of it with an $id of its own has a $ref".into());
    }
    Ok(found)
}

/// What `#/a/b` names.
pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    let mut tokens = pointer.split('/');
    tokens.next().filter(|anchor| anchor.is_empty())?;
    tokens.try_fold(root, |value, token| match value {
        Value::List(list) => list.get(token.parse().ok()?),
        _ => value.as_map()?.get(&token.replace("~1", "/").replace("~0", "~")),
    })
}

struct Survey<'a> {
    root: &'a Value,
    /// Each schema's depth and count, by its address.
    measured: foldhash::HashMap<*const Value, (usize, usize)>,
    parts: Vec<&'a Value>,
}

impl<'a> Survey<'a> {
    fn measure(&mut self, schema: &'a Value, above: usize) -> Result<(usize, usize), String> {
        let known = self.measured.get(&std::ptr::from_ref(schema)).copied();
        if above + known.map_or(0, |(depth, _)| depth) > DEPTH {
            return Err(format!(
                "it refers to itself, or nests more than {DEPTH} schemas, without reaching into the value"
            ));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let (mut depth, mut count) = (0, 1);
        for (keyword, held) in schema.as_map().into_iter().flat_map(|keywords| keywords.iter()) {
            let members = match held {
                _ if REFERENCES.contains(&keyword) => vec![self.target(keyword, held)?],
                _ if SAME_VALUE.contains(&keyword) => members(keyword, held),
                _ if PARTS.contains(&keyword) => {
                    self.parts.extend(members(keyword, held));
                    continue;
                }
                _ => continue,
            };
            for member in members {
                let (its_depth, its_count) = self.measure(member, above + 1)?;
                (depth, count) = (depth.max(its_depth + 1), count + its_count);
                if count > COUNT {
                    return Err(format!("it applies more than {COUNT} schemas to one value"));
                }
            }
        }
        self.measured.insert(schema, (depth, count));
        Ok((depth, count))
    }

    fn target(&self, keyword: &str, reference: &Value) -> Result<&'a Value, String> {
        let reference = reference.as_str().unwrap_or_default();
        resolve(self.root, reference).ok_or_else(|| {
            // A URL may hold a credential.
            let shown: String = reference.chars().take(100).flat_map(char::escape_debug).collect();
            let shown = if shown.starts_with('#') { &shown } else { "another document" };
            format!("a {keyword} must point into the schema, as #/$defs/name does, and one names {shown}")
        })
    }
}

fn members<'a>(keyword: &str, held: &'a Value) -> Vec<&'a Value> {
    if held.as_list().is_some() || BY_NAME.contains(&keyword) {
        held.children().map(|child| &child.value).collect()
    } else {
        vec![held]
    }
}
