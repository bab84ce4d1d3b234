//! A source as a user would write one. The runner changes its content.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

use dagstack_config::{Result, Source, Value, host};
use serde_json::{Value as Json, json};

use crate::locked;

/// A tree, or the message to fail with.
pub type Content = Result<Value, String>;

#[derive(Clone)]
pub struct Custom(Arc<Shared>);

struct Shared {
    id: String,
    interpolate: bool,
    can_watch: bool,
    content: Mutex<Content>,
    changed: OnceLock<Box<dyn Fn() + Send + Sync>>,
    watches: AtomicUsize,
    closes: AtomicUsize,
}

impl Custom {
    pub fn new(id: String, content: Content, interpolate: bool, can_watch: bool) -> Custom {
        let (changed, watches, closes) = Default::default();
        Custom(Arc::new(Shared { id, interpolate, can_watch, content: Mutex::new(content), changed, watches, closes }))
    }

    pub fn change(&self, content: Content, push: bool) {
        *locked(&self.0.content) = content;
        if let Some(changed) = self.0.changed.get().filter(|_| push) {
            changed();
        }
    }

    pub fn calls(&self) -> Json {
        json!({"watch": self.0.watches.load(SeqCst), "close": self.0.closes.load(SeqCst)})
    }
}

impl Source for Custom {
    fn id(&self) -> String {
        self.0.id.clone()
    }

    fn load(&self) -> Result<Value> {
        // A Rust source can only give the library's error: this is the one that bindings make.
        locked(&self.0.content).clone().map_err(|message| host::Loader::source_failed(&self.0.id, &message))
    }

    fn interpolate(&self) -> bool {
        self.0.interpolate
    }

    fn can_watch(&self) -> bool {
        self.0.can_watch
    }

    fn watch(&self, changed: Box<dyn Fn() + Send + Sync>) -> Result<()> {
        self.0.watches.fetch_add(1, SeqCst);
        self.0.changed.get_or_init(|| changed);
        Ok(())
    }

    fn close(&self) {
        self.0.closes.fetch_add(1, SeqCst);
    }
}
