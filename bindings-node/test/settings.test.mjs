import assert from "node:assert/strict";
import test from "node:test";
import { inspect } from "node:util";
import { Config, InMemorySource, YamlFileSource, byteSize, duration, secret } from "@dagstack/config";
import * as zod4 from "zod";
import * as mini from "zod/mini";
import * as zod3 from "zod3";
import { configOf, failure, writeFiles } from "./support.mjs";

const { z } = zod4;
const load = (schema, env = {}, options = {}) => Config.loadSync({ schema, env, envPrefix: "APP_", ...options });

for (const [name, z] of Object.entries({ zod3, zod4 })) {
  test(`${name}: defaults are a layer, and variables find the fields`, () => {
    const schema = z.object({
      wait: duration(z.number()).default(90_000),
      upload: byteSize(z.number()).default(1024),
      id: z.bigint().default(2n ** 63n),
      dsn: z.string().url().optional(),
      motto: z.string().default("none"),
      db: z.object({ poolSize: z.number().default(5), hosts: z.array(z.string()).default(["a"]) }),
      retry: z.object({ pause: duration(z.number()), times: z.number() }).default({ pause: 250, times: 3 }),
    });
    const config = load(schema, { APP_DB_HOSTS: "b,c", APP_RETRY_TIMES: "4", APP_DSN: "", APP_MOTTO: "" });
    const [db, retry] = [
      { poolSize: 5, hosts: ["b", "c"] },
      { pause: 250, times: 4 },
    ];
    assert.deepEqual(config.settings(), { wait: 90_000, upload: 1024, id: 2n ** 63n, motto: "", db, retry });
    assert.deepEqual([config.get("wait"), config.getBytes("upload"), config.getInt("db.poolSize")], ["90s", 1024, 5]);
    assert.equal(config.explain("db.poolSize").sourceId, "defaults");
  });

  test(`${name}: a secret field is masked, however it is wrapped`, () => {
    const text = z.string();
    const schema = z.object({
      a: secret(text).min(1).optional(),
      b: secret(text.default("hunter2")),
      c: z.array(secret(text)),
      d: secret(z.object({ e: z.number() })),
      f: secret(text).transform((value) => value.length),
      g: z.union([z.number(), secret(text)]),
      h: text.transform((json) => JSON.parse(json)).pipe(z.object({ i: secret(text) })),
      plain: text,
    });
    const tree = { a: "hunter2", c: ["hunter2"], d: { e: 987654 }, f: "hunter2", g: "hunter2", plain: "shown" };
    const config = configOf({ ...tree, h: '{"i": "hunter2"}' }, { schema });
    assert.deepEqual(config.settings(), { ...tree, b: "hunter2", f: 7, h: { i: "hunter2" } });
    assert.doesNotMatch(inspect([config.snapshot(), config.explain("")], { depth: null }), /hunter2|987654/);
    assert.equal(config.snapshot().plain, "shown");
  });

  test(`${name}: a generated default is made for each load, and kept through its changes`, () => {
    let count = 0;
    const id = secret(z.number().default(() => ++count));
    const schema = z.object({ port: z.number().default(1), node: z.object({ id }) });
    const [config, other] = [load(schema), load(schema)];
    const { node } = config.settings();
    config.set("port", 2);
    assert.deepEqual(config.settings(), { port: 2, node });
    assert.equal(config.getInt("node.id"), node.id);
    assert.notEqual(other.settings().node.id, node.id);
  });
}

test("zod/mini and zod's metadata give the same facts", () => {
  const pin = secret(mini._default(mini.string(), "1234"));
  const small = load(mini.object({ pin, n: mini._default(mini.int(), 1) }));
  assert.deepEqual(small.snapshot(), { pin: "[MASKED]", n: 1 });
  const noted = load(z.object({ pin: z.string().meta({ writeOnly: true }).min(4).default("1234") }));
  assert.deepEqual(noted.snapshot(), { pin: "[MASKED]" });
});

test("a marked schema keeps its description", () => {
  for (const mark of [secret, duration, byteSize]) assert.equal(mark(z.number().describe("Some")).description, "Some");
});

