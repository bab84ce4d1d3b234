//! Substitution, inside the parsed strings of one source. No variable can reach another key.

mod expand;
mod reference;

use std::sync::Arc;

use expand::ExpandError;
pub use expand::Expander;
pub use expand::Expansion;
pub use expand::{Consulted, keep_first_of_each};
pub use expand::{escape, has_interpolation, interpolate};
pub use reference::{Fallback, Piece, pieces, secret_in};

use crate::{
    Environment, Error, Format, List, Reason, Result, Text, Value,
    error::{Problem, Problems},
    layer::Origin,
    limits, mask, numeral, parse,
    path::{Segment, format_path},
    secret::{Reference, Secret},
    tree::{CoreTag, Node, Notes, Position, Secrecy, template::Template},
};

/// Which references a source's strings may hold.
#[derive(Clone, Copy, PartialEq)]
pub enum References {
    None,
    Secrets,
    All,
}

impl References {
    pub fn all_if(interpolate: bool) -> References {
        if interpolate { References::All } else { References::None }
    }
}

/// What a substitution depended on.
#[derive(Default)]
pub struct Findings {
    pub consulted: Consulted,
    /// Whether it may refer to secrets or to other keys.
    pub has_secrets: bool,
    pub warnings: Vec<String>,
}

/// How each warning of a reference inside a default ends.
pub const NESTING_ADVICE: &str = "references do not nest; put the fallback in a lower layer, or in the environment";

pub fn nesting_message(variable: &str) -> String {
    format!("the default of {variable} holds a '${{…}}', which stays plain text; {NESTING_ADVICE}")
}

/// Gives `root` with its variables replaced and its secret references marked, sharing every subtree that has none.
/// Unset variables go to `unresolved`, so that one error can list those of every layer.
pub fn substitute(
    root: &Node,
    origin: &Origin,
    references: References,
    environment: &dyn Environment,
    unresolved: &mut Problems,
    findings: &mut Findings,
) -> Result<Node> {
    if references == References::None {
        return Ok(root.clone());
    }
    let Findings { consulted, has_secrets, warnings } = findings;
    let (expander, (reported, warned, trail)) = (Expander::new(environment, consulted), Default::default());
    let mut walk = Walk { origin, references, expander, has_secrets, warnings, warned, unresolved, reported, trail };
    Ok(walk.node(root)?.unwrap_or_else(|| root.clone()))
}

/// Reads a template's text again. `None` unless it refers to keys and to nothing else.
pub(crate) fn template_of(text: &str) -> Option<Template> {
    let no_variables: [(&str, &str); 0] = [];
    let expansion = Expander::new(&no_variables, &mut Consulted::default()).expand(text, || true).ok()?;
    let is_template = !expansion.keys.is_empty() && expansion.variables.is_empty();
    is_template.then(|| Template { parts: expansion.parts(), tag: None })
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a Text),
    Index(usize),
}

struct Walk<'a> {
    origin: &'a Origin,
    references: References,
    expander: Expander<'a>,
    has_secrets: &'a mut bool,
    warnings: &'a mut Vec<String>,
    /// Strings that were warned of, which aliases would repeat.
    warned: foldhash::HashSet<Position>,
    unresolved: &'a mut Problems,
    /// Strings whose variables were reported, which aliases would repeat.
    reported: foldhash::HashSet<Position>,
    trail: Vec<Step<'a>>,
}

impl<'a> Walk<'a> {
    /// `None` when nothing changes.
    fn node(&mut self, node: &'a Node) -> Result<Option<Node>> {
        let value = match &node.value {
            Value::String(text) => return self.string(node, text),
            Value::List(list) => {
                let children = list.nodes().iter().enumerate().map(|(at, item)| (Step::Index(at), item));
                self.changes(children)?.map(|mut changed| {
                    Value::List(List::from_nodes(list.nodes().iter().enumerate().map(|(at, item)| changed(at, item))))
                })
            }
            Value::Map(map) => {
                let children = map.entries().iter().map(|entry| (Step::Key(&entry.key), &entry.node));
                self.changes(children)?
                    .map(|mut changed| Value::Map(map.with_nodes(|at, entry| changed(at, &entry.node))))
            }
            _ => None,
        };
        Ok(value.map(|value| node.with_value(value)))
    }

