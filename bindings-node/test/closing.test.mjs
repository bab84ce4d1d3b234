// Every public call gives its result or its error on something that is closed, or is being closed.
import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { Config, Store } from "@dagstack/config";
import { z } from "zod";
import { recorder, writeFiles } from "./support.mjs";

const TEXT = "a: {n: 1, s: x, b: true, d: 2s, l: [1]}\nflags: {f: {default: true}, g: {}}";
const ignore = () => {};

const reads = (reader) => ({
  has: reader.has("a.n"),
  get: reader.get("a.n") === 1,
  getString: reader.getString("a.s") === "x",
  getInt: reader.getInt("a.n") === 1,
  getNumber: reader.getNumber("a.n") === 1,
  getBool: reader.getBool("a.b"),
  getDuration: reader.getDuration("a.d") === 2000,
  getBytes: reader.getBytes("a.n") === 1,
  getList: reader.getList("a.l")[0] === 1,
  getSection: reader.getSection("a.n", z.number()) === 1,
  settings: reader.settings().a.n === 1,
  scope: reader.scope("a").get("n") === 1,
  view: reader.view().get("a.n") === 1,
  version: reader.version >= 1,
  explain: reader.explain("a.n").line === 1,
  snapshot: reader.snapshot().a.n === 1,
  sourceIds: reader.sourceIds().length === 2,
});

const evaluations = (flags) => ({
  enabled: flags.enabled("f"),
  evaluate: flags.evaluate("f", "c").value,
  value: flags.value("f", "c", {}),
  list: flags.list().has("f"),
  version: flags.version >= 1,
});

const configChanges = (config) => ({
  reload: () => config.reload(),
  refreshSecrets: () => config.refreshSecrets(),
  set: () => config.set("b", 1),
  unset: () => config.unset("b"),
  reset: () => config.reset("b"),
  override: () => config.override({ b: 2 }),
  onChange: () => config.onChange("", ignore),
  onSectionChange: () => config.onSectionChange("a.n", z.number(), ignore),
});

const storeCalls = (store) => ({
  register: () => store.register("other", {}, "Other", "", { seed: 1 }),
  get: () => store.get("app"),
  entry: () => store.entry("app"),
  set: () => store.set("app", 2),
  list: () => store.list(),
  schema: () => store.schema("app"),
  delete: () => store.delete("spare"),
  history: () => store.history("app"),
  rollback: () => store.rollback("app", 1),
  instances: () => store.instances("app"),
  rollout: () => store.rollout("app"),
  subscribe: () => store.subscribe(ignore, { id: "app" }),
  source: async () => (await Config.loadFrom([store.source(["app"])], { logger: recorder() })).close(),
});

/** On an open store these would fail for want of a rollout, so they are not raced. */
const rolloutSteps = (store) => ({
  startRollout: () => store.startRollout("app", 3, { percents: [100] }),
  pauseRollout: () => store.pauseRollout("app"),
  resumeRollout: () => store.resumeRollout("app"),
  promoteRollout: () => store.promoteRollout("app"),
  abortRollout: () => store.abortRollout("app"),
});

/** Starts the calls, and closes among them while the thread pool works. One that fails must say why. */
async function race(calls, close, closeAt) {
  const attempt = async (call) => {
    try {
      await call();
    } catch (error) {
      assert.match(error.message, /closed/);
    }
  };
  await Promise.all(calls.toSpliced(closeAt, 0, close, close).map(attempt));
}

function assertCovered(thing, names) {
  for (let level = Object.getPrototypeOf(thing); level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    const untried = Object.getOwnPropertyNames(level).filter((name) => ![...names, "constructor"].includes(name));
    assert.deepEqual(untried, []);
  }
}

test("a config and all that it gave", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": TEXT });
  for (let closeAt = 0; closeAt <= 10; closeAt++) {
    const config = await Config.load(file, { watch: true, schema: z.looseObject({}) });
    const [view, scope, flags] = [config.view(), config.scope(""), config.flags()];
    const [snapshot, override, subscription] = [flags.snapshot(), config.override({ c: 1 }), config.onChange("", ignore)];
    const flagChanges = { set: () => flags.set("g", {}), kill: () => flags.kill("g") };
    const changes = [...Object.values(configChanges(config)), ...Object.values(flagChanges)];

    await race(changes, () => config.close(), closeAt);
    for (const change of [...changes, override.restore]) {
      await assert.rejects(async () => change(), { reason: "reload_rejected", details: /closed/ });
    }
    subscription.unsubscribe();
    globalThis.gc();
    await setImmediate();
    const allFlags = [flags, snapshot, flags.snapshot(), config.flags(), flags.withHook(ignore)];
    for (const answers of [...[config, view, scope].map(reads), ...allFlags.map(evaluations)]) {
      assert.ok(Object.values(answers).every(Boolean), JSON.stringify(answers));
    }
    assert.equal(config.status()[0].watched, false);
    assert.ok(config.fingerprint && config.metrics());

    const others = ["flags", "status", "fingerprint", "metrics", "close"];
    assertCovered(config, [...Object.keys({ ...reads(config), ...configChanges(config) }), ...others]);
    const internal = ["resolveForProvider", "subscribeProvider"];
    assertCovered(flags, [...Object.keys({ ...evaluations(flags), ...flagChanges }), "snapshot", "withHook", ...internal]);
  }
});

test("a config that is closed by its own validator refuses that change", async (t) => {
  const config = await Config.load(writeFiles(t, { "a.yaml": TEXT }));
  const closing = z.number().refine((n) => n === 1 || (config.close(), true));
  config.onSectionChange("a.n", closing, assert.fail);
  assert.throws(() => config.set("a.n", 2), { reason: "reload_rejected", details: /closed/ });
  assert.equal(config.get("a.n"), 1);
});

test("a store and all that it gave", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "" });
  for (let closeAt = 0; closeAt <= 11; closeAt++) {
    const store = await Store.open(path.join(file, "..", `store-${closeAt}`), { logger: recorder() });
    for (const id of ["app", "spare"]) await store.register(id, {}, "An entry", "", { seed: 1 });
    const [calls, subscription] = [storeCalls(store), await store.subscribe(ignore)];
    const layered = await Config.loadFrom([store.source(["app"])], { logger: recorder() });
    const all = [...Object.values(calls), () => layered.reload()];

    await race(all, () => store.close(), closeAt);
    store.reportUnhealthy("slow");
    store.reportHealthy();
    for (const call of [...all, ...Object.values(rolloutSteps(store))]) await assert.rejects(call, /the store is closed/);
    subscription.unsubscribe();
    assert.ok([1, 2].includes(layered.get("app")));
    layered.close();
    assertCovered(store, [...Object.keys({ ...calls, ...rolloutSteps(store) }), "reportUnhealthy", "reportHealthy", "close"]);
  }
});
