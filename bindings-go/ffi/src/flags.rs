//! The evaluation of a flag.

use dagstack_config::host::Handle;
use dagstack_config::{FlagSnapshot, Value};

use crate::{Object, input::Input, output::Output};

/// What a flag of any type chose for one customer.
#[repr(C)]
#[derive(Default)]
pub struct Choice {
    /// If false, a text was not UTF-8 or the flag is unknown.
    pub decided: bool,
    /// Its place among the core's reasons.
    pub reason: u8,
    /// The place of the rule that matched, or -1.
    pub rule: i32,
    /// The variant's place in the flag's plan, or -1.
    pub variant: i32,
}

pub(crate) fn choose(snapshot: Option<&Object>, key: &[u8], customer_id: &[u8], attributes: &[u8]) -> Option<Choice> {
    let Object::Handle(Handle::FlagSnapshot(snapshot)) = snapshot? else { return None };
    let flag = snapshot.compiled().set.find(str::from_utf8(key).ok()?)?;
    let mut attributes = Input(attributes);
    let decision = flag.decide_reading(str::from_utf8(customer_id).ok()?, |_| attributes.attribute()).ok()?;
    let [rule, variant] = [decision.rule, decision.variant].map(|index| index.map_or(-1, |at| at as i32));
    Some(Choice { decided: true, reason: decision.reason as u8, rule, variant })
}

pub(crate) fn write_plan(snapshot: &FlagSnapshot, key: &str, out: &mut Output) {
    let Some(flag) = snapshot.compiled().set.find(key) else { return };
    out.list(flag.attributes().iter(), |out, name| out.value(&Value::String(name.clone())));
    out.list(flag.variants().iter(), |out, variant| out.value(&Value::String(variant.name.clone())));
    out.list(flag.variants().iter(), |out, variant| out.value(&variant.value));
}