    /// If any child changes, a function that gives each child's new form, to be called in order.
    fn changes<I: Iterator<Item = (Step<'a>, &'a Node)>>(
        &mut self,
        children: I,
    ) -> Result<Option<impl FnMut(usize, &Node) -> Node + use<I>>> {
        let mut changes = Vec::new();
        for (at, (step, child)) in children.enumerate() {
            if child.value.is_container() || child.value.as_str().is_some_and(|text| text.contains('$')) {
                self.trail.push(step);
                changes.extend(self.node(child)?.map(|changed| (at, changed)));
                self.trail.pop();
            }
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let mut changes = changes.into_iter().peekable();
        Ok(Some(move |at, child: &Node| {
            changes.next_if(|(next, _)| *next == at).map_or_else(|| child.clone(), |(_, changed)| changed)
        }))
    }

    fn string(&mut self, node: &Node, text: &str) -> Result<Option<Node>> {
        if node.notes.as_ref().is_some_and(|notes| notes.literal || notes.secret.is_some() || notes.link.is_some()) {
            return Ok(None);
        }
        if self.references == References::Secrets {
            let malformed = |why: reference::Malformed<'_>| {
                self.refuse((Reason::ParseError, why.message(true)), node.position, &[])
            };
            return reference::secret_in(text)
                .map_err(malformed)?
                .map(|reference| self.secret(node, reference))
                .transpose();
        }
        let trail = &self.trail;
        let expansion = self.expander.expand(text, || mask::is_secret_path(&segments(trail)));
        let expansion = expansion.map_err(|refusal| self.refuse(refusal, node.position, &[]))?;
        if let Some(reference) = expansion.secret {
            return self.secret(node, reference).map(Some);
        }
        self.warn_of_nesting(&expansion.nesting, node.position);
        if !expansion.unresolved.is_empty() {
            self.report(expansion.unresolved, node.position);
            return Ok(None);
        }
        let parts = (!expansion.keys.is_empty()).then(|| expansion.parts());
        let variables = expansion.variables;
        let secrecy = (expansion.has_stray_password || expansion.has_secret_variable).then_some(Secrecy::Secret);
        let notes = (!variables.is_empty()).then(|| Arc::new(Notes { variables, secrecy, ..Notes::default() }));
        let mut result = Node { value: Value::Null, position: node.position, notes };
        let tag = node.notes.as_ref().and_then(|notes| notes.pending_tag);
        if let Some(parts) = parts {
            *self.has_secrets = true;
            return Ok(Some(Arc::new(Template { parts, tag }).written_at(&result)));
        }
        let value = match tag {
            None => Ok(expansion.text.into()),
            // With text around the reference, a variable could add keys beside its own.
            Some(tag @ (CoreTag::Seq | CoreTag::Map)) if expansion.is_one_reference => {
                self.container(&expansion.text, tag).map(|container| written_at(&result, &container).value)
            }
            Some(CoreTag::Float) if !numeral::has_two_readings(&expansion.text) => {
                let number = CoreTag::Float.resolve(&expansion.text).map(|value| {
                    let written = numeral::node(&expansion.text, value, node.position);
                    result = result.with_value(written.value.clone()).spelt_like(&written);
                    written.value
                });
                number.ok_or_else(|| (Reason::ParseError, CoreTag::Float.misfit()))
            }
            Some(tag) => tag.resolve(&expansion.text).ok_or_else(|| (Reason::ParseError, tag.misfit())),
        };
        result.value = value.map_err(|refusal| self.refuse(refusal, node.position, result.variables()))?;
        Ok(Some(result))
    }

