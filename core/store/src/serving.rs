//! What a server or an editor needs, and a reader does not. Nothing here reads a variable.

use std::path::Path;

use dagstack_values::{
    Format, Reason, Value, error::Problem, format_path, inspect::to_verbatim_yaml, layer::Origin, parse,
};

use crate::{Fingerprint, Result, Store, flag_entry::with_written_ids, registry};

impl Store {
    /// Fails as [`set_if`](Self::set_if) would, and stores nothing.
    #[doc(hidden)]
    pub fn check(&self, id: &str, value: &Value, revision: Option<u64>) -> Result<()> {
        registry::rehearse(id, self.backend(id)?.entry(id)?, value, revision)
    }

    /// An entry that was read after this was taken is current while this stays the same. It opens no file and
    /// takes no lock. `None` for an entry that has just changed, and for a store that is not a directory.
    #[doc(hidden)]
    pub fn fingerprint(&self, id: &str) -> Option<Fingerprint> {
        self.backend(id).ok().and(self.shared.directory.as_ref())?.fingerprint(id)
    }

    /// Where a directory keeps what is not for editing; only its owner can enter it.
    #[doc(hidden)]
    pub fn dot_folder(&self) -> Option<&Path> {
        self.shared.directory.as_ref().map(|directory| directory.dot_folder())
    }
}

/// Reads YAML or JSON as the value in an entry's file is read, with its templates as written.
/// Errors call the text `name`.
pub fn parse_value(name: &str, bytes: &[u8]) -> dagstack_values::Result<Value> {
    let options = parse::Options { format: Format::Yaml, defer_tags: true };
    let document = parse::decode(bytes).and_then(|text| parse::parse(&text, options)).map_err(|fault| {
        let place = Origin::named(name).place(fault.position, &[]);
        Problem::new(Reason::ParseError, format_path(&fault.path), fault.message).at(place)
    })?;
    let value = document.root.map(|root| with_written_ids(&root.value)).unwrap_or_default();
    registry::check_json(name, &value)
        .map_err(|error| dagstack_values::Error::new(Reason::ParseError, "", error.message))?;
    Ok(value)
}

/// YAML that [`parse_value`] reads back.
pub fn format_value(value: &Value) -> String {
    to_verbatim_yaml(value)
}

/// A field or an item of a YAML text, and where it starts.
#[derive(Debug, serde::Serialize)]
pub struct Part {
    /// `None` in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    line: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Part>,
}

/// The parts of a text that [`parse_value`] has read, or that [`format_value`] has written.
pub fn outline(text: &str) -> Vec<Part> {
    fn parts(outline: &parse::Outline, breaks: &[usize]) -> Vec<Part> {
        let part = |child: &parse::Child| Part {
            key: child.key.as_deref().map(String::from),
            line: breaks.partition_point(|at| *at < child.lead.start) + 1,
            parts: parts(&child.node, breaks),
        };
        outline.children.iter().map(part).collect()
    }
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    parse::Outline::of(text).map(|outline| parts(&outline, &breaks)).unwrap_or_default()
}
