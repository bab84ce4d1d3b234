//! What the core asks of the host, always on the thread that called it.

use std::time::{Duration, UNIX_EPOCH};
use std::{panic::resume_unwind, ptr};

use dagstack_config::host::{
    Host, Notice, SecretHost, SecretRequest, SourceIndex, SubscriptionId, secret_source_failed,
};
use dagstack_config::{Environment, Reader, Result, SecretValue};

use crate::object::{Object, variant};
use crate::wire::{Input, Output, Tag};
use crate::{Bytes, Callback};

/// A request to the host, noted as `object (arguments) -> answer`. The last six are the engine's notices.
#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Request {
    /// `(source, name) -> text`, or nothing if it is unset.
    Variable,
    /// `(source) -> texts`, or nothing if the variables cannot be listed.
    VariableNames,
    /// `reader (subscription) -> shape (path, issues)`, or nothing if the section is valid.
    Validate,
    /// `(a count of schemes and paths) -> ` for each: `String`, a value, a version and its expiry in microseconds
    /// since 1970, or zero; or `False` and an error; or `Unsupported` and the text of any other failure.
    Resolve,
    /// `(text)`
    Warning,
    Published,
    /// `(subscription)`
    Deliver,
    StartWaiting,
    WatchOwnSources,
    ResolveSecrets,
}

/// The host, for the length of one call.
#[derive(Clone, Copy)]
pub struct Caller {
    callback: Callback,
    context: usize,
}

impl Caller {
    /// # Safety
    /// `callback` can be called with `context` for as long as the result, or a copy of it, lives.
    pub unsafe fn new(callback: Callback, context: usize) -> Self {
        Self { callback, context }
    }

    pub fn environment(self, source: SourceIndex) -> HostEnvironment {
        HostEnvironment { caller: self, source }
    }

    /// `None` for an empty answer.
    fn ask<T>(
        self,
        request: Request,
        object: Option<&Object>,
        arguments: Output,
        read: impl FnOnce(Input, Option<&Object>) -> T,
    ) -> Option<T> {
        let arguments = arguments.into_bytes();
        let data = if arguments.is_empty() { ptr::null() } else { arguments.as_ptr() };
        let object = object.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: promised to `new`.
        let answer = unsafe { self.callback?(self.context, request, object, Bytes { data, len: arguments.len() }) };
        if answer.panicked {
            // To go on without the answer could apply a wrong value. `dsc_call` catches this.
            resume_unwind(Box::new(()));
        }
        // SAFETY: an answer stays valid until the next request, and `read` makes none.
        unsafe { Some(read(Input::new(answer.bytes.as_slice()?), answer.object.as_ref())) }
    }
}

pub struct HostEnvironment {
    caller: Caller,
    source: SourceIndex,
}

impl Environment for HostEnvironment {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        let mut arguments = Output::default();
        arguments.count(self.source);
        arguments.text(name);
        self.caller.ask(Request::Variable, None, arguments, |mut answer, _| answer.bytes().map(<[u8]>::to_vec))?.ok()
    }

    fn names(&self) -> Option<Vec<String>> {
        let mut arguments = Output::default();
        arguments.count(self.source);
        let read = |mut answer: Input, _: Option<&Object>| -> Result<_> {
            (0..answer.count()?).map(|_| answer.label().map(String::from)).collect()
        };
        self.caller.ask(Request::VariableNames, None, arguments, read)?.ok()
    }
}

/// The caller, as the engine sees it.
pub struct EngineHost {
    caller: Caller,
    /// One for each source, and then that of the `env` scheme.
    environments: Vec<HostEnvironment>,
}

impl EngineHost {
    pub fn new(caller: Caller, sources: usize) -> Self {
        Self { caller, environments: (0..=sources).map(|source| caller.environment(source)).collect() }
    }
}

impl Host for EngineHost {
    fn environment(&self, source: SourceIndex) -> &dyn Environment {
        &self.environments[source]
    }

    fn secrets(&self) -> &dyn SecretHost {
        self
    }

    fn validate(&self, subscription: SubscriptionId, candidate: &Reader) -> Result<()> {
        let mut arguments = Output::default();
        arguments.count(subscription as usize);
        let refuse = |mut answer: Input, shape: Option<&Object>| {
            Err(candidate.section(answer.path()?, variant!(shape, Shape)?)?.error(answer.issues()?))
        };
        let reader = Object::Reader(candidate.clone());
        self.caller.ask(Request::Validate, Some(&reader), arguments, refuse).unwrap_or(Ok(()))
    }

    fn notify(&self, notice: Notice) {
        let mut arguments = Output::default();
        let request = match notice {
            Notice::Warning(warning) => {
                arguments.text(&warning);
                Request::Warning
            }
            Notice::Deliver(subscription) => {
                arguments.count(subscription as usize);
                Request::Deliver
            }
            Notice::Published => Request::Published,
            Notice::StartWaiting => Request::StartWaiting,
            Notice::WatchOwnSources => Request::WatchOwnSources,
            Notice::ResolveSecrets => Request::ResolveSecrets,
        };
        self.caller.ask(request, None, arguments, |_, _| ());
    }
}

impl SecretHost for EngineHost {
    fn environment(&self) -> &dyn Environment {
        &self.environments[self.environments.len() - 1]
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        let mut arguments = Output::default();
        arguments.count(requests.len());
        requests.iter().flat_map(|request| [&request.scheme, &request.path]).for_each(|text| arguments.text(text));
        let read = |mut answer: Input, _: Option<&Object>| requests.iter().map(|_| secret(&mut answer)).collect();
        self.caller.ask(Request::Resolve, None, arguments, read).unwrap_or_default()
    }
}

fn secret(answer: &mut Input) -> Result<SecretValue> {
    match answer.tag()? {
        Tag::String => {
            let (value, version, micros) = (answer.bytes()?, answer.label()?, answer.count()?);
            let value = str::from_utf8(value).map_err(|_| secret_source_failed("its value is not valid UTF-8"))?;
            let expiry = (micros != 0).then(|| UNIX_EPOCH + Duration::from_micros(micros as u64));
            Ok(SecretValue::new(value).version((!version.is_empty()).then(|| version.into())).expires_at(expiry))
        }
        Tag::False => Err(answer.error()?),
        _ => Err(secret_source_failed(&answer.label()?)),
    }
}
