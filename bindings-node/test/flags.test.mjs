import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Readable } from "node:stream";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { Config, FlagReason, YamlFileSource, checkRollback } from "@dagstack/config";
import { configOf, failure, printed, save, until, writeFiles } from "./support.mjs";

const flagsOf = (flags) => configOf({ flags }).flags();

test("keys and ids of any length and script reach the core whole", () => {
  const starts = Array.from({ length: 130 }, (_, n) => "x".repeat(n + 1));
  const texts = ["", "é", "語", "😀"].flatMap((end) => starts.map((start) => start + end));
  const flags = flagsOf(Object.fromEntries(texts.map((text) => [text, { allow: [text] }])));
  for (const text of texts) {
    assert.deepEqual([flags.enabled(text, text), flags.enabled(text, `${text}😀`)], [true, false], text);
  }
  assert.equal(flagsOf({ f: { allow: ["a\0\uFFFD"] } }).enabled("f", "a\0\uD800"), true);
});

test("every reason has its name", () => {
  const flags = flagsOf({ dead: { killed: true }, off: { allow: ["in"], deny: ["out"] }, all: { percentage: 100 } });
  const asked = [["dead"], ["off", "out"], ["off", "in"], ["off", null], ["off", "c"], ["all", "c"]];
  const reasons = asked.map((call) => flags.evaluate(...call).reason);
  assert.deepEqual(reasons, Object.values(FlagReason).slice(0, asked.length));
  assert.equal(flags.evaluate("off").customerId, "");
});

test("a wrong argument is an error, and never an answer", () => {
  const flags = flagsOf({ f: { percentage: 100 } });
  const calls = [() => flags.enabled("f", 7), () => flags.enabled(), () => flags.kill("f", 0), () => flags.set("f")];
  for (const call of calls) assert.throws(call, TypeError);
  assert.equal(failure(() => flags.enabled("g", "c")).reason, "missing");
  assert.equal(failure(() => flags.set("f", { kiled: true })).cause.reason, "validation_failed");
  assert.equal(flags.version, 1);
});

test("flags keep a dropped config watching, and a snapshot outlives both", async (t) => {
  const [file] = writeFiles(t, { "a.yaml": "flags: {f: {allow: [vip-1]}}" });
  let flags = Config.loadSync(file).flags();
  const before = flags.snapshot();
  assert.doesNotMatch(printed([flags, before]), /vip-1/);
  globalThis.gc();
  save(file, "flags: {f: {allow: [vip-1], killed: true}}");
  await until(() => (globalThis.gc(), !flags.enabled("f", "vip-1")));
  const dropped = new WeakRef(flags);
  flags = undefined;
  await until(() => (globalThis.gc(), dropped.deref() === flags));
  configOf({});
  assert.deepEqual([before.enabled("f", "vip-1"), before.version, before.list().get("f").killed], [true, 1, false]);
});

test("the rollback check streams, waits for its reader, and closes a stream that is left early", async () => {
  let taken = 0;
  const endless = Readable.from(
    (function* () {
      for (;;) yield taken++;
    })(),
  );
  const oldReader = async (n) => assert.ok(n % 100 !== 99, `bad ${n}`);
  const found = [];
  for await (const violation of checkRollback(endless, oldReader)) if (found.push(violation) === 2) break;
  assert.deepEqual(found, [
    { index: 99, id: undefined, detail: "bad 99" },
    { index: 199, id: undefined, detail: "bad 199" },
  ]);
  assert.ok(endless.destroyed && taken < 300);
  await assert.rejects(checkRollback([1], undefined).next(), TypeError);
});

test("the payments example finds one violation, before and after the kill", () => {
  const example = fileURLToPath(new URL("../../examples/node/payments.mjs", import.meta.url));
  const lines = ["before", "after"].map((when) => `${when} the kill: record 1 (p-2): no amount_cents\n`);
  assert.equal(execFileSync(process.execPath, [example], { encoding: "utf8" }), lines.join(""));
});

test("an id keeps its spelling through a source that wraps a file", async (t) => {
  const text = "flags: {f: {deny: [007, 0x1F, 1.50, -5, 42]}}\nmodes: {allow: [007], owner: me}";
  const file = new YamlFileSource(writeFiles(t, { "a.yaml": text })[0]);
  const wrapper = { id: "wrapper", interpolate: false, load: async () => structuredClone(await file.load()) };
  const config = await Config.loadFrom([wrapper]);
  assert.deepEqual(config.flags().list().get("f").deny.toSorted(), ["-5", "007", "0x1F", "1.50", "42"]);
  assert.deepEqual(config.get("modes.allow"), [7]);
});
