//! A file that a command reads.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::outcome::{CommandError, Outcome};

/// With its name for messages. `-` is standard input.
pub fn open(path: &Path) -> Outcome<(String, Box<dyn Read>)> {
    if path == "-" {
        return Ok(("stdin".into(), Box::new(io::stdin())));
    }
    let file = File::open(path).map_err(|error| CommandError::unreadable(path, &error))?;
    Ok((path.display().to_string(), Box::new(file)))
}
