//! Reads each source, sets aside what would stop a load, and hands the rest to the ordinary loader.

use std::{path::Path, sync::Arc};

use dagstack_engine::{
    live::{Loader, Options},
    source::SourceSpec,
};
use dagstack_sops::Parsed;
use dagstack_values::{
    Environment, Reason, Result, Value,
    layer::{Layer, Origin},
    local::{
        directory,
        env_file::{EnvFiles, WithEnvFiles},
        file::File,
        layered,
    },
    mask::Masking,
    path::Segment,
    section::{findings_of_unknown_keys, warnings_of_unknown_keys},
    settings::DEFAULTS_ID,
    state::State,
    substitute::{NESTING_ADVICE, References},
    tree::Node,
};

use crate::{
    Audit, Code, Finding, Tree, key_references, layers, literals, references, secret_defaults, settings,
    variables::Catalogue,
};

pub struct Auditor<'a> {
    loader: Loader,
    environment: WithEnvFiles<'a>,
    dagstack_env: Option<String>,
    /// The id of the layer of variables, until that has been added.
    variables_id: Option<String>,
    interpolates: bool,
    masking: Masking,
    findings: Vec<Finding>,
    variables: Catalogue,
    origins: Vec<Origin>,
    /// The ids of the remote sources.
    remote: Vec<String>,
    /// The paths of each source's unknown values, by its id.
    unknown: foldhash::HashMap<String, Vec<Vec<Segment>>>,
    is_complete: bool,
}

impl<'a> Auditor<'a> {
    pub fn new(options: Options, environment: &'a dyn Environment, dagstack_env: Option<String>) -> Self {
        let secret_keys = options.schema.as_deref().map_or(&[][..], |shape| shape.secret_keys());
        let mut auditor = Auditor {
            variables_id: options.prefix_in_force().map(|prefix| SourceSpec::Env { prefix }.id()),
            interpolates: options.interpolate != Some(false),
            // The loader reports a key that cannot be used.
            masking: Masking::new(&[&options.masked_keys, secret_keys].concat()).unwrap_or_default(),
            // A remote source may write frozen keys to its server, and an audit changes nothing.
            loader: Loader::with_options(Options { frozen: Vec::new(), lazy_secrets: true, ..options }),
            environment: EnvFiles::default().below(environment),
            dagstack_env,
            findings: Vec::new(),
            variables: Catalogue::default(),
            origins: Vec::new(),
            remote: Vec::new(),
            unknown: Default::default(),
            is_complete: true,
        };
        auditor.findings = auditor.loader.audit_env_files(environment);
        // A line that refers to an unset variable only leaves its own variable unset.
        let is_fatal =
            |finding: &Finding| finding.code.is_error() && finding.code != Code::Error(Reason::EnvUnresolved);
        auditor.is_complete = !auditor.findings.iter().any(is_fatal);
        let env_files = auditor.loader.env_files();
        auditor.origins.extend(env_files.0.iter().map(|file| file.origin.clone()));
        auditor.environment = env_files.below(environment);
        auditor
    }

    pub fn add(&mut self, spec: &SourceSpec) {
        let outcome = match spec {
            SourceSpec::File { path, format, interpolate } => {
                self.add_required(&File::new(path, *format), *interpolate);
                Ok(())
            }
            SourceSpec::Layered { path, dagstack_env, interpolate } => {
                self.add_layered(path, dagstack_env.clone().or(self.dagstack_env.clone()), *interpolate)
            }
            SourceSpec::Directory { files, dir_env, dirs, interpolate } => {
                directory::choose(dir_env.as_deref(), dirs, &self.environment).and_then(|directory| {
                    let files = files.iter().map(|name| File::new(&directory.join(name), None));
                    match files.filter(|file| self.add_optional(file, *interpolate)).count() {
                        // The loader words the error.
                        0 => self.loader.add(spec, &self.environment),
                        _ => Ok(()),
                    }
                })
            }
            _ => {
                self.end_files();
                self.origins.push(Origin::named(&spec.id()));
                self.remote.extend(spec.is_remote().then(|| spec.id()));
                self.loader.add(spec, &self.environment)
            }
        };
        self.note(outcome);
    }

    pub fn add_own(&mut self, id: &str, tree: Result<Value>, interpolate: bool) {
        self.end_files();
        let origin = Origin::named(id);
        self.add_root(&origin, tree.and_then(|tree| origin.accept(tree)), References::all_if(interpolate));
    }

    pub fn add_memory(&mut self, id: &str, tree: Value, interpolate: bool) {
        self.end_files();
        let origin = Origin::named(id);
        self.add_root(&origin, origin.accept(tree), if interpolate { References::All } else { References::Secrets });
    }

