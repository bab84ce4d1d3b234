import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { Config, ConfigError, EnvSecretSource, FileSecretSource, InMemorySource, VaultSource } from "@dagstack/config";
import { YamlFileSource, deepMerge, isSecretRef, makeSecretRef, maskValue } from "@dagstack/config";
import { z } from "zod";
import { configOf, failure, gate, printed, recorder, save, serve, until, writeFiles } from "./support.mjs";

const own = (resolve, more) => ({ scheme: "own", id: "mine", resolve, ...more });
const load = (tree, ...sources) => Config.loadFrom([new InMemorySource(tree), ...sources]);
const vaultAt = (addr, more) => new VaultSource({ addr, auth: { kind: "token", token: "hunter2" }, ...more });
const stored = (data) => [200, { data: { data, metadata: { version: 3 } } }];
const isRead = ({ url }) => url.includes("/data/");

test("built-in and users' sources are asked side by side, with the event loop free", async () => {
  const all = gate();
  let asked = 0;
  const arrive = () => (++asked === 4 && all.open(), all);
  const { url } = await serve(async (request) => (isRead(request) && (await arrive()), stored({ v: request.url })));
  const source = own(async (name) => (await arrive(), { value: name }));
  const references = ["vault:kv/a", "vault:kv/b", "own:c", "own:d"].map((name) => `\${secret:${name}}`);
  const config = await load({ references }, vaultAt(url), source);
  assert.deepEqual(config.get("references"), ["/v1/kv/data/a", "/v1/kv/data/b", "c", "d"]);
  config.close();
});

test("Vault logs in at the first request, once for a layer and references", async () => {
  const login = [200, { auth: { client_token: "issued", lease_duration: 3600, renewable: true } }];
  const { url, requests } = await serve((request) => (isRead(request) ? stored({ user: "app" }) : login));
  const auth = { kind: "approle", roleId: "r", secretId: "s", mountPoint: "other" };
  const vault = new VaultSource({ addr: url, auth, namespace: "team" });
  const layer = vault.layer("kv/db", { at: "db" });
  await setImmediate();
  assert.equal(requests.length, 0);
  const config = await load({ a: "${secret:vault:kv/x#user}" }, layer, vault);
  assert.deepEqual(config.get(""), { a: "app", db: { user: "app" } });
  assert.deepEqual(config.snapshot(), { a: "[MASKED]", db: { user: "[MASKED]" } });
  const seen = requests.map(({ url, headers }) => [url, headers["x-vault-token"], headers["x-vault-namespace"]]);
  assert.deepEqual(seen, [
    ["/v1/auth/other/login", undefined, "team"],
    ["/v1/kv/data/db", "issued", "team"],
    ["/v1/kv/data/x", "issued", "team"],
  ]);
  config.close();
});

test("a built-in source resolves on its own, and stops waiting when its context says so", async () => {
  const slow = gate();
  const { url } = await serve(async ({ url }) => (url.endsWith("slow") && (await slow), stored({ v: "hunter2" })));
  const vault = vaultAt(url);
  const secret = await vault.resolve("kv/a", { attempt: 1 });
  assert.deepEqual(secret, { value: "hunter2", sourceId: vault.id, version: "3" });
  assert.doesNotMatch(printed(secret) + printed(vault) + printed(vault.layer("kv/a")), /hunter2/);
  await assert.rejects(vault.resolve("kv/a#absent"), { reason: "secret_unresolved", sourceId: vault.id });

  const late = vault.resolve("kv/slow", { attempt: 1, deadline: new Date() });
  await assert.rejects(late, { reason: "secret_backend_unavailable" });
  const controller = new AbortController();
  const aborted = vault.resolve("kv/slow", { attempt: 1, signal: controller.signal });
  controller.abort();
  await assert.rejects(aborted, { name: "AbortError" });
  slow.open();
});

