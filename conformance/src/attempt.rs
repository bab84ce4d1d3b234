//! One driver's way through one case: its folder, the waiting, and what it has reported so far.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::case::{Case, Step};
use crate::datum::Datum;
use crate::driver::Driver;
use crate::judge;
use crate::reply::Reply;
use crate::server::Server;

const MAX_PROCESSOR_TIME: Duration = Duration::from_secs(1);
const MAX_MEGABYTES: u64 = 512;
/// Elsewhere there is no `/proc`, and the report says that usage went unchecked.
pub const MEASURES_USAGE: bool = cfg!(target_os = "linux");
const POLL_INTERVAL: Duration = Duration::from_millis(3);

pub struct Attempt<'a> {
    case: &'a Case,
    driver: &'a mut Driver,
    folder: PathBuf,
    _scratch: TempDir,
    server: Option<Server>,
    unfinished_write: Option<File>,
    /// How many events or warnings earlier steps have taken, by their request.
    taken: BTreeMap<String, usize>,
}

impl<'a> Attempt<'a> {
    /// Each driver has files of its own, since a scenario changes them.
    pub fn begin(case: &'a Case, driver: &'a mut Driver) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("conformance").tempdir()?;
        for (name, fixture) in &case.files {
            fixture.write(&scratch.path().join(name))?;
        }
        let folder = case.folder.as_deref().unwrap_or(scratch.path()).canonicalize()?;
        if case.bounded {
            // Peak memory counts from the start of the process.
            driver.stop();
        }
        let server = case.server.clone().map(Server::start).transpose()?;
        Ok(Attempt { case, driver, folder, _scratch: scratch, server, unfinished_write: None, taken: BTreeMap::new() })
    }

    /// Gives the last reply, right or wrong, of a step that waits.
    pub fn take(&mut self, step: &Step) -> Result<Reply> {
        if let Some(action) = &step.action {
            action.take(&self.folder, self.server.as_ref(), &mut self.unfinished_write)?;
            return Ok(Reply::Value(Datum::Null));
        }
        let deadline = Instant::now() + self.driver.patience();
        loop {
            let mut reply = self.ask(step)?;
            let news = step.collects().then(|| self.taken.entry(step.request.to_string()).or_default());
            let count = news.as_ref().and_then(|taken| reply.drop_first(**taken));
            let is_awaited = match count {
                Some(count) => count < step.expected.count(),
                None => step.eventually && judge::check_answer(step, self.driver.language, &reply).is_err(),
            };
            if !is_awaited || Instant::now() >= deadline {
                news.into_iter().for_each(|taken| *taken += count.unwrap_or_default());
                return Ok(reply);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn ask(&mut self, step: &Step) -> Result<Reply> {
        let measured = self.case.bounded && MEASURES_USAGE && step.op() == "load";
        let before = measured.then(|| self.driver.usage()).transpose()?;
        let mut request = with_absolute_paths(step, &self.folder);
        let addresses = self.server.as_ref().map(Server::placeholders).transpose()?;
        for (placeholder, address) in addresses.iter().flatten() {
            request = serde_json::from_str(&request.to_string().replace(placeholder, address))?;
        }
        let line = self.driver.ask(&request)?;
        let line =
            addresses.iter().flatten().fold(line, |line, (placeholder, address)| line.replace(address, placeholder));
        if let Some(before) = before {
            let after = self.driver.usage()?;
            let time = after.processor_time - before.processor_time;
            ensure!(time <= MAX_PROCESSOR_TIME, "took {time:?} of processor time");
            ensure!(after.peak_megabytes <= MAX_MEGABYTES, "took {} MB", after.peak_megabytes);
        }
        // Cases name files as they wrote them, without the folder.
        Reply::parse(&line.replace(&format!("{}/", self.folder.display()), ""), step)
    }

    /// Leaves the driver as the next case expects it, or else stops it.
    pub fn end(mut self) {
        if self.tidy().is_err() {
            self.driver.stop();
        }
    }

    fn tidy(&mut self) -> Result<()> {
        let steps = &self.case.steps;
        let stays_live = steps.iter().any(|step| matches!(step.op(), "flags" | "store_open"));
        if self.case.is_scenario() || self.server.is_some() || stays_live {
            // Or its watcher would see the folder or the server go.
            self.driver.ask(&json!({"op": "close"}))?;
        }
        for opened in steps.iter().filter(|step| step.op() == "store_open") {
            self.driver.ask(&json!({"op": "store_close", "store": opened.request["store"]}))?;
        }
        if steps.iter().any(|step| step.op() == "chdir") {
            self.driver.ask(&json!({"op": "chdir", "path": std::env::current_dir()?}))?;
        }
        let set = steps.iter().filter_map(|step| step.request.get("vars")?.as_object());
        let removals: BTreeMap<_, _> = set.flatten().map(|(name, _)| (name, Json::Null)).collect();
        if !removals.is_empty() {
            self.driver.ask(&json!({"op": "set_env", "vars": removals}))?;
        }
        Ok(())
    }
}

fn with_absolute_paths(step: &Step, folder: &Path) -> Json {
    let mut request = step.request.clone();
    let locate = |path: &mut Json| *path = json!(folder.join(path.as_str().unwrap_or_default()));
    if matches!(step.op(), "load" | "chdir" | "store_open") {
        for (field, value) in request.as_object_mut().into_iter().flatten() {
            match (field.as_str(), value) {
                ("location", Json::String(url)) if url.contains("://") => {}
                ("path" | "location" | "bootstrap", path) => locate(path),
                ("paths" | "env_file", Json::Array(paths)) => paths.iter_mut().for_each(locate),
                ("sources" | "secret_sources", Json::Array(sources)) => {
                    for source in sources {
                        let fields: &[&str] = match source["kind"].as_str() {
                            Some("vault") => &["/auth/jwt_path", "/auth/token_file"],
                            _ => &["/path", "/root", "/cache", "/token_file", "/credentials_file", "/kubeconfig"],
                        };
                        fields.iter().for_each(|field| source.pointer_mut(field).into_iter().for_each(locate));
                    }
                }
                _ => {}
            }
        }
    }
    request
}
