//! A copy of the keys under a prefix, at one revision, which a watch moves forward.

use std::{cmp::Ordering, collections::BTreeMap};

use serde_json::{Value, json};

use super::{
    client::{Client, OUT_OF_RANGE, code},
    wire::{Event, Range, Transacted, WatchLine, encode},
};
use crate::{
    Map, Text, limits,
    remote::{
        Failure, NewKey, Outcome, Payload, Session,
        keys::{self, Collector},
        net::{Line, Lines, malformed},
    },
    task::{Interrupt, Signal},
    tree::{Entry, Node},
};

const PAGE_KEYS: u64 = 16_384;
/// Compactions that a paged read starts over for.
const RESTARTS: u32 = 3;

pub(super) struct Mirror {
    client: Client,
    keys: Map,
    /// With folders, which `keys` leaves out. Unknown once an event may have made or removed one.
    count: Option<u64>,
    revision: u64,
    stream: Option<Lines>,
}

impl Mirror {
    pub fn new(client: Client) -> Mirror {
        Mirror { client, keys: Map::default(), count: None, revision: 0, stream: None }
    }

    #[cfg(feature = "store")]
    pub fn into_client(self) -> Client {
        self.client
    }

    /// A request for the whole prefix, with `fields` added.
    fn over_prefix(&self, mut fields: Value) -> Value {
        let folder = &self.client.cluster.folder;
        // A folder ends in `/`, and `0` is the next byte. A zero byte at both ends means every key.
        let (start, end) = folder.strip_suffix('/').map_or(("\0", "\0".into()), |stem| (folder, format!("{stem}0")));
        fields["key"] = encode(start).into();
        fields["range_end"] = encode(end).into();
        fields
    }

