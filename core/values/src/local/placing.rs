//! Finds the path that a flat name stands for, among the keys of the layers below.

use std::sync::Arc;

use super::near::NearKeys;
use crate::{
    Reason, Result, Value,
    error::Problem,
    flag_fields::{FLAGD_FIELDS, KILLED, OWN_FIELDS, is_flag, is_flagd_flag},
    lookup::walk,
    loose::{Case, Matcher},
    numeral::is_digits,
    path::{Segment, format_path},
    settings::Settings,
    tree::{Node, loose_name::loose_name},
};

/// How a source's flat names become paths.
pub trait Naming {
    /// The levels of a name as they are written, if it marks them.
    fn levels(&self, name: &str) -> Option<Vec<Segment>>;

    /// The part of a name that is matched.
    fn stem<'a>(&self, name: &'a str) -> &'a str;

    /// How a level is spelt as a key.
    fn case(&self) -> Case;

    /// Whether the name is certainly meant for this configuration. Any other can only change a key that exists.
    fn is_meant(&self, name: &str) -> bool;

    /// The path of each field that this name sets, if the schema gives some field this very name.
    fn declared(&self, _name: &str) -> Vec<Vec<Segment>> {
        Vec::new()
    }

    /// Where to merge the map that a name holds, if it is a document's name.
    fn document_parent(&self, _name: &str) -> Option<Vec<Segment>> {
        None
    }
}

pub(super) struct Placer<'a> {
    naming: &'a dyn Naming,
    lower: &'a Node,
    matcher: Matcher,
    near: NearKeys<'a>,
    /// With these, `lower` has a key for each of the schema's fields.
    pub settings: Option<&'a Settings>,
    pub warnings: Vec<String>,
    /// Each key that was added in a spelling of our own choice.
    pub loosely_named: Vec<Vec<Segment>>,
}

/// A path, of which the layers below have the first `known` steps.
struct Reached {
    path: Vec<Segment>,
    known: usize,
}

impl<'a> Placer<'a> {
    pub fn new(naming: &'a dyn Naming, lower: &'a Node, exact: Arc<[Vec<Segment>]>, near: NearKeys<'a>) -> Self {
        Placer {
            naming,
            lower,
            matcher: Matcher::new(lower.clone(), exact),
            near,
            settings: None,
            warnings: Vec::new(),
            loosely_named: Vec::new(),
        }
    }

    /// `None` for a name that is ignored.
    pub fn place(&mut self, name: &str) -> Result<Option<Vec<Segment>>> {
        let path = self.find(name)?;
        Ok(path.filter(|path| self.settings.is_none() || self.naming.is_meant(name) || self.is_in_schema(path)))
    }

    fn find(&mut self, name: &str) -> Result<Option<Vec<Segment>>> {
        if let Some(parent) = self.naming.document_parent(name) {
            let reached = self.follow(&parent)?;
            self.require_room(&reached.path, None)?;
            return Ok(Some(self.created(name, reached)));
        }
        let Some(levels) = self.naming.levels(name) else { return self.place_whole(name) };
        let reached = self.follow_with_dots(&levels)?;
        if reached.known == reached.path.len() {
            return Ok(Some(reached.path));
        }
        if !self.naming.is_meant(name) && !self.is_in_schema(&reached.path) {
            return Ok(None);
        }
        if let Some(last) =
            reached.path.last().and_then(Segment::as_key).filter(|_| reached.known + 1 == reached.path.len())
        {
            // Elsewhere than among the flags, `acl_deny` is more likely a new key beside `acl`.
            let is_in_flags = matches!(&reached.path[..], [.., section, _] if section.as_key() == Some("flags"));
            let may_be = |field: &str| (is_in_flags || field == KILLED) && loose_name(last) != loose_name(field);
            if let Some(field) = self.field_of_flag(self.naming.stem(name), may_be)? {
                return Ok(Some(field));
            }
        }
        self.require_room(&reached.path[..reached.known], reached.path[reached.known].as_key())?;
        Ok(Some(self.created(name, reached)))
    }

