//! Describes a JSON Schema's types as a shape, so that its strings convert by the one rule that sections use.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{
    outline::{Rule, items, list},
    units::Unit,
};
use crate::{
    Value,
    shape::{Facts, Field, Form, searchable},
};

/// Unions inside an `allOf` multiply. Past this many members, the rest are left unconverted.
const MOST_MEMBERS: usize = 500_000;

/// Recursive properties inside an `allOf` multiply too. Past this many, the rest are left unconverted.
const MOST_DEFINITIONS: usize = 100_000;

/// What a value meets when an `if` has no `then`, or no `else`.
static ANYTHING: Json = Json::Bool(true);

/// Schemas that one value must all meet.
type Demands<'a> = Vec<&'a Json>;

/// Who applies a schema's defaults.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filling {
    /// A host's schema library, which leaves an optional section absent.
    Host,
    /// The core, for which an optional section reads as its defaults.
    Core,
}

/// The definitions of the shape. Without `filling`, they have only the types.
pub(super) fn forms_of(root: &Json, filling: Option<Filling>) -> Vec<Form> {
    let mut translation = Translation { root, filling, definitions: IndexMap::default(), members: 0 };
    translation.refer(vec![root]);
    let mut forms = Vec::new();
    // Translating one definition adds those that it refers to.
    while let Some((_, demands)) = translation.definitions.get_index(forms.len()) {
        forms.push(translation.form(&demands.clone()));
    }
    forms
}

struct Translation<'a> {
    root: &'a Json,
    filling: Option<Filling>,
    /// By the addresses of their schemas, which makes recursion and sharing plain references.
    definitions: IndexMap<Vec<*const Json>, Demands<'a>, foldhash::fast::RandomState>,
    members: usize,
}

impl<'a> Translation<'a> {
    fn refer(&mut self, demands: Demands<'a>) -> Form {
        if self.definitions.len() > MOST_DEFINITIONS {
            return Form::Any;
        }
        let demands = Rule::new(self.root, demands).schemas().to_vec();
        let entry = self.definitions.entry(demands.iter().map(|schema| std::ptr::from_ref(*schema)).collect());
        let index = entry.index();
        entry.or_insert(demands);
        Form::Ref(index)
    }

    fn form(&mut self, demands: &Demands<'a>) -> Form {
        for schema in demands {
            let branches = schema.get("if").map(|_| ["then", "else"].map(|name| schema.get(name).unwrap_or(&ANYTHING)));
            let choices = [
                (list(&schema["anyOf"]).iter().collect(), false),
                (list(&schema["oneOf"]).iter().collect(), false),
                (branches.map_or_else(Vec::new, Vec::from), true),
            ];
            for (members, is_guess) in choices {
                if !members.is_empty() && !members.iter().any(|member| has(demands, member)) {
                    let union = self.union(demands, members);
                    // Only the validator knows which branch of an `if` applies.
                    return if is_guess { Form::Lenient(union.into()) } else { union };
                }
            }
        }
        if let Some(allowed) = demands.iter().find_map(|schema| literals(schema)) {
            return Form::Literal(allowed.iter().cloned().map(Value::from).collect());
        }
        let declared = demands.iter().filter_map(|schema| types(schema)).reduce(intersect);
        match declared {
            Some(names) => {
                let is_nullable = names.len() > 1 && names.contains(&"null");
                let names = names.into_iter().filter(|name| !is_nullable || *name != "null");
                one_of(names.map(|name| self.typed(name, demands)).collect(), is_nullable)
            }
            // Without a type, a schema's keywords say nothing about values of other types.
            None if mentions(demands, &["properties", "additionalProperties", "patternProperties"]) => {
                Form::IfSameKind(self.object(demands).into())
            }
            None if mentions(demands, &["items", "prefixItems"]) => Form::IfSameKind(self.array(demands).into()),
            None => Form::Any,
        }
    }

    fn union(&mut self, demands: &Demands<'a>, mut members: Vec<&'a Json>) -> Form {
        self.members += members.len();
        if self.members > MOST_MEMBERS {
            return Form::Any;
        }
        let is_null = |member: &&Json| member["type"] == "null";
        let is_nullable = members.iter().any(is_null) && !members.iter().all(is_null);
        members.retain(|member| !is_nullable || !is_null(member));
        one_of(members.into_iter().map(|member| self.refer([demands, &[member][..]].concat())).collect(), is_nullable)
    }

    fn typed(&mut self, name: &str, demands: &Demands<'a>) -> Form {
        let unit = demands.iter().filter_map(|schema| schema.as_object()).find_map(Unit::of);
        match name {
            "integer" | "number" if unit == Some(Unit::Bytes) => Form::ByteSize,
            "integer" | "number" if unit == Some(Unit::Duration) => Form::Duration,
            "integer" => Form::Int,
            "boolean" => Form::Bool,
            "number" => Form::Number,
            "string" => Form::String,
            "array" => self.array(demands),
            "object" => match self.object(demands) {
                // A map whose keys are all free is no section, which would be supplied if it were absent.
                Form::Record { rest: Some(rest), .. } if !mentions(demands, &["properties"]) => map_of(demands, rest),
                form => form,
            },
            _ => Form::Literal(vec![Value::Null]),
        }
    }

    fn array(&mut self, demands: &Demands<'a>) -> Form {
        let parts: Vec<_> = demands.iter().copied().map(items).collect();
        let length = parts.iter().map(|(first, _)| first.len()).max().unwrap_or(0);
        let mut item = |at| self.refer(parts.iter().filter_map(|(first, rest)| first.get(at).or(*rest)).collect());
        Form::TupleRest((0..length).map(&mut item).collect(), item(length).into())
    }

