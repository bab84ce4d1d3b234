//! The variables and secret references that a configuration uses.

use dagstack_values::{MASKED_PLACEHOLDER, Place, inspect::Secrets, mask, parse_path, state::State};
use indexmap::IndexMap;

/// An environment variable or a secret reference, with each place that uses it. It never holds a variable's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Such as `DB_HOST`, or `secret:vault:kv/db#password`.
    pub name: String,
    /// Which of the two it is.
    pub kind: VariableKind,
    /// In the order written, lowest layer first.
    pub uses: Vec<Use>,
}

/// What a [`Variable`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// An environment variable.
    Environment {
        /// Whether it is set now, even to the empty string.
        is_set: bool,
    },
    /// A secret. It is not fetched, so whether it exists is not known.
    Secret,
}

/// One reference to a [`Variable`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Use {
    /// The full path of the key.
    pub path: String,
    /// Where it is written.
    pub place: Place,
    /// The text after `:-`. Without one, the variable must be set.
    pub default: Option<String>,
    /// Whether some of the default was hidden.
    pub is_masked: bool,
    /// The text after `:?`.
    pub why: Option<String>,
}

#[derive(Default)]
pub(super) struct Catalogue {
    by_name: IndexMap<String, Listed, foldhash::fast::RandomState>,
    pub secrets: Vec<crate::secrets::Site>,
}

struct Listed {
    kind: VariableKind,
    uses: Vec<Use>,
    /// One secret use makes every default of the variable a secret.
    is_secret: bool,
}

impl Catalogue {
    pub fn add(&mut self, name: &str, kind: VariableKind, used: Use, is_secret: bool) {
        let listed = self.by_name.entry(name.into()).or_insert(Listed { kind, uses: Vec::new(), is_secret });
        listed.is_secret |= is_secret;
        if listed.uses.last() != Some(&used) {
            listed.uses.push(used);
        }
    }

    /// Hides the defaults of the variables whose keys only the merged layers show to be secrets, as when a secret
    /// field refers to one.
    pub fn hide_by(&mut self, merged: &State) {
        let is_hidden = |used: &Use| {
            let place = used.default.as_deref().zip(parse_path(&used.path).ok());
            place.is_some_and(|(default, path)| merged.cover(&path).hides(&default.into()))
        };
        self.by_name.values_mut().for_each(|listed| listed.is_secret |= listed.uses.iter().any(is_hidden));
    }

    pub fn list(&self, secrets: Secrets) -> Vec<Variable> {
        let variable = |(name, listed): (&String, &Listed)| {
            let shown = |used: &Use| {
                let default = used.default.as_deref().map(|default| match secrets {
                    Secrets::Masked if listed.is_secret && !default.is_empty() => MASKED_PLACEHOLDER.into(),
                    Secrets::Masked => mask::mask_text(default).into_owned(),
                    Secrets::Revealed => default.into(),
                });
                Use { is_masked: default != used.default, default, ..used.clone() }
            };
            Variable { name: name.clone(), kind: listed.kind, uses: listed.uses.iter().map(shown).collect() }
        };
        self.by_name.iter().map(variable).collect()
    }
}
