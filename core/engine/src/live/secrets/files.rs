//! Follows mounted secrets with the watcher of configuration files, which knows when a write is finished.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use arc_swap::ArcSwap;
use dagstack_values::{
    Error, Reason, SecretValue,
    layer::Origin,
    secret::{Address, Answer, Miss},
};

use super::Wanted;
use crate::{
    live::{
        engine_state::{EngineState, Fetched, Plan},
        layer_source::{Raw, Reading},
        pending_updates::PendingUpdates,
        watch::{self, Files, Lookout, Subject},
    },
    task::Worker,
};

pub(super) fn in_use(plan: &Plan, engine_state: &EngineState, is_watching: bool) -> Vec<(Arc<Address>, PathBuf)> {
    let file = |address: &Arc<Address>| Some((address.clone(), plan.providers.backend(address)?.0.file(address)?));
    let mut files: Vec<_> = engine_state
        .secrets
        .latest
        .keys()
        .filter(|address| is_watching || address.is_private())
        .filter_map(file)
        .collect();
    files.sort_by(|(_, a), (_, b)| a.cmp(b));
    files
}

pub(super) fn watch(
    plan: &Arc<Plan>,
    engine_state: &Arc<ArcSwap<EngineState>>,
    pending: &Arc<PendingUpdates>,
    files: &[(Arc<Address>, PathBuf)],
) -> (Option<(Worker, Lookout)>, Option<String>) {
    let addresses = files.iter().map(|(address, _)| address.clone()).collect();
    let paths = files.iter().map(|(_, path)| path.clone()).enumerate().collect();
    watch::start(
        SecretFiles { plan: plan.clone(), engine_state: engine_state.clone(), pending: pending.clone(), addresses },
        paths,
    )
}

struct SecretFiles {
    plan: Arc<Plan>,
    engine_state: Arc<ArcSwap<EngineState>>,
    pending: Arc<PendingUpdates>,
    addresses: Vec<Arc<Address>>,
}

impl Subject for SecretFiles {
    fn known(&self, at: usize) -> Reading {
        self.engine_state.load().secrets.answer(&self.addresses[at]).and_then(reading)
    }

    fn read(&self, at: usize) -> Reading {
        read(&self.plan, &self.addresses[at])
    }

    fn deliver(&self, batch: Vec<Fetched>) {
        let wanted =
            Wanted::new(&self.plan.providers, batch.iter().map(|fetched| self.addresses[fetched.layer_source].clone()));
        for ((_, layer_source), fetched) in wanted.items.iter().zip(&batch) {
            layer_source.get_or_init(|| answer(&fetched.reading));
        }
        self.pending.put_answers(wanted);
    }
}

/// The files that one refresh reads.
pub(super) struct Refresh {
    pub plan: Arc<Plan>,
    pub known: Arc<EngineState>,
    /// Those that the lookout knows come first, in its order.
    pub files: Vec<(Arc<Address>, PathBuf)>,
    pub lookout: Arc<Mutex<Lookout>>,
}

impl Refresh {
    /// It blocks while a file is being written.
    pub fn answers(&self) -> foldhash::HashMap<&Address, Answer> {
        let known = self.files.iter().map(|(address, _)| self.known.secrets.answer(address).and_then(reading));
        let read = watch::read_when_finished(self, known.enumerate(), &self.lookout);
        read.iter().map(|file| (&*self.files[file.layer_source].0, answer(&file.reading))).collect()
    }
}

impl Files for Refresh {
    fn read_again(&self, at: usize, _: &Reading) -> Reading {
        read(&self.plan, &self.files[at].0)
    }

    fn place(&self, at: usize, _: &Reading) -> (&Path, Origin) {
        let (_, path) = &self.files[at];
        (path, Origin::named(&path.to_string_lossy()))
    }

    fn paths(&self) -> Vec<(usize, PathBuf)> {
        self.files.iter().map(|(_, path)| path.clone()).enumerate().collect()
    }
}

fn read(plan: &Plan, address: &Address) -> Reading {
    let stored = plan.providers.backend(address)?.0.read(address);
    reading(&stored.and_then(|stored| stored.answer(address.field.as_deref())))
}

fn reading(answer: &Answer) -> Reading {
    let root = match answer {
        Ok(found) => Ok(found.value.clone().into()),
        Err(Miss::Absent(_)) => return None,
        Err(Miss::Failed(reason, message)) => Err(Error::new(*reason, "", message)),
    };
    let is_blank = answer.as_ref().is_ok_and(|found| found.value.as_str() == Some(""));
    Some(Arc::new(Raw { is_blank, ..Raw::new(Origin::named(""), root) }))
}

fn answer(reading: &Reading) -> Answer {
    let raw = reading.as_ref().ok_or_else(|| Miss::Absent("the file is gone".into()))?;
    let root = raw.root.as_ref().map_err(|error| match error.reason() {
        Reason::SourceUnavailable => Miss::unavailable(error.details()),
        reason => Miss::Failed(reason, error.details().into()),
    })?;
    Ok(SecretValue::new(root.value.as_str().unwrap_or_default()).into())
}
