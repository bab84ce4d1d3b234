//! Calls a service that takes JSON, with a signature.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use dagstack_engine::source::{Failure, Outcome, check_times, invalid};
use dagstack_values::{Environment, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    settings::{Access, Service, Settings, VARIABLES},
    signature::Signed,
};
use crate::{
    cloud::{Client, Login, Refusal, Variables, address, is_label},
    net::{Endpoint, Http},
};

/// AWS sends most of its refusals with the status 400, so only their names tell them apart.
const SPENT: [&str; 5] = [
    "ExpiredTokenException",
    "ExpiredToken",
    "UnrecognizedClientException",
    "InvalidClientTokenId",
    "InvalidSignatureException",
];
const DENIED: [&str; 5] =
    ["AccessDeniedException", "AccessDenied", "NotAuthorized", "IncompleteSignatureException", "DecryptionFailure"];

pub struct Api {
    service: Service,
    access: Access,
    endpoint: Option<Endpoint>,
    variables: Variables,
    /// The files are first read for a request, so a fault in them stops no program that needs no secret.
    login: ArcSwapOption<Login<Settings>>,
}

impl Api {
    pub fn new(
        service: Service,
        mut access: Access,
        poll_interval: Option<Duration>,
        environment: &dyn Environment,
    ) -> Result<Api> {
        check_times(access.timeout, poll_interval)?;
        let key = [access.access_key_id.as_deref(), access.secret_access_key.as_ref().map(|secret| secret.0.as_str())];
        let is_begun = key.iter().any(Option::is_some) || access.session_token.is_some();
        if is_begun && key.iter().any(|part| part.is_none_or(|part| part.trim().is_empty())) {
            return Err(invalid("an AWS key needs both access_key_id and secret_access_key, and neither may be empty"));
        }
        if access.region.as_deref().is_some_and(|region| !is_label(region)) {
            return Err(invalid("an AWS region has only letters, digits and '-', as in eu-west-1"));
        }
        access.tls = access.tls.anchored();
        let endpoint = access.endpoint.as_ref().map(|url| address(&url.0, "the option endpoint")).transpose();
        let endpoint = endpoint.map_err(|failure| invalid(failure.into_message()))?.map(|base| base.at("/", ""));
        let variables = Variables::copy(VARIABLES, environment);
        Ok(Api { service, access, endpoint, variables, login: ArcSwapOption::empty() })
    }

    /// The scheme, with the endpoint or the region that the options give.
    pub fn id(&self, scheme: &str) -> String {
        let place = self.endpoint.as_ref().map(Endpoint::base).or(self.access.region.clone());
        place.map_or(scheme.into(), |place| format!("{scheme}:{place}"))
    }

    /// Connections that no other reader shares, so that they can be interrupted.
    pub fn own_pool(&self) -> Outcome<Http> {
        let settings = &self.login()?.chain;
        settings.client.own_pool(&self.endpoint(settings, settings.region_of("")?)?)
    }

    /// Calls `target` in the region of `resource`.
    pub fn call<T: DeserializeOwned>(
        &self,
        own_pool: Option<&Http>,
        target: &str,
        resource: &str,
        body: &Value,
    ) -> Result<T, Refusal> {
        let login = self.login()?;
        let settings = &login.chain;
        let region = settings.region_of(resource)?;
        let (endpoint, body) = (&self.endpoint(settings, region)?, &body.to_string());
        let http = own_pool.map_or_else(|| settings.client.pool(endpoint), |own| Ok(Arc::new(own.clone())))?;
        let content_type = "application/x-amz-json-1.1";
        let signed = Signed { endpoint, region, service: self.service.name, content_type, target: Some(target), body };
        let is_spent = |refusal: &Refusal| SPENT.contains(&refusal.code.as_str());
        match login.with(is_spent, |keys| Client::send(&http, &signed.request(keys, self.access.timeout))) {
            Ok(reply) => Ok(reply.json()?),
            Err(refusal) if is_spent(&refusal) || DENIED.contains(&refusal.code.as_str()) => {
                Err(Refusal { failure: Failure::Denied(refusal.failure.into_message()), ..refusal })
            }
            Err(refusal) => Err(refusal),
        }
    }

    fn endpoint(&self, settings: &Settings, region: &str) -> Outcome<Endpoint> {
        self.endpoint.clone().map_or_else(|| settings.endpoint(self.service, region), Ok)
    }

    fn login(&self) -> Outcome<Arc<Login<Settings>>> {
        if self.login.load().is_none() {
            let login = Login::new(Settings::read(self.access.clone(), self.variables.clone())?);
            self.login.compare_and_swap(&None::<Arc<_>>, Some(Arc::new(login)));
        }
        Ok(self.login.load_full().expect("it was just stored"))
    }
}
