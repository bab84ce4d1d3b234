import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Config, ConfigError, InMemorySource } from "@dagstack/config";

export const configOf = (tree) => Config.loadFromSync([new InMemorySource(tree)]);

/** Writes files into a folder that lasts as long as the test, and returns their paths. */
export function writeFiles(t, files) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "dagstack-node-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return Object.entries(files).map(([name, text]) => {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  });
}

export function failure(call) {
  try {
    call();
  } catch (error) {
    assert.ok(error instanceof ConfigError, error);
    return error;
  }
  assert.fail("expected a ConfigError");
}

/** Runs an ES module in a new process, which must end by itself and well. */
export function runModule(source, ...args) {
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8", timeout: 120_000 };
  const flags = ["--expose-gc", "--input-type=module", "--eval", source];
  const result = spawnSync(process.execPath, [...flags, ...args], options);
  assert.equal(result.status, 0, result.stderr);
  return result;
}
