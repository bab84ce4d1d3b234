//! Where tokens are kept: a file, or etcd, where all of a store's servers find the same ones.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use dagstack_config::{
    Value,
    store::{Registration, Result, Store, StoreError, StoreErrorCode, StoreOptions},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Token;

const FILE: &str = "tokens.json";
const ENTRY: &str = "tokens";

pub enum Book {
    File(PathBuf),
    Etcd(Store),
}

#[derive(Serialize, Deserialize)]
struct Page {
    tokens: Vec<Token>,
}

/// Given the tokens, or `None` if there has never been one, it says what to write, if anything.
type Change<'a> = &'a mut dyn FnMut(Option<Vec<Token>>) -> Result<Option<Vec<Token>>>;

impl Book {
    /// The one that belongs to a store, which was opened with `options`.
    pub fn of(store: &Store, options: StoreOptions) -> Result<Book> {
        match store.dot_folder() {
            Some(folder) => Ok(Book::File(folder.join(FILE))),
            None => options.annex().open().map(Book::Etcd),
        }
    }

    pub fn read(&self) -> Result<Vec<Token>> {
        let tokens = match self {
            Book::File(path) => read_file(path).map_err(|error| failure(path, &error))?,
            Book::Etcd(store) => read_entry(store)?.and_then(|(tokens, _)| tokens),
        };
        Ok(tokens.unwrap_or_default())
    }

    /// No other change comes between the reading and the writing. `change` may be called again.
    pub fn change(&self, change: Change<'_>) -> Result<()> {
        match self {
            Book::File(path) => {
                let failure = |error| failure(path, &error);
                let _lock = lock(path).map_err(failure)?;
                let changed = change(read_file(path).map_err(failure)?)?;
                changed.map_or(Ok(()), |tokens| write_file(path, &Page { tokens }).map_err(failure))
            }
            Book::Etcd(store) => loop {
                let Some((tokens, revision)) = read_entry(store)? else {
                    store.declare(ENTRY, Registration::new(json!({}), "Tokens", ""))?;
                    continue;
                };
                let Some(tokens) = change(tokens)? else { return Ok(()) };
                match store.set_if(ENTRY, json!(Page { tokens }), revision) {
                    Err(error) if error.code == StoreErrorCode::Conflict => {}
                    written => return written.map(drop),
                }
            },
        }
    }
}

fn read_entry(store: &Store) -> Result<Option<(Option<Vec<Token>>, u64)>> {
    let entry = match store.entry(ENTRY) {
        Err(error) if error.code == StoreErrorCode::NotFound => return Ok(None),
        entry => entry?,
    };
    let page = (entry.value != Value::Null).then(|| serde_json::from_value::<Page>(json!(entry.value))).transpose();
    let page = page.map_err(|_| StoreError::new(StoreErrorCode::AdapterError, "the tokens in etcd are damaged"))?;
    Ok(Some((page.map(|page| page.tokens), entry.summary.revision)))
}

fn read_file(path: &Path) -> io::Result<Option<Vec<Token>>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    // serde's message could quote a secret, if this is the wrong file.
    let damaged =
        |error: serde_json::Error| io::Error::other(format!("it is not a list of tokens, at line {}", error.line()));
    Ok(Some(serde_json::from_slice::<Page>(&bytes).map_err(damaged)?.tokens))
}

/// The folder is what is locked, as the file is replaced and the folder may be read-only.
fn lock(path: &Path) -> io::Result<File> {
    let folder = File::open(folder_of(path))?;
    folder.lock().map(|()| folder)
}

fn write_file(path: &Path, page: &Page) -> io::Result<()> {
    let path = &if path.is_symlink() { path.canonicalize()? } else { path.into() };
    // It is made with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    // A token that root creates must not lock the server's user out of the file.
    #[cfg(unix)]
    if let Ok(owner) = path.metadata().or_else(|_| folder_of(path).metadata()) {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file.as_file(), Some(owner.uid()), Some(owner.gid()));
    }
    writeln!(file, "{}", serde_json::to_string_pretty(page)?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn failure(path: &Path, error: &io::Error) -> StoreError {
    StoreError::new(StoreErrorCode::AdapterError, format!("the tokens in {}: {error}", path.display()))
}
