//! The operations on flags, and the one call that is made for each request.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dagstack_config::{FlagDefinition, FlagReason, FlagSnapshot, Result, Value};

use crate::Bytes;
use crate::call::Call;
use crate::object::{Object, variant};
use crate::wire::Output;

/// What a flag says for one customer.
#[repr(C)]
#[derive(Default)]
pub struct Decision {
    /// If false, `CheckFlag` gives the error.
    pub decided: bool,
    pub value: bool,
    /// Its place among the `FlagReasons`.
    pub reason: u8,
}

/// Evaluates a flag in a snapshot. It does not block or call the host.
///
/// # Safety
/// `snapshot` is a live object, and each text is null or points to its number of bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_decide(
    snapshot: *const Object,
    key: *const u8,
    key_len: usize,
    customer_id: *const u8,
    customer_id_len: usize,
) -> Decision {
    // SAFETY: the caller's promise.
    let text = |data, len| str::from_utf8(unsafe { Bytes { data, len }.as_slice() }.unwrap_or_default()).ok();
    let decide = || {
        // SAFETY: the caller's promise.
        let Object::FlagSnapshot(snapshot) = (unsafe { snapshot.as_ref() })? else { return None };
        let evaluation = snapshot.evaluate(text(key, key_len)?, text(customer_id, customer_id_len)?).ok()?;
        Some(Decision { decided: true, value: evaluation.value, reason: evaluation.reason as u8 })
    };
    catch_unwind(AssertUnwindSafe(decide)).ok().flatten().unwrap_or_default()
}

impl Call<'_> {
    pub fn flag_snapshot(&self, out: &mut Output) -> Result<Object> {
        let snapshot = variant!(self.subject, Flags)?.snapshot();
        out.count(snapshot.version() as usize);
        Ok(Object::FlagSnapshot(snapshot))
    }

    pub fn check_flag(&mut self) -> Result<()> {
        let (key, customer_id) = (self.input.text("a flag's key")?, self.input.text("a customer id")?);
        variant!(self.subject, FlagSnapshot)?.evaluate(key, customer_id).map(drop)
    }

    pub fn set_flag(&mut self) -> Result<()> {
        let key = self.input.text("a flag's key")?;
        let definition = FlagDefinition {
            default: self.input.flag()?,
            percentage: f64::from_le_bytes(self.input.word()?),
            allow: self.customer_ids()?,
            deny: self.customer_ids()?,
            killed: self.input.flag()?,
            description: self.input.label()?.into(),
        };
        self.engine()?.set_flag(variant!(self.other, Flags)?, key, Value::from(definition), &self.host()?)
    }

    pub fn kill_flag(&mut self) -> Result<()> {
        let (key, killed) = (self.input.text("a flag's key")?, self.input.flag()?);
        self.engine()?.kill_flag(variant!(self.other, Flags)?, key, killed, &self.host()?)
    }

    fn customer_ids(&mut self) -> Result<Vec<String>> {
        (0..self.input.count()?).map(|_| self.input.text("a customer id").map(String::from)).collect()
    }
}

impl Output {
    pub fn flags(&mut self, snapshot: &FlagSnapshot) {
        let flags = snapshot.list();
        self.count(flags.len());
        for (key, definition) in flags {
            self.text(key);
            self.flag(definition.default);
            self.value(&Value::Float(definition.percentage));
            self.texts(&definition.allow);
            self.texts(&definition.deny);
            self.flag(definition.killed);
            self.text(&definition.description);
        }
    }

    pub fn flag_reasons(&mut self) {
        self.texts(&FlagReason::ALL.map(FlagReason::as_str));
        self.texts(&FlagReason::ALL.map(FlagReason::open_feature));
    }
}
