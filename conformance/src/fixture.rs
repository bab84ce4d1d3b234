//! The files that a case puts on disk.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Fixture {
    Text(String),
    /// Pieces, joined in order.
    Pieces(Vec<Piece>),
    Symlink {
        symlink: String,
    },
}

#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Piece {
    Text(String),
    Bytes {
        bytes: Vec<u8>,
    },
    Utf16Le {
        utf16le: String,
    },
    Utf16Be {
        utf16be: String,
    },
    /// `<i>` in the text counts from 0, and `<i+1>` from 1.
    Repeat {
        repeat: String,
        times: usize,
    },
}

impl Fixture {
    pub fn write(&self, path: &Path) -> Result<()> {
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        match self {
            Fixture::Text(text) => fs::write(path, text)?,
            Fixture::Pieces(pieces) => {
                fs::write(path, pieces.iter().map(Piece::bytes).collect::<Vec<_>>().concat())?;
            }
            Fixture::Symlink { symlink } => std::os::unix::fs::symlink(symlink, path)?,
        }
        Ok(())
    }
}

impl Piece {
    fn bytes(&self) -> Vec<u8> {
        match self {
            Piece::Text(text) => text.clone().into_bytes(),
            Piece::Bytes { bytes } => bytes.clone(),
            Piece::Utf16Le { utf16le } => utf16le.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Piece::Utf16Be { utf16be } => utf16be.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Piece::Repeat { repeat, times } if repeat.contains("<i") => {
                let numbered =
                    |index: usize| repeat.replace("<i>", &index.to_string()).replace("<i+1>", &(index + 1).to_string());
                (0..*times).map(numbered).collect::<String>().into_bytes()
            }
            Piece::Repeat { repeat, times } => repeat.repeat(*times).into_bytes(),
        }
    }
}
