//! The core's types as [`Record`]s. A binding makes its own objects of them, by the name and the fields.

use crate::{CallError, Delivery, HostTask, Level, Progress, Record, Reply, Resolution};
use dagstack_engine::live::{ChangeEvent, SourceStatus};
use dagstack_values::{Error, Explanation, SecretValue, Segment, Value, unresolved::WrittenReference};

macro_rules! record {
    ($name:ident { $($field:ident: $value:expr),* $(,)? }) => {
        $crate::Reply::Record($crate::Record {
            name: stringify!($name),
            fields: &[$(stringify!($field)),*],
            values: vec![$($value.into()),*],
        })
    };
}
pub(super) use record;

impl Record {
    /// Each field's name and value.
    pub fn into_fields(self) -> impl ExactSizeIterator<Item = (&'static str, Reply)> {
        self.fields.iter().copied().zip(self.values)
    }
}

impl From<&Error> for Reply {
    fn from(error: &Error) -> Reply {
        record!(ConfigError {
            path: error.path(),
            reason: error.reason().as_str(),
            details: error.details(),
            source_id: error.source_id(),
            line: error.line(),
            column: error.column(),
            cause: error.cause(),
            os_error: error.os_error().map(Value::from),
        })
    }
}

impl From<CallError> for Reply {
    fn from(error: CallError) -> Reply {
        match error {
            CallError::Config(error) => (&error).into(),
            #[cfg(feature = "store")]
            CallError::Store(error) => error.into(),
            CallError::Argument(message) => record!(ArgumentError { message: message }),
        }
    }
}

/// A command that is done is its reply, or `Failed`.
impl From<Progress> for Reply {
    fn from(progress: Progress) -> Reply {
        match progress {
            Progress::Done(Ok(reply)) => reply,
            Progress::Done(Err(error)) => record!(Failed { error: error }),
            Progress::Tasks(tasks, job) => record!(Tasks { tasks: tasks, job: job }),
            Progress::Block(job) => record!(Block { job: job }),
            Progress::Wait(job) => record!(Wait { job: job }),
        }
    }
}

impl From<HostTask> for Reply {
    fn from(task: HostTask) -> Reply {
        match task {
            HostTask::LoadSource(source) => record!(LoadSource { source: source }),
            HostTask::WatchSource(source) => record!(WatchSource { source: source }),
            HostTask::UnwatchSource(source) => record!(UnwatchSource { source: source }),
            HostTask::CloseSource(source) => record!(CloseSource { source: source }),
            HostTask::ResolveSecret(request) => record!(ResolveSecret { scheme: request.scheme, path: request.path }),
            HostTask::CloseSecretSource(scheme) => record!(CloseSecretSource { scheme: scheme }),
            HostTask::Validate(id, candidate) => record!(Validate { subscription: id, candidate: candidate }),
            HostTask::ValidateConverted(id, section) => {
                record!(ValidateConverted { subscription: id, section: section })
            }
            HostTask::Deliver(id, delivery) => record!(Deliver { subscription: id, arguments: delivery }),
            HostTask::Published => record!(Published {}),
            HostTask::Log(level, message) => record!(Log { is_error: level == Level::Error, message: message }),
            HostTask::Start(job, thread) => record!(Start { job: job, thread: thread }),
        }
    }
}

/// The list of a callback's arguments.
impl From<Delivery> for Reply {
    fn from(delivery: Delivery) -> Reply {
        match delivery {
            Delivery::Leaf(event) => vec![&*event].into(),
            Delivery::Versions(old, new) => vec![old, new].into(),
            Delivery::Sections(old, new) => vec![old, new].into(),
            Delivery::FlagKeys(keys) => provider_event("PROVIDER_CONFIGURATION_CHANGED", Some(keys), None),
            Delivery::Staleness(why @ Some(_)) => provider_event("PROVIDER_STALE", None, why),
            Delivery::Staleness(None) => provider_event("PROVIDER_READY", None, None),
            #[cfg(feature = "store")]
            Delivery::Store(event) => vec![std::sync::Arc::unwrap_or_clone(event)].into(),
        }
    }
}

/// `name` is the event's name in every OpenFeature SDK.
fn provider_event(name: &str, changed_keys: Option<Vec<String>>, message: Option<String>) -> Reply {
    Reply::List(vec![name.into(), changed_keys.into(), message.into()])
}

impl From<&ChangeEvent> for Reply {
    fn from(event: &ChangeEvent) -> Reply {
        let [masked_old, masked_new] = event.masked_values().map(Option::<&Value>::cloned);
        record!(ChangeEvent {
            path: event.path.as_str(),
            old_value: event.old_value.clone(),
            new_value: event.new_value.clone(),
            added: event.added(),
            removed: event.removed(),
            source_id: event.source_id.as_str(),
            change_id: event.change_id.as_str(),
            timestamp: event.timestamp,
            masked_old: masked_old,
            masked_new: masked_new,
        })
    }
}

impl From<Explanation> for Reply {
    fn from(explanation: Explanation) -> Reply {
        record!(Explanation {
            value: explanation.value,
            source_id: explanation.source_id,
            line: explanation.line,
            column: explanation.column,
            variables: explanation.variables,
            env_file_lines: explanation.env_file_lines,
            overridden: explanation.overridden,
            absent: explanation.absent,
            pending: explanation.pending.map(|pending| *pending),
        })
    }
}

