//! Values without their secrets, and what an editor may still know of those: where they are, and which are equal.

use std::collections::HashMap;

use axum::{extract::State, http::Uri};
use dagstack_config::{
    Value,
    store::{StoreErrorCode, StoreRevision},
};
use serde::Serialize;

use super::{
    Shared,
    access::EntryReader,
    blocking,
    reply::{self, Refusal, Reply},
    request::{ANYTHING, Received, query},
};

/// Each path repeats the keys above it, so a small value could make a huge list.
const PATH_BYTES: usize = 4 * 1024 * 1024;

/// Keys and indexes, as JSON has them.
pub type Steps = Vec<Value>;

/// The leaves that masking changed, in the value's order.
pub struct Hidden<'a> {
    pub paths: Vec<Steps>,
    leaves: Vec<&'a Value>,
    room: usize,
}

#[derive(Serialize)]
struct MaskedValue {
    value: Value,
    hidden: Vec<Steps>,
}

#[derive(Serialize)]
struct ComparedRevision {
    #[serde(flatten)]
    revision: StoreRevision,
    hidden: Vec<Steps>,
    /// One for each hidden leaf. Equal leaves get the same number, which means nothing outside this reply.
    identities: Vec<usize>,
}

impl<'a> Hidden<'a> {
    /// Compares `real` with `shown`, which is the same value after masking.
    pub fn find(id: &str, real: &'a Value, shown: &Value) -> Result<Self, Refusal> {
        let mut hidden = Hidden { paths: Vec::new(), leaves: Vec::new(), room: PATH_BYTES };
        hidden.collect(real, shown, &mut Vec::new()).map(|()| hidden).ok_or_else(|| {
            let message = format!("the paths of the secrets in '{id}' pass the limit of 4 MiB");
            Refusal::of(StoreErrorCode::SchemaInvalid, message)
        })
    }

    /// Adds the hidden leaves below `path`. It gives `None` once their paths pass the limit.
    fn collect(&mut self, real: &'a Value, shown: &Value, path: &mut Steps) -> Option<()> {
        let mut child = |step: Value, real, shown| {
            path.push(step);
            self.collect(real, shown, path)?;
            path.pop().map(drop)
        };
        match (real, shown) {
            (Value::Map(real), Value::Map(shown)) => {
                real.iter().zip(shown.iter()).try_for_each(|((key, real), (_, shown))| child(key.into(), real, shown))
            }
            (Value::List(real), Value::List(shown)) => (0..)
                .zip(real.iter().zip(shown.iter()))
                .try_for_each(|(at, (real, shown))| child(Value::Int(at), real, shown)),
            _ if real == shown => Some(()),
            _ => {
                let bytes = path.iter().map(|step| step.as_str().map_or(0, str::len) + 4).sum();
                self.room = self.room.checked_sub(bytes)?;
                self.paths.push(path.clone());
                self.leaves.push(real);
                Some(())
            }
        }
    }
}

/// Masks a value that is not stored yet, as it would be masked in the entry.
pub async fn mask(State(app): Shared, EntryReader { id, .. }: EntryReader, body: Received) -> Reply {
    blocking(&app, move |app| {
        let real = body.fields(&["value"])?.required("value", ANYTHING)?;
        let value = app.store.masked(&id, &real, app.store.schema(&id)?.schema.as_ref());
        Ok(reply::json(&MaskedValue { hidden: Hidden::find(&id, &real, &value)?.paths, value }))
    })
    .await
}

/// Two revisions, masked. A hash of each secret would also tell which are equal, but would let a weak one be guessed.
/// With `staged`, the second has its staged value in place of its own.
pub async fn compare(State(app): Shared, EntryReader { id, .. }: EntryReader, uri: Uri) -> Reply {
    let [from, to, staged] = query(&uri, ["from", "to", "staged"])?;
    let is_staged = staged.flag()?;
    let required = || Refusal::malformed("the parameters 'from' and 'to' are required");
    let (from, to) = from.number()?.zip(to.number()?).ok_or_else(required)?;
    blocking(&app, move |app| {
        let (mut compared, mut known) = (Vec::new(), HashMap::new());
        for (number, is_staged) in [(from, false), (to, is_staged)] {
            let read =
                |reveal| app.store.history_page(&id, number, number, reveal).map(|mut page| page.revisions.pop());
            let Some((mut real, mut revision)) = read(true)?.zip(read(false)?) else {
                compared.push(None);
                continue;
            };
            if is_staged {
                (real.value, revision.value) = (real.staged_value().clone(), revision.staged_value().clone());
            }
            let Hidden { paths, leaves, .. } = Hidden::find(&id, &real.value, &revision.value)?;
            let identify = |leaf| {
                let next = known.len();
                *known.entry(reply::rendered(leaf)).or_insert(next)
            };
            let identities = leaves.into_iter().map(identify).collect();
            compared.push(Some(ComparedRevision { revision, hidden: paths, identities }));
        }
        Ok(reply::field("revisions", &compared))
    })
    .await
}
