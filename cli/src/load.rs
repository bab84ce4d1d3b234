//! The options that every command takes, and the sources that they name.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use clap::{Args, ValueHint};
use dagstack_config::{
    Config, ConfigBuilder, Environment, FileSecretSource, ProcessEnvironment, Reader, Reason, SecretBackend,
    SecretSpec,
    audit::{self, Audit, Code, Finding, Lint},
    inspect::{Inspector, Secrets},
    schema::Schema,
    source_from_url,
};
use dagstack_engine::{
    live::{Loaded, Loader, Options},
    source::SourceSpec,
};
use dagstack_values::local::env_file::EnvFiles;
use serde_json::json;

use crate::{
    diagnostics, json,
    outcome::{CommandError, Outcome},
    project::{self, CheckOptions, Project},
    schema_file,
    screen::Screen,
};

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// One file is read with its local and environment layers; several are read exactly, lowest first
    /// [default: app-config.yaml]
    #[arg(short, long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Vec<PathBuf>,

    /// The environment, or several with commas between [default: $DAGSTACK_ENV]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub env: Option<String>,

    /// Let variables that start with this override keys, as APP_DB_PORT does db.port
    #[arg(long, global = true, value_name = "PREFIX")]
    env_prefix: Option<String>,

    /// Take the variables that are not set from this .env file, if it exists. Repeatable; a later one wins
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    env_file: Vec<PathBuf>,

    /// A JSON Schema: its defaults apply, variables find its fields, and its secrets are hidden. With PATH=, check
    /// validates that section against it. Repeatable
    // `store register` has an option of this name too, whose type must be the same.
    #[arg(long, global = true, value_name = "[PATH=]FILE", value_hint = ValueHint::FilePath)]
    schema: Vec<PathBuf>,

    /// The file that holds these options [default: the nearest dagstack.toml]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    project: Option<PathBuf>,

    /// Read no dagstack.toml
    #[arg(long, global = true, conflicts_with = "project")]
    no_project: bool,

    /// Add a remote source above the files and the variables, such as etcd://host:2379/app. Repeatable
    #[arg(long, global = true, value_name = "URL", value_hint = ValueHint::Url)]
    source: Vec<String>,

    /// Where ${secret:file:NAME} finds its files
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    secrets_dir: Option<PathBuf>,

    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,

    /// Hide this key too: a name or a dotted path, in which * is any one key. Repeatable
    #[arg(long = "mask", global = true, value_name = "KEY", value_delimiter = ',')]
    pub masked_keys: Vec<String>,

    /// Show secrets
    #[arg(long, global = true)]
    reveal: bool,

    /// The file to read without `--config`. A project may say that there is none.
    #[arg(skip = Some(PathBuf::from(project::DEFAULT_CONFIG)))]
    default_file: Option<PathBuf>,

    /// As it was before the project file filled in the others.
    #[arg(skip)]
    typed_source_option: Option<&'static str>,

    #[arg(skip)]
    compiled_schema: OnceLock<Schema>,

    #[arg(skip)]
    pub check: CheckOptions,
}

/// For the commands that can do without some values.
#[derive(Args)]
pub struct Unset {
    /// Go on without the variables that are not set; their references stand in for their values
    #[arg(long)]
    pub allow_unset: bool,
}

/// The audit of one environment; the name is empty unless there are several.
pub struct Audited {
    pub name: String,
    pub audit: Audit,
}

impl Shared {
    /// Takes from the project file each option that was not given.
    pub fn read_project(&mut self, is_wanted: bool) -> Outcome<()> {
        self.typed_source_option = self.source_option();
        let found = || if self.no_project || !is_wanted { None } else { Project::find() };
        let Some(file) = self.project.clone().or_else(found) else { return Ok(()) };
        let project = Project::read(&file)?;
        self.default_file = project.files.is_none().then(|| project.folder.join(project::DEFAULT_CONFIG));
        if self.config.is_empty() {
            self.config = project.files.unwrap_or_default().0;
        }
        if self.schema_file().is_none() {
            self.schema.extend(project.schema);
        }
        if self.env_file.is_empty() {
            self.env_file = project.env_file.0;
        }
        self.env_prefix = self.env_prefix.take().or(project.env_prefix);
        self.secrets_dir = self.secrets_dir.take().or(project.secrets_dir);
        self.masked_keys.extend(project.mask);
        self.check = project.check;
        Ok(())
    }

