import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { writeFiles } from "./support.mjs";

const START = `
  import { setTimeout } from "node:timers/promises";
  import { Store } from "@dagstack/config";
  const store = await Store.open(process.argv[1]);
  await store.register("app", {}, "App", "", { seed: 1 });
  await store.subscribe(() => {}, { id: "app" });
  while ((await store.instances("app")).length === 0) await setTimeout(10);
`;

const ENDINGS = [
  ["", "exited"],
  ["process.exit(0)", "exited"],
  ["process.on('SIGTERM', () => process.exit(143)); process.kill(process.pid); await setTimeout(100_000)", "exited"],
  ["process.exitCode = 3", "crashed"],
  ["throw new Error('a failure')", "crashed"],
];

for (const [program, ending] of ENDINGS) {
  test(`a program that ends with "${program}" has ${ending}`, (t) => {
    const folder = path.join(path.dirname(writeFiles(t, { "keep.txt": "" })[0]), "store");
    const options = { cwd: new URL(".", import.meta.url), timeout: 120_000 };
    spawnSync(process.execPath, ["--input-type=module", "--eval", START + program, folder], options);
    const instances = path.join(folder, ".store", "instances");
    const [log] = fs.readdirSync(instances).filter((name) => name.endsWith(".jsonl"));
    const reports = fs.readFileSync(path.join(instances, log), "utf8").trim().split("\n");
    assert.equal(JSON.parse(reports.at(-1)).ended, ending);
  });
}
