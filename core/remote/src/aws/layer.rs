//! The parameters below a path, as a layer.

use std::{collections::BTreeMap, sync::Arc};

use dagstack_engine::{
    digest::Digest,
    source::{Failure, Options, Outcome, Payload, Server, Session, keys},
    task::{Interrupt, Signal},
};
use dagstack_values::{Map, secret::Secret};
use serde::Deserialize;
use serde_json::json;

use super::{api::Api, secrets::Parameter};
use crate::{cloud::POLL_INTERVAL, net::Http};

/// An account holds at most 100,000 parameters, and a page ten.
const PAGES: usize = 20_000;

pub struct Folder {
    pub api: Api,
    /// It starts and ends with a slash.
    pub path: String,
}

impl Server for Folder {
    fn id(&self) -> String {
        format!("{} {}", self.api.id("awsssm"), self.path)
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        Ok(Box::new(Poller {
            http: self.api.own_pool()?,
            folder: self,
            options: options.clone(),
            last: Map::default(),
            versions: Versions::new(),
        }))
    }
}

struct Poller {
    folder: Arc<Folder>,
    http: Http,
    options: Options,
    last: Map,
    versions: Versions,
}

/// Each parameter's version, by its name. A path has no version of its own.
type Versions = BTreeMap<String, u64>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    parameters: Vec<Parameter>,
    next_token: Option<String>,
}

impl Poller {
    fn remember(&mut self, (keys, versions): (Map, Versions)) -> Payload {
        (self.last, self.versions) = (keys.clone(), versions);
        Payload::Keys(keys)
    }

    /// `None` if `signal` stops it.
    fn list(&self, signal: &Signal) -> Outcome<Option<(Map, Versions)>> {
        let Folder { api, path } = &*self.folder;
        let asked = if path == "/" { path } else { path.trim_end_matches('/') };
        let mut body = json!({"Path": asked, "Recursive": true, "WithDecryption": true, "MaxResults": 10});
        let (mut collector, mut versions) = (keys::Collector::default(), Versions::new());
        for _ in 0..PAGES {
            if signal.is_stopped() {
                return Ok(None);
            }
            let page = api.call(Some(&self.http), "AmazonSSM.GetParametersByPath", "", &body);
            let Page { parameters, next_token } = page.map_err(|refusal| refusal.failure)?;
            for parameter in parameters {
                // A write between two pages can bring a parameter twice.
                if versions.contains_key(&parameter.name) {
                    continue;
                }
                versions.insert(parameter.name.clone(), parameter.version.unwrap_or_default());
                let name = parameter.name.strip_prefix(path.as_str()).unwrap_or(&parameter.name);
                let Some(mut entry) = keys::entry(name.as_bytes(), parameter.value.as_bytes()) else { continue };
                if !matches!(parameter.r#type.as_str(), "String" | "StringList") {
                    entry.node = Secret::Stored.mark(&entry.node, entry.node.value.clone());
                }
                collector.push(entry)?;
            }
            // An empty page need not be the last.
            match next_token.filter(|token| !token.is_empty()) {
                Some(token) => body["NextToken"] = token.into(),
                None => return Ok(Some((collector.finish()?, versions))),
            }
        }
        Err(Failure::Refused("the list of parameters has no last page".into()))
    }
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        let listed = self.list(&Signal::default())?.expect("nothing stops that signal");
        Ok(self.remember(listed))
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if !signal.sleep(self.options.poll_interval.unwrap_or(POLL_INTERVAL)) {
            return Ok(None);
        }
        let mut listed = self.list(signal)?;
        // The pages are no snapshot, so a write during the listing can hide a parameter. A loss is checked again.
        if listed.as_ref().is_some_and(|(new, _)| self.last.iter().any(|(name, _)| new.node(name).is_none())) {
            listed = self.list(signal)?;
        }
        Ok(listed.map(|listed| self.remember(listed)))
    }

    fn revision(&self) -> Option<String> {
        let mut digest = Digest::new(&[]);
        for (name, version) in &self.versions {
            digest.text(name).number(*version);
        }
        Some(digest.finish())
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
