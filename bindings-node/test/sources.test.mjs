import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import vm from "node:vm";
import { Config, ConfigError, InMemorySource, JsonFileSource, YamlFileSource, deepMerge } from "@dagstack/config";
import { configOf, failure, writeFiles } from "./support.mjs";

test("load takes a path, a URL or a list, and its options", async (t) => {
  const [base, , prod] = writeFiles(t, { "a.yaml": "n: ${N}", "a.local.yaml": "l: 1", "a.prod.yaml": "p: 1" });
  const env = { N: "1", DAGSTACK_ENV: "prod" };
  const tree = async (path, options) => (await Config.load(path, options)).get("");
  assert.deepEqual(await tree(pathToFileURL(base), { env }), { n: "1", l: 1, p: 1 });
  assert.deepEqual(await tree(base, { env, dagstackEnv: null }), { n: "1", l: 1 });
  assert.deepEqual(await tree([base, prod], { env }), { n: "1", p: 1 });
  await assert.rejects(Config.load(`${base}.absent`), { reason: "source_unavailable" });
  await assert.rejects(Config.load("a\0b"), { reason: "source_unavailable" });
  for (const bad of [[1], ["\uD800"], [base, { env: new Map() }], [base, { logger: {} }], [base, "prod"]]) {
    await assert.rejects(Config.load(...bad), TypeError);
  }
});

test("only own string properties are variables", (t) => {
  const [file] = writeFiles(t, { "a.yaml": "a: ${toString:-unset}" });
  const read = (env) => Config.loadSync(file, { env }).get("a");
  assert.deepEqual([read(undefined), read({}), read({ toString: undefined })], ["unset", "unset", "unset"]);
  assert.throws(() => read({ toString: 1 }), { name: "TypeError", message: /env\.toString/ });
  assert.equal(failure(() => read({ toString: "\uD800" })).path, "a");
});

test("a source's env comes before the load's", (t) => {
  const [a, b] = writeFiles(t, { "a.yaml": "a: ${X}", "b.json": '{"b": "${X}"}' });
  const sources = [new YamlFileSource(a, { env: { X: "own" } }), new JsonFileSource(b)];
  assert.deepEqual(Config.loadFromSync(sources, { env: { X: "load" } }).get(""), { a: "own", b: "load" });
});

test("nothing is substituted twice", async (t) => {
  const [path] = writeFiles(t, { "a.yaml": "a: ${X}" });
  const env = { X: "$$ ${Y}", Y: "twice" };
  const file = new YamlFileSource(path, { env });
  class Extended extends YamlFileSource {
    async load() {
      return { ...(await super.load()), extended: true };
    }
  }
  const sources = [
    new Extended(path, { env }),
    { id: "wrapper", interpolate: true, load: () => file.load() },
    new InMemorySource(await file.load(), { interpolate: true }),
  ];
  for (const source of sources) {
    assert.equal((await Config.loadFrom([source], { env })).get("a"), "$$ ${Y}");
  }
  assert.equal((await Config.loadFrom([sources[0]])).get("extended"), true);
  const raw = new YamlFileSource(path, { interpolate: false });
  const once = { id: "raw", interpolate: true, load: () => raw.load() };
  assert.equal((await Config.loadFrom([once], { env })).get("a"), "$$ ${Y}");
});

test("loadFromSync refuses a promise, and leaves no unhandled rejection", async () => {
  const source = (load) => [{ id: "mine", interpolate: false, load }];
  assert.equal(Config.loadFromSync(source(() => ({ a: 1 }))).get("a"), 1);
  const error = failure(() => Config.loadFromSync(source(() => Promise.reject(new Error("late")))));
  assert.deepEqual([error.reason, error.sourceId], ["source_unavailable", "mine"]);
  await setImmediate();
});

test("a source's ConfigError passes, and its other errors are masked", async () => {
  const load = (thrown) => Config.loadFrom([{ id: "mine", interpolate: false, load: () => Promise.reject(thrown) }]);
  const own = new ConfigError({ path: "a", reason: "parse_error", details: "mine" });
  await assert.rejects(load(own), (error) => error === own);
  await assert.rejects(load(null), { reason: "source_unavailable" });
  const error = await load(new Error("no route to postgres://me:hunter2@db/x")).catch((thrown) => thrown);
  assert.match(error.details, /no route/);
  assert.doesNotMatch(inspect(error, { depth: null }), /hunter2/);
});

