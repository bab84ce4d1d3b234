//! The readers' reports in etcd. A process that keeps some has two leases. The short one holds `instances/<holder>`,
//! which says that it lives. The long one holds `instances/<holder>/<key>`, so that its reports outlast it for a
//! while and then go by themselves.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dagstack_engine::source::{Failure, Outcome};
use dagstack_remote::etcd::{Keyspace, Op};

use crate::{
    Result, StoreError,
    fleet::report::{KEEP_EVERY, KEPT_FOR, Ledger, REPORT_BYTES, Report, Roster},
    storage::nonce,
};

const FOLDER: &str = "instances/";
const LIFE: Duration = Duration::from_secs(6);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// The most that etcd allows in one transaction.
const OPERATIONS_AT_ONCE: usize = 128;

pub(super) struct EtcdRoster {
    keyspace: Arc<Keyspace>,
    holder: String,
    life: Option<Lease>,
    keeping: Option<Lease>,
}

#[derive(Clone, Copy)]
struct Lease {
    id: u64,
    /// `None` if it may have ended.
    renewed_at: Option<Instant>,
}

impl EtcdRoster {
    pub fn new(keyspace: Arc<Keyspace>) -> EtcdRoster {
        EtcdRoster { keyspace, holder: format!("{FOLDER}{}", nonce()), life: None, keeping: None }
    }

    fn store(&mut self, ledger: &Ledger) -> Outcome<()> {
        self.life = self.renewed(self.life, RENEW_EVERY)?;
        if self.life.is_none() {
            let life = self.grant(LIFE)?;
            self.keyspace.commit(&[], &[Op::Lend(self.holder.clone(), Vec::new(), life.id)])?;
            self.life = Some(life);
        }
        self.keeping = self.renewed(self.keeping, KEEP_EVERY)?;
        match self.keeping {
            Some(keeping) => self.write(ledger, ledger.changed.iter(), keeping),
            None => {
                let keeping = self.grant(KEPT_FOR)?;
                self.write(ledger, ledger.reports.keys(), keeping)?;
                self.keeping = Some(keeping);
                Ok(())
            }
        }
    }

    fn grant(&self, time: Duration) -> Outcome<Lease> {
        Ok(Lease { renewed_at: Some(Instant::now()), id: self.keyspace.grant(time.as_secs())? })
    }

    /// `None` if it has ended.
    fn renewed(&self, lease: Option<Lease>, every: Duration) -> Outcome<Option<Lease>> {
        let Some(due) = lease.filter(|lease| lease.renewed_at.is_none_or(|at| at.elapsed() >= every)) else {
            return Ok(lease);
        };
        let renewed = Lease { renewed_at: Some(Instant::now()), ..due };
        Ok(self.keyspace.keep_alive(due.id)?.then_some(renewed))
    }

    fn write<'a>(&self, ledger: &Ledger, keys: impl Iterator<Item = &'a String>, lease: Lease) -> Outcome<()> {
        let (mut keys, mut ops, mut bytes) = (keys.peekable(), Vec::new(), 0);
        while let Some(key) = keys.next() {
            let (name, json) = (format!("{}/{key}", self.holder), ledger.reports.get(key).map(|report| report.json()));
            bytes += json.as_ref().map_or(0, Vec::len);
            ops.push(match json {
                Some(json) => Op::Lend(name, json, lease.id),
                None => Op::Delete(name),
            });
            if ops.len() == OPERATIONS_AT_ONCE || bytes >= REPORT_BYTES || keys.peek().is_none() {
                self.keyspace.commit(&[], &std::mem::take(&mut ops))?;
                bytes = 0;
            }
        }
        Ok(())
    }
}

impl Roster for EtcdRoster {
    fn sync(&mut self, ledger: &Ledger) -> Result<()> {
        let Err(failure) = self.store(ledger) else { return Ok(()) };
        self.life.iter_mut().chain(&mut self.keeping).for_each(|lease| lease.renewed_at = None);
        let is_denied = matches!(failure, Failure::Denied(_));
        let message = format!("{}: {}", self.keyspace.id(), failure.into_message());
        Err(if is_denied { StoreError::adapter(message) } else { StoreError::outage(message) })
    }

    fn wait(&mut self) -> Duration {
        RENEW_EVERY.saturating_sub(self.life.and_then(|life| life.renewed_at).map_or(RENEW_EVERY, |at| at.elapsed()))
    }
}

/// Every report that is kept, superseded ones too.
pub(super) fn reports(keyspace: &Keyspace) -> Outcome<Vec<Report>> {
    let keys = keyspace.read(FOLDER)?;
    let reports = keys.iter().filter_map(|(name, json)| {
        let (holder, _) = name.split_once('/')?;
        let report = Report::parse(json.as_str()?.as_bytes())?;
        Some(if keys.get(holder).is_some() { report } else { report.abandoned() })
    });
    Ok(reports.collect())
}
