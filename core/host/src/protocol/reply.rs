//! What a host is given, in the few forms that a binding must know how to convert.

use std::{
    any::Any,
    sync::{Arc, Mutex},
    time::SystemTime,
};

use crate::Job;
use dagstack_engine::{
    live::Restore,
    source::{SecretBackend, SourceSpec},
    sync::lock,
};
use dagstack_values::{
    Environment, Error, FlagReader, FlagSnapshot, Reader, Text, Value,
    section::{Shape, Typed},
};

/// Data for a host.
#[derive(Clone)]
pub enum Reply {
    /// No value at all, which some languages tell apart from null.
    Nothing,
    /// A configuration value, or any plain text, number or boolean.
    Value(Value),
    /// A section that has been converted to its shape.
    Typed(Typed),
    /// A moment.
    Time(SystemTime),
    /// Replies in order.
    List(Vec<Reply>),
    /// Replies by key. The keys are a user's, so a binding leaves their spelling alone.
    Map(Vec<(Text, Reply)>),
    /// One of the core's types.
    Record(Record),
    /// A string whose dollar signs are plain text. If a user's source gives it back, the binding passes it to
    /// [`TreeBuilder::literal`](crate::TreeBuilder::literal), so that nothing is substituted twice.
    Literal(Text),
    /// A number and how a file wrote it, which comes back through
    /// [`TreeBuilder::spelt_number`](crate::TreeBuilder::spelt_number). A host may use the text instead.
    Spelt(Value, Text),
    /// An object of the core's, which the host only holds and passes back.
    Handle(Handle),
}

/// A value of a named type. `records.rs` has them all.
#[derive(Clone)]
pub struct Record {
    /// The type's name.
    pub name: &'static str,
    /// The names of its fields, in snake case.
    pub fields: &'static [&'static str],
    /// One for each field.
    pub values: Vec<Reply>,
}

/// An object of the core's. It lives for as long as any copy of its handle.
#[derive(Clone)]
pub enum Handle {
    /// A live configuration or an open store. They are built on this protocol, so it does not name their types.
    Hosted(Arc<dyn Any + Send + Sync>),
    /// A reader, a view or a scope.
    Reader(Reader),
    /// The flags of one section.
    Flags(FlagReader),
    /// Flags at one version.
    FlagSnapshot(FlagSnapshot),
    /// What undoes some edits.
    Undo(Arc<Restore>),
    /// The types in a schema.
    Shape(Arc<Shape>),
    /// A built-in source.
    Source(Arc<SourceSpec>),
    /// A built-in secret source.
    SecretBackend(SecretBackend),
    /// A copy of some variables, for the core's own threads.
    Variables(Arc<dyn Environment + Send + Sync>),
    /// A job, which can be [taken](Self::take_job) once.
    Job(Arc<Mutex<Option<Job>>>),
}

impl Handle {
    /// The `HostedConfig` or `HostedStore` that this stands for. `None` if it is no `T`.
    pub fn hosted<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        if let Handle::Hosted(object) = self { object.clone().downcast().ok() } else { None }
    }

    /// `None` if this is no job, or one that has been resumed.
    pub fn take_job(&self) -> Option<Job> {
        if let Handle::Job(job) = self { lock(job).take() } else { None }
    }
}

impl From<Job> for Handle {
    fn from(job: Job) -> Handle {
        Handle::Job(Arc::new(Mutex::new(Some(job))))
    }
}

/// Why a command failed.
#[derive(Clone, Debug)]
pub enum CallError {
    /// The configuration's error.
    Config(Error),
    /// The store's error.
    #[cfg(feature = "store")]
    Store(dagstack_store::StoreError),
    /// An argument or an option has the wrong type or name. The message quotes no value.
    Argument(String),
}

impl From<Error> for CallError {
    fn from(error: Error) -> CallError {
        CallError::Config(error)
    }
}

#[cfg(feature = "store")]
impl From<dagstack_store::StoreError> for CallError {
    fn from(error: dagstack_store::StoreError) -> CallError {
        CallError::Store(error)
    }
}

macro_rules! reply_from {
    ($($from:ty => $make:expr,)*) => {$(
        impl From<$from> for Reply {
            fn from(value: $from) -> Reply {
                $make(value)
            }
        }
    )*};
}

reply_from! {
    () => |()| Reply::Nothing,
    Value => Reply::Value,
    Typed => Reply::Typed,
    SystemTime => Reply::Time,
    Handle => Reply::Handle,
    Reader => |reader| Reply::Handle(Handle::Reader(reader)),
    Job => |job: Job| Reply::Handle(job.into()),
    bool => |flag| Reply::Value(Value::Bool(flag)),
    u32 => |number: u32| Reply::Value(number.into()),
    u64 => |number: u64| Reply::Value(Value::Int(number.cast_signed())),
    usize => |number: usize| Reply::from(number as u64),
    &str => |text: &str| Reply::Value(text.into()),
    String => |text: String| Reply::Value(text.into()),
    Text => |text| Reply::Value(Value::String(text)),
}

impl<T: Into<Reply>> From<Option<T>> for Reply {
    fn from(value: Option<T>) -> Reply {
        value.map_or(Reply::Nothing, Into::into)
    }
}

impl<T: Into<Reply>> From<Vec<T>> for Reply {
    fn from(items: Vec<T>) -> Reply {
        Reply::List(items.into_iter().map(Into::into).collect())
    }
}
