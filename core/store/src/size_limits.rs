//! How large and how deep an entry may be.

use dagstack_values::{Value, limits};

use crate::{EntrySchema, Result, entry::ENTRY_BYTES, error::unfit, storage::Content};

/// JSON readers commonly stop at 128 levels, and a value is sent inside several more.
const DEPTH: usize = 64;
/// The limit for the name, description and metadata together, since every listing carries them.
const LABEL_BYTES: usize = 64 * 1024;

pub(super) fn check_size(id: &str, content: &Content, schema: Option<&EntrySchema>) -> Result<()> {
    let Content { name, description, metadata, value } = content;
    let labels = name.len() + description.len() + check_json(id, metadata)?;
    if labels > LABEL_BYTES {
        return Err(unfit(id, "has a name, description and metadata larger than the limit of 64 KiB"));
    }
    if labels + check_json(id, value)? + schema.map_or(0, |schema| schema.text().len()) > ENTRY_BYTES {
        return Err(unfit(id, "is larger, with its schema, than the limit of 1 MiB"));
    }
    Ok(())
}

/// Refuses a value that is too large, too deep or not JSON, and returns its size as JSON.
pub(super) fn check_json(id: &str, value: &Value) -> Result<usize> {
    fn is_finite(value: &Value) -> bool {
        !matches!(value, Value::Float(number) if !number.is_finite())
            && value.children().all(|child| is_finite(&child.value))
    }
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            if self.0 > ENTRY_BYTES { Err(std::io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes.len()) }
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    if !value.fits_at_depth(limits::DEPTH - DEPTH) {
        return Err(unfit(id, "is nested deeper than the limit of 64 levels"));
    }
    let mut size = Counter(0);
    dagstack_values::json::exact::to_writer(&mut size, value)
        .map_err(|_| unfit(id, "is larger than the limit of 1 MiB"))?;
    if is_finite(value) { Ok(size.0) } else { Err(unfit(id, "holds NaN or an infinity, which JSON cannot")) }
}
