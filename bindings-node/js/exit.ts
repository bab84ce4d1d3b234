// Tells the open stores the code that this process or worker exits with, so that a failure counts as a crash.
import { variablesIn } from "./arguments.js";
import { Host } from "./host.js";
import type { Handle } from "./native.js";

const stores = new Set<WeakRef<Handle>>();
const collected = new FinalizationRegistry(forget);

function onExit(code: number): void {
  const host = new Host(variablesIn({}), undefined);
  for (const held of stores) {
    const store = held.deref();
    if (store !== undefined) host.run("store_report_exit", store, code & 255);
  }
}

function forget(held: WeakRef<Handle>): void {
  if (stores.delete(held) && stores.size === 0) process.off("exit", onExit);
}

/** Gives what ends it, for a store that closes. */
export function reportExitTo(store: Handle): () => void {
  const held = new WeakRef(store);
  if (stores.size === 0) process.on("exit", onExit);
  stores.add(held);
  collected.register(store, held);
  return () => {
    forget(held);
  };
}
