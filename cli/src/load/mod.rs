//! Loads and audits the configuration that the shared options name.

mod options;

use std::path::{Path, PathBuf};

use dagstack_config::{
    Config, ConfigBuilder, Environment, FileSecretSource, KubernetesSecretSource, ProcessEnvironment, Reader, Reason,
    SecretBackend, SecretSpec,
    audit::{self, Audit, Code, Finding, Lint},
    inspect::Inspector,
    schema::Schema,
    source_from_url,
};
use dagstack_engine::{
    live::{Loaded, Loader, Options},
    source::SourceSpec,
};
use dagstack_remote::named_secret_source;
use dagstack_values::local::layered;
use serde_json::json;

pub use self::options::{Shared, Unset};
use crate::{
    diagnostics, json,
    outcome::{CommandError, Outcome},
    screen::Screen,
};

/// The audit of one environment; the name is empty unless there are several.
pub struct Audited {
    pub name: String,
    pub audit: Audit,
}

impl Shared {
    /// For the credentials that are needed before the load. That reports a faulty file, and alone reads a pipe.
    fn variables(&self) -> impl Environment {
        let files: Vec<_> = self.env_file.iter().filter(|path| path.is_file()).cloned().collect();
        dagstack_sops::read_env_files(&files, &ProcessEnvironment).unwrap_or_default().below(&ProcessEnvironment)
    }

    /// None of them makes a request until a reference needs it.
    pub fn secret_sources(&self) -> Outcome<Vec<SecretBackend>> {
        let files = self.secrets_dir.iter().map(|root| SecretSpec::File(FileSecretSource::new(root)));
        // VAULT_ADDR may be set for another tool, with no login, and most configurations do not need Vault.
        let variables = self.variables();
        let has_login =
            ["VAULT_TOKEN", "VAULT_ROLE_ID"].iter().filter_map(|name| variables.get(name)).any(|set| !set.is_empty());
        let vault = SecretSpec::vault_from(&variables).and_then(|spec| spec.map(SecretBackend::new).transpose());
        let vault = if has_login { vault? } else { vault.unwrap_or_default() };
        // A faulty kubeconfig must not stop a command that needs no cluster.
        let cluster = SecretBackend::try_from(KubernetesSecretSource::new()).ok();
        // A cloud's credentials are looked for only on request, since the search ends at a metadata address.
        let clouds = self.secret_source.iter().map(|text| named_secret_source(text, &variables));
        let found = vault.into_iter().chain(cluster).map(Ok);
        Ok(files.map(SecretBackend::new).chain(found).chain(clouds).collect::<Result<_, _>>()?)
    }

    /// Loads as the application does, and prints the warnings.
    pub fn load(&self, env: Option<&str>, options: Options) -> Outcome<Loaded> {
        let mut loader = Loader::with_options(Options {
            masked_keys: self.masked_keys.clone(),
            schema: self.schema()?.map(Schema::shape),
            env_prefix: self.env_prefix.clone(),
            env_file: self.env_file.clone(),
            args: self.arguments()?,
            ..options
        });
        loader.add_env_files(&ProcessEnvironment)?;
        for backend in self.secret_sources()? {
            loader.add_secret_source(&backend)?;
        }
        for source in self.sources(env)? {
            if source.is_remote() {
                loader.end_files(&ProcessEnvironment)?;
            }
            loader.add(&source, &ProcessEnvironment)?;
        }
        let mut loaded = loader.finish()?;
        loaded.warnings.extend(loaded.engine.write_caches());
        self.warn(env, loaded.warnings.iter().map(|warning| Finding::of_load_warning(warning)));
        Ok(loaded)
    }

    pub fn inspect(&self, env: Option<&str>, unset: &Unset) -> Outcome<Inspector> {
        Ok(self.reader(env, unset)?.inspect(self.secrets()))
    }

    pub fn reader(&self, env: Option<&str>, unset: &Unset) -> Outcome<Reader> {
        if !unset.allow_unset {
            return Ok(self.load(env, Options::default())?.reader);
        }
        let audit = self.audit(env)?;
        match (audit.reader(), self.faults_but_unset(env, &audit)) {
            (Some(reader), faults) if faults.is_empty() => Ok(reader),
            (_, faults) => Err(CommandError::Configuration(faults)),
        }
    }

    /// The errors that no variable would mend. It prints what a load would log.
    pub fn faults_but_unset(&self, env: Option<&str>, audit: &Audit) -> Vec<Finding> {
        let findings = audit.findings().iter();
        self.warn(env, findings.clone().filter(|finding| finding.code == Code::Warning(Lint::LoadWarning)).cloned());
        findings.filter(|finding| finding.code.is_error() && !is_unset(finding)).cloned().collect()
    }

    /// Audits the chosen environment, or each one that has a file.
    pub fn audits(&self, all_envs: bool) -> Outcome<Vec<Audited>> {
        if !all_envs {
            return Ok(vec![Audited { name: String::new(), audit: self.audit(self.env.as_deref())? }]);
        }
        let mut names = match self.config.as_slice() {
            // These have no environments, and a hook or a project asks for all of them without knowing that.
            [] | [_, _, ..] if self.env.is_none() && self.default_file.is_none() => Vec::new(),
            _ => audit::environments(self.base_for_environments("--all-envs")?),
        };
        // A file such as `us-east` may only ever be applied together with another.
        let listed = &self.check.environments;
        names.retain(|name| !listed.iter().flat_map(|names| names.split(',')).any(|part| part.trim() == name));
        names.extend_from_slice(listed);
        if names.is_empty() {
            names.push(String::new());
        }
        names.into_iter().map(|name| Ok(Audited { audit: self.audit(Some(&name))?, name })).collect()
    }