test("a subclass that replaces resolve is asked", async (t) => {
  const [file] = writeFiles(t, { name: "value\n" });
  class Loud extends FileSecretSource {
    async resolve(name) {
      return { value: (await super.resolve(name)).value.toUpperCase() };
    }
  }
  assert.equal((await load({ a: "${secret:file:name}" }, new Loud(path.dirname(file)))).get("a"), "VALUE");
});

test("a synchronous load takes what needs no waiting, and names what does", async (t) => {
  const text = "a: ['${secret:env:A}', '${secret:file:name}', '${secret:own:x}']";
  const [file] = writeFiles(t, { "a.yaml": text, name: "b" });
  const sync = own(() => ({ value: "c" }));
  const read = (...sources) => {
    const secretSources = [new FileSecretSource(path.dirname(file)), ...sources];
    return Config.loadSync(file, { env: { A: "a" }, secretSources }).get("a");
  };
  assert.deepEqual(read(sync), ["a", "b", "c"]);
  assert.deepEqual(read(sync, new EnvSecretSource()), ["a", "b", "c"]);
  assert.deepEqual(read(sync, new EnvSecretSource({ lookup: (name) => name })), ["A", "b", "c"]);
  const promised = failure(() => read(own(() => Promise.reject(new Error("late")))));
  assert.deepEqual([promised.reason, promised.sourceId], ["secret_backend_unavailable", "mine"]);

  const { url, requests } = await serve(() => stored({}));
  const vault = vaultAt(url);
  const remote = failure(() => configOf({ a: "${secret:vault:kv/a:-default}" }, { secretSources: [vault] }));
  assert.deepEqual([remote.reason, remote.sourceId], ["secret_backend_unavailable", vault.id]);
  assert.equal(failure(() => Config.loadFromSync([vault.layer("kv/a")])).reason, "source_unavailable");
  await setImmediate();
  assert.equal(requests.length, 0);
});

test("whatever a user's source throws or gives is an outage, which no default hides", async () => {
  const faults = [
    () => Promise.reject(new Error("no route to postgres://me:hunter2@db/x", { cause: "hunter2" })),
    () => Promise.reject(null),
    () => assert.fail("at once"),
    async () => "hunter2",
    async () => ({ value: 5 }),
    async () => ({ value: "\uD800" }),
    async () => ({ value: "hunter2", version: 1 }),
    async () => ({ value: "hunter2", expiresAt: Date.now() }),
    async () => ({ value: "hunter2", expiresAt: new Date(NaN) }),
  ];
  for (const fault of faults) {
    const error = await load({ a: "${secret:own:x:-default}" }, own(fault)).catch((thrown) => thrown);
    assert.deepEqual([error.reason, error.path, error.cause], ["secret_backend_unavailable", "a", undefined]);
    assert.doesNotMatch(printed(error), /hunter2/);
  }
  const absent = own(() => Promise.reject(new ConfigError({ path: "", reason: "secret_unresolved", details: "no" })));
  assert.equal((await load({ a: "${secret:own:x:-default}" }, absent)).get("a"), "default");
});

test("an expired secret, a reload and a watched change all ask an asynchronous source", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "a: ${secret:own:brief}" });
  let turn = 0;
  const source = own(async (name) => {
    await setImmediate();
    return name === "brief" ? { value: `v${++turn}`, expiresAt: turn === 1 ? new Date() : undefined } : { value: name };
  });
  const config = await Config.load(file, { secretSources: [source] });
  const view = config.view();
  await until(() => config.get("a") === "v2");
  assert.equal(view.get("a"), "v1");
  save(file, "a: ${secret:own:reloaded}");
  await config.reload();
  assert.equal(config.get("a"), "reloaded");
  const heard = [];
  config.onChange("a", ({ newValue }) => heard.push(newValue));
  save(file, "a: ${secret:own:watched}");
  await until(() => heard.length > 0);
  assert.deepEqual(heard, ["watched"]);
  config.close();
});

