//! Masks an entry's value. Its schema says more than its keys do: which fields are secrets, and which cannot be.

use dagstack_values::{
    List, Map, Value,
    mask::Masking,
    tree::{Node, Secrecy},
};
use percent_encoding::percent_decode_str;

use crate::{EntrySchema, template};

/// The stored value of the entry `id` as it may be shown. It has the shape of `value`. `former` has further places
/// to hide, as [`with_places_in`] gives them.
pub(super) fn masked(
    masking: &Masking,
    id: &str,
    value: &Value,
    schema: Option<&EntrySchema>,
    former: &Value,
) -> Value {
    let value = template::without_secret_defaults(value, masking);
    masking.root().entry(id, &value).masked(&marked_at(&annotated(&value.clone().into(), schema), former))
}

pub(super) fn names_secrets(schema: &EntrySchema) -> bool {
    ["\"writeOnly\"", "\"format\":\"password\""].iter().any(|keyword| schema.text().contains(keyword))
}

/// `known`, and the places in `value` that `schema` calls secret. A place is `true`, or a map of the keys that
/// lead to one. Null is none, and the items of a list share their list's place.
pub(super) fn with_places_in(known: &Value, value: &Value, schema: &EntrySchema) -> Value {
    fn places(node: &Node) -> Value {
        match &node.value {
            Value::List(list) => list.nodes().iter().fold(Value::Null, |all, item| union(&all, &places(item))),
            Value::Map(map) => {
                let inner = map.entries().iter().map(|entry| (entry.key.clone(), places(&entry.node)));
                let inner: Map = inner.filter(|(_, places)| *places != Value::Null).collect();
                if inner.is_empty() { Value::Null } else { inner.into() }
            }
            _ if node.notes.as_ref().is_some_and(|notes| notes.secrecy == Some(Secrecy::Secret)) => true.into(),
            _ => Value::Null,
        }
    }
    union(known, &places(&annotated(&value.clone().into(), Some(schema))))
}

fn union(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => {
            let added = b.iter().filter(|(key, _)| a.get(key).is_none()).map(|(key, places)| (key, places.clone()));
            let kept = a.iter().map(|(key, places)| (key, union(places, b.get(key).unwrap_or(&Value::Null))));
            Value::Map(kept.chain(added).collect())
        }
        (only, Value::Null) | (Value::Null, only) => only.clone(),
        _ => true.into(),
    }
}

fn marked_at(node: &Node, places: &Value) -> Node {
    match (&node.value, places) {
        (_, Value::Null) => node.clone(),
        (Value::List(list), _) => {
            node.with_value(List::from_nodes(list.nodes().iter().map(|item| marked_at(item, places))).into())
        }
        (Value::Map(map), _) => {
            let below = |key: &str| places.as_map().map_or(places, |keys| keys.get(key).unwrap_or(&Value::Null));
            node.with_value(map.with_nodes(|_, entry| marked_at(&entry.node, below(&entry.key))).into())
        }
        (_, Value::Map(_)) => node.clone(),
        _ => Secrecy::Secret.mark(node),
    }
}

/// `node`, with a note on each scalar that the schema calls secret or public.
pub(super) fn annotated(node: &Node, schema: Option<&EntrySchema>) -> Node {
    const KEYWORDS: [&str; 4] = ["\"writeOnly\"", "\"format\":\"password\"", "\"const\"", "\"enum\""];
    match schema.filter(|schema| KEYWORDS.iter().any(|keyword| schema.text().contains(keyword))) {
        Some(schema) => Document::new(schema.value()).annotate(node, vec![schema.value()], false),
        None => node.clone(),
    }
}

struct Document<'a> {
    root: &'a Value,
    /// The subschemas that a reference can reach by name.
    anchors: std::cell::OnceCell<foldhash::HashMap<&'a str, &'a Value>>,
}

impl<'a> Document<'a> {
    fn new(root: &'a Value) -> Self {
        Document { root, anchors: Default::default() }
    }

