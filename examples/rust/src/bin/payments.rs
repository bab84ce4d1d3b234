//! Killing a flag stops the new code, but the old code must still read what the new code wrote.

use dagstack_config::{Config, Flags, InMemorySource, Result, check_rollback};
use serde::Deserialize;
use serde_json::{Value, json};

const FLAG: &str = "checkout_split_payment";

/// A payment as the old code reads it.
#[derive(Deserialize)]
struct OldPayment {
    amount_cents: u64,
}

fn pay(flags: &Flags, id: &str, customer: &str, amount_cents: u64) -> Result<Value> {
    Ok(if flags.enabled(FLAG, customer)? {
        json!({"id": id, "intent_id": format!("intent-{id}")})
    } else {
        json!({"id": id, "amount_cents": amount_cents})
    })
}

fn report(when: &str, payments: &[Value]) {
    let old_reader = |payment: &&Value| OldPayment::deserialize(*payment).map(|old| old.amount_cents);
    for violation in check_rollback(payments, old_reader, |payment| payment["id"].as_str().map(Into::into)) {
        println!("{when}: record {} ({}): {}", violation.index, violation.id.unwrap_or_default(), violation.detail);
    }
}

fn main() -> Result<()> {
    let source = InMemorySource::new(json!({"flags": {FLAG: {"allow": ["vip-1"]}}}));
    let flags = Config::builder().source(source).load()?.flags("flags")?;

    let mut payments = vec![pay(&flags, "p-1", "customer-7", 500)?, pay(&flags, "p-2", "vip-1", 900)?];
    report("before the kill", &payments);

    flags.kill(FLAG, true)?;
    payments.push(pay(&flags, "p-3", "vip-1", 700)?);
    report("after the kill", &payments);
    Ok(())
}
