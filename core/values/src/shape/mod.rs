//! What a host's schema expects, as data.

mod constraints;
mod defaults;
mod expected;
mod field;
mod listing;
mod text;

use std::sync::Arc;

use once_cell::race::OnceBox;
use serde::{Deserialize, Serialize};

pub(crate) use constraints::{Breach, Constraints};
pub(crate) use defaults::is_own_default;
pub use expected::Takes;
pub(crate) use expected::{Descent, Expected};
#[cfg(feature = "schema")]
pub(crate) use field::{Facts, searchable};
pub(crate) use field::{Field, as_declared, field};
use field::{read_fields, write_fields};
pub(crate) use listing::variable_name;
pub use listing::{Choices, Setting};
pub(crate) use text::list_in;

use crate::{Error, Reason, Result, Value, mask::Masking, tree::Node};

/// The types and the fields of a schema. Only a JSON Schema's has constraints too. Compile one for each schema and keep it.
#[derive(Debug)]
pub struct Shape {
    /// The root first.
    definitions: Arc<[Form]>,
    /// What a section is if it is absent.
    pub(crate) own_default: Option<Value>,
    pub(crate) constraints: Option<Box<dyn Constraints>>,
    /// What a value that meets the constraints is converted to, if that is not this shape.
    pub(crate) output: Option<Arc<Shape>>,
    /// These are worked out when a load first needs them.
    defaults: OnceBox<Node>,
    settings: OnceBox<Vec<Setting>>,
    secret_keys: OnceBox<Vec<String>>,
    masking: OnceBox<Masking>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Form {
    Any,
    String,
    /// Any scalar, given as its text.
    Text,
    /// Any value, but a number is given as its text wherever the host would print other text.
    AsWritten,
    /// Any value, but a number is given exactly wherever a float would lose some of its text.
    Decimal,
    Bool,
    Number,
    /// An integer of any size.
    Int,
    /// An integer within ±(2^53−1).
    SafeInt,
    /// An integer that the host wants as its big integer type.
    BigInt,
    IntRange(i128, i128),
    Duration,
    /// An integer or text with a unit, given as the number of bytes.
    ByteSize,
    Literal(Vec<Value>),
    List(Box<Form>),
    /// Its length is the validator's business.
    Tuple(Vec<Form>),
    TupleRest(Vec<Form>, Box<Form>),
    Map(Box<Form>),
    /// Keys that are not fields take `rest`, or pass unconverted.
    Record {
        #[serde(deserialize_with = "read_fields", serialize_with = "write_fields")]
        fields: Vec<Field>,
        /// By loose name, the fields that take a key in any spelling. The key itself stays as it is.
        #[serde(default, deserialize_with = "read_fields", serialize_with = "write_fields")]
        loose: Vec<Field>,
        rest: Option<Box<Form>>,
    },
    Nullable(Box<Form>),
    Union(Vec<Form>),
    /// Converts what it can and never fails, for a field whose validator takes more than its type.
    Lenient(Box<Form>),
    /// Converts a value of its own kind, a map or a list, and leaves any other as it is.
    IfSameKind(Box<Form>),
    /// As `Lenient`, for a number that the host would coerce. One that it would misread or round still fails.
    Coerced(Box<Form>),
    /// Spells the keys that variables added as its fields, and converts no value. It never fails.
    KeysOf(Box<Form>),
    /// Another element of the shape's array, for recursive schemas.
    Ref(usize),
}

impl Shape {
    /// Reads a JSON array of forms, the root first. A form is one of
    ///
    /// ```text
    /// "any"  "string"  "text"  "as_written"  "decimal"  "bool"  "number"  "int"  "safe_int"  "big_int"  "duration"
    /// {"int_range": [min, max]}  {"literal": [scalars]}  {"list": form}  {"tuple": [forms]}  {"map": form}
    /// {"record": {"fields": [[name, form], …], "loose": [[name, form], …], "rest": form}}
    /// {"tuple_rest": [[forms], form]}
    /// {"nullable": form}  {"union": [forms]}  {"lenient": form}  {"coerced": form}  {"ref": index}
    /// {"if_same_kind": form}  {"keys_of": form}  "byte_size"
    /// ```
    ///
    /// A field may have a third element, with any of these facts:
    ///
    /// ```text
    /// {"default": value, "filled": bool, "required": bool, "description": text, "secret": bool,
    ///  "formatted": bool, "alias_of": name, "variables": [names]}
    /// ```
    ///
    /// A schema that has a default as a whole is `{"forms": [forms], "default": value}`.
    pub fn from_json(text: &str) -> Result<Shape> {
        #[derive(Deserialize)]
        struct WithDefault {
            forms: Vec<Form>,
            default: Option<Value>,
        }
        let read = match text.starts_with('{') {
            true => serde_json::from_str(text),
            false => serde_json::from_str(text).map(|forms| WithDefault { forms, default: None }),
        };
        let WithDefault { forms, default } = read
            .map_err(|error| Error::new(Reason::ValidationFailed, "", format!("the schema cannot be used: {error}")))?;
        Ok(Shape { own_default: default, ..Shape::of(forms.into()) })
    }

    pub(crate) fn of(definitions: Arc<[Form]>) -> Shape {
        let (defaults, settings, secret_keys, masking) = Default::default();
        Shape {
            definitions,
            own_default: None,
            constraints: None,
            output: None,
            defaults,
            settings,
            secret_keys,
            masking,
        }
    }

    #[cfg(feature = "schema")]
    pub(crate) fn constrained(&self, constraints: Box<dyn Constraints>, output: Option<Arc<Shape>>) -> Shape {
        Shape { constraints: Some(constraints), output, ..Shape::of(self.definitions.clone()) }
    }

    /// Whether it is a host's struct with a field that takes a key in any spelling.
    pub(crate) fn has_loose_fields(&self) -> bool {
        self.definitions.iter().any(|form| matches!(form, Form::Record { loose, .. } if !loose.is_empty()))
    }

    pub(crate) fn definition(&self, index: usize) -> &Form {
        self.definitions.get(index).unwrap_or(&Form::Any)
    }
}
