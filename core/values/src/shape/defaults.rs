//! A schema's defaults, as the tree of a layer.

mod variants;

use super::{Descent, Expected, Field, Shape, as_declared};
use crate::{
    Map, Value,
    tree::{Entry, Node, Notes},
};

impl Shape {
    /// A map. A node that is a field's own default has notes, which tell it from an equal value of another layer.
    pub(crate) fn defaults(&self) -> &Node {
        self.defaults.get_or_init(|| {
            let defaults = of_record(&self.root(), &Map::default(), &mut Descent::default());
            Box::new(Value::from(defaults).into())
        })
    }

    /// Whether an absent section has all that this schema needs.
    pub(crate) fn needs_no_value(&self) -> bool {
        self.own_default.is_some() || needs_no_value(&self.root(), &mut Descent::default())
    }
}

/// Whether `node` is the very node that `default` is, and the host would supply the same for an absent field.
pub(crate) fn is_own_default(node: &Node, default: &Node) -> bool {
    default.notes.is_some() && node.is_same(default)
}

/// `given` is what the default of a record further out has here, which counts for more than a field's own.
fn of_record(record: &Expected<'_>, given: &Map, descent: &mut Descent) -> Map {
    let Some(fields) = record.record() else { return given.clone() };
    let filled = descent.enter(fields, |descent| {
        let entry = |field: &Field| {
            let node = of_field(&record.of_field(field), field, given.get(&field.name), descent)?;
            Some(Entry { key: field.name.as_str().into(), node })
        };
        let own: Vec<Entry> = as_declared(fields).into_iter().filter_map(entry).collect();
        Map::keeping_first(own.into_iter().chain(given.entries().iter().cloned()))
    });
    filled.unwrap_or_else(|| given.clone())
}

fn of_field(expected: &Expected<'_>, field: &Field, given: Option<&Value>, descent: &mut Descent) -> Option<Node> {
    let own = field.facts.default.as_ref();
    let Some(default) = given.or(own) else {
        expected.section().filter(|_| field.is_required())?;
        let implied = of_record(expected, &Map::default(), descent);
        return (!implied.is_empty()).then(|| Value::from(implied).into());
    };
    let node = match default {
        Value::Map(map) => Value::from(of_record(expected, map, descent)).into(),
        other => expected.read_default(other),
    };
    Some(if own == Some(default) && !field.facts.filled { node.noted(Notes::default()) } else { node })
}

fn needs_no_value(record: &Expected<'_>, descent: &mut Descent) -> bool {
    let Some(fields) = record.section().filter(|fields| !fields.is_empty()) else { return false };
    let is_optional = |field: &Field, descent: &mut Descent| match field.facts.required {
        _ if field.facts.default.is_some() || field.is_alias() => true,
        Some(true) => needs_no_value(&record.of_field(field), descent),
        said => said.is_some(),
    };
    descent.enter(fields, |descent| fields.iter().all(|field| is_optional(field, descent))) == Some(true)
}
