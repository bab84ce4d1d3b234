import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import test from "node:test";
import { setImmediate, setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import { Config, ConfigError, DirectorySource, EnvSource, HttpSource, YamlFileSource } from "@dagstack/config";
import { canonicalize } from "@dagstack/config";
import { z } from "zod";
import { configOf, failure, recorder, save, writeFiles } from "./support.mjs";

test("a config and its scopes follow changes, remembered answers too, and a view never does", () => {
  const config = configOf({ a: { b: { n: 1 } } });
  const schema = z.object({ n: z.number() });
  const read = (b) => [b.version, b.getInt("n"), b.has("m"), b.getInt("m", 0), b.getSection("", schema).n];
  const scope = config.scope("a").scope("b");
  const fixed = [config.view().scope("a.b"), scope.view(), config.scope("a").view().scope("b")];
  for (const reader of [scope, ...fixed]) assert.deepEqual(read(reader), [1, 1, false, 0, 1]);
  assert.equal(config.view(), config.view());
  config.set("a.b", { n: 2, m: 3 });
  assert.deepEqual(read(scope), [2, 2, true, 3, 2]);
  assert.deepEqual([config.version, config.getInt("a.b.n")], [2, 2]);
  for (const reader of fixed) assert.deepEqual(read(reader), [1, 1, false, 0, 1]);
});

test("a removed key or list item is gone from the next section", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "s: {items: [1, 2], limits: {a: 1, b: 2}}" });
  const config = Config.loadSync(file);
  const schema = z.object({ items: z.array(z.number()), limits: z.record(z.string(), z.number()) });
  assert.deepEqual(config.getSection("s", schema), { items: [1, 2], limits: { a: 1, b: 2 } });
  save(file, "s: {items: [1], limits: {a: 1}}");
  await config.reload();
  assert.deepEqual(config.getSection("s", schema), { items: [1], limits: { a: 1 } });
});

test("a directory, a variable and the overlay each win in turn", async (t) => {
  const [base] = writeFiles(t, { "base.yaml": "common: {chanName: old}", "user.yaml": "common: {chanName: bar}" });
  const env = { DIR: path.dirname(base) };
  const files = new DirectorySource(["base.yaml", "absent.yaml", "user.yaml"], { dirEnv: "DIR" });
  const config = Config.loadFromSync([files, new EnvSource("APP_")], { env, looseKeys: true });
  const winner = () => [config.get("common.channame", null), path.basename(config.explain("common.chanName").sourceId)];
  assert.deepEqual(winner(), ["bar", "user.yaml"]);
  env.APP_COMMON_CHANNAME = "foo";
  await config.reload();
  assert.deepEqual(winner(), ["foo", "env:APP_"]);
  config.set("common.chanName", "baz");
  assert.deepEqual(winner(), ["baz", "overlay"]);
  config.unset("common.chanName");
  assert.deepEqual(winner(), [null, "overlay"]);
  config.reset("common.chanName");
  assert.deepEqual(winner(), ["foo", "env:APP_"]);
  assert.doesNotMatch(inspect(new EnvSource("APP_", { env }), { showHidden: true, depth: null }), /foo/);
});

test("a rejected change has its cause, with the place, and shows in the status", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "db:\n  port: 1" });
  const config = Config.loadSync(file, { watch: false, logger: recorder() });
  config.onSectionChange("db", z.object({ port: z.number().max(9) }), assert.fail);
  save(file, "db:\n  port: 10");
  const { reason, cause } = await config.reload().catch((error) => error);
  assert.ok(cause instanceof ConfigError);
  assert.equal(reason, "reload_rejected");
  assert.deepEqual([cause.reason, cause.path, cause.line], ["validation_failed", "db.port", 2]);
  const [{ healthy, watched, acceptedAt, lastError }] = config.status();
  assert.deepEqual([healthy, watched, lastError.details, config.version], [false, false, cause.details, 1]);
  assert.ok(acceptedAt <= new Date());
});

test("a frozen key is pending", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "port: 1" });
  const config = Config.loadSync(file, { frozen: ["port"], logger: recorder() });
  assert.equal(config.explain("port").pending, undefined);
  save(file, "port: 2");
  await config.reload();
  assert.deepEqual([config.get("port"), config.explain("port").pending.value], [1, 2]);
});

