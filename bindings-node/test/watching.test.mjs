import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Config } from "@dagstack/config";
import { recorder, save, until, writeFiles } from "./support.mjs";

/** `expect` waits until the values heard are as many as given, and compares them. */
function watch(t, file) {
  const logger = recorder();
  const config = Config.loadSync(file, { logger, dagstackEnv: null });
  t.after(() => config.close());
  const heard = [];
  config.onChange("", (event) => heard.push(event.newValue));
  async function expect(...values) {
    await until(() => heard.length >= values.length);
    assert.deepEqual([heard, config.version, logger.messages], [values, values.length + 1, []]);
  }
  return expect;
}

describe("one change on real files", { concurrency: true }, () => {
  test("a write in place and a rename, but not the same bytes", async (t) => {
    const [file] = writeFiles(t, { "a.yaml": "n: 0" });
    const expect = watch(t, file);
    fs.writeFileSync(file, "n: 1");
    await expect(1);
    fs.writeFileSync(file, "n: 1");
    await setTimeout(100);
    save(file, "n: 2");
    await expect(1, 2);
  });

  test("three swaps of ..data", async (t) => {
    const folder = path.dirname(writeFiles(t, { keep: "" })[0]);
    const at = (name) => path.join(folder, name);
    function swap(n) {
      fs.mkdirSync(at(`..${n}`));
      fs.writeFileSync(at(`..${n}/a.yaml`), `n: ${n}`);
      fs.symlinkSync(`..${n}`, at("..data_tmp"));
      fs.renameSync(at("..data_tmp"), at("..data"));
      fs.rmSync(at(`..${n - 1}`), { recursive: true, force: true });
    }
    swap(0);
    fs.symlinkSync("..data/a.yaml", at("a.yaml"));
    const expect = watch(t, at("a.yaml"));
    for (const n of [1, 2, 3]) {
      swap(n);
      await expect(...[1, 2, 3].slice(0, n));
    }
  });

  test("a local layer that appears and goes", async (t) => {
    const [file] = writeFiles(t, { "a.yaml": "n: 0" });
    const local = file.replace(/yaml$/, "local.yaml");
    const expect = watch(t, file);
    fs.writeFileSync(local, "n: 1");
    await expect(1);
    fs.rmSync(local);
    await expect(1, 0);
  });

  test("a writer that stalls half-way", { skip: process.platform !== "linux" && "needs inotify" }, async (t) => {
    const [file] = writeFiles(t, { "a.yaml": "n: 0" });
    const expect = watch(t, file);
    const writer = fs.openSync(file, "w");
    fs.writeSync(writer, "n: 1");
    await setTimeout(6000);
    fs.writeSync(writer, "2");
    fs.closeSync(writer);
    await expect(12);
  });
});
