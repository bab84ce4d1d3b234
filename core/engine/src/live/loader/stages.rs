//! The layers that a load's options add, and their places in the stack. From the lowest, that is: the defaults, the
//! files, the variables, the other sources, the arguments, and the overlay.

use std::sync::Arc;

use dagstack_values::{
    Environment, Error, ProcessEnvironment, Result,
    finding::Finding,
    layer::Origin,
    local::{
        env_file::{EnvFile, EnvFiles},
        file::File,
        variables::Variables,
    },
    merge::merge,
    settings::{DEFAULTS_ID, Settings},
    substitute::References,
};

use super::Loader;
use crate::live::{
    SourceIndex, env_files,
    layer_source::{Content, Feed, LayerSource, Raw},
};

/// What the next source is.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Stage {
    #[default]
    Files,
    Sources,
    Ended,
}

/// The index of a layer that the options add. A host counts only the sources that it gives.
pub const fn own_layer(number: usize) -> SourceIndex {
    SourceIndex::MAX - number
}

/// Whether this index is one that the host does not know. Such a layer sees the variables of the whole load.
pub fn is_own_layer(source: SourceIndex) -> bool {
    source > SourceIndex::MAX / 2
}

const DEFAULTS: SourceIndex = own_layer(0);
const VARIABLES: SourceIndex = own_layer(1);
pub(super) const ARGUMENTS: SourceIndex = own_layer(2);
const ENV_FILES: SourceIndex = own_layer(3);

impl Loader {
    /// Reads the `.env` files that the options name. It must come before the first source.
    pub fn add_env_files(&mut self, environment: &dyn Environment) -> Result<()> {
        let mut first_error = None;
        self.read_env_files(environment, |_, error| first_error = first_error.take().or(error));
        first_error.map_or(Ok(()), Err)
    }

    /// The same for an audit, which goes on with what can be read. It gives the errors and the doubtful lines.
    pub fn audit_env_files(&mut self, environment: &dyn Environment) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.read_env_files(environment, |raw, error| {
            let text = raw.root.as_ref().ok().and_then(|text| text.value.as_str());
            findings.extend(error.iter().flat_map(Finding::of_error));
            findings.extend(EnvFile::doubts(&raw.origin, text.unwrap_or_default()));
        });
        findings
    }

    fn read_env_files(&mut self, environment: &dyn Environment, mut report: impl FnMut(&Raw, Option<Error>)) {
        let first = self.contents.len();
        for path in std::mem::take(&mut self.options.env_file) {
            let feed = Feed::EnvFile(File::of_variables(&path));
            let layer_source = LayerSource { source: ENV_FILES, feed, references: References::None };
            let mut content = Content::of_env_file(layer_source.read_file(&None), &self.env_files(), environment);
            if let Some(raw) = &content.reading {
                report(raw, std::mem::replace(&mut content.root, Ok(None)).err());
            }
            self.stage(layer_source, content);
            self.plan.env_files = first..self.contents.len();
        }
    }

    /// Those that have been read.
    pub fn env_files(&self) -> EnvFiles {
        env_files::among(self.contents[self.plan.env_files.clone()].iter())
    }

    pub(super) fn add_defaults(&mut self) {
        let options = &self.options;
        self.plan.settings = options.schema.clone().map(|shape| {
            let (env_prefix, strict_keys) = (options.env_prefix.clone(), options.strict_keys);
            Arc::new(Settings { shape, env_prefix, strict_keys, has_validator: options.validator.is_some() })
        });
        let origin = Origin::named(DEFAULTS_ID);
        let own = options.defaults.clone().map(|tree| origin.accept(tree));
        let root = match (&self.plan.settings, own) {
            (Some(settings), Some(own)) => own.map(|own| merge(settings.defaults(), &settings.fitted(own))),
            (Some(settings), None) => Ok(settings.defaults().clone()),
            (None, Some(own)) => own,
            (None, None) => return,
        };
        let feed = Feed::Tree { origin: origin.clone(), is_watchable: false, watch_has_failed: false.into() };
        let layer_source = LayerSource { source: DEFAULTS, feed, references: References::None };
        let content = Content::new(Raw::of(origin, root), &layer_source, &ProcessEnvironment);
        self.stage(layer_source, content);
    }

    /// Says that no more files follow, and adds the layers that go between the files and the other sources. Only the
    /// first call counts.
    pub fn end_files(&mut self, environment: &dyn Environment) -> Result<()> {
        if self.stage >= Stage::Sources {
            return Ok(());
        }
        self.stage = Stage::Sources;
        let Some(prefix) = &self.options.env_prefix else { return Ok(()) };
        let environment = &self.env_files().below(environment);
        let variables = Variables::of_load(prefix, self.options.schema.clone());
        let reading = Raw::of(variables.origin(), variables.read(environment));
        let feed = Feed::Variables(variables);
        self.push(LayerSource { source: VARIABLES, feed, references: References::None }, reading, environment)
    }

    /// Says that no more sources follow, and adds the layers that go above them. Only the first call counts.
    pub fn end_sources(&mut self, environment: &dyn Environment) -> Result<()> {
        if self.stage == Stage::Ended {
            return Ok(());
        }
        self.end_files(environment)?;
        self.stage = Stage::Ended;
        self.add_arguments(environment)
    }
}
