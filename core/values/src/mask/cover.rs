//! Follows a path through a tree, and works out from the names on the way whether a value is a secret.

use super::{
    Masking, command,
    copies::{Copies, Lead, SECRET_NAME, Targets},
    harmless::{default_or_text, is_harmless, is_switch},
    key::{Level, level_of, snake_case, words_backwards},
    named::Step,
};
use crate::{
    List, Map, Value,
    flag_fields::{is_flag_field, is_targeted_flag},
    lookup::step,
    path::Segment,
    tree::{Node, Secrecy},
};

/// What the names above and beside one place in a tree say about its value.
#[derive(Clone)]
pub struct Cover<'a> {
    pub(super) masking: &'a Masking,
    /// The nearest name: a key, or what a `name` field or an option calls the value.
    name: &'a str,
    /// By that name alone.
    own: Level,
    /// By the names above it.
    inherited: Level,
    /// The loose names so far, if the program has named any keys.
    trail: Vec<Step>,
    /// Whether the place is an item of a list.
    is_item: bool,
    /// What each layer has at this place. A schema's word on one of them holds for whatever overrides it.
    layers: Vec<&'a Node>,
    pub(super) copies: Option<&'a Copies>,
    /// What declared secrets refer to, at and under this place.
    targets: Option<&'a Targets>,
}

impl Masking {
    /// The cover of a tree's root.
    pub fn root(&self) -> Cover<'_> {
        Cover {
            masking: self,
            name: "",
            own: Level::Open,
            inherited: Level::Open,
            trail: Vec::new(),
            is_item: false,
            layers: Vec::new(),
            copies: None,
            targets: None,
        }
    }

    /// The cover of `path`, which need not exist in `root`.
    pub fn at<'a>(&'a self, root: &'a Node, path: &'a [Segment]) -> Cover<'a> {
        self.at_in_layers(root, Vec::new(), None, path)
    }

    /// The same, in a tree that was merged from `layers`.
    pub(crate) fn at_in_layers<'a>(
        &'a self,
        root: &'a Node,
        layers: Vec<&'a Node>,
        copies: Option<&'a Copies>,
        path: &'a [Segment],
    ) -> Cover<'a> {
        let targets = copies.map(|copies| &copies.targets);
        let (mut cover, mut node) = (Cover { layers, copies, targets, ..self.root() }, Some(root));
        for segment in path {
            let child = node.and_then(|node| step(node, segment));
            cover = match (segment, node.map(|node| &node.value)) {
                (Segment::Key(key), parent) => {
                    let label = parent.and_then(Value::as_map).and_then(label_of);
                    cover.field(label, key, child.map(|child| &child.value))
                }
                (Segment::Index(at), Some(Value::List(list))) => cover.item(list, *at),
                _ => cover,
            };
            node = child;
        }
        cover
    }
}

