//! Lists one source's references, and puts a stand-in for each that would stop a load.

use dagstack_engine::live::Loader;
use dagstack_values::{
    Environment, Error, List, MASKED_PLACEHOLDER, Map, Reason, Value, has_interpolation, interpolate,
    layer::Origin,
    mask::{self, Masking},
    path::{Segment, format_path},
    secret::Reference,
    substitute::{Fallback, Piece, References, escape, nesting_message, pieces, secret_in},
    tree::{CoreTag, Entry, Node, Position},
};

use crate::{
    Code, Finding, Lint,
    variables::{Catalogue, Use, VariableKind},
};

pub(super) struct Scanned {
    /// Substitution finds no fault with it.
    pub root: Node,
    /// Where the stand-ins are.
    pub unknown: Vec<Vec<Segment>>,
}

pub(super) fn scan(
    root: &Node,
    origin: &Origin,
    kinds: References,
    masking: &Masking,
    environment: &dyn Environment,
    catalogue: &mut Catalogue,
    findings: &mut Vec<Finding>,
) -> Scanned {
    let mut scan = Scan {
        root,
        masking,
        origin,
        kinds,
        environment,
        catalogue,
        findings,
        path: Vec::new(),
        seen: Default::default(),
        unknown: vec![],
    };
    Scanned { root: scan.node(root), unknown: scan.unknown }
}

struct Scan<'a> {
    root: &'a Node,
    masking: &'a Masking,
    origin: &'a Origin,
    kinds: References,
    environment: &'a dyn Environment,
    catalogue: &'a mut Catalogue,
    findings: &'a mut Vec<Finding>,
    path: Vec<Segment>,
    /// The stand-in, if any, of each string so far, which aliases would repeat.
    seen: foldhash::HashMap<Position, Option<Value>>,
    unknown: Vec<Vec<Segment>>,
}

