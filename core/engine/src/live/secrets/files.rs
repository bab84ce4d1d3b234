//! Follows mounted secrets with the watcher of configuration files, which knows when a write is finished.

use std::{path::PathBuf, sync::Arc};

use arc_swap::ArcSwap;
use dagstack_values::{
    Error, SecretValue,
    layer::Origin,
    secret::{Address, Answer, Miss},
};

use super::Wanted;
use crate::{
    live::{
        inbox::Inbox,
        ledger::{Fetched, Ledger, Plan},
        slot::{Raw, Reading},
        watch::{self, Subject},
    },
    task::Worker,
};

pub(super) fn in_use(plan: &Plan, ledger: &Ledger, is_watching: bool) -> Vec<(Arc<Address>, PathBuf)> {
    let file = |address: &Arc<Address>| Some((address.clone(), plan.providers.backend(address)?.0.file(address)?));
    let mut files: Vec<_> =
        ledger.secrets.latest.keys().filter(|address| is_watching || address.is_private()).filter_map(file).collect();
    files.sort_by(|(_, a), (_, b)| a.cmp(b));
    files
}

pub(super) fn watch(
    plan: &Arc<Plan>,
    ledger: &Arc<ArcSwap<Ledger>>,
    inbox: &Arc<Inbox>,
    files: &[(Arc<Address>, PathBuf)],
) -> (Option<Worker>, Option<String>) {
    let addresses = files.iter().map(|(address, _)| address.clone()).collect();
    let paths = files.iter().map(|(_, path)| path.clone()).enumerate().collect();
    watch::start(SecretFiles { plan: plan.clone(), ledger: ledger.clone(), inbox: inbox.clone(), addresses }, paths)
}

struct SecretFiles {
    plan: Arc<Plan>,
    ledger: Arc<ArcSwap<Ledger>>,
    inbox: Arc<Inbox>,
    addresses: Vec<Arc<Address>>,
}

impl Subject for SecretFiles {
    fn known(&self, at: usize) -> Reading {
        self.ledger.load().secrets.answer(&self.addresses[at]).and_then(reading)
    }

    fn read(&self, at: usize) -> Reading {
        let address = &self.addresses[at];
        let stored = self.plan.providers.backend(address)?.0.read(address);
        reading(&stored.and_then(|stored| stored.answer(address.field.as_deref())))
    }

    fn deliver(&self, batch: Vec<Fetched>) {
        let wanted =
            Wanted::new(&self.plan.providers, batch.iter().map(|fetched| self.addresses[fetched.slot].clone()));
        for ((_, slot), fetched) in wanted.items.iter().zip(&batch) {
            slot.get_or_init(|| answer(&fetched.reading));
        }
        self.inbox.put_answers(wanted);
    }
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
    let root = raw.root.as_ref().map_err(|error| Miss::Failed(error.reason(), error.details().into()))?;
    Ok(SecretValue::new(root.value.as_str().unwrap_or_default()).into())
}
