//! The options that say where a store is, and how to reach it.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use clap::{Args, ValueHint};
use dagstack_config::{
    Tls,
    store::{StoreError, StoreErrorCode, StoreOptions},
};
use dagstack_store::admin::AdminStore;

use crate::outcome::{CommandError, Outcome};

const DEFAULT: &str = "./config";

#[derive(Args)]
#[command(next_help_heading = "The store")]
pub struct Location {
    /// A directory, etcd://HOST:PORT[,HOST:PORT…][/PREFIX], or a server's URL [default: ./config]
    #[arg(long, global = true, value_name = "LOCATION", env = "DAGSTACK_STORE", hide_env_values = true)]
    store: Option<String>,

    /// A file that holds the token for a server [default: $DAGSTACK_STORE_TOKEN]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    token_file: Option<PathBuf>,

    /// Trust these certificates for the server or etcd
    #[arg(long, global = true, value_name = "FILE", env = "DAGSTACK_STORE_CA_FILE")]
    ca_file: Option<PathBuf>,

    /// A client certificate
    #[arg(long, global = true, value_name = "FILE", env = "DAGSTACK_STORE_CERT_FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,

    /// The client certificate's key
    #[arg(long, global = true, value_name = "FILE", env = "DAGSTACK_STORE_KEY_FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
}

impl Location {
    pub fn is_named(&self) -> bool {
        self.store.is_some()
    }

    /// For a command whose `--store` does not read the variable by itself.
    pub fn or_variable(self) -> Location {
        Location { store: self.store.or_else(|| variable("DAGSTACK_STORE")), ..self }
    }

    pub fn options(&self) -> Outcome<StoreOptions> {
        let mut tls = self.ca_file.iter().fold(Tls::new(), Tls::ca_file);
        if let (Some(cert), Some(key)) = (&self.cert_file, &self.key_file) {
            tls = tls.identity(cert, key);
        }
        // Neither a command nor a server runs the entries that it reads.
        let mut options =
            self.store.iter().fold(StoreOptions::default().tls(tls).report(false), StoreOptions::location);
        let token = match &self.token_file {
            Some(path) => Some(fs::read_to_string(path).map_err(|error| CommandError::unreadable(path, &error))?),
            None => variable("DAGSTACK_STORE_TOKEN"),
        };
        options = token.iter().map(|token| token.trim()).fold(options, StoreOptions::token);
        if let Some(user) = variable("ETCDCTL_USER") {
            options = match user.split_once(':') {
                Some((name, password)) => options.login(name, password),
                None => options.login(user, variable("ETCDCTL_PASSWORD").unwrap_or_default()),
            };
        }
        Ok(options)
    }

    /// Opening a directory creates it, which would hide a misspelt name.
    pub fn require_existing(&self) -> Outcome<()> {
        let location = self.store.as_deref().unwrap_or(DEFAULT);
        if location.contains("://") || Path::new(location).exists() {
            return Ok(());
        }
        let message = format!("there is no store in '{location}'; name one with --store or DAGSTACK_STORE");
        Err(StoreError::new(StoreErrorCode::NotFound, message).into())
    }
}

/// Whether the store is a client of a server.
pub fn is_client(store: &AdminStore) -> bool {
    store.dot_folder().is_none() && store.location().starts_with("http")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