    /// Each `--schema`, as a section's path and a file. The empty path is the whole configuration.
    pub fn schema_files(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.schema.iter().map(|argument| {
            let parts = argument.to_str().and_then(|text| text.split_once('=')).filter(|_| !argument.exists());
            parts.map_or(("", argument.as_path()), |(path, file)| (path, Path::new(file)))
        })
    }

    /// The schema of the whole configuration.
    pub fn schema_file(&self) -> Option<&Path> {
        self.schema_files().find(|(path, _)| path.is_empty()).map(|(_, file)| file)
    }

    pub fn schema(&self) -> Outcome<Option<&Schema>> {
        let Some(file) = self.schema_file() else { return Ok(None) };
        if self.compiled_schema.get().is_none() {
            let _ = self.compiled_schema.set(schema_file::read(file)?);
        }
        Ok(self.compiled_schema.get())
    }

    /// For a command that would otherwise seem to have applied such a schema.
    pub fn refuse_section_schemas(&self) -> Outcome<()> {
        match self.schema_files().find(|(path, _)| !path.is_empty()) {
            Some(_) => {
                Err(CommandError::Usage("only check takes the schema of a section, as in --schema PATH=FILE".into()))
            }
            None => Ok(()),
        }
    }

    pub fn env_prefix(&self) -> Option<&str> {
        self.env_prefix.as_deref()
    }

    pub fn secrets(&self) -> Secrets {
        if self.reveal { Secrets::Revealed } else { Secrets::Masked }
    }

    /// For a command that reads no configuration, where `--env production` would seem to choose a store.
    pub fn refuse_sources(&self) -> Outcome<()> {
        match self.typed_source_option {
            Some(name) => {
                Err(CommandError::Usage(format!("{name} has no effect on a store; --store says which to use")))
            }
            None => Ok(()),
        }
    }

    /// The first option that chooses a configuration.
    fn source_option(&self) -> Option<&'static str> {
        let options = [
            ("--config", !self.config.is_empty()),
            ("--env", self.env.is_some()),
            ("--env-prefix", self.env_prefix.is_some()),
            ("--env-file", !self.env_file.is_empty()),
            ("--source", !self.source.is_empty()),
        ];
        options.into_iter().find(|(_, is_given)| *is_given).map(|(name, _)| name)
    }

    pub fn has_remote_source(&self) -> bool {
        !self.source.is_empty()
    }

    /// For the credentials that are needed before the load. That reports a faulty file, and alone reads a pipe.
    fn variables(&self) -> impl Environment {
        let files: Vec<_> = self.env_file.iter().filter(|path| path.is_file()).cloned().collect();
        EnvFiles::read(&files, &ProcessEnvironment).unwrap_or_default().below(&ProcessEnvironment)
    }

    /// None of them makes a request until a reference needs it.
    pub fn secret_sources(&self) -> Outcome<Vec<SecretBackend>> {
        let files = self.secrets_dir.iter().map(|root| SecretSpec::File(FileSecretSource::new(root)));
        // VAULT_ADDR may be set for another tool, with no login, and most configurations do not need Vault.
        let variables = self.variables();
        let has_login =
            ["VAULT_TOKEN", "VAULT_ROLE_ID"].iter().filter_map(|name| variables.get(name)).any(|set| !set.is_empty());
        let vault = if has_login { SecretSpec::vault_from(&variables)? } else { None };
        Ok(files.chain(vault).map(SecretBackend::new).collect::<Result<_, _>>()?)
    }

    /// Loads as the application does, and prints the warnings.
    pub fn load(&self, env: Option<&str>, options: Options) -> Outcome<Loaded> {
        let mut loader = Loader::with_options(Options {
            masked_keys: self.masked_keys.clone(),
            schema: self.schema()?.map(Schema::shape),
            env_prefix: self.env_prefix.clone(),
            env_file: self.env_file.clone(),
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
        let builder = self.env_file.iter().fold(builder, ConfigBuilder::env_file);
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
                Some(file) if self.can_do_without_files() && env.is_none() && !file.exists() => Vec::new(),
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
            || !self.env_file.is_empty()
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
