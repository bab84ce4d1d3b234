//! Works out one site's value, once those that it reads have theirs.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    Outcome,
    carry::Carrier,
    pass::{Pass, Stopped, Written},
};
use crate::{
    Map, Reason, Text, Value,
    inspect::to_inline,
    limits::{self, Weight},
    lookup::{Stop, walk},
    merge::merge,
    patch::Patch,
    path::{Segment, format_path},
    secret::Secret,
    shape::Takes,
    substitute::keep_first_of_each,
    tree::{
        CoreTag, Node, Notes, Secrecy,
        template::{KeyReference, Link, Part, Template},
    },
};

/// All but the unreserved characters of RFC 3986, so that the result is safe in any part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A suggestion reads every key of a map, so only this many faults get one.
const FAULTS_WITH_ADVICE: usize = 100;

/// A key's value, ready to stand in another place.
struct Taken {
    path: Vec<Segment>,
    node: Node,
    /// Whether any of it is masked.
    is_hidden: bool,
    /// The paths in it whose values are stand-ins.
    unknown: Vec<Vec<Segment>>,
}

impl Pass<'_> {
    pub(super) fn evaluate(&mut self, written: Written<'_>) -> Result<(), Stopped> {
        let mut outcome = Outcome::default();
        let result = self.evaluate_into(written, &mut outcome);
        // What was read on the way to a fault counts too, or faults could cost without limit.
        self.stage.added.add(outcome.added);
        self.stage.outcomes.insert(written.site, outcome);
        result
    }

    fn evaluate_into(&mut self, written: Written<'_>, outcome: &mut Outcome) -> Result<(), Stopped> {
        let template = written.node.template().expect("a site has a template");
        let (node, unknown) = match template.whole().filter(|_| template.tag != Some(CoreTag::Str)) {
            Some(reference) => {
                let taken = self.take(written, reference, &mut outcome.added)?;
                if taken.unknown.contains(&Vec::new()) && !self.could_fit(&taken.path, written.path) {
                    let message = format!("it refers to '{}', to which the schema gives another type", reference.path);
                    return Err(self.refuse(written, Reason::ValidationFailed, message));
                }
                (in_place_of(written.node, taken.node), taken.unknown)
            }
            None => self.compose(written, template, &mut outcome.added)?,
        };
        let node = match template.tag.filter(|_| !unknown.contains(&Vec::new())) {
            Some(tag) => tagged(node, tag).ok_or_else(|| self.refuse(written, Reason::ParseError, tag.misfit()))?,
            None => node,
        };
        // A schema's defaults are the lowest layer, and fill a map that is referred to as they do one that is written.
        let state = self.context.state;
        let defaults = state.settings.as_ref().and_then(|_| walk(&state.layers.first()?.root, written.path).ok());
        let node = defaults.map_or_else(|| node.clone(), |defaults| merge(defaults, &node));
        if !node.value.fits_at_depth(written.path.len()) {
            return Err(self.refuse(written, Reason::ParseError, limits::too_deep()));
        }
        match walk(self.context.written, written.path).ok().and_then(|merged| merged.value.as_map()) {
            None => self.put(written.path.to_vec(), Some(node), outcome),
            Some(_) if node.value.as_list().is_some() => {
                let message = "it refers to a list, and a higher layer sets keys under it; set the whole list there";
                return Err(self.refuse(written, Reason::ValidationFailed, message.into()));
            }
            Some(own) => self.fill(written.path, own, node.value.as_map(), outcome),
        }
        if let Some(all) = &mut self.unknown {
            all.extend(unknown.iter().map(|inner| [written.path, inner].concat()));
        }
        Ok(())
    }

    /// The text of a template, and whether that is unknown.
    fn compose(
        &mut self,
        written: Written<'_>,
        template: &Template,
        added: &mut Weight,
    ) -> Result<(Node, Vec<Vec<Segment>>), Stopped> {
        let (mut text, mut variables) = (String::new(), written.node.variables().to_vec());
        let (mut recipe, mut secrets, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        let (mut is_hidden, mut result) = (false, Ok(()));
        for part in &template.parts {
            let reference = match part {
                Part::Key(reference) => reference,
                Part::Text(literal) => {
                    text.push_str(literal);
                    recipe.push(part.clone());
                    continue;
                }
            };
            // The other references are still tried, so that one error lists all that is wrong.
            let (taken, piece) = match self.take_text(written, reference, added) {
                Ok(found) => found,
                Err(stopped) if self.is_past_limit => return Err(stopped),
                Err(stopped) => {
                    result = Err(stopped);
                    continue;
                }
            };
            if reference.is_percent_encoded && taken.unknown.is_empty() {
                let before = text.len();
                text.extend(utf8_percent_encode(&piece, RESERVED));
                added.bytes += text.len() - before - piece.len();
            } else {
                text.push_str(&piece);
            }
            self.charge(written, *added)?;
            recipe.push(Part::Key(KeyReference { path: format_path(&taken.path).into(), ..reference.clone() }));
            variables.extend_from_slice(taken.node.variables());
            secrets.extend(taken.node.secret().cloned());
            unknown.extend(taken.unknown);
            is_hidden |= taken.is_hidden;
        }
        result?;
        keep_first_of_each(&mut variables);
        let value = Value::from(text);
        // Around another key's text, the place of a variable's password is no longer certain.
        is_hidden |= variables.iter().any(|name| self.context.state.masking.variable_hides(name, &value));
        // A read refreshes the secret that expires first.
        let expiry = |secret: &Secret| secret.cell().and_then(|cell| cell.expires_at());
        let secret = secrets.into_iter().min_by_key(|secret| (expiry(secret).is_none(), expiry(secret)));
        let secret = secret.map(|secret| if secret.cell().is_some() { secret } else { Secret::Stored });
        let link = secret.as_ref().map(|_| Link::Built(Arc::new(Template { parts: recipe, tag: template.tag })));
        let notes =
            Notes { variables, secret, link, secrecy: is_hidden.then_some(Secrecy::Secret), ..Notes::default() };
        Ok((Node::at(value, written.node.position).noted(notes), unknown))
    }

    fn take_text(
        &mut self,
        written: Written<'_>,
        reference: &KeyReference,
        added: &mut Weight,
    ) -> Result<(Taken, Text), Stopped> {
        let taken = self.take(written, reference, added)?;
        let Some(text) = text_of(&taken.node) else {
            let (path, kind) = (&reference.path, taken.node.value.kind());
            let message = format!("it refers to '{path}', which is {kind} and so cannot be part of a text");
            return Err(self.refuse(written, Reason::TypeMismatch, message));
        };
        Ok((taken, text))
    }

    fn take(&mut self, written: Written<'_>, reference: &KeyReference, added: &mut Weight) -> Result<Taken, Stopped> {
        let (state, path) = (self.context.state, self.locate(written, reference));
        let Some(found) = self.current(&path) else { return Err(self.missing(written, &path)) };
        let remote = Some(written.layer.origin.id.as_str()).filter(|id| self.context.remote.contains(id));
        let mut carrier = Carrier::new(state, &path, remote, self.unknown.as_deref());
        let node = carrier.carry(&found, &state.cover(&path)).unwrap_or_else(|| found.clone());
        let Carrier { weight, is_hidden, unfetched, forbidden, unknown, .. } = carrier;
        added.add(weight);
        self.charge(written, *added)?;
        if let Some(secret) = forbidden {
            let secret = format_path(&secret);
            let message = format!(
                "a remote source may not refer to '{secret}', which is another source's secret; \
                 write the reference in a local file"
            );
            return Err(self.refuse(written, Reason::SecretPermissionDenied, message));
        }
        if !unfetched.is_empty() {
            self.unfetched.extend(unfetched);
            return Err(Stopped);
        }
        Ok(Taken { path, node, is_hidden, unknown })
    }

    fn charge(&mut self, written: Written<'_>, added: Weight) -> Result<(), Stopped> {
        let mut total = self.stage.added;
        total.add(added);
        self.check_limit(written, total)
    }

    /// The node at `path`, with the references that have been resolved so far.
    fn current(&self, path: &[Segment]) -> Option<Node> {
        if let Some((depth, patch)) = self.values.replacing(path) {
            return walk(&patch.apply(None)?, &path[depth..]).ok().cloned();
        }
        let lower = self.context.state.node(path);
        self.values.get(path).map_or_else(|| lower.cloned(), |patch| patch.apply(lower))
    }

    /// Whether some value that the schema allows at `from` could also do at `to`.
    fn could_fit(&self, from: &[Segment], to: &[Segment]) -> bool {
        let Some(settings) = &self.context.state.settings else { return true };
        let [from, to] = [from, to].map(|path| settings.shape.at(path));
        let (given, wanted) = (from.takes(), to.takes());
        let is_scalar = |takes: Takes| takes.text || takes.scalar || takes.boolean;
        // Text may yet be read as a list or a map, but neither becomes anything else.
        !from.is_typed()
            || !to.is_typed()
            || is_scalar(given)
            || (given.list && wanted.list)
            || (given.map && wanted.map)
            || (given.null && wanted.null)
    }

    /// Whether the stand-in at `path` could be for a map or a list. One with such a tag has `[*]` unknown too.
    fn may_hold_keys(&self, path: &[Segment]) -> bool {
        let written = walk(self.context.written, path).ok().filter(|node| node.template().is_none());
        let Some(text) = written.and_then(|node| node.value.as_str()) else { return true };
        let takes = self.context.state.settings.as_ref().map(|settings| settings.shape.at(path).takes());
        // A variable's text is read as its field needs it before references are resolved, and a secret's after.
        (takes.is_some_and(|takes| takes.map || takes.list) && !text.starts_with("${secret:"))
            || self.unknown.as_ref().is_some_and(|unknown| unknown.contains(&[path, &[Segment::All]].concat()))
    }

    fn missing(&mut self, written: Written<'_>, path: &[Segment]) -> Stopped {
        let is_unknown = |depth: usize| self.unknown.as_ref().is_some_and(|unknown| unknown.contains(&path[..depth]));
        if (0..path.len()).any(|depth| is_unknown(depth) && self.may_hold_keys(&path[..depth])) {
            return Stopped;
        }
        let target = format_path(path);
        let parent = |depth: usize| Some((self.current(&path[..depth])?, depth));
        let parent = (self.faults < FAULTS_WITH_ADVICE).then(|| (0..path.len()).rev().find_map(parent)).flatten();
        let (reason, why) = match parent {
            _ if self.context.state.is_hidden(path) => (Reason::Missing, "that key was unset at run time".into()),
            Some((node, depth)) => {
                let problem = Stop { node: &node, depth }.problem(path, String::new());
                (problem.reason, problem.message)
            }
            None => (Reason::Missing, "there is no such key".into()),
        };
        self.refuse(written, reason, format!("it refers to '{target}', but {why}"))
    }

    /// Gives the map at `path` each key of `given` that the layers above the reference have not set in `own`.
    fn fill(&mut self, path: &[Segment], own: &Map, given: Option<&Map>, outcome: &mut Outcome) {
        let Some(present) = self.context.state.value(path).and_then(Value::as_map) else { return };
        // A key that an earlier stage added may have to go again.
        let stale = present.entries().iter().filter(|entry| given.is_none_or(|given| given.node(&entry.key).is_none()));
        for entry in given.into_iter().flat_map(Map::entries).chain(stale) {
            let inner = [path, &[Segment::Key(entry.key.clone())]].concat();
            let node = given.and_then(|given| given.node(&entry.key));
            let is_site = || self.index.site_at(&inner).is_some_and(|site| self.written(site).is_some());
            match own.get(&entry.key) {
                None => self.put(inner, node.cloned(), outcome),
                Some(Value::Map(own)) if !is_site() => {
                    self.fill(&inner, own, node.and_then(|node| node.value.as_map()), outcome);
                }
                Some(_) => {}
            }
        }
    }

    fn put(&mut self, path: Vec<Segment>, node: Option<Node>, outcome: &mut Outcome) {
        let above = self.context.above;
        if above.iter().all(|patch| patch.replacing(&path).is_none()) {
            let patches = above.iter().filter_map(|patch| patch.get(&path));
            let node = patches.fold(node, |node, patch| patch.apply(node.as_ref()));
            self.values.replace(&path, Some(Patch::pinned(node)));
            outcome.paths.push(path);
        }
    }
}

/// `taken`, at the position of `site` and without the notes that were about its own place.
fn in_place_of(site: &Node, taken: Node) -> Node {
    let Node { value, notes, .. } = taken;
    let notes = notes.map(|notes| {
        let Notes { variables, big_integer, spelling, secret, secrecy, link, .. } = Arc::unwrap_or_clone(notes);
        Arc::new(Notes { variables, big_integer, spelling, secret, secrecy, link, ..Notes::default() })
    });
    Node { value, position: site.position, notes }
}

/// A scalar as it was written. Null has no text, because `null` in an address would be a wrong value.
fn text_of(node: &Node) -> Option<Text> {
    match &node.value {
        Value::String(text) => Some(text.clone()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
        scalar => Some(node.spelling().cloned().unwrap_or_else(|| to_inline(scalar).into())),
    }
}

fn tagged(node: Node, tag: CoreTag) -> Option<Node> {
    match (tag, &node.value) {
        (CoreTag::Seq, Value::List(_)) | (CoreTag::Map, Value::Map(_)) | (CoreTag::Null, Value::Null) => Some(node),
        _ if node.has_two_readings() && tag != CoreTag::Str => None,
        _ => Some(node.with_value(tag.resolve(&text_of(&node)?)?)),
    }
}
