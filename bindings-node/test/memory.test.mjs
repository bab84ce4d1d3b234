import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { configOf, runModule, writeFiles } from "./support.mjs";

const MEGABYTE = 2 ** 20;

test("a loop of loads that never yields frees its trees as it goes", (t) => {
  const lines = Array.from({ length: 10_000 }, (_, i) => `key${i}: value ${i}`);
  const [file] = writeFiles(t, { "app.yaml": lines.join("\n") });
  const { stdout } = runModule(
    `
    import { Config } from "@dagstack/config";
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 500; i++) Config.loadSync(process.argv[1]).scope("key0");
    console.log(process.memoryUsage.rss() - before);`,
    file,
  );
  assert.ok(Number(stdout) < 150 * MEGABYTE, `500 loads kept ${stdout} bytes`);
});

test("dropped trees are freed with no further load", (t) => {
  // The allocator returns a block this large to the system as soon as it is freed.
  const [file] = writeFiles(t, { "app.yaml": `text: ${"x".repeat(40 * MEGABYTE)}` });
  const { stdout } = runModule(
    `
    import { setTimeout } from "node:timers/promises";
    import { Config } from "@dagstack/config";
    const held = [Config.loadSync(process.argv[1])];
    async function settle() {
      gc();
      await setTimeout(50);
      return process.memoryUsage.rss();
    }
    const before = await settle();
    held.pop();
    console.log(before - (await settle()));`,
    file,
  );
  assert.ok(Number(stdout) > 30 * MEGABYTE, `only ${stdout} bytes were freed`);
});

test("a scope outlives its config, and live readers survive the release of others", async () => {
  const kept = [];
  for (let i = 0; i < 300; i++) {
    const scope = configOf({ section: { i } }).scope("section");
    if (i % 3 === 0) kept.push([i, scope]);
    if (i % 50 === 0) globalThis.gc();
    if (i % 100 === 0) await setImmediate();
  }
  for (const [i, scope] of kept) assert.equal(scope.getInt("i"), i);
});

test("the memo stays bounded, and right, under endless different paths", () => {
  const config = configOf({ a: 1 });
  globalThis.gc();
  const before = process.memoryUsage().heapUsed;
  for (let i = 0; i < 400_000; i++) assert.equal(config.has(`tenant${i}.${"k".repeat(60)}`), false);
  globalThis.gc();
  assert.ok(process.memoryUsage().heapUsed - before < 16 * MEGABYTE);
  assert.equal(config.getInt("a"), 1);
});

test("changes that wait for a callback share what they did not change", (t) => {
  const [file] = writeFiles(t, { "app.yaml": "key: 0" });
  const { stdout } = runModule(
    `
    import { Config } from "@dagstack/config";
    const config = Config.loadSync(process.argv[1]);
    config.onChange("", () => {});
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 4000; i++) config.set("key" + i, i);
    console.log(process.memoryUsage.rss() - before);
    config.close();`,
    file,
  );
  assert.ok(Number(stdout) > 0 && Number(stdout) < 120 * MEGABYTE, `4,000 changes kept ${stdout} bytes`);
});
