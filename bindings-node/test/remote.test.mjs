import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Config, ConsulSource, EtcdSource, HttpSource, InMemorySource, KubernetesSecretSource } from "@dagstack/config";
import { KubernetesSource, SqlSource, VaultSource } from "@dagstack/config";
import { failure, printed, serve, until, writeFiles } from "./support.mjs";

const NOWHERE = "http://127.0.0.1:1";

test("a remote source loads, reloads and is followed with the event loop free", async () => {
  let n = 1;
  const { url, requests } = await serve(() => [200, { n }]);
  const options = { token: "t", headers: { "X-Team": "a" }, pollInterval: 20, format: "json" };
  const source = new HttpSource(new URL(`${url}/app`), options);
  const [followed, still] = [await Config.loadFrom([source]), await Config.loadFrom([source], { watch: false })];
  assert.deepEqual([requests[0].headers.authorization, requests[0].headers["x-team"]], ["Bearer t", "a"]);
  n = 2;
  await until(() => followed.get("n") === 2);
  assert.equal(still.get("n"), 1);
  await still.reload();
  assert.equal(still.get("n"), 2);
  followed.close();
  assert.equal(failure(() => Config.loadFromSync([source])).reason, "source_unavailable");
});

test("the event loop's thread does not write the cache", { skip: process.platform !== "linux" }, async (t) => {
  const bytesWritten = () => Number(/wchar: (\d+)/.exec(fs.readFileSync("/proc/thread-self/io", "utf8"))[1]);
  const [cache] = writeFiles(t, { cache: "" });
  const document = { n: "first", padding: "x".repeat(1_000_000) };
  const { url } = await serve(() => [200, document]);
  const before = bytesWritten();
  const config = await Config.loadFrom([new HttpSource(url, { cache })], { watch: false });
  assert.match(fs.readFileSync(cache, "utf8"), /first/);
  document.n = "second";
  await config.reload();
  await until(() => fs.readFileSync(cache, "utf8").includes("second"));
  config.close();
  // The server's two replies are written on this thread too.
  assert.ok(bytesWritten() - before < 2.5 * document.padding.length);
});

test("the timeout is in milliseconds", { timeout: 45_000 }, async () => {
  const { url } = await serve(() => new Promise(() => {}));
  await assert.rejects(Config.loadFrom([new HttpSource(url, { timeout: 100 })]), { reason: "source_unavailable" });
});

test("a server's text stays text when another source passes its tree on", async () => {
  const tree = { a: "${A}", b: "${secret:env:A}" };
  const { url } = await serve(() => [200, tree]);
  const fetched = await new HttpSource(url).load();
  for (const interpolate of [true, false]) {
    const source = new InMemorySource(fetched, { interpolate });
    assert.deepEqual(Config.loadFromSync([source], { env: { A: "1" } }).get(""), tree);
  }
});

test("no source prints a credential", () => {
  const [login, token] = ["http://me:hunter2@127.0.0.1:1", "hunter2"];
  const sources = [
    new EtcdSource([login], "/app"),
    new EtcdSource(NOWHERE, "/app", { username: "me", password: token, persistFrozen: true }),
    new ConsulSource(NOWHERE, "app", { token, datacenter: "dc", cache: "cache.json" }),
    new SqlSource("postgres://me:hunter2@127.0.0.1:1/db", "settings", { password: token, pollInterval: 10 }),
    new KubernetesSource("default", "app", { apiServer: NOWHERE, token, optional: true }),
    new HttpSource(`${login}/a.json?key=hunter2`, { headers: { "X-Key": token } }),
    new KubernetesSecretSource({ apiServer: "https://127.0.0.1:1", token, tls: { insecure: true } }),
    new VaultSource({ addr: NOWHERE, auth: { kind: "approle", roleId: token, secretId: token } }),
  ];
  for (const source of sources) assert.match(printed(source), /127\.0\.0\.1:1|default\/app/);
  assert.doesNotMatch(printed(sources), /hunter2/);
});

test("a wrong option is refused at once, and is not quoted", () => {
  const mistakes = [
    [() => new ConsulSource(NOWHERE, "app", { tokn: "hunter2" }), /has no 'tokn'; it takes token/],
    [() => new HttpSource(NOWHERE, { headers: "hunter2" }), /headers must be an object/],
    [() => new HttpSource(NOWHERE, { headers: new Headers({ a: "hunter2" }) }), /plain object/],
    [() => new HttpSource(NOWHERE, { tls: "hunter2" }), /tls must be an object/],
    [() => new HttpSource(NOWHERE, { timeout: NaN }), /finite number of milliseconds/],
    [() => new HttpSource(NOWHERE, { timeout: 0 }), /validation_failed.*timeout/],
    [() => new EtcdSource([], "/app"), /validation_failed.*endpoint/],
    [() => new VaultSource({ addr: NOWHERE, auth: "hunter2" }), /auth must be an object/],
    [() => new VaultSource({ addr: NOWHERE, auth: { kind: "hunter2" } }), /auth.kind must be one of/],
    [() => new VaultSource({ addr: NOWHERE, auth: { kind: "token" } }), /token must be a string, not undefined/],
  ];
  for (const [mistake, message] of mistakes) {
    assert.throws(mistake, (error) => message.test(error.message) && !printed(error).includes("hunter2"), mistake);
  }
});