impl From<SourceStatus> for Reply {
    fn from(status: SourceStatus) -> Reply {
        record!(SourceStatus {
            source_id: status.source_id,
            watched: status.watched,
            healthy: status.healthy,
            accepted_at: status.accepted_at,
            last_error: status.last_error.as_ref(),
            revision: status.revision,
        })
    }
}

impl From<SecretValue> for Reply {
    fn from(secret: SecretValue) -> Reply {
        record!(SecretValue { value: secret.value, version: secret.version, expires_at: secret.expires_at })
    }
}

impl From<WrittenReference> for Reply {
    fn from(WrittenReference { scheme, path, default, source_id, .. }: WrittenReference) -> Reply {
        record!(SecretRef { scheme: scheme, path: path, default: default, origin_source: source_id })
    }
}

/// A key, an index, or null for the whole list.
impl From<Segment> for Reply {
    fn from(segment: Segment) -> Reply {
        match segment {
            Segment::Key(key) => key.into(),
            Segment::Index(index) => index.into(),
            Segment::All => Value::Null.into(),
        }
    }
}

impl From<Resolution> for Reply {
    fn from(resolution: Resolution) -> Reply {
        let (error_code, error_message) = resolution.error.map(|(code, message)| (code.as_str(), message)).unzip();
        record!(Resolution {
            value: resolution.value,
            reason: resolution.reason,
            variant: resolution.variant,
            metadata: Value::Map(resolution.metadata),
            error_code: error_code,
            error_message: error_message,
        })
    }
}

#[cfg(feature = "store")]
mod store {
    use std::time::{Duration, SystemTime, UNIX_EPOCH};

    use crate::Reply;
    use dagstack_store::{
        FieldError, Rollout, StoreEntry, StoreError, StoreEvent, StoreInstance, StoreRevision, StoreSummary,
    };
    use dagstack_values::Value;

    fn moment(milliseconds: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(milliseconds)
    }

    /// The name that a variant has in the store's JSON.
    fn name_of(variant: impl serde::Serialize) -> Value {
        serde_json::to_value(variant).expect("a variant is a string").into()
    }

    impl From<StoreError> for Reply {
        fn from(error: StoreError) -> Reply {
            record!(StoreError { code: error.code.as_str(), message: error.message, fields: error.fields })
        }
    }

    impl From<FieldError> for Reply {
        fn from(field: FieldError) -> Reply {
            record!(FieldError { path: field.path, message: field.message })
        }
    }

    macro_rules! summary {
        ($name:ident, $summary:expr $(, $field:ident: $value:expr)?) => {
            record!($name {
                id: $summary.id,
                name: $summary.name,
                description: $summary.description,
                metadata: $summary.metadata,
                schema: $summary.schema.map_or(Value::Null, |schema| schema.value().clone()),
                revision: $summary.revision,
                updated_at: moment($summary.updated_at),
                updated_by: $summary.updated_by,
                $($field: $value)?
            })
        };
    }

    impl From<StoreSummary> for Reply {
        fn from(summary: StoreSummary) -> Reply {
            summary!(StoreSummary, summary)
        }
    }

    impl From<StoreEntry> for Reply {
        fn from(entry: StoreEntry) -> Reply {
            summary!(StoreEntry, entry.summary, value: entry.value)
        }
    }

    impl From<StoreRevision> for Reply {
        fn from(past: StoreRevision) -> Reply {
            record!(StoreRevision {
                revision: past.revision,
                at: moment(past.at),
                by: past.by,
                action: name_of(past.action),
                value: past.value,
                rollout: past.rollout,
            })
        }
    }

    impl From<StoreInstance> for Reply {
        fn from(instance: StoreInstance) -> Reply {
            record!(StoreInstance {
                key: instance.key,
                name: instance.name,
                seat: instance.seat,
                labels: Value::from(serde_json::json!(instance.labels)),
                token: instance.token,
                started_at: moment(instance.started_at),
                state: name_of(instance.state),
                revision: instance.revision,
                rejected_revision: instance.rejected_revision,
                rejection: instance.rejection,
                unhealthy: instance.unhealthy,
                unhealthy_revision: instance.unhealthy_revision,
                needs_restart: instance.needs_restart,
            })
        }
    }

    impl From<Rollout> for Reply {
        fn from(rollout: Rollout) -> Reply {
            record!(Rollout {
                began: rollout.began,
                by: rollout.by,
                state: name_of(rollout.state),
                stages: Vec::from_iter(rollout.stages.iter().map(ToString::to_string)),
                stage: rollout.stage,
                bake_seconds: Value::Float(rollout.bake_seconds),
                step: name_of(rollout.step),
                cause: rollout.cause,
            })
        }
    }

    impl From<StoreEvent> for Reply {
        fn from(event: StoreEvent) -> Reply {
            record!(StoreEvent {
                kind: name_of(event.kind),
                id: event.id,
                revision: event.revision,
                at: moment(event.at),
                by: event.by,
                old_value: event.old_value,
                new_value: event.new_value,
            })
        }
    }
}
