//! The steps of a scenario that the runner takes itself, on the case's files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::server::{Routes, Server};

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Action {
    Write { write: PathBuf, text: String },
    BeginWrite { begin_write: PathBuf, text: String },
    FinishWrite { finish_write: String },
    Rename { rename: PathBuf, to: PathBuf },
    Remove { remove: PathBuf },
    Symlink { symlink: PathBuf, to: PathBuf },
    Holds { holds: PathBuf, text: String },
    Serve { serve: Routes },
    Pause { pause_ms: u64 },
}

impl Action {
    pub const NAMES: [&str; 9] =
        ["write", "begin_write", "finish_write", "rename", "remove", "symlink", "holds", "serve", "pause_ms"];

    /// `unfinished` is the file that `begin_write` left open.
    pub fn take(&self, folder: &Path, server: Option<&Server>, unfinished: &mut Option<File>) -> Result<()> {
        match self {
            Action::Write { write, text } => drop(start_writing(&folder.join(write), text)?),
            Action::BeginWrite { begin_write, text } => {
                *unfinished = Some(start_writing(&folder.join(begin_write), text)?);
            }
            Action::FinishWrite { finish_write } => {
                unfinished.take().context("no write was begun")?.write_all(finish_write.as_bytes())?;
            }
            Action::Rename { rename, to } => fs::rename(folder.join(rename), folder.join(to))?,
            Action::Remove { remove } if folder.join(remove).is_dir() => fs::remove_dir_all(folder.join(remove))?,
            Action::Remove { remove } => fs::remove_file(folder.join(remove))?,
            Action::Symlink { symlink, to } => {
                let (link, staged) = (folder.join(symlink), folder.join(symlink).with_added_extension("staged"));
                std::os::unix::fs::symlink(to, &staged)?;
                fs::rename(staged, link)?;
            }
            Action::Holds { holds, text } => {
                let found = fs::read_to_string(folder.join(holds))?.replace(&format!("{}/", folder.display()), "");
                ensure!(found == *text, "the file holds {found:?}");
            }
            Action::Serve { serve } => server.context("the case has no server")?.serve(serve.clone()),
            Action::Pause { pause_ms } => thread::sleep(Duration::from_millis(*pause_ms)),
        }
        Ok(())
    }
}

fn start_writing(path: &Path, text: &str) -> Result<File> {
    fs::create_dir_all(path.parent().context("a file has a folder")?)?;
    let mut file = File::create(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}
