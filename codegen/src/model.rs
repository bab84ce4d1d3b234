//! What the generator knows of the built-in kinds, in terms of no language.

pub struct Model {
    pub lines: Vec<Line>,
    /// The kinds whose constructors are generated.
    pub kinds: Vec<Kind>,
    /// Only its options are generated, since each language logs in and gives layers in a way of its own.
    pub vault: Kind,
    /// The options that every `Remote` has.
    pub shared: Vec<Field>,
    pub tls: Record,
    /// What `VaultAuth` says of itself.
    pub login_doc: String,
    pub logins: Vec<Record>,
}

/// One line of the core's list.
pub struct Line {
    pub tag: String,
    pub name: String,
    pub is_secret: bool,
}

/// What the type that a line names says of itself.
pub struct Kind {
    /// As in `etcd`.
    pub tag: String,
    /// As in `EtcdSource`.
    pub name: String,
    pub doc: String,
    /// The scheme that it answers, if it is a secret source.
    pub scheme: Option<String>,
    pub constructor_doc: String,
    /// The parameters of `new`.
    pub required: Vec<Field>,
    /// Its own options, without the shared ones.
    pub options: Vec<Field>,
    pub has_shared_options: bool,
    /// Its builder's methods, the shared ones included.
    pub setters: Vec<Setter>,
}

/// A value that is plain data in every language.
pub struct Record {
    pub name: String,
    /// Its `kind`, if it is one of several alternatives.
    pub tag: Option<String>,
    pub doc: String,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub doc: String,
    pub ty: Type,
    pub is_required: bool,
    /// The text that the core uses in its absence, where that is a literal.
    pub default: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Text,
    Credential,
    Pem,
    Url,
    Urls,
    Path,
    Switch,
    Count,
    Time,
    TextMap,
    Choice(Vec<String>),
    Tls,
    Login,
}

#[derive(Clone)]
pub struct Setter {
    pub name: String,
    pub doc: String,
    /// Each parameter's name, and the option that it sets. Where that is a map, the method adds one entry.
    pub parameters: Vec<(String, Field)>,
}

impl Model {
    /// A kind's own options, and then the shared ones if it has them.
    pub fn all_options<'a>(&'a self, kind: &'a Kind) -> impl Iterator<Item = &'a Field> {
        kind.options.iter().chain(self.shared.iter().filter(|_| kind.has_shared_options))
    }
}

impl Setter {
    /// The option that its first parameter sets.
    pub fn option(&self) -> &Field {
        &self.parameters[0].1
    }
}
