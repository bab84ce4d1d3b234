//! Answers the engine for the length of one call, by calling JavaScript.

use std::cell::OnceCell;

use dagstack_config::host::{self, NoOwnSecrets, Notice, SecretHost, SourceIndex, SubscriptionId};
use dagstack_config::{Environment, Error, Reader, Reason};
use napi::Env;
use napi::bindgen_prelude::{Either, FnArgs, Function, Unknown};
use napi_derive::napi;

use crate::engine::Live;
use crate::environment::{JsEnvironment, Variables};
use crate::failure::throwing;
use crate::handles::{self, Handle};
use crate::reader::HostIssue;
use crate::to_js;

/// Gives what a subscription's schema finds wrong with a converted section.
type Check<'env> = Function<'env, FnArgs<(i64, Unknown<'env>)>, Vec<HostIssue>>;
/// Takes a notice's name, and its message or subscription.
type Notify<'env> = Function<'env, FnArgs<(&'static str, Option<Either<String, i64>>)>, ()>;

#[napi(object, object_to_js = false)]
pub struct Hooks<'env> {
    pub handle: Handle,
    /// By source.
    pub environments: Vec<Variables<'env>>,
    /// For the `env` scheme.
    pub secret_variables: Variables<'env>,
    pub check: Check<'env>,
    pub notify: Notify<'env>,
}

struct Host<'a, 'env> {
    env: &'env Env,
    live: &'a Live,
    environments: Vec<JsEnvironment<'env>>,
    /// The user's secret sources are asked between calls, so that none is waited for here.
    secrets: NoOwnSecrets<'a>,
    check: Check<'env>,
    notify: Notify<'env>,
    thrown: OnceCell<napi::Error>,
}

/// Runs `work` on the engine of `hooks`. What a hook throws outranks `work`'s result.
pub fn drive<'env, T>(
    env: &'env Env,
    hooks: Hooks<'env>,
    work: impl FnOnce(&Live, &dyn host::Host) -> dagstack_config::Result<T>,
) -> napi::Result<T> {
    let Hooks { handle, environments, secret_variables, check, notify } = hooks;
    let live = handles::live(handle)?;
    let environments = environments.into_iter().map(JsEnvironment::new).collect();
    let secret_variables = JsEnvironment::new(secret_variables);
    let secrets = NoOwnSecrets(&secret_variables);
    let host = Host { env, live: &live, environments, secrets, check, notify, thrown: OnceCell::new() };
    let result = work(&live, &host);
    host.environments.into_iter().try_for_each(JsEnvironment::finish)?;
    host.thrown.into_inner().map_or(Ok(()), Err)?;
    secret_variables.finish()?;
    throwing(env, || Ok(result?))
}

impl host::Host for Host<'_, '_> {
    fn environment(&self, source: SourceIndex) -> &dyn Environment {
        &self.environments[source]
    }

    fn secrets(&self) -> &dyn SecretHost {
        &self.secrets
    }

    fn validate(&self, subscription: SubscriptionId, candidate: &Reader) -> dagstack_config::Result<()> {
        let Some(subscribed) = self.live.section(subscription) else { return Ok(()) };
        let section = subscribed.read(candidate)?;
        let checked = to_js::typed(self.env, section.value())
            .and_then(|value| self.check.call((subscription as i64, value).into()));
        match checked {
            Ok(issues) if issues.is_empty() && section.is_valid() => Ok(()),
            Ok(issues) => Err(section.error(issues.into_iter().map(Into::into).collect())),
            Err(error) => {
                self.thrown.get_or_init(|| error);
                Err(Error::new(Reason::ValidationFailed, &subscribed.path, "the schema could not be run"))
            }
        }
    }

    fn notify(&self, notice: Notice) {
        let arguments = match notice {
            Notice::Warning(message) => ("warning", Some(Either::A(message))),
            Notice::Published => ("published", None),
            Notice::Deliver(id) => ("deliver", Some(Either::B(id as i64))),
            Notice::StartWaiting => ("startWaiting", None),
            Notice::WatchOwnSources => ("watchOwnSources", None),
            Notice::ResolveSecrets => ("resolveSecrets", None),
        };
        if let Err(error) = self.notify.call(arguments.into()) {
            self.thrown.get_or_init(|| error);
        }
    }
}
