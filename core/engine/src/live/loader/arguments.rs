//! The layer of a load's command-line arguments, and their help.

use dagstack_values::{
    Environment, Error, Result,
    layer::{ARGUMENTS_ID, Origin},
    local::arguments::{CommandLine, asks_for_help},
    mask::Masking,
    substitute::References,
    tree::Node,
};

use super::{Loader, stages::ARGUMENTS};
use crate::live::{
    candidate,
    layer_source::{Feed, LayerSource, Raw},
};

impl Loader {
    /// The error that carries the help, if that is asked for and a schema can give it before any source is read.
    pub fn early_help(&self) -> Option<Error> {
        let settings = self.plan.settings.as_ref().filter(|_| self.wants_help())?;
        let defaults = self.contents.first()?.root.as_ref().ok()?.as_ref()?;
        let masking = Masking::new(&[&self.options.masked_keys, settings.shape.secret_keys()].concat()).ok()?;
        Some(self.command_line(defaults, &masking).help())
    }

    pub(super) fn add_arguments(&mut self, environment: &dyn Environment) -> Result<()> {
        if self.options.args.is_empty() && self.options.parsed_args.is_empty() {
            return Ok(());
        }
        self.early_help().map_or(Ok(()), Err)?;
        // The keys are known even if some of their variables are not set.
        let unresolved = std::mem::take(&mut self.unresolved);
        while let Err(error) = self.restack() {
            self.recover(error, environment)?;
        }
        self.unresolved = unresolved;
        let (arguments, root) = self.command_line(&candidate::merged(&self.stack), &self.plan.masking).read()?;
        let layer_source =
            LayerSource { source: ARGUMENTS, feed: Feed::Arguments(arguments), references: References::None };
        self.push(layer_source, Raw::of(Origin::named(ARGUMENTS_ID), Ok(root)), environment)
    }

    fn wants_help(&self) -> bool {
        asks_for_help(&self.options.args)
    }

    fn command_line<'a>(&'a self, lower: &'a Node, masking: &'a Masking) -> CommandLine<'a> {
        CommandLine {
            words: &self.options.args,
            parsed: &self.options.parsed_args,
            program: self.options.program.as_deref(),
            lower,
            settings: self.plan.settings.as_deref(),
            exact: &self.plan.exact,
            masking,
        }
    }
}
