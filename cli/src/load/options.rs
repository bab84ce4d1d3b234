//! The options that every command takes, from its arguments and the project file.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use clap::{Args, ValueHint};
use dagstack_config::{inspect::Secrets, schema::Schema};

use crate::{
    outcome::{CommandError, Outcome},
    project::{self, CheckOptions, Project},
    schema_file,
};

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// One file is read with its local and environment layers; several are read exactly, lowest first
    /// [default: app-config.yaml]
    #[arg(short, long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) config: Vec<PathBuf>,

    /// The environment, or several with commas between [default: $DAGSTACK_ENV]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub env: Option<String>,

    /// Let variables that start with this override keys, as APP_DB_PORT does db.port
    #[arg(long, global = true, value_name = "PREFIX")]
    pub(super) env_prefix: Option<String>,

    /// Take the variables that are not set from this .env file, if it exists. Repeatable; a later one wins
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) env_file: Vec<PathBuf>,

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
    pub(super) source: Vec<String>,

    /// Override a key above every source, as the application's argument --KEY=VALUE would. Repeatable
    #[arg(long = "set", global = true, value_name = "KEY=VALUE")]
    pub(super) overrides: Vec<String>,

    /// Where ${secret:file:NAME} finds its files
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) secrets_dir: Option<PathBuf>,

    /// Answer references from a cloud, with its usual credentials: aws, awsssm, gcp or azure, then any options, as in
    /// aws#region=eu-west-1. Repeatable
    #[arg(long, global = true, value_name = "SCHEME")]
    pub(super) secret_source: Vec<String>,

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
    pub(super) default_file: Option<PathBuf>,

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
        let (has_schema, has_env_file) = (self.schema_file().is_some(), !self.env_file.is_empty());
        dagstack_engine::live::Options::prefix(self.env_prefix.as_deref(), has_schema, has_env_file)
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
            ("--set", !self.overrides.is_empty()),
        ];
        options.into_iter().find(|(_, is_given)| *is_given).map(|(name, _)| name)
    }

    /// What `--set` gave, as an application's arguments.
    pub(super) fn arguments(&self) -> Outcome<Vec<String>> {
        let argument = |text: &String| match text.contains('=') {
            true => Ok(format!("--{text}")),
            false => Err(CommandError::Usage("--set takes KEY=VALUE".into())),
        };
        self.overrides.iter().map(argument).collect()
    }

    pub fn has_remote_source(&self) -> bool {
        !self.source.is_empty()
    }
}
