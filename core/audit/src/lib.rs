//! Every problem of a configuration in one run, and the variables that it uses.

#![forbid(unsafe_code)]

mod auditor;
mod key_references;
mod layers;
mod literals;
mod references;
mod secret_defaults;
mod secrets;
mod settings;
mod stand_ins;
mod variables;

use std::{fmt, path::Path, sync::Arc};

pub use auditor::Auditor;
pub use dagstack_values::finding::{Code, Finding, Lint};
pub use variables::{Use, Variable, VariableKind};

use dagstack_values::{
    Reader, Reason,
    flags::{FlagSet, is_stray_field},
    inspect::Secrets,
    local::layered,
    parse_path,
    path::Segment,
    shape::Choices,
    state::State,
};

/// The result of `ConfigBuilder::audit`.
///
/// An audit fetches no secret. A secret reference, like a value whose variable is unset, is *unknown*:
/// the reference stands in for the value, and a schema judges only the text around it and a secret's default.
pub struct Audit {
    findings: Vec<Finding>,
    variables: variables::Catalogue,
    /// The ids of the sources, those that failed too, lowest priority first.
    source_ids: Vec<String>,
    /// Absent if a source could not be read or parsed.
    tree: Option<Tree>,
    /// What a load would get if no secret existed. Absent if no secret reference has a default.
    without_secrets: Option<Tree>,
}

/// A merged tree, and the paths in it whose values are only stand-ins.
struct Tree {
    state: Arc<State>,
    unknown: foldhash::HashSet<Vec<Segment>>,
}

impl Tree {
    fn is_unknown(&self, path: &[Segment]) -> bool {
        (0..=path.len()).any(|length| self.unknown.contains(&path[..length]))
    }
}

impl Audit {
    /// The errors and warnings, by source and then by line. An unset variable is an `env_unresolved` error.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Each variable and secret reference, in order of first use.
    pub fn variables(&self, secrets: Secrets) -> Vec<Variable> {
        self.variables.list(secrets)
    }

    /// The ids of the sources that exist, lowest priority first.
    pub fn source_ids(&self) -> &[String] {
        &self.source_ids
    }

    /// The merged tree, with stand-ins for unknown values. `None` if a source could not be read or parsed.
    pub fn reader(&self) -> Option<Reader> {
        self.tree.as_ref().map(|tree| Reader::fixed(tree.state.clone()))
    }

    /// Adds what `schema` finds in the section at `path`; the empty path is the whole configuration.
    /// Without a [merged tree](Self::reader) there is nothing to check.
    #[cfg(feature = "schema")]
    pub fn check_schema(&mut self, path: &str, schema: &dagstack_values::schema::Schema) {
        let Some(Tree { state, unknown }) = &self.tree else { return };
        let mut found = self.in_each_tree(|tree| {
            schema.check_where_known(&Reader::fixed(tree.state.clone()), path, &|path| tree.is_unknown(path))
        });
        if let (Ok((_, section)), false) = (Reader::fixed(state.clone()).locate(path), unknown.is_empty()) {
            let shape = schema.shape();
            let misfit = |path: &Vec<Segment>| {
                stand_ins::misfit(state, path, &shape.choices_at(path.strip_prefix(section.as_slice())?)?)
            };
            let mut misfits: Vec<Finding> = unknown.iter().filter_map(misfit).collect();
            misfits.sort_by(|a, b| a.path.cmp(&b.path));
            found.extend(misfits);
            for setting in shape.settings() {
                let path = [section.as_slice(), &setting.path].concat();
                if unknown.contains(&path) {
                    found.extend(settings::untagged(state, &path, setting.kind, unknown));
                }
            }
        }
        self.add(found);
    }

    /// Adds the secret references that no source would answer: those with a misspelt or unknown scheme, and those
    /// that a built-in source would refuse. `own_schemes` are those of the application's own sources.
    pub fn check_secrets(&mut self, own_schemes: &[&str]) {
        self.findings.extend(self.variables.secrets.iter().filter_map(|site| secrets::check(site, own_schemes)));
        self.sort();
    }

    /// Adds what `Config::flags` would refuse in the section at `path`.
    pub fn check_flags(&mut self, path: &str) {
        let Some(Tree { state, unknown }) = &self.tree else { return };
        let section = match parse_path(path) {
            Ok(section) => state.spelled(&section),
            Err(error) => return self.add(Finding::of_error(&error)),
        };
        let found = self.in_each_tree(|tree| {
            let mut faults = FlagSet::faults(&tree.state.root, &section);
            faults.retain(|(path, _)| !tree.is_unknown(path) || is_stray_field(&path[section.len()..]));
            let finding = |(path, message): &(Vec<Segment>, String)| {
                Finding::new(Code::Error(Reason::ValidationFailed), path, message).at(state.place(path))
            };
            faults.iter().map(finding).collect()
        });
        let misfit = |path: &Vec<Segment>| {
            let [_, field] = path.strip_prefix(section.as_slice())? else { return None };
            let has_variants =
                || state.node(&[&path[..path.len() - 1], &[Segment::Key("variants".into())]].concat()).is_some();
            let kind = match field.as_key()? {
                "percentage" => "number",
                "killed" => "boolean",
                "default" if !has_variants() => "boolean",
                _ => return None,
            };
            stand_ins::misfit(state, path, &Choices { kinds: vec![kind], values: Vec::new() })
        };
        self.add(found.into_iter().chain(unknown.iter().filter_map(misfit)).collect());
    }

    /// What `find` finds in the tree, and the further errors that the defaults of secrets would bring.
    fn in_each_tree(&self, find: impl Fn(&Tree) -> Vec<Finding>) -> Vec<Finding> {
        let mut found: Vec<Finding> = self.tree.iter().flat_map(&find).collect();
        let Some(without_secrets) = &self.without_secrets else { return found };
        let known: foldhash::HashSet<String> =
            found.iter().filter(|finding| finding.code.is_error()).map(|finding| finding.path.clone()).collect();
        for mut finding in find(without_secrets) {
            if finding.code.is_error() && !known.contains(&finding.path) {
                finding.message.insert_str(0, "with the secret's default, ");
                found.push(finding);
            }
        }
        found
    }

    fn add(&mut self, mut found: Vec<Finding>) {
        // One report of a misspelt key is enough, and the new one may be an error.
        let by_path: foldhash::HashMap<String, usize> =
            found.iter().enumerate().map(|(at, finding)| (finding.path.clone(), at)).collect();
        self.findings.retain(|lint| {
            let is_about_key =
                matches!(lint.code, Code::Warning(Lint::MisspeltKey | Lint::DottedKey | Lint::UnknownKey));
            let Some(at) = by_path.get(&lint.path).filter(|_| is_about_key) else { return true };
            let finding = &mut found[*at];
            finding.help = finding.help.take().or_else(|| lint.help.clone());
            false
        });
        self.findings.extend(found);
        self.sort();
    }

    fn sort(&mut self) {
        self.findings.sort_by_cached_key(|finding| {
            let place = finding.place.as_ref()?;
            Some((self.source_ids.iter().position(|id| *id == place.source_id), place.line, place.column))
        });
    }
}

/// Shows no value.
impl fmt::Debug for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Audit").field("findings", &self.findings).finish_non_exhaustive()
    }
}

/// The environments that have a file beside `base`, in order of name: `staging` for `app-config.staging.yaml`.
pub fn environments(base: impl AsRef<Path>) -> Vec<String> {
    layered::environments_beside(base.as_ref())
}
