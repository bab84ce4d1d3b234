//! A schema as the kinds of value that it takes. How it is laid out, with `$ref`, `allOf` and `anyOf`, no longer shows.

use std::ptr;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value as Json};

use super::units::Unit;

/// Unions inside an `allOf` multiply. A rule with more branches than this is given up.
const MOST_BRANCHES: usize = 4096;

/// What a schema means by a value's type. Durations and byte sizes are kinds of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Measure(Unit),
    List,
    Map,
}

impl Kind {
    pub const OF_JSON: [Kind; 6] = [Kind::Boolean, Kind::Number, Kind::String, Kind::List, Kind::Map, Kind::Null];

    pub fn of(value: &Json) -> Kind {
        match value {
            Json::Null => Kind::Null,
            Json::Bool(_) => Kind::Boolean,
            Json::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Kind::Integer,
            Json::Number(_) => Kind::Number,
            Json::String(_) => Kind::String,
            Json::Array(_) => Kind::List,
            Json::Object(_) => Kind::Map,
        }
    }

    fn named(name: &str) -> Option<Kind> {
        [Kind::Integer].into_iter().chain(Kind::OF_JSON).find(|kind| kind.json_type() == name)
    }

    pub fn json_type(self) -> &'static str {
        match self {
            Kind::Null => "null",
            Kind::Boolean => "boolean",
            Kind::Integer => "integer",
            Kind::Number => "number",
            Kind::String | Kind::Measure(_) => "string",
            Kind::List => "array",
            Kind::Map => "object",
        }
    }

    pub fn includes(self, other: Kind) -> bool {
        self == other || (self, other) == (Kind::Number, Kind::Integer)
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Kind::List | Kind::Map)
    }
}

/// The schemas that one value must all meet, with those that they name through `$ref` and `allOf`.
#[derive(Clone)]
pub(super) struct Rule<'a> {
    root: &'a Json,
    schemas: Vec<&'a Json>,
}

/// Tells rules apart by the addresses of their schemas, which is how recursion is noticed.
pub(super) type Identity = Vec<*const Json>;

type SectionTest<'t, 'a> = dyn Fn(&Alternative<'a>, &mut dyn FnMut(&Rule<'a>) -> bool) -> bool + 't;

/// One kind of value that a rule takes.
#[derive(Clone)]
pub(super) struct Alternative<'a> {
    pub kind: Kind,
    /// With one member chosen from each union.
    pub rule: Rule<'a>,
    /// The only values allowed, if `enum` or `const` lists them.
    pub values: Option<Vec<&'a Json>>,
}

impl<'a> Rule<'a> {
    pub fn of(root: &'a Json) -> Rule<'a> {
        Rule::new(root, vec![root])
    }

    pub fn new(root: &'a Json, schemas: Vec<&'a Json>) -> Rule<'a> {
        let mut rule = Rule { root, schemas };
        let mut at = 0;
        while let Some(&schema) = rule.schemas.get(at) {
            let all_of = if rule.is_only_a_reference(schema) { &[] } else { list(&schema["allOf"]) };
            for implied in rule.target(schema).into_iter().chain(all_of) {
                if !rule.has(implied) {
                    rule.schemas.push(implied);
                }
            }
            at += 1;
        }
        rule
    }

    /// A rule of the same document.
    pub fn with(&self, schemas: Vec<&'a Json>) -> Rule<'a> {
        Rule::new(self.root, schemas)
    }

    /// Each mention of one definition has the same identity, whatever its own default and description.
    pub fn identity(&self) -> Identity {
        let notes = ["$ref", "$schema", "$defs", "definitions", "title", "description", "default", "writeOnly"];
        let is_mention = |schema: &Json| {
            let has_only_notes = |keywords: &Map<_, _>| keywords.keys().all(|key: &String| notes.contains(&&**key));
            self.target(schema).is_some() && schema.as_object().is_some_and(has_only_notes)
        };
        self.schemas.iter().copied().filter(|schema| !is_mention(schema)).map(ptr::from_ref).collect()
    }

    /// What the `$ref` of `schema` names, if that is a JSON pointer.
    pub fn target(&self, schema: &Json) -> Option<&'a Json> {
        self.root.pointer(&percent_decode_str(schema["$ref"].as_str()?.strip_prefix('#')?).decode_utf8().ok()?)
    }

    fn has(&self, schema: &Json) -> bool {
        self.schemas.iter().any(|own| ptr::eq(*own, schema))
    }

