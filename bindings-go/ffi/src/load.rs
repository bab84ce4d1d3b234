//! The operations of a load that take more than a line.

use dagstack_config::Result;
use dagstack_config::host::{Loader, SourceSpec, source_from_options};

use crate::call::Call;
use crate::host::EngineHost;
use crate::internal_error;
use crate::object::{Object, Slot, variant};
use crate::wire::Output;

impl<'a> Call<'a> {
    pub fn loader(&self) -> Result<&'a Slot<Loader>> {
        variant!(self.subject, Loader)
    }

    pub fn source(&mut self) -> Result<SourceSpec> {
        match self.other {
            Some(Object::Backend(vault)) => {
                Ok(SourceSpec::from(vault.layer(self.input.path()?).at(self.input.path()?)))
            }
            Some(Object::Store(store)) => self.store_source(store),
            _ => self.described_with(source_from_options),
        }
    }

    pub fn add_tree(&mut self) -> Result<()> {
        let (environment, id) = (self.caller.environment(self.input.count()?), self.input.label()?);
        let (interpolate, is_watchable, is_memory) = (self.input.flag()?, self.input.flag()?, self.input.flag()?);
        let tree = self.tree()?;
        self.loader()?.with(|loader| {
            if is_memory {
                return loader.add_memory(&id, tree, interpolate, &environment);
            }
            loader.add_tree(&id, tree, interpolate, &environment)?;
            if is_watchable {
                loader.mark_watchable();
            }
            Ok(())
        })
    }

    pub fn finish_load(&mut self, out: &mut Output) -> Result<Object> {
        let (sources, loader) = (self.input.count()?, self.loader()?.take()?);
        if sources != loader.sources() {
            return Err(internal_error("a wrong count of sources"));
        }
        let mut loaded = loader.finish_with(&EngineHost::new(self.caller, sources))?;
        loaded.warnings.extend(loaded.engine.write_caches());
        out.texts(&loaded.warnings);
        Ok(Object::Engine((loaded.engine, sources)))
    }
}
