use std::{
    collections::HashMap,
    sync::{Arc, Condvar, Mutex},
    time::{Duration, Instant, SystemTime},
};

use dagstack_config::{Error, Reason, Result, SecretSource, SecretValue};

use super::live::eventually;

/// A user's secret source, which a test changes, stalls and inspects.
#[derive(Clone)]
pub struct Store {
    scheme: &'static str,
    shared: Arc<(Mutex<Contents>, Condvar)>,
}

#[derive(Default)]
struct Contents {
    values: HashMap<String, Option<String>>,
    lifetime: Option<Duration>,
    is_stalled: bool,
    calls: Vec<(String, Instant)>,
}

impl Store {
    pub fn new(scheme: &'static str, values: &[(&str, &str)]) -> Store {
        let store = Store { scheme, shared: Arc::default() };
        store.put(values);
        store
    }

    pub fn expiring_after(self, lifetime: Duration) -> Store {
        self.change(|contents| contents.lifetime = Some(lifetime));
        self
    }

    pub fn put(&self, values: &[(&str, &str)]) {
        let values = values.iter().map(|(path, value)| (path.to_string(), Some(value.to_string())));
        self.change(|contents| contents.values.extend(values));
    }

    pub fn fail(&self, path: &str) {
        self.change(|contents| drop(contents.values.insert(path.into(), None)));
    }

    /// Calls wait until it is called again with `false`.
    pub fn stall(&self, is_stalled: bool) {
        self.change(|contents| contents.is_stalled = is_stalled);
    }

    pub fn calls(&self, path: &str) -> Vec<Instant> {
        let contents = self.shared.0.lock().unwrap();
        contents.calls.iter().filter(|(asked, _)| asked == path).map(|(_, time)| *time).collect()
    }

    #[track_caller]
    pub fn await_calls(&self, path: &str, count: usize) {
        eventually("the source is asked", || self.calls(path).len() >= count);
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) {
        change(&mut self.shared.0.lock().unwrap());
        self.shared.1.notify_all();
    }
}

impl SecretSource for Store {
    fn scheme(&self) -> String {
        self.scheme.into()
    }

    fn resolve(&self, path: &str) -> Result<SecretValue> {
        self.change(|contents| contents.calls.push((path.into(), Instant::now())));
        let contents = self.shared.1.wait_while(self.shared.0.lock().unwrap(), |contents| contents.is_stalled).unwrap();
        let expires_at = contents.lifetime.map(|lifetime| SystemTime::now() + lifetime);
        match contents.values.get(path) {
            Some(Some(value)) => Ok(SecretValue::new(value.as_str()).expires_at(expires_at)),
            Some(None) => Err(Error::new(Reason::SecretBackendUnavailable, "", "it is down")),
            None => Err(Error::new(Reason::SecretUnresolved, "", "no such secret")),
        }
    }
}