    /// Every member of a union counts, so a field that is secret in one is hidden in all.
    fn annotate(&self, node: &Node, schemas: Vec<&'a Value>, is_in_secret: bool) -> Node {
        if schemas.is_empty() && !is_in_secret {
            return node.clone();
        }
        let schemas = self.with_implied(schemas);
        let is_declared = schemas.iter().any(|schema| is_secret(schema));
        let child = |node: &Node, select: &dyn Fn(&'a Value) -> Vec<&'a Value>| {
            self.annotate(node, schemas.iter().flat_map(|schema| select(schema)).collect(), is_in_secret || is_declared)
        };
        match &node.value {
            Value::Map(map) => node.with_value(
                map.with_nodes(|_, entry| child(&entry.node, &|schema| for_key(schema, &entry.key))).into(),
            ),
            Value::List(list) => {
                let items = list.nodes().iter().enumerate();
                node.with_value(
                    List::from_nodes(items.map(|(at, item)| child(item, &|schema| for_index(schema, at)))).into(),
                )
            }
            _ if is_declared => Secrecy::Secret.mark(node),
            // Inside a secret map only a union's tag is shown, which a form needs in order to draw the right member.
            value if is_listed(&schemas, value, is_in_secret) => Secrecy::Public.mark(node),
            _ if is_in_secret => Secrecy::Secret.mark(node),
            _ => node.clone(),
        }
    }

    /// Adds each schema that applies, or may apply, to the same value.
    fn with_implied(&self, mut pending: Vec<&'a Value>) -> Vec<&'a Value> {
        let (mut schemas, mut seen) = (Vec::new(), foldhash::HashSet::default());
        while let Some(schema) = pending.pop() {
            let Some(keywords) = schema.as_map().filter(|_| seen.insert(std::ptr::from_ref(schema))) else { continue };
            schemas.push(schema);
            for (keyword, argument) in keywords.iter() {
                match keyword {
                    "$ref" | "$dynamicRef" | "$recursiveRef" => {
                        pending.extend(argument.as_str().and_then(|reference| self.resolve(reference)));
                    }
                    "allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies" => {
                        pending.extend(members(argument))
                    }
                    "then" | "else" => pending.push(argument),
                    _ => {}
                }
            }
        }
        schemas
    }

    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        let named = |name: &str| self.anchors.get_or_init(|| anchors_in(self.root)).get(name).copied();
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = if document.is_empty() { self.root } else { named(last_part(document))? };
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let Some(pointer) = fragment.strip_prefix('/') else {
            return if fragment.is_empty() { Some(base) } else { named(&fragment) };
        };
        pointer.split('/').try_fold(base, |value, step| match value {
            Value::List(list) => list.get(step.parse().ok()?),
            _ => get(value, &step.replace("~1", "/").replace("~0", "~")),
        })
    }
}

fn anchors_in(root: &Value) -> foldhash::HashMap<&str, &Value> {
    let (mut anchors, mut pending) = (foldhash::HashMap::default(), vec![root]);
    while let Some(value) = pending.pop() {
        let names = ["$anchor", "$dynamicAnchor", "$id", "id"].into_iter().filter_map(|key| get(value, key)?.as_str());
        anchors.extend(names.map(|name| (last_part(name), value)));
        pending.extend(members(value));
    }
    anchors
}

/// A reference may be relative to the URL of its document.
fn last_part(name: &str) -> &str {
    name.trim_matches('#').rsplit('/').next().unwrap_or(name)
}

fn is_secret(schema: &Value) -> bool {
    get(schema, "writeOnly") == Some(&Value::Bool(true))
        || get(schema, "format").and_then(Value::as_str) == Some("password")
}

/// Whether the schema itself spells the value out, and offers no free text in its place.
fn is_listed(schemas: &[&Value], value: &Value, only_tags: bool) -> bool {
    let lists_it = |schema: &&Value| {
        let choices = get(schema, "enum").and_then(Value::as_list).filter(|choices| !only_tags || choices.len() == 1);
        get(schema, "const") == Some(value)
            || choices.is_some_and(|choices| choices.iter().any(|choice| choice == value))
    };
    let is_free_text = |member: &Value| {
        get(member, "type").and_then(Value::as_str) == Some("string")
            && get(member, "const").or(get(member, "enum")).is_none()
    };
    let mut alternatives =
        schemas.iter().filter_map(|schema| get(schema, "anyOf").or(get(schema, "oneOf"))).flat_map(members);
    schemas.iter().any(lists_it) && !alternatives.any(is_free_text)
}

/// Patterns are not run. Each one counts for every key that `properties` does not name.
fn for_key<'a>(schema: &'a Value, key: &str) -> Vec<&'a Value> {
    if let Some(property) = get(schema, "properties").and_then(|properties| get(properties, key)) {
        return vec![property];
    }
    let others =
        ["additionalProperties", "unevaluatedProperties"].into_iter().filter_map(|keyword| get(schema, keyword));
    others.chain(get(schema, "patternProperties").into_iter().flat_map(members)).collect()
}

fn for_index(schema: &Value, at: usize) -> Vec<&Value> {
    // Before draft 2020-12, a list under `items` is a tuple.
    match ["prefixItems", "items"].into_iter().find_map(|keyword| get(schema, keyword)?.as_list()?.get(at)) {
        Some(item) => vec![item],
        None => ["items", "additionalItems", "unevaluatedItems", "contains"]
            .into_iter()
            .filter_map(|keyword| get(schema, keyword))
            .collect(),
    }
}

fn get<'a>(schema: &'a Value, keyword: &str) -> Option<&'a Value> {
    schema.as_map()?.get(keyword)
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.children().map(|child| &child.value)
}
