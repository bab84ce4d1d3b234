//! Follows a configuration's changes on the calling thread, which sees every version, in order.

use std::cell::RefCell;

use dagstack_config::{Environment, Error, ProcessEnvironment, Reader, Result, audit::Finding};
use dagstack_engine::live::{Engine, Host, Interest, Notice, SourceIndex, SubscriptionId};

const SUBSCRIPTION: SubscriptionId = 0;

pub type Validator<'a> = &'a dyn Fn(&Reader) -> Result<()>;

pub struct Follower<'a> {
    engine: Engine,
    validator: Validator<'a>,
    warnings: RefCell<Vec<String>>,
}

/// Something that the engine has logged.
pub enum Remark {
    Rejected(Vec<Finding>),
    Warning(Finding),
}

impl<'a> Follower<'a> {
    /// A change that `validator` refuses is rejected.
    pub fn start(engine: Engine, validator: Validator<'a>) -> Result<Self> {
        let follower = Follower { engine, validator, warnings: RefCell::default() };
        follower.engine.start(&follower);
        follower.engine.subscribe(SUBSCRIPTION, "", Interest::Section, &follower)?;
        Ok(follower)
    }

    /// Waits for a source to change, and applies or rejects that. `false` once the configuration is closed.
    pub fn advance(&self) -> bool {
        if !self.engine.wait() {
            return false;
        }
        self.engine.apply_watched(self);
        // The caller reads the current version, so the queued ones would only hold memory.
        while self.engine.next_event(SUBSCRIPTION).is_some() {}
        true
    }

    pub fn is_healthy(&self) -> bool {
        self.errors().is_empty()
    }

    /// Those since the last call.
    pub fn take_remarks(&self) -> Vec<Remark> {
        let errors = self.errors();
        // A rejection is logged once, as text. The status has the same error with its places.
        let remark = |warning: &String| match errors.iter().find(|error| warning.ends_with(error.details())) {
            Some(error) => Remark::Rejected(Finding::of_error(error)),
            None => Remark::Warning(Finding::of_load_warning(warning)),
        };
        self.warnings.take().iter().map(remark).collect()
    }

    fn errors(&self) -> Vec<Error> {
        self.engine.status().into_iter().filter_map(|status| status.last_error).collect()
    }
}

impl Host for Follower<'_> {
    fn environment(&self, _: SourceIndex) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn validate(&self, _: SubscriptionId, candidate: &Reader) -> Result<()> {
        (self.validator)(candidate)
    }

    fn notify(&self, notice: Notice) {
        if let Notice::Warning(warning) = notice {
            self.warnings.borrow_mut().push(warning);
        }
    }
}
