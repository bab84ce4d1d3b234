//! Turns sources into layers, and layers into a reader.

use std::{path::Path, sync::Arc};

use crate::{
    Environment, Error, Reader, Reason, Result, Value,
    layer::{Layer, Origin},
    mask,
    problem::Problems,
    source::{SourceSpec, file::File, layered},
    state::State,
    substitute::substitute,
    tree::Node,
};

/// Takes sources one by one, lowest priority first. The host loads its own and hands over their trees.
#[derive(Default)]
pub struct Loader {
    layers: Vec<Arc<Layer>>,
    unresolved: Problems,
    warnings: Vec<String>,
}

/// A finished load.
pub struct Loaded {
    /// Reads the merged layers.
    pub reader: Reader,
    /// For the host to log.
    pub warnings: Vec<String>,
}

impl Loader {
    /// A loader with no layers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a built-in source.
    pub fn add(&mut self, spec: &SourceSpec, environment: &dyn Environment) -> Result<()> {
        match spec {
            SourceSpec::File { path, format, interpolate } => {
                let file = File::new(path, *format);
                self.add_file(&file.read()?, file, *interpolate, environment)
            }
            SourceSpec::Layered { path, dagstack_env, interpolate } => {
                let names = layered::layer_names(dagstack_env.as_deref(), environment)?;
                let base = File::new(path, None);
                self.add_file(&base.read()?, base, *interpolate, environment)?;
                names.iter().try_for_each(|name| self.add_optional(path, name, *interpolate, environment))
            }
        }
    }

    /// Adds a tree from memory or from a user's source.
    pub fn add_tree(
        &mut self,
        id: impl AsRef<str>,
        tree: Value,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        let origin = Origin::named(id.as_ref());
        self.add_layer(origin.accept(tree)?, origin, interpolate, environment)
    }

    /// The error for a user's source that failed with something other than a configuration error.
    pub fn source_failed(id: impl AsRef<str>, message: &str) -> Error {
        let message = format!("the source failed: {}", mask::mask_text(message));
        Origin::named(id.as_ref()).fault(Reason::SourceUnavailable, message)
    }

    /// Merges the layers.
    ///
    /// # Errors
    /// `env_unresolved`, listing the unset variables of every layer.
    pub fn finish(self) -> Result<Loaded> {
        self.unresolved.into_result()?;
        Ok(Loaded { reader: Reader::new(Arc::new(State::new(self.layers))), warnings: self.warnings })
    }

    fn add_optional(
        &mut self,
        base: &Path,
        name: &str,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        for path in layered::candidates(base, name) {
            let file = File::new(&path, None);
            if let Some(bytes) = file.read_if_present()? {
                return self.add_file(&bytes, file, interpolate, environment);
            }
        }
        if name != layered::LOCAL {
            self.warnings.push(layered::skipped_warning(base, name));
        }
        Ok(())
    }

    fn add_file(&mut self, bytes: &[u8], file: File, interpolate: bool, environment: &dyn Environment) -> Result<()> {
        self.add_layer(file.parse(bytes, interpolate)?, file.origin, interpolate, environment)
    }

    fn add_layer(
        &mut self,
        root: Node,
        origin: Origin,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        let root = if interpolate { substitute(&root, &origin, environment, &mut self.unresolved)? } else { root };
        self.layers.push(Arc::new(Layer { origin, root }));
        Ok(())
    }
}
