//! A schema as a flat list of its settings.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{
    describe,
    outline::{Identity, Kind, Rule},
    unusable,
};
use crate::{MASKED_PLACEHOLDER, Result, path::Segment};

/// Definitions that each use the next one twice would otherwise make a list without practical end.
pub(super) const MOST_SETTINGS: usize = 200_000;

/// One value that a schema describes.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// [`Segment::All`] stands for each item of a list, and for each value of a map whose keys are free.
    pub path: Vec<Segment>,
    /// What it takes, in words: `integer (at least 1)`.
    pub kind: String,
    /// Its default, with any secret in it masked.
    pub default: Option<Json>,
    /// Whether it must be set wherever the map that holds it is.
    pub is_required: bool,
    /// Whether the schema marks it as a secret, or its default is masked as one.
    pub is_secret: bool,
    /// The schema's description of it.
    pub description: Option<String>,
}

pub(super) fn list(root: &Json) -> Result<Vec<Setting>> {
    let mut listing = Listing::default();
    listing.visit(&Rule::of(root), Inherited::default())?;
    Ok(listing.settings.into_values().collect())
}

#[derive(Default)]
struct Listing {
    settings: IndexMap<Vec<Segment>, Setting>,
    path: Vec<Segment>,
    /// The maps and lists that are being listed, so that a recursive one ends.
    open: Vec<Identity>,
    visits: usize,
}

/// What a setting learns from the map that holds it.
#[derive(Clone, Copy, Default)]
struct Inherited<'a> {
    default: Option<&'a Json>,
    is_required: bool,
    is_secret: bool,
}

impl Listing {
    fn visit<'a>(&mut self, rule: &Rule<'a>, inherited: Inherited<'a>) -> Result<()> {
        self.visits += 1;
        if self.visits > MOST_SETTINGS {
            return Err(unusable(format_args!("it describes more than {MOST_SETTINGS} settings")));
        }
        let (default, is_secret) = (inherited.default.or(rule.default()), inherited.is_secret || rule.is_secret());
        let is_recursive = self.open.contains(&rule.identity()) || self.path.len() >= crate::limits::DEPTH;
        let is_item = self.path.last() == Some(&Segment::All);
        // A section has no row, as its keys have theirs. Nor has an item, which its list's row describes.
        if !is_item && (is_recursive || rule.record().is_none()) {
            self.add(rule, Inherited { default, is_secret, ..inherited });
        }
        if is_recursive || rule.schemas().is_empty() {
            return Ok(());
        }
        self.open.push(rule.identity());
        let of_item = Inherited { is_secret, ..Inherited::default() };
        for alternative in rule.alternatives().unwrap_or_default() {
            if alternative.kind == Kind::List {
                self.below(Segment::All, &alternative.item(alternative.tuple_length()), of_item)?;
            } else if alternative.kind == Kind::Map {
                let required = alternative.needed();
                for (name, field) in alternative.properties() {
                    let default = default.and_then(|whole| whole.get(name)).filter(|part| !part.is_null());
                    let is_required = required.contains(name) && default.is_none();
                    self.below(Segment::Key(name.into()), &field, Inherited { default, is_required, is_secret })?;
                }
                if let Some(others) = alternative.other_keys() {
                    self.below(Segment::All, &others, of_item)?;
                }
            }
        }
        self.open.pop();
        Ok(())
    }

    fn below<'a>(&mut self, step: Segment, rule: &Rule<'a>, inherited: Inherited<'a>) -> Result<()> {
        self.path.push(step);
        self.visit(rule, inherited)?;
        self.path.pop();
        Ok(())
    }

    fn add(&mut self, rule: &Rule<'_>, Inherited { default, is_required, is_secret }: Inherited<'_>) {
        let kind = describe::rule(rule);
        // Several members of a union may have this key.
        if let Some(known) = self.settings.get_mut(&self.path) {
            if !known.kind.contains(&kind) {
                known.kind += &format!(" or {kind}");
            }
            if is_secret {
                (known.is_secret, known.default) = (true, known.default.as_ref().map(|_| MASKED_PLACEHOLDER.into()));
            }
            return;
        }
        let shown = default.map(|default| match is_secret && *default != "" {
            true => MASKED_PLACEHOLDER.into(),
            false => describe::shown_default(default, rule, &self.path),
        });
        let is_secret = is_secret || shown.as_ref().is_some_and(|shown| shown.to_string().contains(MASKED_PLACEHOLDER));
        let description = rule.description().map(String::from);
        let setting = Setting { path: self.path.clone(), kind, default: shown, is_required, is_secret, description };
        self.settings.insert(self.path.clone(), setting);
    }
}