impl Scan<'_> {
    fn node(&mut self, node: &Node) -> Node {
        match &node.value {
            Value::String(text) if text.contains("${") && node.secret().is_none() => self.string(node, text),
            Value::List(list) => {
                let items = list.nodes().iter().enumerate().map(|(at, item)| self.child(Segment::Index(at), item));
                node.with_value(List::from_nodes(items).into())
            }
            Value::Map(map) => node
                .with_value(map.with_nodes(|_, entry| self.child(Segment::Key(entry.key.clone()), &entry.node)).into()),
            _ => node.clone(),
        }
    }

    fn child(&mut self, step: Segment, node: &Node) -> Node {
        self.path.push(step);
        let scanned = self.node(node);
        self.path.pop();
        scanned
    }

    fn string(&mut self, node: &Node, text: &str) -> Node {
        let stand_in = match self.seen.get(&node.position) {
            Some(known) if node.position != Position::default() => known.clone(),
            _ => {
                let stand_in = self.examine(node, text).map(Value::from);
                self.seen.insert(node.position, stand_in.clone());
                stand_in
            }
        };
        let Some(stand_in) = stand_in else { return node.clone() };
        self.unknown.push(self.path.clone());
        if node.notes.as_ref().is_some_and(|notes| matches!(notes.pending_tag, Some(CoreTag::Map | CoreTag::Seq))) {
            self.unknown.push([&self.path[..], &[Segment::All]].concat());
        }
        Node::at(stand_in, node.position)
    }

    /// The text of a stand-in, if the string needs one.
    fn examine(&mut self, node: &Node, text: &str) -> Option<String> {
        if self.kinds == References::Secrets {
            return secret_in(text).transpose().map(|found| match found {
                Ok(reference) => self.secret(node, &reference),
                Err(malformed) => self.malformed(node, malformed.message(true)),
            });
        }
        let (masking, path) = (self.masking, self.path.clone());
        let cover = masking.at(self.root, &path);
        let with_defaults = with_defaults(text);
        let masked_with_defaults = masking.mask_text(&with_defaults);
        // As in `postgres://app:${DB_PASS:-hunter2}@db`.
        let is_in_secret_part = |default: &str| {
            masked_with_defaults != with_defaults
                && masked_with_defaults.matches(default).count() < with_defaults.matches(default).count()
        };
        let mut rewritten = String::new();
        let mut is_unknown = false;
        for piece in pieces(text) {
            match piece {
                Ok(Piece::Literal(literal)) => rewritten += &escape(literal),
                Ok(Piece::Key(reference)) => rewritten += &reference.to_string(),
                Ok(Piece::Variable { name, fallback }) => {
                    let (reference, default, why) = match fallback {
                        Fallback::None => (format!("${{{name}}}"), None, None),
                        Fallback::Default(default) | Fallback::IfUnset(default) => {
                            (format!("${{{name}:-{default}}}"), Some(default), None)
                        }
                        Fallback::Required(why) => (format!("${{{name}:?{why}}}"), None, Some(why)),
                    };
                    // With no default here, the variable may have one elsewhere.
                    let sample = Value::from(default.filter(|default| !default.is_empty()).unwrap_or("unknown"));
                    let is_secret = cover.hides(&sample)
                        || masking.variable_hides(name, &sample)
                        || default.is_some_and(is_in_secret_part);
                    let kind = VariableKind::Environment { is_set: self.environment.get(name).is_some() };
                    self.record(node, name, kind, default, why, is_secret);
                    match interpolate(&reference, self.environment) {
                        Ok(_) => rewritten += &reference,
                        Err(error) => {
                            self.report(node, &error);
                            rewritten += &format!("$${{{name}}}");
                            is_unknown = true;
                        }
                    }
                }
                Ok(Piece::Secret(reference)) => {
                    self.misfits_its_tag(node);
                    return Some(escape(&self.secret(node, &reference)));
                }
                Err(malformed) => {
                    return Some(self.malformed(node, malformed.message(cover.may_hide() || mask::holds_secret(text))));
                }
            }
        }
        (is_unknown || self.misfits_its_tag(node)).then_some(rewritten)
    }

    /// Gives the stand-in.
    fn secret(&mut self, node: &Node, reference: &Reference) -> String {
        let name = format!("secret:{}", reference.address);
        self.record(node, &name, VariableKind::Secret, reference.default.as_deref(), None, true);
        self.catalogue.secrets.push(crate::secrets::Site {
            address: reference.address.clone(),
            default: reference.default.as_deref().map(Into::into),
            position: node.position,
            path: self.path.clone(),
            place: self.origin.place(node.position, &[]),
        });
        format!("${{{name}}}")
    }

    /// Gives the stand-in.
    fn malformed(&mut self, node: &Node, message: String) -> String {
        self.report(node, &Error::new(Reason::ParseError, "", message));
        MASKED_PLACEHOLDER.into()
    }

    fn misfits_its_tag(&mut self, node: &Node) -> bool {
        if node.notes.as_ref().is_none_or(|notes| notes.pending_tag.is_none()) {
            return false;
        }
        let alone = Map::from_distinct([Entry { key: "".into(), node: node.clone() }].into_iter());
        let outcome = Loader::new().add_tree(&self.origin.id, alone.into(), true, self.environment);
        outcome.inspect_err(|error| self.report(node, error)).is_err()
    }

    fn record(
        &mut self,
        node: &Node,
        name: &str,
        kind: VariableKind,
        default: Option<&str>,
        why: Option<&str>,
        is_secret: bool,
    ) {
        let place = self.origin.place(node.position, &[]);
        if default.is_some_and(has_interpolation) {
            let finding = Finding::new(Code::Warning(Lint::NestedReference), &self.path, &nesting_message(name));
            self.findings.push(finding.at(place.clone()));
        }
        let used = Use {
            path: format_path(&self.path),
            place,
            default: default.map(Into::into),
            is_masked: false,
            why: why.filter(|why| !why.is_empty()).map(Into::into),
        };
        self.catalogue.add(name, kind, used, is_secret);
    }

    /// `error` is about the string alone, so it has neither its path nor its source.
    fn report(&mut self, node: &Node, error: &Error) {
        for finding in Finding::of_error(error) {
            let mut place = self.origin.place(node.position, &[]);
            place.variables = finding.place.iter().flat_map(|place| place.variables.clone()).collect();
            let finding = finding.with_path(format_path(&self.path)).at(place);
            if self.findings.last() != Some(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

/// The string as it would be with no variable set.
fn with_defaults(text: &str) -> String {
    let parts = pieces(text).map(|piece| match piece {
        Ok(Piece::Literal(text) | Piece::Variable { fallback: Fallback::Default(text), .. }) => text,
        _ => "x",
    });
    parts.collect()
}