test("trees hold plain data of any realm, and nothing else", () => {
  const foreign = vm.runInNewContext("({ a: [{ b: 1 }], absent: undefined, [Symbol()]: 1 })");
  assert.deepEqual(configOf(foreign).get(""), { a: [{ b: 1 }] });
  for (const value of [new Date(), new Map(), () => 1, Symbol(), undefined, "\uD800"]) {
    const { reason, path, sourceId } = failure(() => configOf({ a: [value] }));
    assert.deepEqual([reason, path, sourceId], ["type_mismatch", "a[0]", "in-memory"]);
  }
  const cycle = {};
  cycle.self = cycle;
  assert.equal(failure(() => configOf(cycle)).reason, "parse_error");
});

const throwing = {
  nested: {
    get a() {
      throw new RangeError("cannot reach postgres://app:hunter2@db");
    },
  },
};

test("a getter that throws in a source's tree is that source's failure", async () => {
  const check = (sourceId) => (error) => {
    assert.ok(error instanceof ConfigError, error);
    assert.deepEqual([error.reason, error.sourceId], ["source_unavailable", sourceId]);
    assert.match(error.details, /cannot reach/);
    assert.doesNotMatch(inspect(error), /hunter2/);
    return true;
  };
  const mine = (load) => [{ id: "mine", interpolate: false, load }];
  assert.throws(() => Config.loadFromSync(mine(() => throwing)), check("mine"));
  await assert.rejects(Config.loadFrom(mine(async () => throwing)), check("mine"));
  assert.throws(() => configOf(throwing), check("in-memory"));
  await assert.rejects(new InMemorySource(throwing).load(), check("in-memory"));
});

test("a getter that throws in any other argument gives the caller its own error", () => {
  assert.throws(() => configOf({}).set("a", throwing), RangeError);
});

test("sources share nothing with their callers and print no values", async () => {
  const tree = { a: ["hunter2"] };
  const source = new InMemorySource(tree);
  const config = Config.loadFromSync([source]);
  (await source.load()).a.pop();
  assert.deepEqual(tree.a.splice(0), ["hunter2"]);
  assert.deepEqual(config.get("a"), ["hunter2"]);
  const sources = [new InMemorySource({ a: "hunter2" }), new YamlFileSource("a", { env: { A: "hunter2" } })];
  assert.doesNotMatch(inspect(sources, { showHidden: true, depth: null }) + JSON.stringify(sources), /hunter2/);
});

test("the env option does not hide the process's DAGSTACK_ENV", async (t) => {
  const [base] = writeFiles(t, { "a.yaml": "n: base", "a.prod.yaml": "n: prod", "a.test.yaml": "n: test" });
  const before = process.env.DAGSTACK_ENV;
  t.after(() => (before === undefined ? delete process.env.DAGSTACK_ENV : (process.env.DAGSTACK_ENV = before)));
  process.env.DAGSTACK_ENV = "prod";
  const layer = async (options) => (await Config.load(base, options)).get("n");
  assert.equal(await layer({ env: {} }), "prod");
  assert.equal(await layer({ env: { DAGSTACK_ENV: "test" } }), "test");
  assert.equal(await layer({ env: { DAGSTACK_ENV: "" } }), "base");
  assert.equal(await layer({ env: {}, dagstackEnv: null }), "base");
});

test("a substituted string stays as it is in a part of its tree, elsewhere in that tree, and in a merge", async (t) => {
  const [path] = writeFiles(t, { "a.yaml": "part: {a: '${X}'}" });
  const env = { X: "${Y}", Y: "y" };
  const tree = await new YamlFileSource(path, { env }).load();
  const read = (given) => Config.loadFromSync([new InMemorySource(given, { interpolate: true })], { env }).get("");
  assert.deepEqual(read({ moved: tree.part }), { moved: { a: "${Y}" } });
  assert.deepEqual(read(deepMerge(tree, { own: "${Y}!" })), { part: { a: "${Y}" }, own: "y!" });
  tree.copies = [tree.part.a];
  assert.deepEqual(read(tree).copies, ["${Y}"]);
});

test("a getter that throws rejects a reload, and the next one works", async () => {
  let isBroken = false;
  const load = () => ({
    get a() {
      return isBroken ? assert.fail("from a getter") : 1;
    },
  });
  const config = Config.loadFromSync([{ id: "mine", interpolate: false, load }]);
  isBroken = true;
  await assert.rejects(config.reload(), { reason: "reload_rejected", message: /from a getter/ });
  isBroken = false;
  await config.reload();
});

test("an option of the wrong type is named as JavaScript writes it", () => {
  assert.throws(() => configOf({}, { looseKeys: "yes" }), { name: "TypeError", message: /looseKeys/ });
});
