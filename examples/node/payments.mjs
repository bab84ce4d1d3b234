// Killing a flag does not undo the data that its code path wrote.
// Usage: node payments.mjs
import { Config, InMemorySource, checkRollback } from "@dagstack/config";

const SPLIT_PAYMENT = "checkout_split_payment";

const config = await Config.loadFrom([new InMemorySource({ flags: { [SPLIT_PAYMENT]: { allow: ["vip-1"] } } })]);
const flags = config.flags();

/** The new flow keeps the amount with an intent, and not in the record. */
function pay(id, customer, cents) {
  return flags.enabled(SPLIT_PAYMENT, customer) ? { id, intent_id: `intent-${id}` } : { id, amount_cents: cents };
}

/** The code that a rollback would bring back. */
function oldReader(payment) {
  if (payment.amount_cents === undefined) throw new Error("no amount_cents");
}

async function check(when, payments) {
  for await (const { index, id, detail } of checkRollback(payments, oldReader, { id: (payment) => payment.id })) {
    console.log(`${when}: record ${index} (${id}): ${detail}`);
  }
}

const payments = [pay("p-1", "c-1", 1200), pay("p-2", "vip-1", 4500), pay("p-3", "c-2", 800)];
await check("before the kill", payments);

flags.kill(SPLIT_PAYMENT);
await check("after the kill", [...payments, pay("p-4", "vip-1", 300)]);
