//! One source's tree, and where it came from.

use once_cell::race::OnceBox;

use crate::{
    Error, Format, Map, Reason, Result, Text, Value,
    error::{Place, Problem},
    limits,
    mask::{Leads, Searched},
    parse::{self, sops},
    path::format_path,
    tree::{Node, Position},
};

const FORMATS: [Format; 3] = [Format::Yaml, Format::Json, Format::Toml];

/// The names of a source.
#[derive(Clone, Debug)]
pub struct Origin {
    pub id: String,
    /// What messages call it: a file's path, or else the id.
    pub label: String,
}

impl Origin {
    pub fn named(id: &str) -> Origin {
        Origin { id: id.into(), label: id.into() }
    }

    /// Whether it is a file, the variables or the defaults, which no server can write.
    pub fn is_local(&self) -> bool {
        let is_local_kind = |kind: &str| kind == VARIABLES_KIND || FORMATS.iter().any(|it| it.name() == kind);
        self.id == DEFAULTS_ID || self.id.split_once(':').is_some_and(|(kind, _)| is_local_kind(kind))
    }

    pub fn place(&self, position: Position, variables: &[Text]) -> Place {
        let known = |number: u32| (position != Position::default()).then_some(number);
        Place {
            source_id: self.id.clone(),
            label: self.label.clone(),
            line: known(position.line),
            column: known(position.column),
            variables: variables.iter().map(Text::to_string).collect(),
            env_file_lines: Vec::new(),
        }
    }

    /// A fault of the source as a whole.
    pub fn fault(&self, reason: Reason, message: impl Into<String>) -> Error {
        self.fault_at(Position::default(), reason, message)
    }

    pub fn fault_at(&self, position: Position, reason: Reason, message: impl Into<String>) -> Error {
        Problem::new(reason, "", message).at(self.place(position, &[])).into()
    }

    /// The map in a document's bytes, not yet substituted.
    pub fn parse(&self, bytes: &[u8], options: parse::Options) -> Result<Node> {
        let document = parse::decode(bytes).and_then(|text| parse::parse(&text, options)).map_err(|fault| {
            Problem::new(Reason::ParseError, format_path(&fault.path), fault.message)
                .at(self.place(fault.position, &[]))
        })?;
        if let Some(section) = document.root.as_ref().and_then(sops::metadata) {
            return Err(self.fault_at(section.position, Reason::ParseError, sops::REFUSAL));
        }
        document.root.map_or_else(|| Ok(Value::Map(Map::default()).into()), |root| self.require_map(root))
    }

    fn require_map(&self, root: Node) -> Result<Node> {
        if root.value.as_map().is_some() {
            return Ok(root);
        }
        let message = format!("expected a map of keys at the top, found {}", root.value.kind());
        Err(Problem::new(Reason::ParseError, "", message).at(self.place(root.position, &[])).into())
    }

    /// Checks a tree that did not come through the parser.
    pub fn accept(&self, tree: Value) -> Result<Node> {
        if !tree.fits_at_depth(0) {
            return Err(self.fault(Reason::ParseError, limits::too_deep()));
        }
        self.require_map(tree.into())
    }
}

#[derive(Debug)]
pub struct Layer {
    pub origin: Origin,
    /// A map, already substituted.
    pub root: Node,
    leads: OnceBox<Leads>,
}

impl Layer {
    pub fn new(origin: Origin, root: Node) -> Layer {
        Layer { origin, root, leads: OnceBox::new() }
    }

    pub(crate) fn searched(&self) -> Searched<'_> {
        Searched { root: &self.root, leads: self.leads.get_or_init(|| Box::new(Leads::in_layer(&self.root))) }
    }

    pub fn place_of(&self, node: &Node) -> Place {
        self.origin.place(node.position, node.variables())
    }
}

/// The source id of values that were set at run time.
pub const OVERLAY_ID: &str = "overlay";

/// The source id of command-line arguments.
pub const ARGUMENTS_ID: &str = "args";

/// The source id of a schema's defaults.
pub const DEFAULTS_ID: &str = "defaults";

/// What comes before the `:` in the source id of variables.
pub(crate) const VARIABLES_KIND: &str = "env";