test("a default that no file could hold is still zod's to apply", () => {
  const schema = z.object({
    since: z.coerce.date().default(new Date(0)),
    words: z
      .string()
      .transform((text) => text.split(" "))
      .default(["a"]),
    on: z.stringbool().default(true),
    limit: z.number().default(Infinity),
    unchecked: z.url().default(""),
  });
  const config = load(schema, { APP_ON: "" });
  assert.deepEqual(config.settings(), { since: new Date(0), words: ["a"], on: true, limit: Infinity, unchecked: "" });
  assert.deepEqual(config.snapshot(), { unchecked: "" });
  assert.deepEqual(load(schema, { APP_WORDS: "b c" }).settings().words, ["b", "c"]);
});

test("a schema that generates schemas without end loads, and is masked at any depth", () => {
  const node = () => z.object({ pin: secret(z.string()).optional(), next: z.lazy(node).optional() });
  let tree = { pin: "hunter2" };
  for (let level = 0; level < 100; level++) tree = { next: tree };
  const config = configOf(tree, { schema: node(), envPrefix: "APP_", env: { APP_NEXT_PIN: "1" } });
  assert.equal(config.settings().next.pin, "1");
  assert.doesNotMatch(JSON.stringify(config.snapshot()), /hunter2/);
});

test("a default that comes before a transform is in the layer", () => {
  const config = load(z.object({ length: z.string().default("abc").transform((text) => text.length) }));
  assert.deepEqual([config.get("length"), config.settings().length], ["abc", 3]);
});

test("the settings are made once for each version, and a view keeps its own", async () => {
  let runs = 0;
  const config = load(z.object({ port: z.number().min(1).default(1) }).refine(() => ++runs));
  const [view, first, before] = [config.view(), config.settings(), runs];
  assert.equal(view.settings(), first);
  assert.equal(runs, before);
  await config.reload();
  assert.equal(config.settings(), first);
  config.set("port", 2);
  assert.deepEqual([view.settings(), config.settings()], [{ port: 1 }, { port: 2 }]);
  assert.equal(failure(() => config.set("port", 0)).cause.path, "port");
  config.close();
  assert.deepEqual(config.settings(), { port: 2 });
});

test("variables go above the files and below the sources", (t) => {
  const [base, upper] = writeFiles(t, { "a.yaml": "{a: file, b: file, c: file}", "b.yaml": "c: source" });
  const schema = z.object({ a: z.string(), b: z.string(), c: z.string() });
  const options = { schema, envPrefix: "APP_", env: { APP_B: "variable", APP_C: "variable" } };
  const config = Config.loadSync(base, { ...options, sources: [new YamlFileSource(upper)] });
  assert.deepEqual(config.settings(), { a: "file", b: "variable", c: "source" });
  const alone = Config.loadSync({ ...options, sources: [new InMemorySource({ a: "source", c: "source" })] });
  assert.deepEqual(alone.settings(), { a: "source", b: "variable", c: "source" });
});

test("a load lists what the core and zod find, and what a transform throws", async () => {
  const schema = z.object({ name: z.string(), port: z.number().max(9), size: z.number() });
  const { details } = failure(() => load(schema, { APP_PORT: "10", APP_SIZE: "many" }));
  for (const name of ["APP_NAME", "APP_PORT", "APP_SIZE"]) assert.match(details, new RegExp(name));
  const throwing = z.object({ pin: secret(z.string()).transform((pin) => assert.fail(`${pin} is bad`)) });
  await assert.rejects(Config.load({ schema: throwing, envPrefix: "", env: { PIN: "hunter2" } }), (error) => {
    assert.match(error.details, /is bad/);
    assert.doesNotMatch(inspect(error), /hunter2/);
    return true;
  });
});

test("a scope and a load without a schema have no settings", () => {
  assert.match(failure(() => configOf({}).settings()).details, /no schema/);
  const config = load(z.object({ db: z.object({ port: z.number().default(1) }) }));
  assert.match(failure(() => config.scope("db").settings()).details, /scope/);
});

test("a path that is undefined, and a schema that is none, are refused", () => {
  assert.throws(() => Config.loadSync(undefined, { schema: z.object({}) }), { name: "TypeError", message: /path/ });
  assert.throws(() => Config.loadSync({ schema: {} }), { name: "TypeError", message: /schema/ });
  assert.throws(() => Config.loadSync({ envPrefx: "" }), { name: "TypeError", message: /envPrefix/ });
  assert.throws(() => secret("text"), TypeError);
});

