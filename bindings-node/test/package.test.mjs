import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import test from "node:test";
import { Worker } from "node:worker_threads";
import * as imported from "@dagstack/config";
import { runModule, writeFiles } from "./support.mjs";

const require = createRequire(import.meta.url);

test("import and require give the same objects", () => {
  assert.deepEqual({ ...imported }, { ...require("@dagstack/config") });
  assert.equal(imported.Config, require("@dagstack/config").Config);
});

test("classes and functions have their own names", () => {
  for (const [name, item] of Object.entries(imported)) if (typeof item === "function") assert.equal(item.name, name);
});

test("the package and the addon have one version", () => {
  assert.equal(imported.VERSION, require("@dagstack/config/package.json").version);
});

test("the runtime is one script", () => {
  const { stdout } = runModule(`
    import "@dagstack/config";
    import { createRequire } from "node:module";
    import { basename } from "node:path";
    console.log(Object.keys(createRequire(import.meta.url).cache).map((file) => basename(file)).join());`);
  assert.equal(stdout, "index.js\n");
});

test("each worker reads its own environment", async (t) => {
  const [file] = writeFiles(t, { "app.yaml": "who: ${NODE_TEST_WHO:-main}" });
  const source = `
    const { parentPort, workerData } = require("node:worker_threads");
    globalThis.config = require(workerData.entry).Config.loadSync(workerData.file);
    parentPort.postMessage(config.get("who"));`;
  const workerData = { entry: require.resolve("@dagstack/config"), file };
  const config = imported.Config.loadSync(file);
  const answers = ["a", "b"].map(async (who) => {
    const worker = new Worker(source, { eval: true, workerData, env: { NODE_TEST_WHO: who } });
    const [[answer], [status]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
    return [answer, status];
  });
  assert.deepEqual(await Promise.all(answers), [
    ["a", 0],
    ["b", 0],
  ]);
  assert.equal(config.get("who"), "main");
});

test("warnings go to process.emitWarning, or to the logger alone", (t) => {
  const [file] = writeFiles(t, { "app.yaml": "a: 1" });
  const load = (options) =>
    runModule(
      `
    import { Config } from "@dagstack/config";
    Config.loadSync(process.argv[1], { dagstackEnv: "typo", ${options} });`,
      file,
    );
  assert.match(load("").stderr, /DagstackConfigWarning: .*typo/);
  const logged = load("logger: { warn: console.log }");
  assert.match(logged.stdout, /typo/);
  assert.equal(logged.stderr, "");
});