    pub fn draft(&self) -> &'a str {
        self.root["$schema"].as_str().unwrap_or_default()
    }

    /// Up to draft 7, the keywords beside a `$ref` mean nothing.
    fn is_only_a_reference(&self, schema: &Json) -> bool {
        schema.get("$ref").is_some() && self.draft().contains("draft-0")
    }

    pub fn schemas(&self) -> &[&'a Json] {
        &self.schemas
    }

    /// The schemas whose keywords apply.
    pub fn binding(&self) -> impl Iterator<Item = &'a Json> {
        self.schemas.iter().copied().filter(|schema| !self.is_only_a_reference(schema))
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Json> {
        self.binding().filter_map(move |schema| schema.get(keyword))
    }

    pub fn mentions(&self, keyword: &str) -> bool {
        self.all(keyword).next().is_some()
    }

    /// The nearest value of a keyword such as `default`. zod may put it on the member of a union that is not null.
    pub fn annotation(&self, keyword: &str) -> Option<&'a Json> {
        let own = |rule: &Rule<'a>| rule.schemas.iter().find_map(|schema| schema.get(keyword));
        own(self).or_else(|| {
            let mut members = self.all("anyOf").flat_map(list).filter(|member| member["type"] != "null");
            let only = members.next().filter(|_| members.next().is_none())?;
            own(&self.with(vec![only]))
        })
    }

    /// A default of null says no more than none does.
    pub fn default(&self) -> Option<&'a Json> {
        self.annotation("default").filter(|default| !default.is_null())
    }

    pub fn description(&self) -> Option<&'a str> {
        self.annotation("description").and_then(Json::as_str)
    }

    pub fn is_secret(&self) -> bool {
        let is_marked = |schema: &&Json| schema["writeOnly"] == true || schema["format"] == "password";
        self.branches().unwrap_or_else(|| vec![self.clone()]).iter().any(|rule| rule.schemas.iter().any(is_marked))
    }

    /// Whether its text has a format, as a URL's does, and so is not plain text.
    pub fn is_formatted(&self) -> bool {
        let text = self.only(Kind::String);
        text.is_some_and(|text| text.rule.all("format").filter_map(Json::as_str).any(|format| format != "password"))
    }

    /// `None` if there are too many to list.
    pub fn alternatives(&self) -> Option<Vec<Alternative<'a>>> {
        Some(self.branches()?.iter().flat_map(Rule::by_kind).collect())
    }

    /// The alternative of that kind, if there is just one.
    pub fn only(&self, kind: Kind) -> Option<Alternative<'a>> {
        let mut found = self.alternatives()?.into_iter().filter(|each| each.kind == kind);
        found.next().filter(|_| found.next().is_none())
    }

    /// The map with named keys, if the rule takes nothing else. A schema that names keys and no type counts too.
    pub fn record(&self) -> Option<Alternative<'a>> {
        let is_alone = self.alternatives()?.len() == 1 || (self.is_untyped() && self.mentions("properties"));
        self.only(Kind::Map).filter(|map| is_alone && map.rule.mentions("properties"))
    }

    /// Whether it is a map that `{}` satisfies, and so may be left out to get the defaults of its keys.
    pub fn fills_itself(&self) -> bool {
        self.holds_of_sections(&mut Default::default(), &|map, of_section| {
            let is_supplied = |field: Rule<'a>| field.annotation("default").is_some() || of_section(&field);
            !map.rule.is_conditional() && map.required().into_iter().map(|name| map.property(name)).all(is_supplied)
        })
    }

    /// Whether it may refuse `{}` for another reason than a required key.
    pub fn is_conditional(&self) -> bool {
        ["minProperties", "if", "not", "enum", "const"].iter().any(|keyword| self.mentions(keyword))
    }

    /// Whether it is a map with a default for one of its keys, or for one in a section below.
    pub fn holds_defaults(&self) -> bool {
        self.holds_of_sections(&mut Default::default(), &|map, of_section| {
            map.properties().values().any(|field| field.default().is_some() || of_section(field))
        })
    }

    /// Runs `test` on a record, which may ask the same of the records below. One that is met again inside itself fails.
    fn holds_of_sections(&self, known: &mut foldhash::HashMap<Identity, bool>, test: &SectionTest<'_, 'a>) -> bool {
        if let Some(answer) = known.get(&self.identity()) {
            return *answer;
        }
        known.insert(self.identity(), false);
        let answer = self.record().is_some_and(|map| test(&map, &mut |section| section.holds_of_sections(known, test)));
        known.insert(self.identity(), answer);
        answer
    }

    pub fn is_untyped(&self) -> bool {
        !["type", "enum", "const", "anyOf", "oneOf"].iter().any(|keyword| self.mentions(keyword))
    }

    fn branches(&self) -> Option<Vec<Rule<'a>>> {
        let (mut pending, mut finished, mut count) = (vec![self.clone()], Vec::new(), 0);
        while let Some(rule) = pending.pop() {
            let is_open = |members: &&[Json]| !members.is_empty() && !members.iter().any(|member| rule.has(member));
            let open = rule.all("anyOf").chain(rule.all("oneOf")).map(list).find(is_open);
            let Some(members) = open else {
                finished.push(rule);
                continue;
            };
            count += members.len();
            if count > MOST_BRANCHES {
                return None;
            }
            pending.extend(members.iter().rev().map(|member| rule.with([&rule.schemas[..], &[member]].concat())));
        }
        Some(finished)
    }

    fn by_kind(&self) -> Vec<Alternative<'a>> {
        if self.binding().any(|schema| *schema == false || schema["not"].as_object().is_some_and(|not| not.is_empty()))
        {
            return Vec::new();
        }
        let mut kinds = Kind::OF_JSON.to_vec();
        for declared in self.all("type") {
            let names = declared.as_str().into_iter().chain(list(declared).iter().filter_map(Json::as_str));
            let narrower = |kind: Kind| {
                let common = |own: &Kind| own.includes(kind).then_some(kind).or(kind.includes(*own).then_some(*own));
                kinds.iter().find_map(common)
            };
            kinds = names.filter_map(Kind::named).filter_map(narrower).collect();
        }
        if let Some(unit) =
            self.binding().filter_map(Json::as_object).find_map(Unit::of).filter(|_| self.mentions("type"))
        {
            let measured = kinds.iter_mut().filter(|kind| matches!(kind, Kind::Integer | Kind::Number | Kind::String));
            measured.for_each(|kind| *kind = Kind::Measure(unit));
            kinds.dedup();
        }
        let listed = self.all("const").map(std::slice::from_ref).chain(self.all("enum").map(list));
        let allowed = listed.map(|values| values.iter().collect::<Vec<_>>()).reduce(|mut common, values| {
            common.retain(|value| values.iter().any(|other| is_same_value(value, other)));
            common
        });
        let alternative = |kind: Kind| {
            let of_kind = |value: &&Json| kind.includes(Kind::of(value));
            let values = allowed.as_ref().map(|values| values.iter().copied().filter(of_kind).collect::<Vec<_>>());
            values.as_ref().is_none_or(|values| !values.is_empty()).then(|| Alternative {
                kind,
                rule: self.clone(),
                values,
            })
        };
        kinds.into_iter().filter_map(alternative).collect()
    }
}