    pub fn finish(mut self) -> Audit {
        self.end_files();
        self.loader.leave_key_references();
        let loaded = std::mem::take(&mut self.loader).finish();
        let merged = self.note(loaded).map(|loaded| {
            // The scan of a source has reported these already, with their places.
            let is_repeat = |warning: &str| {
                warning.ends_with(NESTING_ADVICE) && self.unknown.keys().any(|id| warning.starts_with(id.as_str()))
            };
            let state = loaded.reader.with_state(|state, _| state.clone());
            // These are reported below, as findings of their own kind.
            let unknown_keys: foldhash::HashSet<String> = warnings_of_unknown_keys(&state).into_iter().collect();
            let warnings =
                loaded.warnings.iter().filter(|warning| !is_repeat(warning) && !unknown_keys.contains(*warning));
            self.findings.extend(warnings.map(|warning| Finding::of_load_warning(warning)));
            state
        });
        merged.iter().for_each(|merged| self.variables.hide_by(merged));
        let mut state = merged.as_deref().map(|merged| self.relabelled(merged));
        let mut unknown = foldhash::HashSet::default();
        if let Some(state) = &state {
            // A schema may leave a section's other fields without defaults, so these are no guide to its keys.
            let defaults =
                state.layers.iter().take_while(|layer| layer.origin.id == DEFAULTS_ID && state.settings.is_some());
            layers::lint(&state.layers[defaults.count()..], &self.unknown, &mut self.findings);
            settings::excuse_fields(state, &mut self.findings);
            for (id, paths) in self.unknown {
                // A higher map may have been meant to merge with an unknown one.
                let is_in_force = |path: &Vec<Segment>| {
                    let winner = state.setters(path.strip_suffix(&[Segment::All]).unwrap_or(path)).first().copied();
                    winner.is_some_and(|(layer, node)| layer.origin.id == id || node.value.as_map().is_some())
                };
                unknown.extend(paths.into_iter().filter(is_in_force));
            }
        }
        let (mut unknown_keys, mut without_secrets) = (Vec::new(), None);
        // A source that could not be read may have had the keys that are referred to.
        if let (Some(merged), Some(state), true) = (&merged, &mut state, self.is_complete) {
            let filled = settings::await_variables(merged, &mut unknown, &mut self.findings)
                .map(|root| with_root(merged, root, merged.layers.clone()));
            let merged = filled.as_ref().unwrap_or(merged);
            without_secrets =
                secret_defaults::taken(merged, &self.variables.secrets, &unknown).map(|(root, mut unknown)| {
                    let merged = with_root(merged, root, merged.layers.clone());
                    // A broken reference is reported below.
                    let root =
                        key_references::resolve(&merged, &self.origins, &self.remote, &mut unknown, &mut Vec::new());
                    Tree { state: Arc::new(with_root(state, root, state.layers.clone())), unknown }
                });
            state.root = key_references::resolve(merged, &self.origins, &self.remote, &mut unknown, &mut self.findings);
            unknown_keys = findings_of_unknown_keys(state);
        }
        let mut audit = Audit {
            findings: self.findings,
            variables: self.variables,
            source_ids: self.origins.into_iter().map(|origin| origin.id).collect(),
            tree: state.filter(|_| self.is_complete).map(|state| Tree { state: Arc::new(state), unknown }),
            without_secrets,
        };
        audit.add(unknown_keys);
        audit
    }

    /// As in a load, the variables go after the files that come first.
    fn end_files(&mut self) {
        self.origins.extend(self.variables_id.take().map(|id| Origin::named(&id)));
        let outcome = self.loader.end_files(&self.environment);
        self.note(outcome);
    }

    fn add_layered(&mut self, base: &Path, names: Option<String>, interpolate: bool) -> Result<()> {
        self.add_required(&File::new(base, None), interpolate);
        let names = layered::layer_names(names.as_deref(), &self.environment)?;
        for name in &names {
            let exists = layered::files(base, name).iter().any(|file| self.add_optional(file, interpolate));
            if !exists && name != layered::LOCAL {
                let warning = self.note(layered::skipped_warning(base, name, &names));
                self.findings.extend(warning.as_deref().map(Finding::of_load_warning));
            }
        }
        Ok(())
    }

    fn add_required(&mut self, file: &File, interpolate: bool) {
        self.add_file(file, file.read(), interpolate);
    }

    /// Says whether the file exists.
    fn add_optional(&mut self, file: &File, interpolate: bool) -> bool {
        file.read_if_present().transpose().map(|bytes| self.add_file(file, bytes, interpolate)).is_some()
    }

    fn add_file(&mut self, file: &File, bytes: Result<Vec<u8>>, interpolate: bool) {
        let interpolate = interpolate && self.interpolates;
        let root = bytes.and_then(|bytes| Parsed::document(file, &bytes, interpolate).into_root(&self.environment));
        if let Ok(root) = &root {
            literals::lint(root, &file.origin, &self.masking, &mut self.findings);
        }
        self.add_root(&file.origin, root, References::all_if(interpolate));
    }

    fn add_root(&mut self, origin: &Origin, root: Result<Node>, kinds: References) {
        self.origins.push(origin.clone());
        let Some(mut root) = self.note(root) else { return };
        if kinds != References::None {
            let scanned = references::scan(
                &root,
                origin,
                kinds,
                &self.masking,
                &self.environment,
                &mut self.variables,
                &mut self.findings,
            );
            self.unknown.insert(origin.id.clone(), scanned.unknown);
            root = scanned.root;
        }
        let outcome = self.loader.add_tree(&origin.id, root.value, kinds == References::All, &self.environment);
        self.note(outcome);
    }

    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            self.findings.extend(Finding::of_error(error));
            self.is_complete = false;
        }
        outcome.ok()
    }

    /// The loader knows a tree by its id alone, and messages call a file by its path.
    fn relabelled(&self, state: &State) -> State {
        let relabel = |layer: &Arc<Layer>| {
            let origin = self.origins.iter().find(|origin| origin.id == layer.origin.id).unwrap_or(&layer.origin);
            Arc::new(Layer::new(origin.clone(), layer.root.clone()))
        };
        with_root(state, state.root.clone(), state.layers.iter().map(relabel).collect())
    }
}

/// A state that is read by the same rules as `state`.
fn with_root(state: &State, root: Node, layers: Vec<Arc<Layer>>) -> State {
    State {
        loose: state.loose.clone(),
        masking: state.masking.clone(),
        settings: state.settings.clone(),
        env_files: state.env_files.clone(),
        ..State::new(root, layers)
    }
}
