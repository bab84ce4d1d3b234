//! Where tokens are kept: a file, or etcd, where all of a store's servers find the same ones.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use dagstack_config::{
    Value,
    store::{Registration, Result, StoreError, StoreErrorCode, StoreOptions},
};
use dagstack_store::admin::{AdminStore, token_store_options};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Token;

const FILE: &str = "tokens.json";
const ENTRY: &str = "tokens";

pub enum TokenStore {
    File(PathBuf),
    Etcd(AdminStore),
}

#[derive(Serialize, Deserialize)]
struct TokenList {
    tokens: Vec<Token>,
}

/// Given the tokens, or `None` if there has never been one, it says what to write, if anything.
type Change<'a> = &'a mut dyn FnMut(Option<Vec<Token>>) -> Result<Option<Vec<Token>>>;

impl TokenStore {
    /// The place where `store` keeps its tokens. `options` are those that it was opened with.
    pub fn of(store: &AdminStore, options: StoreOptions) -> Result<TokenStore> {
        match store.dot_folder() {
            Some(folder) => Ok(TokenStore::File(folder.join(FILE))),
            None => token_store_options(options).open().map(|store| TokenStore::Etcd(store.into())),
        }
    }

    pub fn read(&self) -> Result<Vec<Token>> {
        let tokens = match self {
            TokenStore::File(path) => read_file(path).map_err(|error| failure(path, &error))?,
            TokenStore::Etcd(store) => read_entry(store)?.and_then(|(tokens, _)| tokens),
        };
        Ok(tokens.unwrap_or_default())
    }

    /// Reads and rewrites the tokens in one atomic step. `change` is called again if another writer got in first.
    pub fn change(&self, change: Change<'_>) -> Result<()> {
        match self {
            TokenStore::File(path) => {
                let failure = |error| failure(path, &error);
                let _lock = lock(path).map_err(failure)?;
                let changed = change(read_file(path).map_err(failure)?)?;
                changed.map_or(Ok(()), |tokens| write_file(path, &TokenList { tokens }).map_err(failure))
            }
            TokenStore::Etcd(store) => loop {
                let Some((tokens, revision)) = read_entry(store)? else {
                    store.declare(ENTRY, Registration::new(json!({}), "Tokens", ""))?;
                    continue;
                };
                let Some(tokens) = change(tokens)? else { return Ok(()) };
                match store.set_if(ENTRY, json!(TokenList { tokens }), revision) {
                    Err(error) if error.code == StoreErrorCode::Conflict => {}
                    written => return written.map(drop),
                }
            },
        }
    }
}

fn read_entry(store: &AdminStore) -> Result<Option<(Option<Vec<Token>>, u64)>> {
    let entry = match store.entry(ENTRY) {
        Err(error) if error.code == StoreErrorCode::NotFound => return Ok(None),
        entry => entry?,
    };
    let list =
        (entry.value != Value::Null).then(|| serde_json::from_value::<TokenList>(json!(entry.value))).transpose();
    let list = list.map_err(|_| StoreError::new(StoreErrorCode::AdapterError, "the tokens in etcd are damaged"))?;
    Ok(Some((list.map(|list| list.tokens), entry.summary.revision)))
}

fn read_file(path: &Path) -> io::Result<Option<Vec<Token>>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    // serde's message could quote a secret, if this is the wrong file.
    let damaged =
        |error: serde_json::Error| io::Error::other(format!("it is not a list of tokens, at line {}", error.line()));
    Ok(Some(serde_json::from_slice::<TokenList>(&bytes).map_err(damaged)?.tokens))
}

/// The folder is what is locked, as the file is replaced and the folder may be read-only.
fn lock(path: &Path) -> io::Result<File> {
    let folder = File::open(folder_of(path))?;
    folder.lock().map(|()| folder)
}

fn write_file(path: &Path, list: &TokenList) -> io::Result<()> {
    let path = &if path.is_symlink() { path.canonicalize()? } else { path.into() };
    // It is made with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    // A token that root creates must not lock the server's user out of the file.
    #[cfg(unix)]
    if let Ok(owner) = path.metadata().or_else(|_| folder_of(path).metadata()) {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file.as_file(), Some(owner.uid()), Some(owner.gid()));
    }
    writeln!(file, "{}", serde_json::to_string_pretty(list)?)?;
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
