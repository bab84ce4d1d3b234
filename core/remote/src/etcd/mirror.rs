//! A copy of the keys under a prefix, at one revision, which a watch moves forward.

use std::{cmp::Ordering, collections::BTreeMap};

use dagstack_engine::{
    source::{
        Failure, KeyChange, NewKey, Outcome, Payload, Session,
        keys::{self, Collector},
    },
    task::{Interrupt, Signal},
};
use dagstack_values::{
    Map, Text, limits,
    tree::{Entry, Node},
};

use super::{
    client::Client,
    wire::{Delete, Event, Guard, Operation, Range, Reply, Transaction, Watch, Watched},
};
use crate::net::{grpc::Replies, malformed};

const PAGE_KEYS: u64 = 16_384;
/// How many times a paged read starts over after a compaction.
const RESTARTS: u32 = 3;

pub(super) struct Mirror {
    client: Client,
    keys: Map,
    /// How many keys there are, counting the folders that `keys` leaves out. `None` once an event may have changed those.
    count: Option<u64>,
    revision: u64,
    /// The number of the connection over which the keys were read.
    connection: u64,
    stream: Option<Replies>,
}

impl Mirror {
    pub fn new(client: Client) -> Mirror {
        Mirror { client, keys: Map::default(), count: None, revision: 0, connection: 0, stream: None }
    }

    pub fn into_client(self) -> Client {
        self.client
    }

    /// A request for the whole prefix.
    fn over_prefix(&self) -> Range {
        let folder = &self.client.cluster.folder;
        // A folder ends in `/`, and `0` is the next byte. A zero byte at both ends means every key.
        let (start, end) = folder.strip_suffix('/').map_or(("\0", "\0".into()), |stem| (folder, format!("{stem}0")));
        Range { key: start.into(), range_end: end.into(), ..Range::default() }
    }

    fn name<'a>(&self, key: &'a [u8]) -> Outcome<&'a [u8]> {
        key.strip_prefix(self.client.cluster.folder.as_bytes()).ok_or_else(malformed)
    }

    /// `false` if the first page's revision was compacted before the last page was read.
    fn read_pages(&mut self) -> Outcome<bool> {
        let mut request = Range { limit: PAGE_KEYS, ..self.over_prefix() };
        let (mut keys, mut first) = (Collector::default(), None);
        loop {
            let Ok(page) = self.client.call(&request)? else { return Ok(false) };
            let (revision, count) = *first.get_or_insert((page.revision(), page.count));
            for pair in &page.pairs {
                keys.add(self.name(&pair.key)?, &pair.value)?;
            }
            if !page.more {
                (self.keys, self.count, self.revision) = (keys.finish()?, Some(count), revision);
                self.connection = self.client.channel.connections();
                return Ok(true);
            }
            let last = page.pairs.last().filter(|last| last.key >= request.key).ok_or_else(malformed)?;
            (request.key, request.revision) = ([&last.key[..], b"\0"].concat(), revision);
        }
    }

    /// Moves to the cluster's revision if the prefix is as it was, and says whether it is. It transfers no value.
    /// A watch from the old revision would replay ever more history, and each compaction would cost a whole read.
    fn confirm(&mut self) -> Outcome<bool> {
        let probe = self.client.call(&Range { range_end: Vec::new(), count_only: true, ..self.over_prefix() })??;
        if probe.revision() <= self.revision {
            return Ok(probe.revision() == self.revision);
        }
        let newer = Range { min_mod_revision: self.revision + 1, keys_only: true, limit: 1, ..self.over_prefix() };
        let newer = self.client.call(&newer)??;
        let is_same = newer.pairs.is_empty() && Some(newer.count) == self.count;
        if is_same {
            self.revision = newer.revision();
        }
        Ok(is_same)
    }

    fn watch_from(&mut self, start_revision: u64) -> Outcome<(Replies, u64)> {
        let Range { key, range_end, .. } = self.over_prefix();
        let watch = self.client.watch(Watch { key, range_end, start_revision })?;
        // A restored cluster may be past the known revision, with older values that no event would bring.
        if self.client.channel.connections() != self.connection {
            return Err(Failure::Unreachable("the connection was lost".into()));
        }
        Ok(watch)
    }

    /// A replay that starts at a compacted revision leaves out that revision's deletes, and says nothing. So if there
    /// is anything to replay, it starts at the revision that is already here, and such a compaction cancels it.
    fn watch(&mut self) -> Outcome<Replies> {
        let (stream, current) = self.watch_from(self.revision.saturating_add(1))?;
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
        // A change reaches every client at once, and they must not all check the silence after it at once too.
        let idle_time = self.client.options.idle_time().mul_f64(0.5 + fastrand::f64());
        while let Some(reply) = self.client.channel.next::<Watched>(stream, idle_time)? {
            if reply.canceled {
                return Err(self.client.cancellation(&reply));
            }
            let mut events = reply.events;
            events.retain(|event| event.pair.mod_revision > self.revision);
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }

    fn apply(&mut self, events: Vec<Event>) -> Outcome<()> {
        let mut changes: BTreeMap<Text, Option<Node>> = BTreeMap::new();
        for Event { is_delete, pair } in events {
            self.revision = pair.mod_revision;
            match keys::entry(self.name(&pair.key)?, &pair.value) {
                Some(Entry { key, node }) => drop(changes.insert(key, (!is_delete).then_some(node))),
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
        for _ in 0..=RESTARTS {
            if self.read_pages()? {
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

    fn revision(&self) -> Option<String> {
        Some(self.revision.to_string())
    }

    fn interrupt(&self) -> Interrupt {
        self.client.channel.interrupt()
    }

    fn create(&mut self, keys: &[NewKey]) -> Outcome<()> {
        let cluster = &self.client.cluster;
        let guards = keys.iter().flat_map(|key| &key.rivals).map(|name| Guard::new(cluster.key(name), None)).collect();
        let put = |key: &NewKey| Operation::put(cluster.key(&key.name), key.value.clone().into(), 0);
        let request = Transaction { guards, operations: keys.iter().map(put).collect() };
        self.client.call(&request)??;
        Ok(())
    }

    fn change(&mut self, changes: &[KeyChange], basis: Option<&[String]>) -> Outcome<bool> {
        let cluster = &self.client.cluster;
        let unwritten = basis.map(|_| Guard::unwritten_after(self.over_prefix(), self.revision));
        let guards =
            basis.into_iter().flatten().map(|name| Guard::exists(cluster.key(name))).chain(unwritten).collect();
        let operation = |(name, value): &KeyChange| match value {
            Some(value) => Operation::put(cluster.key(name), value.clone().into(), 0),
            None => Operation { delete: Some(Delete { key: cluster.key(name) }), ..Operation::default() },
        };
        let request = Transaction { guards, operations: changes.iter().map(operation).collect() };
        Ok(self.client.call(&request)??.succeeded)
    }
}
