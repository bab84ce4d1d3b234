//! A store in etcd. Below its prefix:
//!
//! | Key | Holds |
//! |---|---|
//! | `format` | The format's version |
//! | `heads/<id>` | The newest record, without its values |
//! | `history/<id>/<revision>` | Each record |
//! | `schemas/<id>` | The newest schema |
//! | `subscribed/<id>` | A stamp, once the entry has had a subscriber |
//! | `leases/<id>/<lease>` | Nothing, for as long as a subscriber lives |
//! | `annex/…` | A second store, with the tokens of the servers |
//! | `instances/…` | The readers' reports |

mod roster;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dagstack_engine::{
    source::{Failure, Payload, Session},
    task::{Interrupt, Signal, Task, Worker, backoff},
};
use dagstack_remote::{
    etcd::{EtcdSource, Keyspace, Op},
    net::TlsVariables,
};
use dagstack_values::{Environment, Map, Value};

use crate::{
    EntrySchema, Result, StoreError, StoreOptions, StoreSummary,
    backend::{Head, Watch},
    entry::HISTORY_LENGTH,
    fleet::report::{Report, Roster},
    storage::{Content, Current, Decide, FORMAT, Lease, Record, Storage, Write, check_format, nonce},
};

const DEFAULT_PREFIX: &str = "/dagstack/store";
const LEASE_SECONDS: u64 = 6;
/// Where the servers keep their tokens, below the store's prefix. The name is part of the stored format.
const TOKEN_PREFIX: &str = "annex";
/// Each lease takes two of the 128 operations that one transaction may have.
const LEASES_AT_ONCE: usize = 64;
const RECORDS_AT_ONCE: usize = 32;
/// How long a write goes on trying while others get in first.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct EtcdStorage(Arc<Keyspace>);

fn head_key(id: &str) -> String {
    format!("heads/{id}")
}

fn record_key(id: &str, revision: u64) -> String {
    format!("history/{id}/{revision:020}")
}

fn schema_key(id: &str) -> String {
    format!("schemas/{id}")
}

fn stamp_key(id: &str) -> String {
    format!("subscribed/{id}")
}

