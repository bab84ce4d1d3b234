//! A schema's settings as a flat list, and the keys of its secrets.

use super::{Descent, Expected, Form, Shape, Takes, as_declared};
use crate::{
    Value,
    lookup::walk,
    mask::{Masking, ROOT},
    path::Segment,
    tree::loose_name::loose_name,
    vocabulary::words,
};

type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// One field of a schema that is not itself a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setting {
    /// From the top of the configuration.
    pub path: Vec<Segment>,
    /// What the layer of defaults has there.
    pub default: Option<Value>,
    /// The schema's words about it.
    pub description: Option<String>,
    /// Whether a load fails without it.
    pub is_required: bool,
    /// Whether it is masked.
    pub is_secret: bool,
    /// The kinds of value that it takes.
    pub takes: Takes,
    /// Its type in a word, such as `integer`.
    pub kind: &'static str,
    /// The variables that set it without a prefix.
    pub variables: Vec<String>,
}

impl Setting {
    /// The variable that sets it, as in `APP_DB__POOL_SIZE`.
    pub fn variable(&self, prefix: &str) -> String {
        self.variables.first().cloned().unwrap_or_else(|| variable_name(prefix, &self.path))
    }
}

pub(crate) fn variable_name(prefix: &str, path: &[Segment]) -> String {
    let level = |step: &Segment| match step {
        Segment::Key(key) => words(key).join("_").to_uppercase(),
        Segment::Index(at) => at.to_string(),
        Segment::All => "0".into(),
    };
    let separator = if prefix.ends_with(char::is_alphanumeric) { "_" } else { "" };
    [prefix, separator, &path.iter().map(level).collect::<Vec<_>>().join("__")].concat()
}

/// All that one place of a schema takes.
#[derive(Debug, Default)]
pub struct Choices {
    /// Each type, in the words of [`Setting::kind`].
    pub kinds: Vec<&'static str>,
    /// The values that are listed one by one, null among them.
    pub values: Vec<Value>,
}

/// What holds for every field of a record.
#[derive(Clone, Copy)]
struct Outer {
    is_required: bool,
    is_secret: bool,
}

impl Shape {
    /// Every setting, in the order that the schema declares.
    pub fn settings(&self) -> &[Setting] {
        self.settings.get_or_init(|| {
            let (mut found, outer) = (Box::<Vec<Setting>>::default(), Outer { is_required: true, is_secret: false });
            self.list(&self.root(), &[], outer, &mut Descent::default(), &mut found);
            found
        })
    }

    /// `None` where the schema does not say, or where that depends on which member of a union is around the place.
    pub fn choices_at(&self, path: &[Segment]) -> Option<Choices> {
        let mut expected = self.root();
        for step in path {
            expected = (expected.forms.len() == 1).then(|| expected.child(step))?;
        }
        if !expected.is_typed() || expected.is_lenient {
            return None;
        }
        let mut choices = Choices::default();
        for form in expected.forms.iter() {
            match form {
                Form::Literal(allowed) => choices.values.extend_from_slice(allowed),
                other => choices.kinds.push(kind(&[other])),
            }
        }
        if expected.takes().null && !choices.values.contains(&Value::Null) {
            choices.values.push(Value::Null);
        }
        Some(choices)
    }

    /// Says whether `record` is one whose fields it has listed.
    fn list(
        &self,
        record: &Expected<'_>,
        path: &[Segment],
        outer: Outer,
        descent: &mut Descent,
        found: &mut Vec<Setting>,
    ) -> bool {
        let Some(fields) = record.record().filter(|fields| !fields.is_empty()) else { return false };
        let list_fields = |descent: &mut Descent| {
            for field in as_declared(fields) {
                let (expected, facts) = (record.of_field(field), &field.facts);
                let path = [path, &[Segment::Key(field.name.as_str().into())]].concat();
                let is_required = outer.is_required && field.is_required();
                let is_secret = outer.is_secret || facts.secret;
                let inner = Outer { is_required: is_required && expected.section().is_some(), is_secret };
                if !self.list(&expected, &path, inner, descent, found) {
                    found.push(Setting {
                        default: walk(self.defaults(), &path).ok().map(|node| node.value.clone()),
                        path,
                        description: facts.description.clone(),
                        is_required,
                        is_secret,
                        takes: expected.takes(),
                        kind: kind(&expected.forms),
                        variables: facts.variables.clone(),
                    });
                }
            }
        };
        descent.enter(fields, list_fields).is_some()
    }

