//! Finds the properties that are marked `"x-restart": true` and have changed.

use dagstack_values::{
    FromValue, Map, Value,
    flag_fields::{KILLED, can_be_killed},
    lookup::walk,
    patch::Patch,
    path::Segment,
    schema::Schema,
    tree::Node,
};
use serde_json::json;

use crate::schema_limits::resolve;

/// The paths at which `new` must not replace `old` before a restart. In a list, that is the whole list.
pub(super) fn changed_paths(schema: &Value, old: &Value, new: &Value) -> Vec<Vec<Segment>> {
    let mut search = Search { root: schema, path: Vec::new(), found: Vec::new(), patterns: Default::default() };
    search.compare(vec![schema], Some(old), Some(new));
    search.found
}

/// `held`, with the kills in `stored`, since a flag's kill does not wait for a restart.
pub(super) fn with_kills(id: &str, held: Value, stored: &Value) -> Value {
    let (held, mut kills) = (Node::from(held), Patch::default());
    find_kills(&held, stored, &mut vec![Segment::Key(id.into())], &mut kills);
    kills.apply(Some(&held)).unwrap_or_default().value
}

/// `path` starts with the entry's id.
fn find_kills(held: &Node, stored: &Value, path: &mut Vec<Segment>, kills: &mut Patch) {
    for entry in stored.as_map().map_or(&[][..], Map::entries) {
        let is_switch = entry.key == KILLED && can_be_killed(path, stored);
        path.push(Segment::Key(entry.key.clone()));
        if is_switch {
            // `None` is a template. It can only kill if it replaces a `false`.
            let old = walk(held, &path[1..]).map_or(Some(false), |old| bool::from_value(&old.value));
            if matches!((old, bool::from_value(&entry.node.value)), (_, Some(true)) | (Some(false), None)) {
                kills.replace(&path[1..], Some(Patch::pinned(Some(entry.node.clone()))));
            }
        } else {
            find_kills(held, &entry.node.value, path, kills);
        }
        path.pop();
    }
}

struct Search<'a> {
    root: &'a Value,
    path: Vec<Segment>,
    found: Vec<Vec<Segment>>,
    patterns: foldhash::HashMap<&'a str, Option<Schema>>,
}

fn keyword<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.as_map()?.get(name)
}

impl<'a> Search<'a> {
    fn compare(&mut self, schemas: Vec<&'a Value>, old: Option<&Value>, new: Option<&Value>) {
        if old == new || schemas.is_empty() {
            return;
        }
        let schemas = self.with_members(schemas);
        if schemas.iter().any(|schema| keyword(schema, "x-restart") == Some(&Value::Bool(true))) {
            return self.found.push(self.path.clone());
        }
        let before = self.found.len();
        let [old_map, new_map] = [old, new].map(|value| value.and_then(Value::as_map));
        let added = new_map
            .into_iter()
            .flat_map(|map| map.iter())
            .filter(|(key, _)| old_map.is_none_or(|map| map.get(key).is_none()));
        for (key, _) in old_map.into_iter().flat_map(|map| map.iter()).chain(added) {
            let of_property = schemas.iter().flat_map(|schema| self.of_property(schema, key)).collect();
            self.path.push(Segment::Key(key.into()));
            self.compare(of_property, old_map.and_then(|map| map.get(key)), new_map.and_then(|map| map.get(key)));
            self.path.pop();
        }
        let [old_list, new_list] = [old, new].map(|value| value.and_then(Value::as_list));
        let [old_length, new_length] = [old_list, new_list].map(|list| list.map_or(0, |list| list.len()));
        for at in 0..old_length.max(new_length) {
            let item = |schema: &&'a Value| {
                keyword(schema, "prefixItems")
                    .and_then(Value::as_list)
                    .and_then(|items| items.get(at))
                    .or(keyword(schema, "items"))
            };
            self.path.push(Segment::Index(at));
            self.compare(
                schemas.iter().filter_map(item).collect(),
                old_list.and_then(|list| list.get(at)),
                new_list.and_then(|list| list.get(at)),
            );
            self.path.pop();
        }
        // A part cannot be held back from a container that has come or gone. Nor from a list,
        // whose items may have moved: one item's host would get another's password.
        if self.found.len() > before && (old_length + new_length > 0 || old_map.is_some() != new_map.is_some()) {
            self.found.truncate(before);
            self.found.push(self.path.clone());
        }
    }

    /// The parts of `schema` that a property of this name must meet.
    fn of_property(&mut self, schema: &'a Value, name: &str) -> Vec<&'a Value> {
        let mut found = Vec::from_iter(keyword(schema, "properties").and_then(|named| keyword(named, name)));
        for (pattern, part) in
            keyword(schema, "patternProperties").and_then(Value::as_map).into_iter().flat_map(|map| map.iter())
        {
            let names = self.patterns.entry(pattern).or_insert_with(|| Schema::new(json!({"pattern": pattern})).ok());
            found.extend(names.as_ref().filter(|names| names.validate(&name.into()).is_ok()).map(|_| part));
        }
        if found.is_empty() { Vec::from_iter(keyword(schema, "additionalProperties")) } else { found }
    }

    /// These schemas, and every schema that they refer to or are made of.
    fn with_members(&self, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut at = 0;
        while let Some(schema) = schemas.get(at).copied() {
            let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|name| keyword(schema, name)?.as_list());
            let branches = ["then", "else"].into_iter().filter_map(|name| keyword(schema, name));
            for member in lists.flat_map(|list| list.iter()).chain(branches).chain(self.referred(schema)) {
                if !schemas.iter().any(|known| std::ptr::eq(*known, member)) {
                    schemas.push(member);
                }
            }
            at += 1;
        }
        schemas
    }

    fn referred(&self, schema: &Value) -> Option<&'a Value> {
        resolve(self.root, keyword(schema, "$ref")?.as_str()?)
    }
}