for (const [name, z] of Object.entries({ zod3, zod4 })) {
  test(`${name}: a change to one version's default reaches neither the next nor the schema`, () => {
    const table = { hosts: [] };
    const schema = z.object({
      open: z.any().default({ hosts: ["a"] }),
      items: z.array(z.object({ open: z.any().default({ hosts: ["a"] }) }).readonly()),
      chosen: z.string().transform(() => table),
      n: z.number().default(1),
    });
    const env = { APP_ITEMS: "[{}]", APP_CHOSEN: "a" };
    const config = load(schema, env);
    config.settings().open.hosts.push("b");
    config.settings().items[0].open.hosts.push("b");
    config.set("n", 2);
    for (const { open, items, chosen } of [config.settings(), load(schema, env).settings()]) {
      assert.deepEqual([open, items], [{ hosts: ["a"] }, [{ open: { hosts: ["a"] } }]]);
      assert.ok(Object.isFrozen(items[0]));
      assert.equal(chosen, table);
    }
  });

  test(`${name}: variables find the keys that a record lists`, () => {
    const limits = z.record(z.enum(["Read", "WriteAll"]), z.number());
    const [env, expected] = [{ APP_LIMITS__READ: "1", APP_LIMITS_WRITE_ALL: "2" }, { Read: 1, WriteAll: 2 }];
    assert.deepEqual(load(z.object({ limits }), env).settings(), { limits: expected });
    assert.deepEqual(load(z.object({ limits: limits.optional() })).settings(), {});
    assert.throws(() => load(z.object({ limits })), /required; set APP_LIMITS/);
  });
}

test("variables find the keys that a Standard Schema's propertyNames lists", () => {
  const limits = { type: "object", propertyNames: { enum: ["Read"] }, additionalProperties: { type: "integer" } };
  const jsonSchema = { input: () => ({ type: "object", properties: { limits } }) };
  const schema = { "~standard": { validate: (value) => ({ value }), jsonSchema } };
  assert.deepEqual(load(schema, { APP_LIMITS__READ: "1" }).settings(), { limits: { Read: 1 } });
});

test("a section's default keeps its other fields beside one that is transformed", () => {
  const fields = z.object({ on: z.stringbool().default(false), size: z.int().default(1) });
  const schema = z.object({ cache: fields.default({ on: true, size: 50 }) });
  assert.deepEqual(load(schema).settings(), { cache: { on: true, size: 50 } });
  assert.deepEqual(load(schema, { APP_CACHE_ON: "off" }).settings(), { cache: { on: false, size: 50 } });
  assert.deepEqual(load(schema, { APP_CACHE_SIZE: "2" }).settings(), { cache: { on: true, size: 2 } });
});

test("a default with units must be a number", () => {
  assert.throws(() => load(z.object({ wait: duration(z.number()).default("30s") })), /number of milliseconds/);
  const schema = z.object({ body: byteSize(z.number()).default("1KB") });
  assert.throws(() => configOf({ s: {} }).getSection("s", schema), /number of bytes/);
});

test("a default that throws matters only if it is needed", () => {
  const wait = duration(z.number()).default(() => assert.fail("no default here"));
  assert.equal(load(z.object({ wait }), { APP_WAIT: "2s" }).settings().wait, 2000);
});

test("an absent section has its schema's own default", () => {
  const schema = z.object({ on: z.boolean().default(true), size: z.int() }).default({ on: false, size: 2 });
  assert.deepEqual(configOf({}).getSection("s", schema), { on: false, size: 2 });
  assert.deepEqual(configOf({ s: { size: 3 } }).getSection("s", schema), { on: true, size: 3 });
  assert.deepEqual(configOf({}).getSection("s", z.array(z.int()).default([1])), [1]);
});

test("a coerced boolean takes no unknown word for true", () => {
  const schema = z.object({ debug: z.coerce.boolean() });
  assert.equal(failure(() => load(schema, { APP_DEBUG: "off" })).path, "debug");
  assert.equal(load(schema, { APP_DEBUG: "no" }).settings().debug, false);
});

test("a section's error does not quote its secret field", () => {
  const code = secret(z.string().refine(() => false, { error: ({ input }) => `${input} is weak` }));
  const error = failure(() => configOf({ s: { code: "sesame" } }).getSection("s", z.object({ code })));
  assert.match(error.details, /\[MASKED\] is weak/);
});
