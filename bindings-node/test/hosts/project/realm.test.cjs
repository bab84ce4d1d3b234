// jest runs this file in a `vm` context, whose built-in classes are not the main context's.
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { runInNewContext } = require("node:vm");
const { afterEach, expect, jest: sandbox, test } = require("@jest/globals");
const { Config, ConfigError, InMemorySource, Store, StoreError } = require("@dagstack/config");
const { z } = require("zod");

const TREE = { hosts: ["a", { name: "b" }], long: [2n ** 60n, { at: [] }], pool: { size: "4" } };
const inMemory = (tree, options) => Config.loadFromSync([new InMemorySource(tree)], options);

function save(file, text) {
  fs.writeFileSync(`${file}.new`, text);
  fs.renameSync(`${file}.new`, file);
  return file;
}

afterEach(() => sandbox.useRealTimers());

test("lists and maps are the test's own", () => {
  const config = inMemory(TREE);
  expect(config.getList("hosts")).toBeInstanceOf(Array);
  expect(config.get("")).toStrictEqual(TREE);
  expect(config.snapshot()).toStrictEqual(TREE);
  expect(config.sourceIds()).toStrictEqual(["in-memory"]);
  expect(config.explain("pool.size")).toBeInstanceOf(Object);
  expect(config.status()[0]).toBeInstanceOf(Object);
  expect(config.getSection("long", z.any())).toStrictEqual(TREE.long);
});

test("so are settings", () => {
  const schema = z.object({ hosts: z.any(), pool: z.object({ size: z.int() }) });
  expect(inMemory(TREE, { schema }).settings()).toStrictEqual({ hosts: TREE.hosts, pool: { size: 4 } });
});

test("so are a flag's values", () => {
  const flags = inMemory({ flags: { limits: { variants: { small: { tags: ["a"] } }, default: "small" } } }).flags();
  expect(flags.value("limits", "c")).toStrictEqual({ tags: ["a"] });
  expect(flags.list()).toBeInstanceOf(Map);
  expect(flags.list().get("limits").variants).toStrictEqual({ small: { tags: ["a"] } });
});

test("so are errors", () => {
  const config = inMemory(TREE);
  expect(() => config.getInt("hosts")).toThrow(ConfigError);
  expect(() => config.getInt("hosts")).toThrow(Error);
  expect(() => config.getInt(1)).toThrow(TypeError);
  // The addon makes this one.
  expect(() => config.flags().enabled({}, "c")).toThrow(Error);
});

test("so are promises and dates, from the thread pool too", async () => {
  const opening = Store.open(fs.mkdtempSync("run-"));
  expect(opening).toBeInstanceOf(Promise);
  const store = await opening;
  await store.register("http", { type: "object" }, "HTTP", "", { seed: { ports: [80] } });
  expect(await store.get("http")).toStrictEqual({ ports: [80] });
  const [revision] = await store.history("http", { reveal: true });
  expect(revision.at).toBeInstanceOf(Date);
  expect(revision.value).toStrictEqual({ ports: [80] });
  await expect(store.get("absent")).rejects.toThrow(StoreError);
  await store.close();
});

test("a watched file's change arrives, and the config may stay open", async () => {
  const file = save(`${fs.mkdtempSync("run-")}/app.yaml`, "hosts: [a]");
  const config = await Config.load(pathToFileURL(file), { watch: true });
  const event = await new Promise((resolve) => {
    config.onChange("hosts", resolve);
    save(file, "hosts: [b]");
  });
  expect(event.newValue).toStrictEqual(["b"]);
  expect(event.timestamp).toBeInstanceOf(Date);
  await config.reload();
});

test("fake timers hold no change back", async () => {
  sandbox.useFakeTimers();
  const config = inMemory({ size: 1 });
  const changed = new Promise((resolve) => config.onChange("size", resolve));
  config.set("size", 2);
  expect((await changed).newValue).toBe(2);
});

test("attributes may come from another context", () => {
  const rules = [{ since: { after: "2025-01-01" } }, { roles: "admin" }, { "user.plan": "pro" }];
  const flags = inMemory({ flags: { on: { rules: rules.map((when) => ({ when, serve: true })) } } }).flags();
  const user = new Map([["plan", "pro"]]);
  const matching = [{ since: new Date("2025-06-01") }, { roles: new Set(["admin"]) }, { user }];
  for (const attributes of structuredClone(matching)) expect(flags.enabled("on", "c", attributes)).toBe(true);
});

test("so may trees, defaults and errors", () => {
  expect(inMemory(structuredClone(TREE)).get("")).toStrictEqual(TREE);

  const pool = runInNewContext("({ limits: { size: 4 } })");
  const schema = z.object({ pool: z.any().default(pool) });
  const config = inMemory({}, { schema });
  expect(config.getInt("pool.limits.size")).toBe(4);
  expect(config.settings().pool.limits).not.toBe(pool.limits);

  const readsFile = z.any().transform(() => fs.readFileSync("absent"));
  expect(() => inMemory(TREE).getSection("pool", readsFile)).toThrow(/ENOENT/);
});

test("a second copy of the package leaves the first working", () => {
  const config = inMemory(TREE);
  sandbox.resetModules();
  const second = require("@dagstack/config");
  expect(() => second.Config.loadFromSync([]).get("absent")).toThrow(second.ConfigError);
  expect(() => config.get("absent")).toThrow(ConfigError);
  expect(config.scope("pool").getInt("size")).toBe(4);
});