    /// The local layer's file, and an audit of the environment `names` without it, as a deployment has it. `None` if
    /// there is no such file, or if `names` asks for it.
    pub fn audit_without_local(&self, names: &str) -> Outcome<Option<(String, Audit)>> {
        let mut sources = self.sources(Some(names))?;
        let Some(SourceSpec::Layered { path: base, .. }) = sources.first() else { return Ok(None) };
        let existing = |name: &str| layered::files(base, name).into_iter().find(|file| file.path.exists());
        let is_asked_for = names.split(',').any(|name| name.trim() == layered::LOCAL);
        let Some(local) = existing(layered::LOCAL).filter(|_| !is_asked_for) else { return Ok(None) };
        let names = layered::layer_names(Some(names), &ProcessEnvironment)?;
        let layers = names.iter().filter(|name| *name != layered::LOCAL).filter_map(|name| existing(name));
        // A label is the path as it was typed, which keeps the sources' ids.
        let paths = std::iter::once(base.clone()).chain(layers.map(|file| file.origin.label.into()));
        let files: Vec<_> = paths.map(|path| SourceSpec::File { path, format: None, interpolate: true }).collect();
        sources.splice(..1, files);
        Ok(Some((local.origin.label, self.audit_of(sources)?)))
    }

    /// For something that names the environments itself.
    pub fn base_for_environments(&self, chooser: &str) -> Outcome<&Path> {
        match self.config.as_slice() {
            _ if self.env.is_some() => Err(CommandError::Usage(format!("{chooser} cannot be used with --env"))),
            [] => self.default_file.as_deref().ok_or_else(|| no_file(chooser)),
            [base] => Ok(base),
            _ => Err(several_files(chooser)),
        }
    }

    fn audit(&self, env: Option<&str>) -> Outcome<Audit> {
        self.audit_of(self.sources(env)?)
    }

    pub fn audit_of(&self, sources: Vec<SourceSpec>) -> Outcome<Audit> {
        let builder = Config::builder().masked_keys(&self.masked_keys);
        let builder = self.schema()?.into_iter().fold(builder, ConfigBuilder::json_schema);
        let builder = self.env_prefix().into_iter().fold(builder, ConfigBuilder::env_prefix);
        let builder = self.env_file.iter().fold(builder, ConfigBuilder::env_file).args(self.arguments()?);
        Ok(sources.into_iter().fold(builder, ConfigBuilder::source).audit())
    }

    /// The files and then the remote sources, lowest priority first. The loader adds the defaults and the variables.
    pub fn sources(&self, env: Option<&str>) -> Outcome<Vec<SourceSpec>> {
        if env.is_some_and(|names| names.contains(['/', '\\'])) {
            return Err(CommandError::Usage("an environment is a name, such as 'production', and not a path".into()));
        }
        let names_environment = env.is_some_and(|names| !names.is_empty());
        let layered = |path| vec![SourceSpec::Layered { path, dagstack_env: env.map(Into::into), interpolate: true }];
        let mut sources = match self.config.as_slice() {
            [] => match &self.default_file {
                Some(file) if self.can_do_without_files() && !names_environment && !file.exists() => Vec::new(),
                Some(file) => layered(file.clone()),
                None if names_environment => return Err(no_file("--env")),
                None => Vec::new(),
            },
            [base] => layered(base.clone()),
            _ if names_environment => return Err(several_files("--env")),
            files => {
                let file = |path: &PathBuf| SourceSpec::File { path: path.clone(), format: None, interpolate: true };
                files.iter().map(file).collect()
            }
        };
        for (at, url) in self.source.iter().enumerate() {
            // By its number, as a URL may hold a password.
            let wrong = |error: dagstack_config::Error| {
                CommandError::Usage(format!("--source number {}: {}", at + 1, error.details()))
            };
            let source = source_from_url(url, &self.variables()).map_err(wrong)?;
            source.check().map_err(wrong)?;
            sources.push(source);
        }
        Ok(sources)
    }

    /// A schema alone does not count, or a check in the wrong folder would pass on its defaults.
    fn can_do_without_files(&self) -> bool {
        self.has_remote_source()
            || self.env_file.iter().any(|file| file.exists())
            || (self.schema_file().is_some() && self.env_prefix.is_some())
    }

    pub fn warn(&self, env: Option<&str>, warnings: impl Iterator<Item = Finding>) {
        let mut screen = Screen::stderr();
        for warning in warnings.map(|warning| as_typed(warning, env)) {
            if self.json {
                screen.json(&json!({"findings": [json::finding(&warning)]}));
            } else {
                diagnostics::write(&mut screen, &warning);
            }
        }
        // A lost warning must not stop the command.
        let _ = screen.flush();
    }
}

pub fn is_unset(finding: &Finding) -> bool {
    finding.code == Code::Error(Reason::EnvUnresolved)
}

/// The core blames `DAGSTACK_ENV` for an environment without a file, whoever named it.
pub fn as_typed(mut finding: Finding, env: Option<&str>) -> Finding {
    if let Some(rest) = finding.message.strip_prefix("DAGSTACK_ENV names").filter(|_| env.is_some()) {
        finding.message = format!("there is no environment{}", rest.replacen("', but ", "': ", 1));
    }
    finding
}

fn no_file(needer: &str) -> CommandError {
    CommandError::Usage(format!("{needer} needs a file, and the project has none"))
}

fn several_files(needer: &str) -> CommandError {
    CommandError::Usage(format!(
        "{needer} needs one --config file; several are read exactly, with no environment layers"
    ))
}
