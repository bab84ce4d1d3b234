//! The messages of etcd's `rpc.proto`, with only the fields that are used. A `oneof` is written as optional fields.

use bytes::Bytes;
use prost::Message;

/// A request, and the method that takes it.
pub(super) trait Method: Message {
    const PATH: &'static str;
    type Reply: Reply;
}

pub(super) trait Reply: Message + Default {
    /// Every reply of etcd's has a header, so another server's empty message is not taken for an empty prefix.
    fn header(&self) -> Option<Header>;

    /// The cluster's revision when it answered.
    fn revision(&self) -> u64 {
        self.header().unwrap_or_default().revision
    }
}

macro_rules! methods {
    ($($path:literal: $request:ty => $reply:ty,)+) => {$(
        impl Method for $request {
            const PATH: &'static str = concat!("/etcdserverpb.", $path);
            type Reply = $reply;
        }

        impl Reply for $reply {
            fn header(&self) -> Option<Header> {
                self.header
            }
        }
    )+};
}

methods! {
    "KV/Range": Range => Found,
    "KV/Txn": Transaction => Transacted,
    "Watch/Watch": WatchRequest => Watched,
    "Auth/Authenticate": Login => LoggedIn,
    "Lease/LeaseGrant": Grant => Granted,
    "Lease/LeaseKeepAlive": KeepAlive => KeptAlive,
    "Lease/LeaseRevoke": Revoke => Revoked,
}

#[derive(Clone, Copy, Message)]
pub(super) struct Header {
    #[prost(uint64, tag = "3")]
    pub revision: u64,
}

#[derive(Message)]
pub(super) struct Pair {
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    #[prost(uint64, tag = "3")]
    pub mod_revision: u64,
    #[prost(bytes = "bytes", tag = "5")]
    pub value: Bytes,
}

#[derive(Message)]
pub(super) struct Range {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub range_end: Vec<u8>,
    #[prost(uint64, tag = "3")]
    pub limit: u64,
    #[prost(uint64, tag = "4")]
    pub revision: u64,
    #[prost(bool, tag = "8")]
    pub keys_only: bool,
    #[prost(bool, tag = "9")]
    pub count_only: bool,
    #[prost(uint64, tag = "10")]
    pub min_mod_revision: u64,
}

#[derive(Message)]
pub(super) struct Found {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(message, repeated, tag = "2")]
    pub pairs: Vec<Pair>,
    #[prost(bool, tag = "3")]
    pub more: bool,
    #[prost(uint64, tag = "4")]
    pub count: u64,
}

#[derive(Message)]
pub(super) struct Transaction {
    #[prost(message, repeated, tag = "1")]
    pub guards: Vec<Guard>,
    #[prost(message, repeated, tag = "2")]
    pub operations: Vec<Operation>,
}

/// A comparison, for equality unless `result` says otherwise.
#[derive(Message)]
pub(super) struct Guard {
    #[prost(int32, tag = "1")]
    result: i32,
    #[prost(int32, tag = "2")]
    target: i32,
    #[prost(bytes = "vec", tag = "3")]
    key: Vec<u8>,
    #[prost(uint64, optional, tag = "5")]
    create_revision: Option<u64>,
    #[prost(uint64, optional, tag = "6")]
    mod_revision: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "7")]
    value: Option<Vec<u8>>,
    #[prost(bytes = "vec", tag = "64")]
    range_end: Vec<u8>,
}

impl Guard {
    /// The condition that `key` has this value, or with `None` that it does not exist.
    pub fn new(key: Vec<u8>, value: Option<Vec<u8>>) -> Guard {
        const CREATE_REVISION: i32 = 1;
        const VALUE: i32 = 3;
        match value {
            Some(_) => Guard { target: VALUE, key, value, ..Guard::default() },
            None => Guard { target: CREATE_REVISION, key, create_revision: Some(0), ..Guard::default() },
        }
    }

    pub fn exists(key: Vec<u8>) -> Guard {
        const GREATER: i32 = 1;
        Guard { result: GREATER, ..Guard::new(key, None) }
    }

    /// The condition that no key in the range has been put after `revision`.
    pub fn unwritten_after(Range { key, range_end, .. }: Range, revision: u64) -> Guard {
        const LESS: i32 = 2;
        const MOD_REVISION: i32 = 2;
        Guard {
            result: LESS,
            target: MOD_REVISION,
            key,
            range_end,
            mod_revision: Some(revision + 1),
            ..Guard::default()
        }
    }
}

#[derive(Message)]
pub(super) struct Operation {
    #[prost(message, optional, tag = "1")]
    pub range: Option<Range>,
    #[prost(message, optional, tag = "2")]
    pub put: Option<Put>,
    #[prost(message, optional, tag = "3")]
    pub delete: Option<Delete>,
}

impl Operation {
    /// A `lease` of zero means no lease.
    pub fn put(key: Vec<u8>, value: Vec<u8>, lease: u64) -> Operation {
        Operation { put: Some(Put { key, value, lease }), ..Operation::default() }
    }
}

#[derive(Message)]
pub(super) struct Put {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
    #[prost(uint64, tag = "3")]
    lease: u64,
}

#[derive(Message)]
pub(super) struct Delete {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
}

#[derive(Message)]
pub(super) struct Transacted {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(bool, tag = "2")]
    pub succeeded: bool,
    #[prost(message, repeated, tag = "3")]
    pub results: Vec<Operated>,
}

#[derive(Message)]
pub(super) struct Operated {
    #[prost(message, optional, tag = "1")]
    pub found: Option<Found>,
}

#[derive(Message)]
pub(super) struct WatchRequest {
    #[prost(message, optional, tag = "1")]
    pub create: Option<Watch>,
}

#[derive(Message)]
pub(super) struct Watch {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub range_end: Vec<u8>,
    #[prost(uint64, tag = "3")]
    pub start_revision: u64,
}

/// One reply of a watch. It never holds only a part of a transaction.
#[derive(Message)]
pub(super) struct Watched {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(bool, tag = "4")]
    pub canceled: bool,
    /// Not zero if the watch was cancelled because the revisions below this one are gone.
    #[prost(uint64, tag = "5")]
    pub compact_revision: u64,
    #[prost(string, tag = "6")]
    pub cancel_reason: String,
    #[prost(message, repeated, tag = "11")]
    pub events: Vec<Event>,
}

#[derive(Message)]
pub(super) struct Event {
    /// The event's type, which is 0 for a put and 1 for a delete.
    #[prost(bool, tag = "1")]
    pub is_delete: bool,
    #[prost(message, required, tag = "2")]
    pub pair: Pair,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct Login {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub password: String,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct LoggedIn {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(string, tag = "2")]
    pub token: String,
}

#[derive(Message)]
pub(super) struct Grant {
    #[prost(uint64, tag = "1")]
    pub seconds: u64,
}

#[derive(Message)]
pub(super) struct Granted {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(uint64, tag = "2")]
    pub lease: u64,
}

#[derive(Message)]
pub(super) struct KeepAlive {
    #[prost(uint64, tag = "1")]
    pub lease: u64,
}

#[derive(Message)]
pub(super) struct KeptAlive {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    /// The time that is left, which is zero or less if the lease has ended.
    #[prost(int64, tag = "3")]
    pub seconds: i64,
}

#[derive(Message)]
pub(super) struct Revoke {
    #[prost(uint64, tag = "1")]
    pub lease: u64,
}

#[derive(Message)]
pub(super) struct Revoked {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
}
