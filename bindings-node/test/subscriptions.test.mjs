import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { format, inspect } from "node:util";
import { ChangeEvent, Config, ConfigError } from "@dagstack/config";
import { z } from "zod";
import { configOf, failure, recorder, until } from "./support.mjs";

/** A source with a watch, whose loads give what `next` does. */
function watchable(tree) {
  const source = { id: "mine", interpolate: false, next: () => tree, closed: 0 };
  source.load = () => source.next();
  source.watch = (changed) => {
    source.changed = changed;
  };
  source.close = () => source.closed++;
  return source;
}

function setUp(tree) {
  const [source, logger] = [watchable(tree), recorder()];
  return { config: Config.loadFromSync([source], { logger }), source, logged: logger.messages };
}

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

test("an event has its values, and no printed form has a secret", async () => {
  const { config } = setUp({ db: { password: "hunter2" } });
  const events = [];
  config.onChange("", (event) => events.push(event));
  config.set("db", { password: "hunter3", id: 2n ** 60n });
  assert.equal(events.length, 0);
  await setImmediate();
  const [secret, id] = ["db.password", "db.id"].map((path) => events.find((event) => event.path === path));
  assert.ok(secret instanceof ChangeEvent && secret.timestamp instanceof Date);
  assert.deepEqual([secret.oldValue, secret.newValue, secret.changeId], ["hunter2", "hunter3", "2"]);
  assert.deepEqual([id.oldValue, id.newValue, id.sourceId], [undefined, 2n ** 60n, "overlay"]);
  for (const print of [inspect, String, JSON.stringify, (event) => format("%o", event)]) {
    assert.match(print(secret), /MASKED/);
    assert.doesNotMatch(print(secret), /hunter/);
    assert.match(print(id), /1152921504606846976/);
  }
  assert.doesNotMatch(inspect([secret, { ...secret }], { customInspect: false, showHidden: true }), /hunter/);
});

test("async callbacks run one at a time, and a slow one delays nothing else", async () => {
  const { config } = setUp({ n: 0 });
  const [slow, fast, first] = [[], [], gate()];
  config.onChange("n", async ({ newValue }) => {
    slow.push(`start ${newValue}`);
    await first;
    slow.push(`end ${newValue}`);
  });
  config.onChange("n", ({ newValue }) => fast.push(newValue));
  config.set("n", 1);
  await config.reload();
  config.set("n", 2);
  await setImmediate();
  assert.deepEqual([slow, fast, config.get("n")], [["start 1"], [1, 2], 2]);
  first.open();
  await setImmediate();
  assert.deepEqual(slow, ["start 1", "end 1", "start 2", "end 2"]);
});

test("a failing callback is logged, masked, and goes on hearing", async () => {
  const { config, logged } = setUp({ n: 0 });
  config.onChange("n", () => {
    throw new Error("no route to postgres://me:hunter2@db/x");
  });
  config.onSectionChange("n", z.number(), () => Promise.reject(null));
  config.set("n", 1);
  config.set("n", 2);
  await setImmediate();
  assert.equal(logged.filter((message) => /^the callback for 'n' failed/.test(message)).length, 4);
  assert.match(logged[0], /no route[^]*subscriptions\.test\.mjs/);
  assert.doesNotMatch(logged.join(), /hunter2/);
});

test("a failing callback's message loses the secrets of its event, even after it unsubscribed", async () => {
  const { config, logged } = setUp({ db: { password: "first-pw" } });
  const quote = (...values) => Promise.reject(new Error(`refused ${values.join(" and ")}`));
  config.onSectionChange("db", z.object({ password: z.string() }), (a, b) => quote(a.password, b.password));
  const once = config.onChange("db", ({ oldValue, newValue }) => {
    once.unsubscribe();
    return quote(oldValue, newValue);
  });
  for (const password of ["second-pw", "third-pw"]) config.set("db.password", password);
  await setImmediate();
  assert.equal(logged.filter((message) => message.includes("refused [MASKED] and [MASKED]")).length, 3);
});

test("a source is loaded again once its watch has started, and the watch is stopped at the close", async () => {
  for (const give of [(stop) => stop, (stop) => Promise.resolve(stop)]) {
    const { config, source } = setUp({ n: 0 });
    let stopped = 0;
    source.watch = () => give(() => stopped++);
    source.next = () => ({ n: 1 });
    await new Promise((resolve) => config.onChange("n", resolve));
    config.close();
    await setImmediate();
    assert.deepEqual([config.get("n"), stopped, source.closed], [1, 1, 1]);
  }
});

test("callbacks may read, set, reload, subscribe, unsubscribe and close", async () => {
  const { config, source, logged } = setUp({ a: 0, b: 0 });
  const heard = [];
  const first = config.onChange("a", async () => {
    first[Symbol.dispose]();
    config.onChange("b", ({ newValue }) => {
      heard.push(newValue);
      if (newValue === 2) config.close();
    });
    source.next = () => ({ a: 0, b: config.getInt("a") });
    await config.reload();
    for (const b of [2, 3]) config.set("b", b);
    config.set("a", 2);
  });
  config.set("a", 1);
  await until(() => source.closed === 1);
  await setImmediate();
  assert.deepEqual([heard, logged], [[1, 2], []]);
});

