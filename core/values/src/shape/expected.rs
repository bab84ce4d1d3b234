//! What a schema allows at one place, seen through its references, unions and wrappers.

use super::{Field, Form, Shape, field};
use crate::{Map, Value, path::Segment, tree::loose_name::loose_name};

/// The kinds of value that a field takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Takes {
    /// Any text, as it is.
    pub text: bool,
    /// True or false.
    pub boolean: bool,
    /// Some other scalar, such as a number, a duration, a URL or one of a few words.
    pub scalar: bool,
    /// A list.
    pub list: bool,
    /// A map or a record.
    pub map: bool,
    /// Null.
    pub null: bool,
}

#[derive(Clone)]
pub(crate) struct Expected<'a> {
    shape: &'a Shape,
    /// The alternatives. There are none at a place that the schema does not have.
    pub forms: Forms<'a>,
    is_nullable: bool,
    /// The host's validator takes more than the forms say.
    pub is_lenient: bool,
    is_formatted: bool,
    /// An empty variable leaves even plain text unset.
    pub ignores_empty: bool,
}

/// Nearly every place has one form, which then needs no allocation.
#[derive(Clone)]
pub(crate) enum Forms<'a> {
    One([&'a Form; 1]),
    Several(Vec<&'a Form>),
}

impl<'a> Forms<'a> {
    fn push(&mut self, form: &'a Form) {
        match self {
            Forms::Several(forms) if forms.is_empty() => *self = Forms::One([form]),
            Forms::Several(forms) => forms.push(form),
            Forms::One([first]) => *self = Forms::Several(vec![first, form]),
        }
    }
}

impl<'a> std::ops::Deref for Forms<'a> {
    type Target = [&'a Form];

    fn deref(&self) -> &[&'a Form] {
        match self {
            Forms::One(form) => form,
            Forms::Several(forms) => forms,
        }
    }
}

impl Shape {
    pub(crate) fn root(&self) -> Expected<'_> {
        let mut root = Expected::nothing(self);
        root.add(self.definition(0), &mut Vec::new());
        root
    }

    pub(crate) fn at(&self, path: &[Segment]) -> Expected<'_> {
        path.iter().fold(self.root(), |expected, step| expected.child(step))
    }
}

impl<'a> Expected<'a> {
    fn nothing(shape: &'a Shape) -> Self {
        Expected {
            shape,
            forms: Forms::Several(Vec::new()),
            is_nullable: false,
            is_lenient: false,
            is_formatted: false,
            ignores_empty: false,
        }
    }

    fn add(&mut self, form: &'a Form, followed: &mut Vec<usize>) {
        match form {
            Form::Ref(index) if followed.contains(index) => {}
            Form::Ref(index) => {
                followed.push(*index);
                self.add(self.shape.definition(*index), followed);
            }
            Form::Nullable(inner) => {
                self.is_nullable = true;
                self.add(inner, followed);
            }
            Form::Literal(allowed) if allowed[..] == [Value::Null] => self.is_nullable = true,
            Form::Lenient(inner) | Form::IfSameKind(inner) | Form::KeysOf(inner) => {
                self.is_lenient = true;
                self.add(inner, followed);
            }
            Form::Coerced(inner) => self.add(inner, followed),
            Form::Union(members) => members.iter().for_each(|member| self.add(member, followed)),
            _ if self.forms.iter().any(|known| std::ptr::eq(*known, form)) => {}
            _ => self.forms.push(form),
        }
    }

    pub fn of_field(&self, field: &'a Field) -> Expected<'a> {
        let mut child = Expected { is_formatted: field.facts.formatted, ..Expected::nothing(self.shape) };
        child.add(&field.form, &mut Vec::new());
        child
    }

    pub fn child(&self, step: &Segment) -> Expected<'a> {
        let mut child = Expected { ignores_empty: self.ignores_empty, ..Expected::nothing(self.shape) };
        for form in self.forms.iter().copied() {
            let inner = match (form, step) {
                (Form::Any, _) => Some(form),
                (Form::List(item), Segment::Index(_)) | (Form::Map(item), Segment::Key(_)) => Some(&**item),
                (Form::Tuple(items), Segment::Index(at)) => items.get(*at),
                (Form::TupleRest(items, rest), Segment::Index(at)) => items.get(*at).or(Some(rest)),
                (Form::Record { fields, rest, .. }, Segment::Key(key)) => {
                    let found = field(fields, key);
                    child.is_formatted |= found.is_some_and(|field| field.facts.formatted);
                    child.ignores_empty |= found.is_some_and(|field| field.facts.ignores_empty);
                    found.map(|field| &field.form).or(rest.as_deref())
                }
                _ => None,
            };
            inner.into_iter().for_each(|inner| child.add(inner, &mut Vec::new()));
        }
        child
    }

    pub fn is_known(&self) -> bool {
        self.is_nullable || !self.forms.is_empty()
    }

    /// Whether the schema says what type belongs here.
    pub fn is_typed(&self) -> bool {
        self.is_known() && (self.is_formatted || !self.forms.iter().any(|form| matches!(form, Form::Any)))
    }

    /// The fields of each record among the alternatives.
    pub fn records(&self) -> impl Iterator<Item = &'a [Field]> {
        self.forms.iter().copied().filter_map(|form| match form {
            Form::Record { fields, .. } => Some(fields.as_slice()),
            _ => None,
        })
    }

    /// The fields, if the only thing allowed here besides null is one record.
    pub fn record(&self) -> Option<&'a [Field]> {
        self.records().next().filter(|_| self.forms.len() == 1)
    }

    /// The fields of the one record among the alternatives whose tags, such as `kind`, allow `map`.
    pub fn record_for(&self, map: &Map) -> Option<&'a [Field]> {
        let mut possible = self.records().filter(|fields| self.tags_allow(fields, map));
        possible.next().filter(|_| possible.next().is_none())
    }

    /// Whether `map` has no other value for any of these fields than one that the field lists.
    pub fn tags_allow(&self, fields: &'a [Field], map: &Map) -> bool {
        // A variable gives even a number as text.
        let is_text_of = |tag: &Value, listed: &Value| match (tag.as_str(), listed) {
            (Some(text), Value::Int(number)) => text.parse() == Ok(*number),
            (Some(text), Value::Bool(flag)) => text.parse() == Ok(*flag),
            _ => false,
        };
        fields.iter().all(|field| match (map.get(&field.name), &self.of_field(field).forms[..]) {
            (Some(tag), [Form::Literal(allowed)]) => allowed.iter().any(|it| it == tag || is_text_of(tag, it)),
            _ => true,
        })
    }

    /// The one record, if null is not allowed either.
    pub fn section(&self) -> Option<&'a [Field]> {
        self.record().filter(|_| !self.is_nullable)
    }

    /// The name of the field that `key` stands for, if `key` is an alias or another spelling.
    pub fn name_for(&self, key: &str) -> Option<&'a str> {
        let [Form::Record { fields, loose, .. }] = self.forms[..] else { return None };
        let found = field(fields, key).or_else(|| {
            let name = (!loose.is_empty()).then(|| loose_name(key)).filter(|name| field(loose, name).is_some())?;
            fields.iter().find(|field| loose_name(&field.name) == name)
        })?;
        Some(found.facts.alias_of.as_deref().unwrap_or(&found.name)).filter(|name| *name != key)
    }

    /// Whether the schema lists this very text.
    pub fn lists(&self, text: &str) -> bool {
        let is_text = |value: &Value| value.as_str() == Some(text);
        self.forms.iter().any(|form| matches!(form, Form::Literal(allowed) if allowed.iter().any(is_text)))
    }

    pub fn takes(&self) -> Takes {
        let mut takes = Takes { null: self.is_nullable, ..Takes::default() };
        for form in self.forms.iter() {
            match form {
                Form::Any | Form::String | Form::Text | Form::AsWritten if !self.is_formatted => takes.text = true,
                Form::Bool => takes.boolean = true,
                Form::List(_) | Form::Tuple(_) | Form::TupleRest(..) => takes.list = true,
                Form::Map(_) | Form::Record { .. } => takes.map = true,
                Form::Literal(allowed) => {
                    takes.scalar = true;
                    takes.null |= allowed.contains(&Value::Null);
                }
                _ => takes.scalar = true,
            }
        }
        takes
    }
}

/// Bounds a walk through a schema alone, which may refer to itself, or to one record very many times.
#[derive(Default)]
pub(crate) struct Descent {
    open: Vec<*const Field>,
    fields_seen: usize,
}

impl Descent {
    const MOST_FIELDS: usize = 100_000;
    /// A schema that a function generates on demand has a new record at every level.
    const MOST_LEVELS: usize = 32;

    /// Runs `visit` unless the walk is inside this record already, or has grown too long.
    pub fn enter<T>(&mut self, fields: &[Field], visit: impl FnOnce(&mut Descent) -> T) -> Option<T> {
        let is_too_long = self.fields_seen > Self::MOST_FIELDS || self.open.len() == Self::MOST_LEVELS;
        if self.open.contains(&fields.as_ptr()) || is_too_long {
            return None;
        }
        self.fields_seen += fields.len();
        self.open.push(fields.as_ptr());
        let result = visit(self);
        self.open.pop();
        Some(result)
    }
}