impl EtcdStorage {
    pub fn open(
        location: &str,
        options: &StoreOptions,
        timeout: Option<Duration>,
        environment: &dyn Environment,
    ) -> Result<EtcdStorage> {
        if location.contains(['?', '#']) {
            return Err(StoreError::adapter(
                "a store's location takes no query or options; write a '?' in its prefix or password as %3F, and a '#' as %23",
            ));
        }
        let (scheme, rest) = location.split_once("://").expect("the caller has seen the scheme");
        let (members, prefix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let transport = scheme.split_once('+').map(|(_, transport)| format!("{transport}://")).unwrap_or_default();
        let members = members.split(',').map(|member| format!("{transport}{member}"));
        // Any other '%' stands for itself, as stores have been made under such prefixes.
        let prefix = &*prefix.replace("%3F", "?").replace("%23", "#");
        let prefix = if prefix.len() > 1 { prefix } else { DEFAULT_PREFIX };
        let prefix = if options.is_token_store {
            format!("{}/{TOKEN_PREFIX}", prefix.trim_end_matches('/'))
        } else {
            prefix.into()
        };
        let tls = TlsVariables::ETCD.tls_unless_given(&options.tls, environment);
        let mut source = EtcdSource::new(members, prefix).tls(tls).secured(environment);
        source = timeout.into_iter().fold(source, EtcdSource::timeout);
        source = match (&options.username, &options.password) {
            (Some(username), Some(password)) => source.login(username, &password.0),
            (None, None) => source,
            _ => return Err(StoreError::adapter("etcd takes a username and a password together")),
        };
        let storage = EtcdStorage(Arc::new(Keyspace::new(&source)?));
        match storage.get(["format".into()])? {
            [Some(format)] => check_format(&String::from_utf8_lossy(&format))?,
            [None] => drop(storage.commit(&[("format".into(), None)], &[Op::Put("format".into(), FORMAT.into())])?),
        }
        Ok(storage)
    }

    pub fn location(&self) -> String {
        self.0.id()
    }

    fn get<const N: usize>(&self, names: [String; N]) -> Result<[Option<Vec<u8>>; N]> {
        Ok(self
            .0
            .get(&names)
            .map_err(|failure| self.failure(failure))?
            .try_into()
            .expect("there is an answer for each"))
    }

    fn commit(&self, guards: &[(String, Option<Vec<u8>>)], ops: &[Op]) -> Result<bool> {
        self.0.commit(guards, ops).map_err(|failure| self.failure(failure))
    }

    fn read(&self, folder: &str) -> Result<Map> {
        self.0.read(folder).map_err(|failure| self.failure(failure))
    }

    /// Reads the entry, and the bytes of its head, which a write must find unchanged.
    fn load(&self, id: &str) -> Result<(Current, Option<Vec<u8>>)> {
        let [head, schema] = self.get([head_key(id), schema_key(id)])?;
        let Some(newest) = head.as_deref().map(|head| self.parse(id, head)).transpose()? else {
            return Ok((Current::default(), None));
        };
        let [record] = self.get([record_key(id, newest.revision)])?;
        let record = self.parse(id, &record.unwrap_or_default())?;
        let schema = schema
            .map(|text| EntrySchema::of_text(&String::from_utf8_lossy(&text)))
            .transpose()
            .map_err(|_| self.damaged(id))?;
        Ok((Current { record: Some(record), schema, ..Current::default() }, head))
    }

    fn parse(&self, id: &str, bytes: &[u8]) -> Result<Record> {
        dagstack_values::json::exact::from_slice(bytes).map_err(|_| self.damaged(id))
    }

    fn store(&self, id: &str, guards: &[(String, Option<Vec<u8>>)], Write { record, schema }: &Write) -> Result<bool> {
        let content = Content { value: Value::Null, ..record.content.clone() };
        let head = Record { content, staged_value: Value::Null, ..record.clone() };
        let mut ops = vec![Op::Put(head_key(id), head.json()), Op::Put(record_key(id, record.revision), record.json())];
        ops.extend(schema.iter().map(|schema| Op::Put(schema_key(id), schema.text().into())));
        ops.extend(record.revision.checked_sub(HISTORY_LENGTH).map(|oldest| Op::Delete(record_key(id, oldest))));
        if self.commit(guards, &ops)? {
            return Ok(true);
        }
        // A request that was repeated on another member may have been stored the first time.
        let [winner] = self.get([record_key(id, record.revision)])?;
        Ok(winner == Some(record.json()))
    }

    /// A later entry of the same id starts as one that has had no subscriber.
    fn forget_subscribers(&self, id: &str) -> Result<()> {
        let [stamp] = self.get([stamp_key(id)])?;
        if stamp.is_some() && self.read(&format!("leases/{id}/"))?.is_empty() {
            self.commit(&[(stamp_key(id), stamp)], &[Op::Delete(stamp_key(id))])?;
        }
        Ok(())
    }

    fn take_lease(&self, ids: &[String]) -> Result<u64> {
        let lease = self.0.grant(LEASE_SECONDS).map_err(|failure| self.failure(failure))?;
        let arrive = |id: &String| {
            [Op::Lend(format!("leases/{id}/{lease}"), Vec::new(), lease), Op::Put(stamp_key(id), nonce().into())]
        };
        for ids in ids.chunks(LEASES_AT_ONCE) {
            self.commit(&[], &Vec::from_iter(ids.iter().flat_map(arrive)))?;
        }
        Ok(lease)
    }

    fn keep_lease(&self, ids: &[String], mut lease: u64, signal: &Signal) {
        while signal.sleep(Duration::from_secs(LEASE_SECONDS / 3)) {
            if matches!(self.0.keep_alive(lease), Ok(false)) {
                lease = self.take_lease(ids).unwrap_or(lease);
            }
        }
        let _ = self.0.revoke(lease);
    }

    fn damaged(&self, id: &str) -> StoreError {
        StoreError::adapter(format!("{}: the keys of the entry '{id}' are damaged", self.location()))
    }

    fn failure(&self, failure: Failure) -> StoreError {
        StoreError::outage(format!("{}: {}", self.location(), failure.into_message()))
    }
}

impl Storage for EtcdStorage {
    fn current(&self, id: &str) -> Result<Current> {
        Ok(self.load(id)?.0)
    }

    fn summaries(&self) -> Result<Vec<StoreSummary>> {
        let (heads, schemas) = (self.read("heads/")?, self.read("schemas/")?);
        let summary = |(id, head): (&str, &Value)| {
            let record = self.parse(id, head.as_str()?.as_bytes()).ok().filter(|record| !record.action.removes())?;
            Some(record.summary(id, schemas.get(id).and_then(|text| EntrySchema::of_text(text.as_str()?).ok())))
        };
        Ok(heads.iter().filter_map(summary).collect())
    }

