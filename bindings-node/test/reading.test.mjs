import assert from "node:assert/strict";
import test from "node:test";
import { inspect } from "node:util";
import { Config, ConfigError, Reader, isConfigError } from "@dagstack/config";
import { configOf, failure, writeFiles } from "./support.mjs";

test("remembered answers keep to their getter", () => {
  const config = configOf({ one: "1", none: null, wait: "1.5ms" });
  for (let round = 0; round < 2; round++) {
    const answers = ["get", "getString", "getInt", "getNumber", "getBool"].map((m) => config[m]("one"));
    assert.deepEqual(answers, ["1", "1", 1, 1, true]);
    assert.equal(config.getDuration("wait"), 1.5);
    assert.equal(config.get("none", 5), null);
    assert.equal(failure(() => config.getInt("none", 5)).reason, "type_mismatch");
    assert.equal(config.getInt("absent", round), round);
    assert.equal(config.get("absent", null), null);
    assert.equal(failure(() => config.getInt("absent", undefined)).reason, "missing");
    assert.deepEqual([config.has("absent"), config.has("none")], [false, true]);
  }
});

test("containers are fresh copies", () => {
  const config = configOf({ list: [{ a: [1] }] });
  const reads = [() => config.get("list"), () => config.getList("list"), () => config.snapshot().list];
  for (const read of [...reads, ...reads]) {
    assert.deepEqual(read(), [{ a: [1] }]);
    read()[0].a.push(2);
  }
  config.sourceIds().push("other");
  assert.deepEqual(config.sourceIds(), ["in-memory"]);
});

test("values that JSON cannot carry arrive exactly", () => {
  const tree = { big: [2n ** 53n, -(2n ** 63n)], safe: 2 ** 53 - 1, odd: [NaN, -Infinity, 1e300, 0.1] };
  const config = configOf({ ...tree, "nul\0": "a\0b\uFFFD😀" });
  assert.deepEqual(config.get(""), { ...tree, "nul\0": "a\0b\uFFFD😀" });
  assert.equal(config.get("big[0]"), 2n ** 53n);
  assert.equal(failure(() => config.getInt("big[0]")).reason, "type_mismatch");
});

test("__proto__ is an ordinary key", (t) => {
  for (const value of ["1", ".nan"]) {
    const [file] = writeFiles(t, { "app.yaml": `__proto__: {admin: ${value}}` });
    const tree = Config.loadSync(file).get("");
    for (const result of [tree, configOf(tree).snapshot()]) {
      assert.deepEqual(Object.keys(result), ["__proto__"]);
      assert.equal(Object.getPrototypeOf(result), Object.prototype);
    }
  }
});

test("a lone surrogate does not read the key U+FFFD", () => {
  const config = configOf({ "\uFFFD": 1 });
  assert.equal(config.get("\uFFFD"), 1);
  assert.equal(config.has("\uD800"), false);
  assert.equal(failure(() => config.get("\uD800")).reason, "parse_error");
});

test("wrong arguments are TypeErrors", () => {
  const config = configOf({ a: 1 });
  for (const method of ["has", "get", "getInt", "getList", "scope", "explain", "getSection"]) {
    assert.throws(() => config[method](1), { name: "TypeError", message: /path must be a string/ });
  }
  for (const schema of [undefined, {}, "a"]) {
    assert.throws(() => config.getSection("a", schema), { name: "TypeError", message: /zod/ });
  }
  assert.throws(() => new Config({}), TypeError);
});

test("errors are ConfigErrors with a position and the caller's frame", (t) => {
  const [file] = writeFiles(t, { "app.yaml": "a:\n  b: text" });
  const error = failure(() => Config.loadSync(file).scope("a").getInt("b"));
  assert.ok(isConfigError(error) && !isConfigError({ ...error }));
  assert.deepEqual([error.path, error.sourceId, error.line, error.column], ["a.b", `yaml:${file}`, 2, 6]);
  assert.equal(error.message, `type_mismatch at 'a.b': ${error.details} [yaml:${file}]`);
  assert.match(error.stack, /^ConfigError: [^]*reading\.test\.mjs/);
  assert.equal(new ConfigError({ path: "", reason: "missing", details: "d" }).message, "missing: d");
});

test("printing shows no value, even after a read", () => {
  const config = configOf({ db: { password: "hunter2" } });
  config.getString("db.password");
  assert.ok(config instanceof Reader);
  assert.equal(inspect(config), "Config { version: 1, sourceIds: [ 'in-memory' ] }");
  assert.equal(inspect(config.scope("db")), "Reader { version: 1, sourceIds: [ 'in-memory' ] }");
  assert.doesNotMatch(inspect(config, { customInspect: false, showHidden: true, depth: null }), /hunter2/);
});
