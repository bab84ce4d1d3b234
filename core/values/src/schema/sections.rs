//! A JSON Schema in the place of a host's own: at a load, in a section and in a subscription.

use std::{path::Path, sync::Arc};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{
    Fault, Schema, converted, dialect,
    faults::REQUIRED,
    parse_json, spelling,
    translate::{Filling, forms_of},
};
use crate::{
    Error, Reader, Reason, Result,
    finding::Code,
    local::file::File,
    section::{self, Mismatch, Section, Shape},
    settings::with_defaults,
    shape::{Breach, Constraints, Form},
    tree::Node,
};

impl Schema {
    /// Compiles the schema in a JSON or YAML file.
    ///
    /// # Errors
    /// As for a source if the file cannot be read or parsed, and otherwise as for [`new`](Self::new).
    pub fn from_file(path: impl AsRef<Path>) -> Result<Schema> {
        Schema::new(read_file(path.as_ref())?).map_err(|error| in_file(&error, path.as_ref()))
    }

    /// What a load or a section takes as its schema. The core alone judges a value by it.
    #[doc(hidden)]
    pub fn shape(&self) -> Arc<Shape> {
        self.shape_for(None)
    }

    /// The same, for a host that wants a valid value converted to `output`, the shape of a type of its own.
    #[doc(hidden)]
    pub fn shape_for(&self, output: Option<Arc<Shape>>) -> Arc<Shape> {
        let rules = Rules { schema: self.clone(), described: self.described().clone() };
        Arc::new(self.described().constrained(Box::new(rules), output))
    }

    pub(super) fn described(&self) -> &Arc<Shape> {
        let describe = || Shape::of(described(Json::clone(&self.document), Filling::Core).into());
        self.described.get_or_init(|| Box::new(Arc::new(describe())))
    }
}

/// With the defaults, the descriptions and the secrets.
fn described(mut document: Json, filling: Filling) -> Vec<Form> {
    dialect::adapt(&mut document);
    forms_of(&document, Some(filling))
}

/// The JSON of a schema's shape without its constraints, for a host whose own library validates.
pub fn types_of(json: &str) -> Result<String> {
    let mut document = parse_json(json)?;
    spelling::unify(&mut document);
    Ok(serde_json::to_string(&described(document, Filling::Host)).expect("every key is a string"))
}

/// The content of a schema's file, in which `${…}` is plain text.
pub fn read_file(path: &Path) -> Result<Json> {
    let file = File::new(path, None);
    let bytes = file.read()?;
    // An export that fails leaves such a file behind, and as a schema it would pass anything.
    if bytes.trim_ascii().is_empty() {
        return Err(file
            .origin
            .fault(Reason::ParseError, "the file is empty; write {} for a schema that takes anything"));
    }
    Ok(serde_json::to_value(&file.parse(&bytes, false)?.value).expect("every key is a string"))
}

/// Names the file whose schema could not be compiled.
pub fn in_file(error: &Error, path: &Path) -> Error {
    File::new(path, None).origin.fault(error.reason(), error.details())
}

#[derive(Debug)]
struct Rules {
    schema: Schema,
    described: Arc<Shape>,
}

impl Constraints for Rules {
    fn apply(&self, node: &Node) -> (Node, Vec<Breach>) {
        let filled = with_defaults(&self.described, node);
        let (typed, faults) = self.schema.examine(&filled, &|_| false);
        let breach = |Fault { code, path, message, help }| {
            let Code::Error(reason) = code else { return None };
            // A load knows these words, and adds the variable that would set the key.
            let message = if message == REQUIRED { Mismatch::REQUIRED.into() } else { message };
            Some(Breach { path, reason, message: message + &help.map(|help| format!("; {help}")).unwrap_or_default() })
        };
        (filled.with_value(converted(&typed, &filled.value)), faults.into_iter().filter_map(breach).collect())
    }
}

impl Reader {
    /// As [`get_section`](Self::get_section), once the section has been checked against `schema` and given its
    /// defaults. It needs the feature `schema`.
    pub fn get_section_with<T: DeserializeOwned>(&self, path: &str, schema: &Schema) -> Result<T> {
        let rules = Rules { schema: schema.clone(), described: schema.described().clone() };
        let site = self.site_for(path, &rules.described)?;
        let (node, breaches) = rules.apply(site.node());
        if !breaches.is_empty() {
            return Err(Section::breached(&site, breaches));
        }
        section::deserialize(&site.holding(node))
    }
}
