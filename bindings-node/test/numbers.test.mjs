// A section's field gets a number as the file wrote it.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Config } from "@dagstack/config";
import * as z from "zod";

import { writeFiles } from "./support.mjs";

function read(t, schema, text) {
  const [path] = writeFiles(t, { "app.yaml": `v: ${text}` });
  return Config.loadSync(path, { watch: false }).getSection("v", schema);
}

test("a coerced string is the number's text", (t) => {
  const texts = ["1.10", "2.0", "0640", "0x1F", "12345678901234567.89", "9007199254740993", "7", "true"];
  assert.deepEqual(read(t, z.array(z.coerce.string()), `[${texts.join(", ")}]`), texts);
});

test("a bigint has all its digits", (t) => {
  for (const schema of [z.bigint(), z.coerce.bigint()]) {
    assert.deepEqual(read(t, z.array(schema), "[18446744073709551615, -5]"), [2n ** 64n - 1n, -5n]);
  }
  assert.equal(read(t, z.union([z.number(), z.bigint()]), "9007199254740993"), 9007199254740993n);
});

test("a number is neither rounded nor guessed, even where zod would coerce it", (t) => {
  for (const schema of [z.number(), z.coerce.number()]) {
    assert.throws(() => read(t, schema, "9007199254740993"), { reason: "validation_failed", details: /would round/ });
    assert.throws(() => read(t, schema, "0640"), { reason: "type_mismatch", details: /write 0o640 or 640/ });
  }
  assert.equal(read(t, z.coerce.number(), "' 5'"), 5);
});