    /// The rule that masks the secret fields in a value of this shape.
    pub(crate) fn masking(&self) -> &Masking {
        self.masking.get_or_init(|| Box::new(Masking::new(self.secret_keys()).expect("each key can be named")))
    }

    /// The secret fields, as the option `masked_keys` would name them.
    pub fn secret_keys(&self) -> &[String] {
        self.secret_keys.get_or_init(|| {
            let mut search = SecretSearch {
                shape: self,
                open: Vec::new(),
                steps: 0,
                floated: IndexSet::default(),
                keys: IndexSet::default(),
            };
            search.visit(&Form::Ref(0), &mut vec![ROOT]);
            let mut done = 0;
            while let Some(&index) = search.floated.get_index(done) {
                search.visit(self.definition(index), &mut Vec::new());
                done += 1;
            }
            Box::new(search.keys.into_iter().collect())
        })
    }
}

fn kind(forms: &[&Form]) -> &'static str {
    match forms {
        [Form::String | Form::Text | Form::AsWritten] => "text",
        [Form::Bool] => "boolean",
        [Form::Number | Form::Decimal] => "number",
        [Form::Int | Form::SafeInt | Form::BigInt | Form::IntRange(..)] => "integer",
        [Form::Duration] => "duration",
        [Form::ByteSize] => "size",
        [Form::Literal(_)] => "choice",
        [Form::List(_) | Form::Tuple(_) | Form::TupleRest(..)] => "list",
        [Form::Map(_) | Form::Record { .. }] => "map",
        _ => "value",
    }
}

struct SecretSearch<'a> {
    shape: &'a Shape,
    /// The definitions that the search is inside.
    open: Vec<usize>,
    steps: usize,
    /// The definitions whose secrets are masked at any depth, because they have too many places to list.
    floated: IndexSet<usize>,
    keys: IndexSet<String>,
}

impl<'a> SecretSearch<'a> {
    const MOST_STEPS: usize = 100_000;
    const MOST_LEVELS: usize = 64;

    fn visit(&mut self, form: &'a Form, names: &mut Vec<&'a str>) {
        self.steps += 1;
        let has_room = self.steps < Self::MOST_STEPS && self.open.len() < Self::MOST_LEVELS;
        match form {
            Form::Ref(index) if has_room && !self.open.contains(index) => {
                self.open.push(*index);
                self.visit(self.shape.definition(*index), names);
                self.open.pop();
            }
            Form::Ref(index) => drop(self.floated.insert(*index)),
            Form::List(inner)
            | Form::Nullable(inner)
            | Form::Lenient(inner)
            | Form::IfSameKind(inner)
            | Form::Coerced(inner)
            | Form::KeysOf(inner) => self.visit(inner, names),
            Form::Tuple(forms) | Form::Union(forms) => forms.iter().for_each(|form| self.visit(form, names)),
            Form::TupleRest(forms, rest) => forms.iter().chain([&**rest]).for_each(|form| self.visit(form, names)),
            Form::Map(inner) => self.visit_key("*", inner, false, names),
            Form::Record { fields, rest, .. } => {
                for field in fields {
                    let is_original = |name: &String| fields.iter().any(|it| it.name == *name && it.facts.secret);
                    let is_secret = field.facts.secret || field.facts.alias_of.as_ref().is_some_and(is_original);
                    self.visit_key(&field.name, &field.form, is_secret, names);
                }
                rest.iter().for_each(|rest| self.visit_key("*", rest, false, names));
            }
            _ => {}
        }
    }

    fn visit_key(&mut self, key: &'a str, form: &'a Form, is_secret: bool, names: &mut Vec<&'a str>) {
        let depth = names.len();
        let can_be_named = |name: &str| !loose_name(name).is_empty() && !name.contains(['*', '[', '\\']);
        names.extend(key.split('.').map(|name| if can_be_named(name) { name } else { "*" }));
        if is_secret {
            self.keys.insert(names.join("."));
        } else {
            self.visit(form, names);
        }
        names.truncate(depth);
    }
}
