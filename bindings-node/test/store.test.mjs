import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Store } from "@dagstack/config";
import { runModule, until, writeFiles } from "./support.mjs";

const newFolder = (t) => path.join(path.dirname(writeFiles(t, { "keep.txt": "" })[0]), "store");

async function openWithEntry(t, options) {
  const store = await Store.open(newFolder(t), options);
  await store.register("app", { type: "object" }, "App", "", { seed: { n: 0 } });
  return store;
}

test("an asynchronous callback gets its events one at a time, and none after unsubscribe", async (t) => {
  const store = await openWithEntry(t);
  const steps = [];
  const subscription = await store.subscribe(async ({ newValue }) => {
    steps.push(`start ${newValue.n}`);
    await setTimeout(20);
    steps.push(`end ${newValue.n}`);
    if (newValue.n === 2) subscription.unsubscribe();
  });
  for (const n of [1, 2, 3]) await store.set("app", { n });
  await until(() => steps.includes("end 2"));
  await setTimeout(200);
  assert.deepEqual(steps, ["start 1", "end 1", "start 2", "end 2"]);
  await store.close();
});

test("a failing callback is logged without the values", async (t) => {
  const warnings = [];
  const logger = { warn: (text) => warnings.push(text) };
  const store = await openWithEntry(t, { variables: ["WORD"], env: { WORD: "correct-horse" }, logger });
  await store.subscribe(({ newValue }) => {
    throw new Error(`cannot use ${newValue.greeting}`);
  });
  await store.set("app", { greeting: "${WORD}" });
  await until(() => warnings.length > 0);
  assert.match(warnings[0], /cannot use \[MASKED\]/);
  await store.close();
});

test("an integer past 2^53 is stored exactly", async (t) => {
  const store = await openWithEntry(t);
  await store.set("app", { n: 2n ** 62n + 1n });
  assert.deepEqual(await store.get("app"), { n: 2n ** 62n + 1n });
  await store.close();
});

test("a mistaken option is a TypeError", async (t) => {
  await assert.rejects(Store.open(newFolder(t), { ttl: 5 }), TypeError);
  const store = await openWithEntry(t);
  await assert.rejects(store.set("app", {}, { if_revision: 1 }), TypeError);
  await store.close();
});

test("an open store with a subscription lets the process end", (t) => {
  const source = `import { Store } from "@dagstack/config";
    const store = await Store.open(process.argv[1], { ttlSeconds: 60 });
    await store.subscribe(() => {}, { id: "app" });
    console.log("subscribed");`;
  assert.equal(runModule(source, newFolder(t)).stdout, "subscribed\n");
});

test("a read looks up only the variables that the store allows", async (t) => {
  const asked = [];
  const get = (variables, name) => (asked.push(name), variables[name]);
  const env = new Proxy({ APP_WORD: "word", OTHER: "other" }, { get });
  const store = await openWithEntry(t, { variables: ["APP_*"], env });
  await store.set("app", { greeting: "${APP_WORD}" });
  asked.length = 0;
  assert.deepEqual([await store.get("app"), asked], [{ greeting: "word" }, ["APP_WORD"]]);
  await store.close();
});