    fn object(&mut self, demands: &Demands<'a>) -> Form {
        let mut fields: IndexMap<&str, Demands<'a>, foldhash::fast::RandomState> = IndexMap::default();
        for (name, field) in demands.iter().filter_map(|schema| schema["properties"].as_object()).flatten() {
            fields.entry(name).or_default().push(field);
        }
        let others = |schema: &&'a Json| schema.get("additionalProperties").or(schema.get("unevaluatedProperties"));
        let others: Demands<'a> = demands.iter().filter_map(others).filter(|schema| **schema != false).collect();
        let patterned = demands.iter().filter_map(|schema| schema["patternProperties"].as_object()).flatten();
        let mut by_pattern: Vec<Form> = patterned.map(|(_, schema)| self.refer(vec![schema])).collect();

        let rest = if !by_pattern.is_empty() {
            by_pattern.extend((!others.is_empty()).then(|| self.refer(others)));
            Some(Form::Lenient(one_of(by_pattern, false).into()))
        } else {
            // Without a rest, every other key is unknown; an object that names no properties takes any.
            (!others.is_empty() || !mentions(demands, &["properties"])).then(|| self.refer(others))
        };
        let required: foldhash::HashSet<&str> = names_in(demands, "required").collect();
        let mut all = Vec::new();
        for (name, demands) in &fields {
            let (facts, form) = (self.facts(demands, required.contains(name)), self.refer(demands.clone()));
            let aliases = names_in(demands, "x-aliases").filter(|alias| !fields.contains_key(alias));
            let alias = |alias| (alias, Facts { alias_of: Some((*name).into()), ..Facts::default() });
            let field = |(name, facts): (&str, _)| Field { name: name.into(), form: form.clone(), facts, position: 0 };
            all.extend([(*name, facts)].into_iter().chain(aliases.map(alias)).map(field));
        }
        record(all, rest.map(Box::new))
    }

    fn facts(&self, demands: &Demands<'a>, is_required: bool) -> Facts {
        let Some(filling) = self.filling else { return Facts::default() };
        let field = &Rule::new(self.root, demands.clone());
        // A required section that is absent reads as its defaults.
        let is_filled = || filling == Filling::Core && field.holds_defaults() && field.fills_itself();
        // Whether an empty one would do is for the validator to say, so it is not supplied.
        let is_required = is_required && !is_doubtful(field);
        Facts {
            default: field.annotation("default").cloned().map(Value::from),
            required: Some(is_required || is_filled()),
            description: field.description().map(String::from),
            secret: field.is_secret(),
            formatted: field.is_formatted(),
            variables: names_in(demands, "x-variables").map(String::from).collect(),
            ..Facts::default()
        }
    }
}

fn names_in<'a>(demands: &[&'a Json], keyword: &str) -> impl Iterator<Item = &'a str> {
    demands.iter().flat_map(move |schema| list(&schema[keyword])).filter_map(Json::as_str)
}

fn record(fields: Vec<Field>, rest: Option<Box<Form>>) -> Form {
    Form::Record { fields: searchable(fields), loose: Vec::new(), rest }
}

/// The keys that `propertyNames` lists are fields too, so that a variable finds their spelling.
fn map_of(demands: &[&Json], value: Box<Form>) -> Form {
    let Some(keys) = demands.iter().find_map(|schema| schema["propertyNames"]["enum"].as_array()) else {
        return Form::Map(value);
    };
    let field = |key: &str| Field { name: key.into(), form: (*value).clone(), facts: Facts::default(), position: 0 };
    let fields = keys.iter().filter_map(Json::as_str).map(field).collect();
    Form::Union(vec![record(fields, Some(value.clone())), Form::Map(value)])
}

/// Whether its form is a record's, though it is no plain section.
fn is_doubtful(field: &Rule<'_>) -> bool {
    let has_free_keys = field.mentions("additionalProperties") || field.mentions("patternProperties");
    field.record().map_or(field.is_untyped() && has_free_keys, |map| map.rule.is_conditional())
}

fn one_of(mut forms: Vec<Form>, is_nullable: bool) -> Form {
    let form = if forms.len() == 1 { forms.remove(0) } else { Form::Union(forms) };
    if is_nullable { Form::Nullable(form.into()) } else { form }
}

fn has(demands: &[&Json], schema: &Json) -> bool {
    demands.iter().any(|demand| std::ptr::eq(*demand, schema))
}

fn mentions(demands: &[&Json], keywords: &[&str]) -> bool {
    demands.iter().any(|schema| keywords.iter().any(|keyword| schema.get(keyword).is_some()))
}

fn literals(schema: &Json) -> Option<&[Json]> {
    let allowed = schema.get("const").map(std::slice::from_ref).or(schema.get("enum").map(list))?;
    allowed.iter().all(|value| !value.is_array() && !value.is_object()).then_some(allowed)
}

fn types(schema: &Json) -> Option<Vec<&str>> {
    let names = schema.get("type")?;
    Some(names.as_str().into_iter().chain(list(names).iter().filter_map(Json::as_str)).collect())
}

fn intersect<'a>(ours: Vec<&'a str>, theirs: Vec<&'a str>) -> Vec<&'a str> {
    let common = |name| match name {
        _ if theirs.contains(&name) => Some(name),
        "integer" | "number" if theirs.contains(&"integer") || theirs.contains(&"number") => Some("integer"),
        _ => None,
    };
    ours.into_iter().filter_map(common).collect()
}
