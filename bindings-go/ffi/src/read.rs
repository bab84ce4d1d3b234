//! The calls that are hot, or so short that encoding their arguments would show.

use dagstack_config::host::{Handle, HostedConfig, Reply};
use dagstack_config::{Error, FromValue, Reader, Reason, Result, SignedDuration, Value, is_secret_field};

use crate::output::{Output, Tag};
use crate::{Object, internal_error};

/// What `dsc_read` gives. Its subject is a reader, unless the variant names another.
#[repr(u8)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the host constructs these")]
pub enum Read {
    Has,
    /// The value at the path. If the number is not zero, a missing value gives no results and no error.
    Get,
    GetString,
    GetInt,
    GetNumber,
    GetBool,
    GetDuration,
    GetBytes,
    GetList,
    Scope,
    Explain,
    SourceIds,
    /// Whether the section converted to the shape, and then the section.
    Section,
    /// A configuration's view and its version, or no results if that version is the number.
    NewerView,
    /// A snapshot of some flags, and its version.
    FlagSnapshot,
    /// The error, if any, for the flag in a snapshot whose key is the path.
    CheckFlag,
    /// That flag's plan: the attributes that it reads, its variants' names and their values. An unknown one has none.
    FlagPlan,
    /// A `FlagDefinition` record for each key of a snapshot.
    ListFlags,
    /// Whether the path looks like the name of a secret. It has no subject.
    IsSecretField,
}

impl Read {
    pub(crate) fn run(
        self,
        subject: Option<&Object>,
        shape: Option<&Object>,
        path: &[u8],
        number: u64,
        out: &mut Output,
    ) -> Result<()> {
        let path = str::from_utf8(path)
            .map_err(|_| Error::new(Reason::ParseError, String::from_utf8_lossy(path), "the path is not UTF-8"))?;
        let wrong_object = || internal_error("a read of the wrong object");
        match (self, handle(subject), handle(shape)) {
            (Read::Section, Some(Handle::Reader(reader)), Some(Handle::Shape(shape))) => {
                let section = reader.section(path, shape)?;
                out.value(&section.is_valid().into());
                out.typed(section.value());
            }
            (Read::NewerView, Some(Handle::Hosted(config)), _) => {
                let config = config.downcast_ref::<HostedConfig>().ok_or_else(wrong_object)?;
                let view = config.reader().view();
                if view.version() != number {
                    out.reply(view.version().into());
                    out.reply(view.into());
                }
            }
            (Read::FlagSnapshot, Some(Handle::Flags(flags)), _) => {
                let snapshot = flags.snapshot();
                out.reply(snapshot.version().into());
                out.reply(Reply::Handle(Handle::FlagSnapshot(snapshot)));
            }
            (Read::CheckFlag, Some(Handle::FlagSnapshot(snapshot)), _) => drop(snapshot.evaluate(path, "")?),
            (Read::FlagPlan, Some(Handle::FlagSnapshot(snapshot)), _) => crate::flags::write_plan(snapshot, path, out),
            (Read::ListFlags, Some(Handle::FlagSnapshot(snapshot)), _) => out.map(snapshot.list(), |out, flag| {
                let (percentage, allow, deny) =
                    (Value::Float(flag.percentage).into(), flag.allow.into(), flag.deny.into());
                let if_any = |map: dagstack_config::Map| (!map.is_empty()).then(|| Value::Map(map)).into();
                let fields = [
                    flag.default.into(),
                    percentage,
                    allow,
                    deny,
                    flag.killed.into(),
                    flag.description.into(),
                    if_any(flag.variants),
                    flag.default_variant.into(),
                    (!flag.rules.is_empty()).then_some(flag.rules).into(),
                    flag.state.into(),
                    flag.targeting.into(),
                    if_any(flag.metadata),
                ];
                out.record("FlagDefinition", fields);
            }),
            (Read::IsSecretField, ..) => out.value(&is_secret_field(path).into()),
            (_, Some(Handle::Reader(reader)), _) => self.get(reader, path, number != 0, out)?,
            _ => return Err(wrong_object()),
        }
        Ok(())
    }

    fn get(self, reader: &Reader, path: &str, is_optional: bool, out: &mut Output) -> Result<()> {
        let getter = Getter { reader, path, is_optional };
        match self {
            Read::Has => out.value(&reader.has(path).into()),
            Read::Scope => out.reply(reader.scope(path)?.into()),
            Read::Explain => out.reply(reader.explain(path)?.into()),
            Read::SourceIds => out.list(reader.source_ids().iter(), |out, id| out.text(Tag::String, id)),
            Read::GetString => getter.get(|text| out.value(&Value::String(text)))?,
            Read::GetInt => getter.get(|number| out.value(&Value::Int(number)))?,
            Read::GetNumber => getter.get(|number| out.value(&Value::Float(number)))?,
            Read::GetBool => getter.get(|flag| out.value(&Value::Bool(flag)))?,
            Read::GetDuration => {
                getter.get(|time: SignedDuration| out.word(Tag::Duration, time.nanos().to_le_bytes()))?
            }
            Read::GetBytes => getter.get(|size: dagstack_config::ByteSize| out.value(&Value::Int(size.0 as i64)))?,
            Read::GetList => getter.get(|list| out.value(&Value::List(list)))?,
            _ => getter.get(|value| out.value(&value))?,
        }
        Ok(())
    }
}

struct Getter<'a> {
    reader: &'a Reader,
    path: &'a str,
    is_optional: bool,
}

impl Getter<'_> {
    fn get<T: FromValue>(self, write: impl FnOnce(T)) -> Result<()> {
        if self.is_optional {
            self.reader.get_optional(self.path).map(|found| found.map_or((), write))
        } else {
            self.reader.get_as(self.path).map(write)
        }
    }
}

fn handle(object: Option<&Object>) -> Option<&Handle> {
    if let Some(Object::Handle(handle)) = object { Some(handle) } else { None }
}

/// What a flag says for one customer.
#[repr(C)]
#[derive(Default)]
pub struct Decision {
    /// If false, a text was not UTF-8 or else `CheckFlag` gives the error.
    pub decided: bool,
    pub value: bool,
    /// Its place among the core's reasons.
    pub reason: u8,
}

pub(crate) fn decide(snapshot: Option<&Object>, key: &[u8], customer_id: &[u8]) -> Option<Decision> {
    let Handle::FlagSnapshot(snapshot) = handle(snapshot)? else { return None };
    let evaluation = snapshot.evaluate(str::from_utf8(key).ok()?, str::from_utf8(customer_id).ok()?).ok()?;
    Some(Decision { decided: true, value: evaluation.value, reason: evaluation.reason as u8 })
}