test("reads and changes go on during a refresh, and closing aborts it", async () => {
  let calls = 0;
  const logger = recorder();
  const resolve = async (_, { signal }) =>
    ++calls === 1 ? { value: "hunter2" } : new Promise((_, reject) => signal.addEventListener("abort", reject));
  const source = own(resolve, { close: () => Promise.reject(new Error("cannot revoke hunter2")) });
  const config = await Config.loadFrom([new InMemorySource({ a: "${secret:own:x}" }), source], { logger });
  const refresh = config.refreshSecrets();
  config.set("b", config.get("a").length);
  config.close();
  config.close();
  await assert.rejects(refresh, { reason: "reload_rejected" });
  assert.deepEqual(config.get(""), { a: "hunter2", b: 7 });
  assert.equal(logger.messages.length, 1);
  assert.match(logger.messages[0], /closing the secret source 'mine' failed: Error: cannot revoke \[MASKED\]/);
});

test("a slow refresh does not undo a later one", async () => {
  const slow = gate();
  const answers = ["first", slow, "third"];
  const source = own(async () => ({ value: await answers.shift() }));
  const config = await load({ a: "${secret:own:x}" }, source);
  const earlier = config.refreshSecrets();
  await config.refreshSecrets();
  slow.open("second");
  await earlier;
  assert.equal(config.get("a"), "third");
});

test("a callback or a schema that quotes a rotated secret does not leak it", async () => {
  const logger = recorder();
  const values = ["old-hunter2", "new-hunter2", "bad-hunter2"];
  const source = own(async () => ({ value: values.shift() }));
  const config = await Config.loadFrom([new InMemorySource({ a: "${secret:own:x}" }), source], { logger });
  const schema = z.string().transform((text) => (text.startsWith("bad") ? assert.fail(text) : text));
  config.onSectionChange("a", schema, (before, after) => assert.fail(`${before} to ${after}`));
  await config.refreshSecrets();
  const error = await config.refreshSecrets().catch((thrown) => thrown);
  assert.equal(error.cause.reason, "validation_failed");
  assert.match(logger.messages.join(), /callback/);
  assert.doesNotMatch(logger.messages.join() + printed(error), /hunter2/);
});

test("a built-in source's own tree holds references as objects, which any source can pass on", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "a: ['${secret:env:A:-hunter2}']\nb: ${B}" });
  const env = { A: "secret", B: "${secret:env:A}" };
  const yaml = new YamlFileSource(file, { env });
  const tree = await yaml.load();
  const reference = { __secretRef: true, scheme: "env", path: "A", default: "hunter2", originSource: yaml.id };
  assert.deepEqual(tree, { a: [reference], b: "${secret:env:A}" });
  assert.doesNotMatch(printed(tree), /hunter2/);
  const wrappers = [true, false].flatMap((interpolate) => [
    { id: "wrapper", interpolate, load: () => yaml.load() },
    new InMemorySource(tree, { interpolate }),
  ]);
  for (const wrapper of wrappers) {
    const config = await Config.loadFrom([wrapper], { env });
    assert.deepEqual(config.get(""), { a: ["secret"], b: "${secret:env:A}" });
    assert.deepEqual(config.snapshot().a, ["[MASKED]"]);
  }
  assert.ok(isSecretRef((await new InMemorySource({ a: "${secret:env:A}" }).load()).a));
});

test("a reference merges as one value, and has no place in the overlay", () => {
  const lower = makeSecretRef({ scheme: "a", path: "b", default: "c" });
  const upper = makeSecretRef({ scheme: "d", path: "e" });
  assert.deepEqual(deepMerge({ x: lower, y: lower }, { x: upper, y: { z: 1 } }), { x: upper, y: { z: 1 } });
  assert.deepEqual(deepMerge(lower, upper), upper);
  assert.deepEqual([maskValue("a", lower), maskValue("a", [lower])], ["[MASKED]", ["[MASKED]"]]);
  assert.equal(failure(() => configOf({}).set("a", lower)).reason, "type_mismatch");
  const malformed = failure(() => configOf({ a: { ...lower, path: 1 } }));
  assert.deepEqual([malformed.reason, malformed.path], ["type_mismatch", "a"]);
});