test("an override is one change, and disposing of it undoes it once", () => {
  const config = configOf({ a: 1, b: 1 });
  config.set("a", 2);
  const override = config.override({ a: 3, "c.d": 3 });
  assert.deepEqual([config.version, config.get("a"), config.get("c.d")], [3, 3, 3]);
  override[Symbol.dispose]();
  assert.deepEqual(config.get(""), { a: 2, b: 1 });
  config.set("a", 4);
  override.restore();
  assert.equal(config.get("a"), 4);
  config[Symbol.dispose]();
  assert.equal(failure(() => config.set("a", 5)).reason, "reload_rejected");
});

test("bad arguments are refused, and change nothing", () => {
  const config = configOf({ a: 1 });
  const { reason, path } = failure(() => config.override({ a: 2, b: { c: [new Date()] } }));
  assert.deepEqual([reason, path], ["type_mismatch", "b.c[0]"]);
  assert.equal(failure(() => config.set("a", undefined)).reason, "type_mismatch");
  assert.equal(failure(() => config.unset("\uD800")).reason, "parse_error");
  const calls = [
    () => config.set(1, 1),
    () => config.override(new Map([["a", 2]])),
    () => config.onChange("a"),
    () => config.onSectionChange("a", {}, () => {}),
    () => new EnvSource(),
    () => new DirectorySource("a.yaml"),
    ...[{ watch: 1 }, { looseKeys: "yes" }, { frozen: "a" }, { exactKeys: [1] }].map((bad) => () => configOf({}, bad)),
  ];
  for (const call of calls) assert.throws(call, TypeError);
  assert.equal(config.version, 1);
});

test("a variable that is not a string lets no default through", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "a: ${A:-default}" });
  const env = { A: "set" };
  const config = Config.loadSync(file, { env });
  env.A = 1;
  await assert.rejects(config.reload(), { name: "TypeError", message: /env\.A/ });
  assert.equal(config.get("a"), "set");
});

test("each tree of a source is substituted exactly once", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "a: ${X}" });
  const env = { X: "$$ ${Y}", Y: "y" };
  const trees = [{ a: "${Y}" }, new YamlFileSource(file, { env }).load(), { a: "${Y}!" }];
  const config = await Config.loadFrom([{ id: "mine", interpolate: true, load: () => trees.shift() }], { env });
  for (const expected of ["$$ ${Y}", "y!"]) {
    await config.reload();
    assert.equal(config.get("a"), expected);
  }
});

test("canonical JSON keeps a lone big integer a number", () => {
  assert.equal(canonicalize(2n ** 70n), "1180591620717411303424");
});

test("a remote source is read off the event loop, and never by a synchronous load", async () => {
  // The server answers only if this thread is free.
  let document;
  const server = http.createServer((_, response) => response.setHeader("Connection", "close").end(document)).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const source = new HttpSource(`http://127.0.0.1:${server.address().port}/a.yaml`, { interpolate: true });

  assert.equal(failure(() => Config.loadFromSync([source])).reason, "source_unavailable");
  function load(text) {
    document = text;
    return Config.loadFrom([source], { env: { N: "1" }, watch: false });
  }
  assert.equal((await load("n: ${N}")).getInt("n"), 1);
  await assert.rejects(load("n: [1"), { name: "ConfigError", reason: "parse_error" });
});

test("10,000 changes: no view mixes two versions, and no callback starts after unsubscribe", async () => {
  const config = configOf({ pair: { a: 0, b: 0 } }, { logger: recorder() });
  const [heard, seen] = [[], new Set()];
  let [late, brief, done] = [0, 0, false];
  config.onChange("pair.a", (event) => heard.push(event.newValue));
  const readers = [0, 1, 2].map(async () => {
    while (!done) {
      const view = config.view();
      const a = view.getInt("pair.a");
      await setImmediate();
      assert.deepEqual([view.getInt("pair.b"), view.version], [a, a + 1]);
      seen.add(a);
    }
  });
  for (let i = 1; i <= 10_000; i++) {
    let ended = false;
    const subscription = config.onChange("pair", () => (ended ? late++ : brief++));
    config.set("pair", { a: i, b: i });
    if (i % 3 === 0) await setImmediate();
    subscription.unsubscribe();
    ended = true;
  }
  done = true;
  await Promise.all([...readers, setTimeout(1)]);
  assert.deepEqual([late, brief], [0, 2 * 3333]);
  assert.ok(seen.size > 1000);
  assert.deepEqual(
    heard,
    Array.from({ length: 10_000 }, (_, i) => i + 1),
  );
});