    fn name<'a>(&self, key: &'a [u8]) -> Outcome<&'a [u8]> {
        key.strip_prefix(self.client.cluster.folder.as_bytes()).ok_or_else(malformed)
    }

    /// `false` if the first page's revision was compacted before the last page was read.
    fn read_pages(&mut self, limit: &mut u64) -> Outcome<bool> {
        let mut request = self.over_prefix(json!({}));
        let (mut keys, mut first) = (Collector::default(), None);
        loop {
            request["limit"] = limit.to_string().into();
            let page: Range = match self.client.call("/v3/kv/range", &request)? {
                Ok(page) => page,
                Err(complaint) if code(&complaint) == Some(OUT_OF_RANGE) => return Ok(false),
                // The gateway of 3.4.16 cannot pass on a reply of more than 4 MiB.
                Err(complaint)
                    if *limit > 1
                        && complaint.json["message"].as_str().is_some_and(|text| text.contains("larger than")) =>
                {
                    *limit = limit.div_ceil(4);
                    continue;
                }
                Err(complaint) => return Err(complaint.into()),
            };
            let (revision, count) = *first.get_or_insert((page.header.revision.0, page.count.0));
            for pair in &page.kvs {
                keys.add(self.name(&pair.key.0)?, &pair.value.0)?;
            }
            if !page.more {
                (self.keys, self.count, self.revision) = (keys.finish()?, Some(count), revision);
                return Ok(true);
            }
            let last = page.kvs.last().ok_or_else(malformed)?;
            request["key"] = encode([last.key.0.as_slice(), b"\0"].concat()).into();
            request["revision"] = revision.to_string().into();
        }
    }

    /// Moves to the cluster's revision if the prefix is as it was, and says whether it is. It transfers no value.
    /// A watch from the old revision would replay ever more history, and each compaction would cost a whole read.
    fn confirm(&mut self) -> Outcome<bool> {
        let one_key = json!({"key": self.over_prefix(json!({}))["key"], "count_only": true});
        let probe: Range = self.client.call("/v3/kv/range", &one_key)??;
        if probe.header.revision.0 <= self.revision {
            return Ok(probe.header.revision.0 == self.revision);
        }
        let newer = json!({"min_mod_revision": (self.revision + 1).to_string(), "keys_only": true, "limit": "1"});
        let newer: Range = self.client.call("/v3/kv/range", &self.over_prefix(newer))??;
        let is_same = newer.kvs.is_empty() && Some(newer.count.0) == self.count;
        if is_same {
            self.revision = newer.header.revision.0;
        }
        Ok(is_same)
    }

    fn watch_from(&mut self, revision: u64) -> Outcome<(Lines, u64)> {
        let request = self.over_prefix(json!({"start_revision": revision.to_string(), "fragment": true}));
        self.client.watch(&json!({"create_request": request}))
    }

    /// A replay that starts at a compacted revision leaves out that revision's deletes, and says nothing. So if there
    /// is anything to replay, it starts at the revision that is already here, and such a compaction cancels it.
    fn watch(&mut self) -> Outcome<Lines> {
        let (stream, current) = self.watch_from(self.revision + 1)?;
        match current.cmp(&self.revision) {
            Ordering::Equal => Ok(stream),
            Ordering::Greater => Ok(self.watch_from(self.revision)?.0),
            Ordering::Less => Err(Failure::Unreachable("the cluster went back to an earlier revision".into())),
        }
    }

    /// The events of the next whole transactions; `None` after a silence.
    fn next_events(&mut self) -> Outcome<Option<Vec<Event>>> {
        if self.stream.is_none() {
            self.stream = Some(self.watch()?);
        }
        let stream = self.stream.as_mut().expect("it was just opened");
        let (mut events, mut bytes) = (Vec::new(), 0);
        loop {
            let result = match stream.next::<WatchLine>()? {
                Line::Value(WatchLine { result: Some(result) }) if !result.canceled => result,
                Line::Silence => return Ok(None),
                _ => return Err(Failure::Unreachable("the server ended the watch".into())),
            };
            bytes += result.events.iter().map(|event| event.kv.key.0.len() + event.kv.value.0.len()).sum::<usize>();
            if bytes > limits::SOURCE_BYTES {
                return Err(Failure::TooLarge);
            }
            events.extend(result.events.into_iter().filter(|event| event.kv.mod_revision.0 > self.revision));
            if !result.fragment && !events.is_empty() {
                return Ok(Some(events));
            }
        }
    }

    fn apply(&mut self, events: Vec<Event>) -> Outcome<()> {
        let mut changes: BTreeMap<Text, Option<Node>> = BTreeMap::new();
        for Event { kind, kv } in events {
            self.revision = kv.mod_revision.0;
            match keys::entry(self.name(&kv.key.0)?, &kv.value.0)? {
                Some(Entry { key, node }) => {
                    drop(changes.insert(key, (kind.as_deref() != Some("DELETE")).then_some(node)))
                }
                None => self.count = None,
            }
        }
        let length = |node: &Node| node.value.as_str().map_or(0, str::len);
        let in_place = changes.iter().map(|(key, node)| Some((self.keys.index_of(key)?, node.as_ref()?)));
        if let Some(replaced) = in_place.collect::<Option<BTreeMap<usize, &Node>>>() {
            self.keys = self.keys.with_nodes(|at, entry| replaced.get(&at).copied().unwrap_or(&entry.node).clone());
            let bytes: usize = self.keys.entries().iter().map(|entry| length(&entry.node)).sum();
            return if bytes > limits::SOURCE_BYTES { Err(Failure::TooLarge) } else { Ok(()) };
        }
        let mut keys = Collector::default();
        for entry in self.keys.entries().iter().filter(|entry| !changes.contains_key(&entry.key)) {
            keys.push(entry.clone())?;
        }
        for (key, node) in changes {
            node.map_or(Ok(()), |node| keys.push(Entry { key, node }))?;
        }
        let keys = keys.finish()?;
        self.count = self.count.map(|count| (count + keys.len() as u64).saturating_sub(self.keys.len() as u64));
        self.keys = keys;
        Ok(())
    }
}

impl Session for Mirror {
    fn read(&mut self) -> Outcome<Payload> {
        self.stream = None;
        let mut limit = PAGE_KEYS;
        for _ in 0..=RESTARTS {
            if self.read_pages(&mut limit)? {
                return Ok(Payload::Keys(self.keys.clone()));
            }
        }
        Err(Failure::Unreachable("the keys were compacted faster than they could be read".into()))
    }

    fn wait(&mut self, _: &Signal) -> Outcome<Option<Payload>> {
        if let Some(events) = self.next_events()? {
            self.apply(events)?;
            return Ok(Some(Payload::Keys(self.keys.clone())));
        }
        self.stream = None;
        if self.confirm()? { Ok(None) } else { self.read().map(Some) }
    }

    fn interrupt(&self) -> Interrupt {
        self.client.http.interrupt()
    }

    fn revision(&self) -> Option<u64> {
        Some(self.revision)
    }

    fn create(&mut self, keys: &[NewKey]) -> Outcome<()> {
        let full = |name: &str| encode(format!("{}{name}", self.client.cluster.folder));
        let absent =
            |name: &String| json!({"key": full(name), "target": "CREATE", "result": "EQUAL", "create_revision": "0"});
        let put = |key: &NewKey| json!({"request_put": {"key": full(&key.name), "value": encode(&key.value)}});
        let compare: Vec<Value> = keys.iter().flat_map(|key| &key.rivals).map(absent).collect();
        let request = json!({"compare": compare, "success": keys.iter().map(put).collect::<Vec<_>>()});
        self.client.call::<Transacted>("/v3/kv/txn", &request)??;
        Ok(())
    }
}
