//! The operations on a reader that take more than a line.

use dagstack_config::host::Section;
use dagstack_config::{FromValue, Reader, Result};

use crate::call::Call;
use crate::object::variant;

impl<'a> Call<'a> {
    pub fn reader(&self) -> Result<&'a Reader> {
        variant!(self.subject, Reader)
    }

    pub fn get<T: FromValue>(&mut self, write: impl FnOnce(T)) -> Result<()> {
        let (reader, path, optional) = (self.reader()?, self.input.path()?, self.input.flag()?);
        let found = if optional { reader.get_optional(path)? } else { Some(reader.get_as(path)?) };
        if let Some(value) = found {
            write(value);
        }
        Ok(())
    }

    pub fn section(&mut self) -> Result<Section> {
        self.reader()?.section(self.input.path()?, variant!(self.other, Shape)?)
    }
}