impl<'a> Alternative<'a> {
    /// The rule of each key that a map names.
    pub fn properties(&self) -> IndexMap<&'a str, Rule<'a>> {
        let names = self.rule.all("properties").filter_map(Json::as_object).flat_map(|named| named.keys());
        names.map(|name| (name.as_str(), self.property(name))).collect()
    }

    /// The rule of any key, named or not.
    pub fn property(&self, name: &str) -> Rule<'a> {
        let applying = |schema: &'a Json| {
            let others = schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none());
            schema["properties"].get(name).or(others)
        };
        self.rule.with(self.rule.binding().filter_map(applying).collect())
    }

    /// The rule of the keys that a map does not name, unless it refuses those or does not know them.
    pub fn other_keys(&self) -> Option<Rule<'a>> {
        let others: Vec<&Json> = self.rule.all("additionalProperties").collect();
        let takes_others = !self.is_closed() && (!others.is_empty() || !self.rule.mentions("properties"));
        takes_others.then(|| self.rule.with(others))
    }

    pub fn is_closed(&self) -> bool {
        self.rule.all("additionalProperties").any(|others| *others == false)
    }

    pub fn required(&self) -> indexmap::IndexSet<&'a str> {
        self.rule.all("required").flat_map(list).filter_map(Json::as_str).collect()
    }

    /// The required keys but for those that are supplied when they are absent.
    pub fn needed(&self) -> indexmap::IndexSet<&'a str> {
        self.required().into_iter().filter(|name| !self.property(name).fills_itself()).collect()
    }

    /// How many of a list's first items have a rule of their own.
    pub fn tuple_length(&self) -> usize {
        self.rule.binding().map(|schema| items(schema).0.len()).max().unwrap_or(0)
    }

    pub fn item(&self, at: usize) -> Rule<'a> {
        self.rule.with(self.rule.binding().map(items).filter_map(|(first, rest)| first.get(at).or(rest)).collect())
    }
}

/// The schemas of a list's first items, and that of the rest. Before draft 2020-12, a list under `items` is a tuple.
pub(super) fn items(schema: &Json) -> (&[Json], Option<&Json>) {
    match &schema["items"] {
        Json::Array(first) => (first, schema.get("additionalItems")),
        _ => (list(&schema["prefixItems"]), schema.get("items")),
    }
}

pub(super) fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Equality in which `1` is `1.0`.
pub(super) fn is_same_value(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(x), Json::Number(y)) if x.is_f64() || y.is_f64() => x.as_f64() == y.as_f64(),
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_value(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same_value(a, b)))
        }
        _ => a == b,
    }
}
