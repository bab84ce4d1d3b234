//! Finds the backend that a location names, and starts what the options ask for.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use dagstack_engine::{
    source::check_times,
    task::{Task, Worker},
};
use dagstack_values::{Environment, ProcessEnvironment, mask::Masking};

use super::{Shared, Store};
use crate::{
    Result, StoreError, StoreOptions,
    backend::Backend,
    bootstrap::Bootstrap,
    client::Client,
    conductor::Conductor,
    directory::Directory,
    etcd::EtcdStorage,
    expiry,
    queue::Warnings,
    reading::{ReaderState, Variables},
    registry::Registry,
    reporting::{Reporter, Reporting},
    storage::Storage,
};

const DEFAULT_LOCATION: &str = "./config";

impl StoreOptions {
    /// Opens it, with the variables of the process.
    pub fn open(self) -> Result<Store> {
        self.open_with(ProcessEnvironment)
    }

    /// Opens it, with these variables.
    pub fn open_with(self, environment: impl Environment + Send + Sync + 'static) -> Result<Store> {
        Store::new(self, Arc::new(environment))
    }
}

impl Store {
    fn new(options: StoreOptions, environment: Variables) -> Result<Store> {
        let masking = Masking::new(&options.masked_keys)?;
        let reporting = Reporting::of(&options)?;
        let warnings = Warnings::new(options.queue_warnings);
        let bootstrap = options
            .bootstrap
            .as_deref()
            .map(|path| Bootstrap::read(path, &*environment))
            .transpose()?
            .unwrap_or_default();
        let location = options.location.as_ref().map(|location| location.0.as_str()).or(bootstrap.location.as_deref());
        let location = &*location.unwrap_or(DEFAULT_LOCATION).to_owned();
        let bootstrap = if options.is_token_store { Bootstrap::default() } else { bootstrap };
        let ttl = seconds("ttl_seconds", options.ttl_seconds.or(bootstrap.ttl_seconds))?.filter(|ttl| !ttl.is_zero());
        let timeout = seconds("timeout", options.timeout)?;
        timeout.map_or(Ok(()), |timeout| check_times(timeout, None))?;

        let mut workers: Vec<Worker> =
            options.secret_sources.iter().filter_map(|backend| backend.0.clone().lease()).collect();
        let mut conductor = None;
        let mut stored = |storage: Arc<dyn Storage>| -> Result<Arc<dyn Backend>> {
            if let Some(ttl) = ttl {
                let (storage, warnings) = (storage.clone(), warnings.clone());
                let sweeper =
                    Task::spawn("dagstack-expiry", move |signal| expiry::sweep(&storage, ttl, &warnings, signal));
                workers.push(Box::new(sweeper.map_err(StoreError::adapter)?));
            }
            let registry = Arc::new(Registry(storage));
            conductor = Some(Conductor::new(registry.clone(), warnings.clone()));
            Ok(registry)
        };
        let mut directory = None;
        let (location, backend) = match location.split_once("://").map(|(scheme, _)| scheme) {
            None => {
                let opened = Arc::new(Directory::open(Path::new(location), warnings.clone())?);
                (location.into(), stored(directory.insert(opened).clone())?)
            }
            Some("etcd" | "etcd+http" | "etcd+https") => {
                let storage = EtcdStorage::open(location, &options, timeout, &*environment)?;
                (storage.location(), stored(Arc::new(storage))?)
            }
            Some("http" | "https") if ttl.is_some() => {
                return Err(StoreError::adapter("ttl_seconds is set on the server, not on its client"));
            }
            Some("http" | "https") => {
                let client = Client::new(location, &options, timeout)?;
                (client.location(), Arc::new(client) as Arc<dyn Backend>)
            }
            Some(_) => {
                return Err(StoreError::adapter(
                    "a store's location is a directory, or starts with etcd://, http:// or https://",
                ));
            }
        };

        let secrets = (options.secrets || !options.secret_sources.is_empty()).then_some(options.secret_sources);
        let reading = Arc::new(ReaderState::new(&options.variables, secrets, warnings.clone()));
        reading.allow(&bootstrap.variables);
        bootstrap.retire_stored_blocks(&*backend, &location, &warnings);
        let user = || ["USER", "USERNAME"].into_iter().find_map(|name| String::from_utf8(environment.get(name)?).ok());
        let author = options.author.or_else(user).unwrap_or_else(|| "unknown".into());
        let (dispatcher, is_closed) = Default::default();
        let shared = Shared {
            location,
            reporter: Reporter::new(reporting, backend.clone(), reading.clone(), warnings.clone()),
            backend,
            directory,
            conductor,
            reading,
            seeds: bootstrap.seeds,
            masking,
            warnings,
            dispatcher,
            workers: Mutex::new(workers),
            is_closed,
        };
        Ok(Store { shared: Arc::new(shared), environment, author: author.into() })
    }
}

fn seconds(name: &str, seconds: Option<f64>) -> Result<Option<Duration>> {
    seconds
        .map(Duration::try_from_secs_f64)
        .transpose()
        .map_err(|_| StoreError::adapter(format!("{name} must be a number of seconds, not below zero")))
}