    fn update(&self, id: &str, idle: Option<&Lease>, decide: Decide<'_>) -> Result<u64> {
        let began = Instant::now();
        for lost in 1.. {
            let (current, head) = self.load(id)?;
            let write = decide(&current)?;
            let stamp = idle.map(|lease| (stamp_key(id), Some(lease.stamp.clone().into())));
            let guards: Vec<_> = [(head_key(id), head)].into_iter().chain(stamp).collect();
            if write.as_ref().map_or(Ok(true), |write| self.store(id, &guards, write))? {
                let newest = write.map(|write| write.record).or(current.record);
                if newest.as_ref().is_none_or(|record| record.action.removes()) {
                    let _ = self.forget_subscribers(id);
                }
                return Ok(newest.map_or(0, |record| record.revision));
            }
            if idle.is_some() {
                return Ok(0);
            }
            if began.elapsed() > PATIENCE {
                break;
            }
            std::thread::sleep(backoff(lost, Duration::from_millis(2), Duration::from_millis(100)));
        }
        Err(self.failure(Failure::Refused(format!("other writes to '{id}' kept getting in first"))))
    }

    fn records(&self, id: &str, from: u64, to: u64, wants_more: &mut dyn FnMut(Record, usize) -> bool) -> Result<()> {
        let names: Vec<String> = (from..=to).map(|revision| record_key(id, revision)).collect();
        for names in names.chunks(RECORDS_AT_ONCE) {
            for bytes in self.0.get(names).map_err(|failure| self.failure(failure))?.into_iter().flatten() {
                if !wants_more(self.parse(id, &bytes)?, bytes.len()) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn watch(&self) -> Result<Box<dyn Watch>> {
        let session = self.0.session("heads/").map_err(|failure| self.failure(failure))?;
        Ok(Box::new(Heads { storage: self.clone(), session, known: None }))
    }

    fn hold(&self, ids: &[String]) -> Result<Worker> {
        let (storage, lease, ids) = (self.clone(), self.take_lease(ids)?, ids.to_vec());
        Ok(Box::new(
            Task::spawn("dagstack-lease", move |signal| storage.keep_lease(&ids, lease, signal))
                .map_err(StoreError::adapter)?,
        ))
    }

    fn idle_leases(&self) -> Result<Vec<Lease>> {
        // The stamps are read first, so a subscriber that arrives between the two reads makes its stamp stale.
        let (stamps, leases) = (self.read("subscribed/")?, self.read("leases/")?);
        let held: foldhash::HashSet<&str> = leases.iter().filter_map(|(name, _)| name.split('/').next()).collect();
        let idle = stamps.iter().filter(|(id, _)| !held.contains(id));
        Ok(idle.map(|(id, stamp)| Lease { id: id.into(), stamp: stamp.as_str().unwrap_or_default().into() }).collect())
    }

    fn reports(&self) -> Result<Vec<Report>> {
        roster::reports(&self.0).map_err(|failure| self.failure(failure))
    }

    fn roster(&self) -> Box<dyn Roster> {
        Box::new(roster::EtcdRoster::new(self.0.clone()))
    }

    fn close(&self) {
        self.0.rest();
    }
}

struct Heads {
    storage: EtcdStorage,
    session: Box<dyn Session>,
    known: Option<Map>,
}

impl Watch for Heads {
    fn next(&mut self) -> Result<Vec<Head>> {
        let payload =
            if self.known.is_none() { self.session.read().map(Some) } else { self.session.wait(&Signal::default()) };
        let Some(Payload::Keys(heads)) = payload.map_err(|failure| self.storage.failure(failure))? else {
            return Ok(Vec::new());
        };
        let known = self.known.replace(heads.clone()).unwrap_or_default();
        let moved = heads.iter().filter(|(id, head)| known.get(id) != Some(head));
        let head = |(id, head): (&str, &Value)| {
            Some(Head::of(id, Some(&self.storage.parse(id, head.as_str()?.as_bytes()).ok()?)))
        };
        let lost = known.iter().filter(|(id, _)| heads.get(id).is_none()).map(|(id, _)| Head::of(id, None));
        Ok(moved.filter_map(head).chain(lost).collect())
    }

    fn interrupt(&mut self) -> Interrupt {
        self.session.interrupt()
    }
}
