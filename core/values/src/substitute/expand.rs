//! Replaces the references in one string.

use std::ops::Range;

use super::reference::{Fallback, Piece, pieces, pieces_of};
use crate::{
    Environment, Reason, Text,
    error::{Problem, Problems},
    limits::Weight,
    mask::holds_secret,
    secret::Reference,
    tree::template::{KeyReference, Part},
};

/// Expands the strings of one source. Each variable is read once, so all of them see one value.
pub struct Expander<'a> {
    environment: &'a dyn Environment,
    consulted: &'a mut Consulted,
    added: Weight,
    is_template: bool,
}

/// The variables that a substitution read, and what they held.
#[derive(Default)]
pub struct Consulted(foldhash::HashMap<Text, Option<Vec<u8>>>);

impl Consulted {
    pub fn is_current(&self, environment: &dyn Environment) -> bool {
        // A host answers many names in one call far sooner than in one call each.
        let names: Vec<String> = self.0.keys().map(Text::to_string).collect();
        names.is_empty() || environment.get_each(&names).iter().eq(self.0.values())
    }
}

#[derive(Default)]
pub struct Expansion {
    pub text: String,
    pub variables: Vec<Text>,
    /// A message for each variable without a usable value.
    pub unresolved: Vec<String>,
    /// The variables whose default holds a reference, which stays plain text.
    pub nesting: Vec<Text>,
    /// The string was one reference and nothing else.
    pub is_one_reference: bool,
    /// A password went where masking would not find it, so the whole string is to be hidden.
    pub has_stray_password: bool,
    /// Whether a variable in it [is a secret](Environment::is_secret) whatever its name.
    pub has_secret_variable: bool,
    /// The string was this, and `text` is empty.
    pub secret: Option<Reference>,
    /// The references to other keys, which stay in `text` until after the merge.
    pub keys: Vec<(Range<usize>, KeyReference)>,
}

impl Expansion {
    /// The text, split at its references to other keys.
    pub(crate) fn parts(&self) -> Vec<Part> {
        let (mut parts, mut copied) = (Vec::new(), 0);
        for (range, reference) in &self.keys {
            parts.extend((copied < range.start).then(|| Part::Text(self.text[copied..range.start].into())));
            parts.push(Part::Key(reference.clone()));
            copied = range.end;
        }
        // Whether the result is text must not depend on whether a variable is empty.
        if copied < self.text.len() || !self.variables.is_empty() {
            parts.push(Part::Text(self.text[copied..].into()));
        }
        parts
    }
}

const MOST_PASSWORDS: usize = 8;

/// A fault that ends the load at once.
pub(super) type ExpandError = (Reason, String);

impl<'a> Expander<'a> {
    pub fn new(environment: &'a dyn Environment, consulted: &'a mut Consulted) -> Self {
        Expander { environment, consulted, added: Weight::default(), is_template: false }
    }

    pub fn for_templates(environment: &'a dyn Environment, consulted: &'a mut Consulted) -> Self {
        Expander { is_template: true, ..Expander::new(environment, consulted) }
    }

    /// `is_secret` says whether the string sits under a secret-looking key; it is asked only for a message.
    pub fn expand(&mut self, text: &str, is_secret: impl Fn() -> bool) -> Result<Expansion, ExpandError> {
        let mut expansion = Expansion::default();
        let mut passwords = Vec::new();
        for (at, piece) in pieces_of(text, self.is_template).enumerate() {
            expansion.is_one_reference = false;
            match piece
                .map_err(|malformed| (Reason::ParseError, malformed.message(is_secret() || holds_secret(text))))?
            {
                Piece::Literal(literal) => expansion.text.push_str(literal),
                Piece::Secret(reference) => expansion.secret = Some(reference),
                Piece::Key(reference) => {
                    let before = expansion.text.len();
                    expansion.text.push_str(&reference.to_string());
                    expansion.keys.push((before..expansion.text.len(), reference));
                }
                Piece::Variable { name, fallback } => {
                    if matches!(fallback, Fallback::Default(default) if has_interpolation(default)) {
                        expansion.nesting.push(name.into());
                    }
                    let before = expansion.text.len();
                    match self.value(name, fallback) {
                        Ok(value) => expansion.text.push_str(value),
                        Err(message) => expansion.unresolved.push(message),
                    }
                    self.charge(Weight { nodes: 0, bytes: expansion.text.len() - before })?;
                    if crate::mask::mentions_password(name) {
                        passwords.push((name, before..expansion.text.len()));
                    }
                    expansion.has_secret_variable |= self.environment.is_secret(name);
                    expansion.variables.push(name.into());
                    expansion.is_one_reference = at == 0;
                }
            }
        }
        // Each look reads the whole string, and an address has few variables.
        expansion.has_stray_password = passwords.len() > MOST_PASSWORDS
            || passwords
                .into_iter()
                .any(|(name, filled)| crate::mask::is_stray_password(name, &expansion.text, filled));
        keep_first_of_each(&mut expansion.variables);
        keep_first_of_each(&mut expansion.nesting);
        keep_first_of_each(&mut expansion.unresolved);
        Ok(expansion)
    }

    /// Counts what variables add against the limits.
    pub fn charge(&mut self, weight: Weight) -> Result<(), ExpandError> {
        self.added.add(weight);
        self.added.check_added("variables").map_err(|message| (Reason::ParseError, message))
    }

    fn value<'s>(&'s mut self, name: &str, fallback: Fallback<'s>) -> Result<&'s str, String> {
        let bytes = self.consulted.0.entry(name.into()).or_insert_with(|| self.environment.get(name));
        let value = bytes.as_deref().map(str::from_utf8).transpose();
        let value = value.map_err(|_| format!("variable {name} is not valid UTF-8"))?;
        match (value, fallback) {
            (None | Some(""), Fallback::Default(text)) | (None, Fallback::IfUnset(text)) => Ok(text),
            (None | Some(""), Fallback::Required(why)) => {
                let state = if value.is_some() { "is empty" } else { "is not set" };
                Err(format!("variable {name} {state}{}{why}", if why.is_empty() { "" } else { ": " }))
            }
            (None, Fallback::None) => Err(format!("variable {name} is not set")),
            (Some(value), _) => Ok(value),
        }
    }
}

pub fn keep_first_of_each<T: Clone + Eq + std::hash::Hash>(items: &mut Vec<T>) {
    if items.len() > 1 {
        let mut seen = foldhash::HashSet::default();
        items.retain(|item| seen.insert(item.clone()));
    }
}

/// Replaces the variables in `text` by the rules for a string in a file. A reference to a secret or a key stays.
///
/// # Errors
/// `env_unresolved` for unset variables, `parse_error` for a malformed reference.
pub fn interpolate(text: &str, environment: &dyn Environment) -> crate::Result<String> {
    let expansion = Expander::new(environment, &mut Consulted::default()).expand(text, || false);
    let expansion = expansion.map_err(|(reason, message)| Problem::new(reason, "", message))?;
    let mut unresolved = Problems::default();
    for message in expansion.unresolved {
        unresolved.push(|| Problem::new(Reason::EnvUnresolved, "", message));
    }
    unresolved.into_result().map(|()| if expansion.secret.is_some() { text.into() } else { expansion.text })
}

/// Whether `text` holds a reference, well formed or not. `$$` and `${1}` are not references.
pub fn has_interpolation(text: &str) -> bool {
    pieces(text).any(|piece| !matches!(piece, Ok(Piece::Literal(_))))
}

/// Text that substitution gives back as `text`, for a string that must not be substituted a second time.
pub fn escape(text: &str) -> String {
    text.replace('$', "$$")
}
