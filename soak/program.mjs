// The Node program of the soak. `run.py` starts it in an empty folder, and tells it what to do.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { Config, FileSecretSource, Store } from "@dagstack/config";
import { z } from "zod";

const TEMPLATE = readFileSync("template.yaml", "utf8");
const SCHEMA = { type: "object", properties: { round: { type: "integer" } } };
const Pool = z.object({ size: z.number(), name: z.string(), hosts: z.array(z.string()) });
const expect = assert.deepEqual;

function save(name, text) {
  writeFileSync("next", text);
  renameSync("next", name);
}

const load = () => Config.load("app.yaml", { secretSources: [new FileSecretSource("mount")], watch: true });

function queue() {
  const stream = new PassThrough({ objectMode: true });
  const values = stream[Symbol.asyncIterator]();
  return { put: (value) => stream.write(value), get: async () => (await values.next()).value };
}

function follow(config, path) {
  const values = queue();
  config.onChange(path, (event) => values.put(event.newValue));
  return values;
}

mkdirSync("mount");
save("mount/password", "secret-0");
save("app.yaml", TEMPLATE.replaceAll("ROUND", 0));
const config = await load();
const flags = config.flags();
const [rounds, passwords] = [follow(config, "round"), follow(config, "password")];
const store = await Store.open("store");
await store.register("job", SCHEMA, "Job", "", { seed: { round: 0 } });
const stored = follow(await Config.loadFrom([store.source(["job"])]), "job.round");

async function changeTheFile(n) {
  const [view, snapshot, sections] = [config.view(), flags.snapshot(), queue()];
  const subscription = config.onSectionChange("pool", Pool, (before, after) => sections.put([before.size, after.name]));
  save("app.yaml", TEMPLATE.replaceAll("ROUND", n));
  if (n % 2) await config.reload();
  expect([await rounds.get(), await sections.get()], [n, [n - 1, `pool-${n}`]]);
  assert.throws(() => config.set("pool.size", "many"), { reason: "reload_rejected" });
  subscription.unsubscribe();
  expect([view.getInt("round"), view.has(`key_${n}`), config.has(`key_${n}`)], [n - 1, false, true]);
  expect([snapshot.enabled("rollout", `customer-${n}`), flags.enabled("rollout", `customer-${n}`)], [false, true]);
}

function read(n) {
  expect(config.getSection("pool", Pool), { size: n, name: `pool-${n}`, hosts: [`a-${n}`, `b-${n}`] });
  expect(config.scope("pool").getList("hosts"), [`a-${n}`, `b-${n}`]);
  expect([config.explain("region").value, config.snapshot().password], [`eu-${n}`, "[MASKED]"]);
}

function override(n) {
  const edits = config.override({ "pool.name": "other", [`extra_${n}`]: n });
  expect([config.get("pool.name"), config.get(`extra_${n}`)], ["other", n]);
  edits.restore();
  flags.kill("rollout");
  expect(flags.evaluate("rollout", `customer-${n}`).reason, "kill_switch");
  config.reset("flags");
  expect([config.get("pool.name"), flags.enabled("rollout", `customer-${n}`)], [`pool-${n}`, true]);
}

async function rotate(n) {
  save("mount/password", `secret-${n}`);
  if (n % 2) await config.refreshSecrets();
  expect([await passwords.get(), config.getString("password")], [`secret-${n}`, `secret-${n}`]);
}

async function writeToTheStore(n) {
  const [events, other] = [queue(), await Store.open("store")];
  const subscription = await other.subscribe((event) => events.put(event.newValue), { id: "job" });
  await store.set("job", { round: n });
  expect([await events.get(), await stored.get(), await store.get("job")], [{ round: n }, n, { round: n }]);
  subscription.unsubscribe();
  const layered = await Config.loadFrom([other.source(["job"])]);
  expect(layered.getInt("job.round"), n);
  if (n % 2) {
    layered.close();
    await other.close();
  }
}

async function loadAndLetGo(n) {
  const [closed, dropped] = [await load(), await load()];
  follow(closed, "");
  dropped.onSectionChange("pool", Pool, console.log).unsubscribe();
  for (const it of [closed, dropped]) {
    expect([it.get("password"), it.flags().enabled("rollout", `customer-${n}`)], [`secret-${n}`, true]);
  }
  closed.close();
}

const held = [];
let round = 0;
const commands = {
  async round() {
    round++;
    for (const step of [changeTheFile, read, override, rotate, writeToTheStore, loadAndLetGo]) await step(round);
  },
  // A collection only schedules the finalizers, and what they let go needs another.
  async collect() {
    for (let pass = 0; pass < 3; pass++) {
      globalThis.gc();
      await setTimeout(5);
    }
  },
  "hold-open": async () => held.push(await load()),
  async "hold-closed"() {
    held.push(await load());
    held.at(-1).close();
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  await commands[line]();
  console.log("done");
}
