import assert from "node:assert/strict";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { DagstackProvider } from "@dagstack/config/openfeature";
import { OpenFeature, ProviderEvents, ProviderStatus } from "@openfeature/server-sdk";
import { configOf, failure, recorder, until } from "./support.mjs";

async function clientOf(t, tree, options) {
  const config = configOf(tree, { logger: recorder() });
  await OpenFeature.setProviderAndWait(t.name, new DagstackProvider(config, options));
  t.after(() => OpenFeature.clearProviders());
  return [OpenFeature.getClient(t.name), config];
}

test("booleans are flags, with the targeting key as the customer", async (t) => {
  const flags = { dead: { killed: true }, listed: { allow: ["in"], deny: ["out"] }, all: { percentage: 100 } };
  const [client] = await clientOf(t, { flags });
  const cases = [
    ["dead", "in", false, "DISABLED", "kill_switch"],
    ["listed", "in", true, "TARGETING_MATCH", "allow_list"],
    ["listed", "out", false, "TARGETING_MATCH", "deny_list"],
    ["listed", "other", false, "DEFAULT", "default"],
    ["all", undefined, false, "DEFAULT", "default_anonymous"],
    ["all", "other", true, "SPLIT", "percentage"],
  ];
  for (const [flagKey, targetingKey, value, reason, own] of cases) {
    const flagMetadata = { reason: own, version: 1 };
    const expected = { flagKey, value, reason, variant: value ? "on" : "off", flagMetadata };
    assert.deepEqual(await client.getBooleanDetails(flagKey, !value, { targetingKey }), expected);
  }
});

test("other types are read by path", async (t) => {
  const [client] = await clientOf(t, { ui: { theme: "dark", ratio: "0.5", sizes: [1, 2] } });
  const { value, reason } = await client.getStringDetails("ui.theme", "light");
  assert.deepEqual([value, reason], ["dark", "STATIC"]);
  assert.equal(await client.getNumberValue("ui.ratio", 1), 0.5);
  assert.deepEqual(await client.getObjectValue("ui.sizes", []), [1, 2]);
});

test("a failure gives the caller's default and an error code", async (t) => {
  const [client] = await clientOf(t, { flags: { f: {} }, text: "a" });
  const cases = [
    ["FLAG_NOT_FOUND", true, client.getBooleanDetails("absent", true)],
    ["INVALID_CONTEXT", true, client.getBooleanDetails("f", true, { targetingKey: 7 })],
    ["FLAG_NOT_FOUND", "d", client.getStringDetails("absent", "d")],
    ["PARSE_ERROR", "d", client.getStringDetails("a[", "d")],
    ["TYPE_MISMATCH", "d", client.getStringDetails("f", "d")],
    ["TYPE_MISMATCH", 1, client.getNumberDetails("text", 1)],
    ["TYPE_MISMATCH", [], client.getObjectDetails("text", [])],
  ];
  for (const [code, fallback, details] of cases) {
    const { errorCode, value, reason } = await details;
    assert.deepEqual([errorCode, value, reason], [code, fallback, "ERROR"]);
  }
  const misspelt = configOf({ flags: { f: { kiled: true } } });
  assert.equal(failure(() => new DagstackProvider(misspelt)).reason, "validation_failed");
});

test("a change is one event that names its flags and paths, until the provider closes", async (t) => {
  const [client, config] = await clientOf(t, { app: { flags: { "new.ui": {} } } }, { path: "app.flags" });
  const events = [];
  client.addHandler(ProviderEvents.ConfigurationChanged, ({ flagsChanged }) => events.push(flagsChanged.toSorted()));
  config.override({ "app.flags.new\\.ui": { default: true, percentage: 5 }, "app.theme": "dark" });
  await until(() => events.length > 0);
  assert.equal(await client.getBooleanValue("new.ui", false), true);
  await OpenFeature.close();
  config.set("app.theme", "light");
  await setImmediate();
  assert.deepEqual(events, [["app.theme", "new.ui"]]);
});

test("a closed config puts the provider in error, and throws nothing at its caller", async (t) => {
  const config = configOf({ flags: {} }, { logger: recorder() });
  const provider = new DagstackProvider(config);
  config.close();
  t.after(() => OpenFeature.clearProviders());
  OpenFeature.setLogger({ error() {}, warn() {}, info() {}, debug() {} }).setProvider(t.name, provider);
  await until(() => OpenFeature.getClient(t.name).providerStatus === ProviderStatus.ERROR);
});