impl<'a> Cover<'a> {
    /// The cover of a value that has this name, directly below this place.
    pub fn named(&self, name: &'a str) -> Cover<'a> {
        let mut trail = self.trail.clone();
        let own = if self.masking.enters_named(&mut trail, name) { Level::Declared } else { level_of(name, self.name) };
        let passed_down = if self.own == Level::IfScalar { Level::Open } else { self.own };
        let inherited = self.inherited.max(passed_down);
        Cover { name, own, inherited, trail, is_item: false, layers: Vec::new(), targets: None, ..*self }
    }

    /// The cover of a store's entry, whose id is its key in a configuration.
    pub fn entry(&self, id: &'a str, value: &Value) -> Cover<'a> {
        self.field(None, id, Some(value))
    }

    /// Whichever of the two hides more.
    pub fn or(self, other: Cover<'a>) -> Cover<'a> {
        if other.level() > self.level() { Cover { copies: self.copies, targets: self.targets, ..other } } else { self }
    }

    /// Each child of a map or a list at this place, with its cover.
    pub fn children(&self, value: &'a Value) -> impl Iterator<Item = (Cover<'a>, &'a Node)> {
        let label = value.as_map().and_then(label_of);
        value.children().enumerate().map(move |(at, child)| {
            let cover = match value {
                Value::Map(map) => self.field(label, &map.entries()[at].key, Some(&child.value)),
                Value::List(list) => self.item(list, at),
                _ => self.clone(),
            };
            (cover, child)
        })
    }

    /// Whether a scalar at this place is hidden whole, going by names alone.
    pub fn hides(&self, value: &Value) -> bool {
        match self.level() {
            Level::Open => false,
            // Whether a secret is set at all is worth seeing.
            _ if *value == Value::Null || value.as_str() == Some("") => false,
            Level::Declared => true,
            level => !is_harmless(self.name, value, level),
        }
    }

    /// Whether any value here might be hidden.
    pub fn may_hide(&self) -> bool {
        self.level() > Level::Open
    }

    /// The value's own name, if that is the name of a secret beyond doubt.
    pub fn secret_name(&self) -> Option<&'a str> {
        (self.own >= Level::Secret).then_some(self.name)
    }

    pub(super) fn is_declared(&self) -> bool {
        self.level() == Level::Declared
    }

    fn level(&self) -> Level {
        self.own.max(self.inherited)
    }

    /// `label` is the field that names the map's `value`, with its text.
    fn field(&self, label: Option<(&str, &'a str)>, key: &'a str, value: Option<&Value>) -> Cover<'a> {
        let below = self.layers.iter().filter_map(|layer| layer.value.as_map()?.node(key));
        self.field_by_name(label, key, value).over(below).entering(self.targets, || Segment::Key(key.into()))
    }

    /// This cover, one step below the place that has these `targets`.
    fn entering(mut self, targets: Option<&'a Targets>, step: impl FnOnce() -> Segment) -> Cover<'a> {
        self.targets = targets.filter(|it| !it.children.is_empty()).and_then(|it| it.children.get(&step()));
        match self.targets.and_then(|targets| targets.lead) {
            Some(Lead::Named) => (self.name, self.own) = (SECRET_NAME, self.own.max(Level::Secret)),
            Some(_) => self.own = Level::Declared,
            None => {}
        }
        self
    }

    /// This cover, at a place where the layers have these nodes.
    fn over(mut self, nodes: impl Iterator<Item = &'a Node>) -> Cover<'a> {
        self.layers.clear();
        for node in nodes {
            if node.value.is_container() {
                self.layers.push(node);
            } else if node.notes.as_ref().is_some_and(|notes| notes.secrecy == Some(Secrecy::Secret)) {
                self.own = Level::Declared;
            }
        }
        self
    }

    fn field_by_name(&self, label: Option<(&str, &'a str)>, key: &'a str, value: Option<&Value>) -> Cover<'a> {
        let mut cover = self.named(key);
        match label {
            // The label is also a key in the path, as far as a program's own keys go.
            Some((_, name)) if is_value_field(key) => return cover.or(self.named(name)),
            Some((field, _)) if field == key && cover.own < Level::Declared => cover.own = Level::Open,
            _ => {}
        }
        if matches!(cover.own, Level::Doubtful | Level::Secret)
            && value.and_then(Value::as_map).is_some_and(|map| self.is_flag(map, cover.own))
        {
            cover.own = Level::Open;
        }
        cover
    }

    /// An item that follows `--password` in a command line is the password, and so is the `x` of `[[X-Api-Key, x]]`.
    fn item(&self, list: &'a List, at: usize) -> Cover<'a> {
        let text = |at: usize| list.get(at).and_then(Value::as_str).unwrap_or_default();
        let previous = at.checked_sub(1).map_or("", text);
        let is_pair = self.is_item && list.len() == 2 && at == 1;
        let name = if command::password_start(text(at), previous, command::is_mysql(text(0))).is_some() {
            Some("password")
        } else {
            let is_name = (is_pair || previous.starts_with('-')) && !previous.contains(['=', ' ']);
            is_name.then(|| previous.trim_start_matches('-'))
        };
        let cover = name.map_or_else(|| self.clone(), |name| self.clone().or(self.named(name)));
        // A list that replaces another may be longer.
        let lists = self.layers.iter().filter_map(|layer| Some(layer.value.as_list()?.nodes()));
        Cover { is_item: true, ..cover }
            .over(lists.filter_map(|items| items.get(at).or(items.last())))
            .entering(self.targets, || Segment::Index(at))
    }

    /// Whether `map`, a child of this place, is a feature flag. A flag's name says nothing about its fields.
    fn is_flag(&self, map: &Map, by_name: Level) -> bool {
        let is_among_flags =
            || matches!(words_backwards(&snake_case(self.name)).next(), Some("flags" | "features" | "toggles"));
        if !map.iter().all(|(key, _)| is_flag_field(key)) {
            return is_targeted_flag(map) && is_among_flags();
        }
        let is_boolean = |value: &Value| {
            matches!(value, Value::Bool(_)) || value.as_str().map(default_or_text).is_some_and(is_switch)
        };
        let has = |field| map.get(field).is_some();
        // `api_keys: {allow: […]}` has a flag's shape too.
        let may_list_secrets = by_name == Level::Secret && (has("allow") || has("deny"));
        is_among_flags()
            || has("killed")
            || has("percentage")
            || !may_list_secrets && map.get("default").is_none_or(is_boolean)
    }
}

/// The field of `{name: DB_PASSWORD, value: …}` that names the value, with its text.
fn label_of(map: &Map) -> Option<(&str, &str)> {
    const LABELS: [&str; 6] = ["name", "key", "header", "Name", "Key", "ParameterKey"];
    VALUES.iter().find_map(|field| map.get(field))?;
    LABELS.iter().find_map(|field| Some((*field, map.get(field)?.as_str()?)))
}

const VALUES: [&str; 4] = ["value", "values", "Value", "ParameterValue"];

pub(super) fn is_value_field(key: &str) -> bool {
    VALUES.contains(&key)
}
