import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Config, duration, exportSchema, InMemorySource, JsonSchema } from "@dagstack/config";
import { z } from "zod";
import { z as z3 } from "zod3";

test("a subscription holds changes to a JSON Schema", async () => {
  const Pool = z.object({ size: z.int().max(9), idle: duration(z.number()).default(60_000) });
  const schema = new JsonSchema(exportSchema(Pool));
  const config = await Config.loadFrom([new InMemorySource({ pool: { size: "3" } })]);
  config.getSection("pool", schema).size = 0;
  assert.deepEqual(config.getSection("pool", schema), config.getSection("pool", Pool));

  const heard = new Promise((resolve) => config.onSectionChange("pool", schema, (_, after) => resolve(after)));
  assert.throws(() => config.set("pool.size", 10), /expected at most 9/);
  config.set("pool.idle", "2s");
  assert.deepEqual(await heard, { size: 3, idle: 2000 });
  config.close();
});

test("a schema's file may be YAML, and an unusable one is named", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "schema-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "schema.yaml");
  assert.throws(() => JsonSchema.fromFile(file), { reason: "source_unavailable" });
  writeFileSync(file, "type: whole");
  assert.throws(() => JsonSchema.fromFile(file), { reason: "validation_failed", message: /schema\.yaml/ });
  writeFileSync(file, "properties: {a: {default: '${A}'}}");
  assert.deepEqual(Config.loadSync({ schema: JsonSchema.fromFile(file) }).settings(), { a: "${A}" });
});

test("an export says which schemas it needs", () => {
  assert.throws(() => exportSchema(z3.object({})), /zod 4\.2/);
});