    fn place_whole(&mut self, name: &str) -> Result<Option<Vec<Segment>>> {
        let stem = self.naming.stem(name);
        // `DB_URL` is the field `db_url`, even beside a `db.url`.
        let key = self.settings.map(|_| vec![self.naming.case().apply(&Segment::Key(stem.into()))]);
        if let Some(key) = key.as_ref().filter(|key| self.value(key).is_some() && self.is_in_schema(key)) {
            return Ok(Some(key.clone()));
        }
        let path = self.matcher.find(stem)?;
        if path.is_none() && self.naming.is_meant(name) {
            if let Some(field) = self.field_of_flag(stem, |_| true)? {
                return Ok(Some(field));
            }
            match self.settings {
                Some(_) if is_substituted(name, self.lower) => return Ok(None),
                // As a key, it is reported together with the other faults.
                Some(settings) if settings.strict_keys => return Ok(key),
                _ => {}
            }
            let nearest = self.near.nearest_path(stem).map(|key| format!("; the nearest is '{key}'"));
            let nearest = nearest.unwrap_or_default();
            self.warnings.push(format!(
                "{name} matches no key and is ignored{nearest}; to add a key, write '__' between its levels"
            ));
        }
        Ok(path)
    }

    /// A flag's fields are known, so they need not be in the layers below.
    fn field_of_flag(&self, name: &str, may_be: impl Fn(&str) -> bool) -> Result<Option<Vec<Segment>>> {
        let name = loose_name(name);
        let flag_before = |field: &str| name.strip_suffix(&*loose_name(field)).filter(|flag| !flag.is_empty());
        let mut fields = OWN_FIELDS.into_iter().chain(FLAGD_FIELDS).filter(|field| may_be(field));
        let Some((flag, field)) = fields.find_map(|field| Some((flag_before(field)?, field))) else { return Ok(None) };
        let can_have_it = |flag: &Value| match flag.as_map().is_some_and(is_flagd_flag) {
            true => FLAGD_FIELDS.contains(&field),
            false => OWN_FIELDS.contains(&field),
        };
        let flag = self.matcher.find(flag)?;
        let flag = flag.filter(|path| self.value(path).is_some_and(|value| is_flag(path, value) && can_have_it(value)));
        Ok(flag.map(|path| [path, vec![Segment::Key(field.into())]].concat()))
    }

    /// A ConfigMap's key cannot hold `/`, so dots in the last level mark levels too, if they lead into a map.
    fn follow_with_dots(&self, levels: &[Segment]) -> Result<Reached> {
        let whole = self.follow(levels);
        let Some((Segment::Key(last), parents)) = levels.split_last() else { return whole };
        let is_exact = |whole: &Reached| whole.known == whole.path.len() && whole.path.last() == levels.last();
        if whole.as_ref().is_ok_and(is_exact) || !last.contains('.') || last.split('.').any(str::is_empty) {
            return whole;
        }
        let parts = last.split('.').map(|part| Segment::Key(part.into()));
        let split = self.follow(&parents.iter().cloned().chain(parts).collect::<Vec<_>>());
        let parent_depth = self.follow(parents).map_or(usize::MAX, |parent| parent.path.len());
        match split {
            Ok(split) if split.known <= parent_depth => whole,
            // `index.html` is a key of its own beside the scalar `index`.
            Ok(split) if split.known < split.path.len() && self.is_scalar(&split.path[..split.known]) => whole,
            split => split,
        }
    }

    /// Under a list, a level of digits is an index.
    fn follow(&self, levels: &[Segment]) -> Result<Reached> {
        let (mut path, case) = (Vec::new(), self.naming.case());
        let mut rest = self.matcher.follow(&mut path, levels, case)?;
        while let Some(index) = rest.first().and_then(|level| self.index_in(&path, level)) {
            path.push(Segment::Index(index));
            rest = self.matcher.follow(&mut path, &rest[1..], case)?;
        }
        let known = path.len();
        path.extend(rest.iter().map(|level| case.apply(level)));
        Ok(Reached { path, known })
    }