test("unsubscribing ends the calls for a change under way", async () => {
  const { config } = setUp({ a: 0, b: 0 });
  const heard = [];
  const subscription = config.onChange("", (event) => {
    heard.push(event.path);
    subscription.unsubscribe();
  });
  config.override({ a: 1, b: 1 });
  await setImmediate();
  assert.deepEqual(heard, ["a"]);
});

test("a schema that throws, or calls back in, decides a change like any other", async () => {
  const { config } = setUp({ n: 0, checked: 0 });
  const schema = z.number().transform((n) => {
    if (n === 1) throw new RangeError("one");
    if (n === 2) throw new ConfigError({ path: "n", reason: "missing", details: "two" });
    if (config.get("checked") < n) config.set("checked", n);
    return n * 10;
  });
  const heard = [];
  config.onSectionChange("n", schema, (...pair) => heard.push(pair));
  for (const n of [1, 2]) assert.equal(failure(() => config.set("n", n)).cause.reason, "validation_failed");
  config.set("n", 3);
  await setImmediate();
  assert.deepEqual([heard, config.get("")], [[[0, 30]], { n: 3, checked: 3 }]);
  assert.equal(failure(() => config.onSectionChange("n", z.string(), assert.fail)).reason, "type_mismatch");
  config.set("n", 4);
});

test("with nothing to watch, a subscription is inactive and a broken logger loses no warning", async () => {
  const config = configOf({ n: 0 }, { logger: { warn: assert.fail } });
  const warned = new Promise((resolve) => process.once("warning", resolve));
  const { path, active, inactiveReason } = config.onChange("n", () => {});
  assert.deepEqual([path, active, inactiveReason], ["n", false, "subscription_without_watch"]);
  assert.match((await warned).message, /^subscription_without_watch/);
});

test("a source's watch loads one at a time, and ends on the newest content", async () => {
  const { config, source } = setUp({ n: 0 });
  const heard = [];
  config.onChange("n", ({ newValue }) => heard.push(newValue));
  await setImmediate();
  const slow = gate();
  source.next = () => slow;
  source.changed();
  source.next = () => ({ n: 2 });
  source.changed();
  await setImmediate();
  slow.open({ n: 1 });
  await setImmediate();
  assert.deepEqual(heard, [1, 2]);
});

test("a slow load for a watch does not undo a later reload", async () => {
  const { config, source } = setUp({ n: 0 });
  const heard = [];
  config.onChange("n", ({ newValue }) => heard.push(newValue));
  await setImmediate();
  const slow = gate();
  source.next = () => slow;
  source.changed();
  source.next = () => ({ n: 2 });
  await config.reload();
  slow.open({ n: 1 });
  await setImmediate();
  assert.deepEqual(heard, [2]);

  source.changed();
  source.next = () => ({ n: 3 });
  const reloading = config.reload();
  // Lets the reload's thread start before the watch's load is taken.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  await reloading;
  assert.equal(config.get("n"), 3);
});

test("failures of a source's watch, load and close are logged, masked", async () => {
  const fail = () => Promise.reject(new Error("no route to postgres://me:hunter2@db/x"));
  const [source, logger] = [{ ...watchable({}), watch: fail, close: fail }, recorder()];
  const broken = Config.loadFromSync([source], { logger, watch: true });
  await setImmediate();
  assert.equal(broken.status()[0].lastError.reason, "source_unavailable");
  broken.close();
  broken.close();
  await setImmediate();
  assert.deepEqual(
    logger.messages.map((message) => /no route/.test(message) && !/hunter2/.test(message)),
    [true, true],
  );

  const { config, source: other, logged } = setUp({ n: 0 });
  config.onChange("n", () => {});
  await setImmediate();
  const unfinished = () => Promise.reject(new ConfigError({ reason: "parse_error" }));
  for (const next of [fail, () => ({ n: new Date() }), () => undefined, unfinished]) {
    other.next = next;
    other.changed();
    await setImmediate();
    assert.match(logged.splice(0).join(), /^reload_rejected/);
    await assert.rejects(config.reload(), { reason: "reload_rejected" });
  }
  assert.equal(config.version, 1);
});

test("a closed source is not loaded again", async () => {
  const { config, source } = setUp({ n: 0 });
  config.onChange("n", () => {});
  let loads = 0;
  source.next = () => ({ n: ++loads });
  const reloading = config.reload();
  config.close();
  source.changed();
  await assert.rejects(reloading, { reason: "reload_rejected" });
  assert.deepEqual([loads, source.closed, config.get("n")], [0, 1, 0]);
});
