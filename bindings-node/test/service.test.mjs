import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { save, until, writeFiles } from "./support.mjs";

const example = (name) => fileURLToPath(new URL(`../../examples/node/${name}`, import.meta.url));

test("the example service takes a good edit, and refuses a bad one", { timeout: 120_000 }, async (t) => {
  const settings = fs.readFileSync(example("service.yaml"), "utf8");
  const [file] = writeFiles(t, { "service.yaml": settings });
  const service = spawn(process.execPath, [example("service.mjs"), file], { env: { PORT: "0" } });
  t.after(() => service.kill());
  let warnings = "";
  service.stderr.on("data", (text) => (warnings += text));
  const [address] = /http:\S+/.exec(await once(service.stdout, "data"));
  const ask = async () => (await fetch(address)).json();

  assert.deepEqual(await ask(), { message: "Hello, world", version: 1 });
  save(file, settings.replace("Hello", "Goodbye"));
  await until(async () => (await ask()).version === 2);
  save(file, settings.replace("Hello", '""').replace("world", "moon"));
  await until(() => warnings.includes("reload_rejected"));
  assert.deepEqual(await ask(), { message: "Goodbye, world", version: 2 });
});