    fn index_in(&self, path: &[Segment], level: &Segment) -> Option<usize> {
        let index = level.as_key().filter(|key| is_digits(key))?.parse().ok()?;
        (index < self.value(path)?.as_list()?.len()).then_some(index)
    }

    /// Refuses to put `key`, or a document's keys, where they would replace a list or a scalar.
    fn require_room(&self, path: &[Segment], key: Option<&str>) -> Result<()> {
        let Some((path, value)) =
            (0..=path.len()).rev().find_map(|end| Some((&path[..end], self.value(&path[..end])?)))
        else {
            return Ok(());
        };
        let why = match value {
            Value::Map(_) | Value::Null => return Ok(()),
            _ if walk(self.lower, path).is_ok_and(Node::is_whole_reference) => return Ok(()),
            Value::List(list) if key.is_some_and(is_digits) => {
                format!("is a list of length {}, so it has no such item; to add one, set the whole list", list.len())
            }
            Value::List(_) => "is a list, so the level after it must be an item's index, counted from 0".into(),
            scalar => format!("is {}, so it cannot hold a key", scalar.kind()),
        };
        let path = format_path(path);
        Err(Problem::new(Reason::ValidationFailed, path.clone(), format!("'{path}' {why}")).into())
    }

    /// Notes the keys that the name adds, and warns if the first looks like a misspelling.
    fn created(&mut self, name: &str, Reached { path, known }: Reached) -> Vec<Segment> {
        if known < path.len() {
            self.warn_if_misspelt(name, &path, known);
        }
        if self.naming.case() == Case::Lowered {
            let added = (known..path.len()).map(|last| path[..=last].to_vec());
            self.loosely_named.extend(added.filter(|added| !self.matcher.is_exact(added)));
        }
        path
    }

    /// Warns of each key that a document at `path` adds, if it looks like a misspelling.
    pub fn warn_of_new_keys(&mut self, name: &str, path: &[Segment], document: &Value) {
        let Some((own, below)) = document.as_map().and_then(|own| Some((own, self.value(path)?.as_map()?))) else {
            return;
        };
        for (key, value) in own.iter() {
            let inner = [path, &[Segment::Key(key.into())]].concat();
            match below.node(key) {
                Some(_) => self.warn_of_new_keys(name, &inner, value),
                None => self.warn_if_misspelt(&format!("'{key}' in {name}"), &inner, path.len()),
            }
        }
    }

    fn warn_if_misspelt(&mut self, name: &str, path: &[Segment], known: usize) {
        // A schema has its own warning, for the keys of every layer.
        if !self.matcher.is_exact(&path[..known])
            && (self.settings.is_none() || self.is_in_schema(&path[..=known]))
            && let Some(near) = self.near.resembling(path, known)
        {
            let added = format_path(&path[..=known]);
            self.warnings.push(format!("{name} matches no key, so it adds '{added}'; the nearest is '{near}'"));
        }
    }

    fn is_in_schema(&self, path: &[Segment]) -> bool {
        self.settings.is_some_and(|settings| settings.shape.at(path).is_known())
    }

    fn is_scalar(&self, path: &[Segment]) -> bool {
        self.value(path).is_some_and(|value| !value.is_container() && *value != Value::Null)
            && !walk(self.lower, path).is_ok_and(Node::is_whole_reference)
    }

    fn value(&self, path: &[Segment]) -> Option<&'a Value> {
        walk(self.lower, path).ok().map(|node| &node.value)
    }
}

/// Whether some value under `node` was made from this variable.
fn is_substituted(variable: &str, node: &Node) -> bool {
    let is_secret = || node.secret().is_some() && node.value.as_str().is_some_and(|text| text.contains(variable));
    node.variables().iter().any(|used| used == variable)
        || is_secret()
        || node.value.children().any(|child| is_substituted(variable, child))
}