    fn secret(&mut self, node: &Node, reference: Reference) -> Result<Node> {
        if matches!(node.notes.as_ref().and_then(|notes| notes.pending_tag), Some(CoreTag::Seq | CoreTag::Map)) {
            let message = "a secret is one scalar, so its reference cannot have the tag !!seq or !!map";
            return Err(self.refuse((Reason::ParseError, message.into()), node.position, &[]));
        }
        *self.has_secrets = true;
        Ok(Secret::Written(reference.into()).mark(node, node.value.clone()))
    }

    /// Parses a variable's text for `!!seq` or `!!map`. The parser's own message could quote it.
    fn container(&mut self, text: &str, tag: CoreTag) -> Result<Value, ExpandError> {
        let misfit = || (Reason::ParseError, tag.misfit());
        let options = parse::Options { format: Format::Yaml, defer_tags: false };
        let document = parse::parse(text, options).map_err(|_| misfit())?;
        self.expander.charge(document.weight)?;
        match (tag, document.root.map(|root| root.value)) {
            (_, Some(value)) if !value.fits_at_depth(self.trail.len()) => Err((Reason::ParseError, limits::too_deep())),
            (CoreTag::Seq, Some(value @ Value::List(_))) | (CoreTag::Map, Some(value @ Value::Map(_))) => Ok(value),
            _ => Err(misfit()),
        }
    }

    fn warn_of_nesting(&mut self, variables: &[Text], position: Position) {
        if variables.is_empty() || (position != Position::default() && !self.warned.insert(position)) {
            return;
        }
        let (place, path) = (self.origin.place(position, &[]), format_path(&segments(&self.trail)));
        self.warnings.extend(variables.iter().map(|name| format!("{place}: {path}: {}", nesting_message(name))));
    }

    fn report(&mut self, messages: Vec<String>, position: Position) {
        if position != Position::default() && !self.reported.insert(position) {
            return;
        }
        for message in messages {
            self.unresolved.push(|| {
                Problem::new(Reason::EnvUnresolved, format_path(&segments(&self.trail)), message)
                    .at(self.origin.place(position, &[]))
            });
        }
    }

    fn refuse(&self, (reason, message): ExpandError, position: Position, variables: &[Text]) -> Error {
        Problem::new(reason, format_path(&segments(&self.trail)), message)
            .at(self.origin.place(position, variables))
            .into()
    }
}

fn segments(trail: &[Step<'_>]) -> Vec<Segment> {
    let segment = |step: &Step<'_>| match *step {
        Step::Key(key) => Segment::Key(key.clone()),
        Step::Index(at) => Segment::Index(at),
    };
    trail.iter().map(segment).collect()
}

/// Gives `value`, and everything in it, the position and variables of the reference that it replaces.
pub(crate) fn written_at(reference: &Node, value: &Value) -> Node {
    let is_cut = |text: &str| !text.trim_start().starts_with('[') && crate::mask::has_comma_in_secret(text);
    if let Value::List(list) = value
        && reference.value.as_str().is_some_and(is_cut)
    {
        let secret = Secrecy::Secret.mark(reference);
        return reference.with_value(List::from_nodes(list.iter().map(|item| secret.with_value(item.clone()))).into());
    }
    let item = |item: &Node| match item.spelling() {
        None => written_at(reference, &item.value),
        spelling => {
            let notes =
                Notes { spelling: spelling.cloned(), ..reference.notes.as_deref().cloned().unwrap_or_default() };
            Node::at(item.value.clone(), reference.position).noted(notes).into_decimal()
        }
    };
    reference.with_value(match value {
        Value::List(list) => Value::List(List::from_nodes(list.nodes().iter().map(item))),
        Value::Map(map) => Value::Map(map.with_nodes(|_, entry| item(&entry.node))),
        scalar => scalar.clone(),
    })
}
