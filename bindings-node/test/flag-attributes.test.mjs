import assert from "node:assert/strict";
import test from "node:test";
import { Config } from "@dagstack/config";
import { DagstackProvider } from "@dagstack/config/openfeature";
import { OpenFeature, ProviderEvents, ProviderStatus } from "@openfeature/server-sdk";
import { recorder, save, until, writeFiles } from "./support.mjs";

const TEXT = `
flags:
  layout:
    variants: {classic: classic, wizard: wizard}
    default: classic
    rules: [{when: {plan: pro}, serve: wizard}]
  rows: {variants: {few: 10, half: 0.5}, default: few, rules: [{when: {plan: pro}, serve: half}]}
  limits: {variants: {small: {tags: [a]}}, default: small}
  typed:
    rules:
      - {when: {since: {after: 2025-01-01}}, serve: true}
      - {when: {roles: admin}, serve: true}
      - {when: {user.plan: pro}, serve: true}
      - {when: {id: 9007199254740993}, serve: true}
  paused: {state: DISABLED, variants: {a: a}, defaultVariant: a, metadata: {team: web}}
  broken: {state: ENABLED, variants: {a: a}, targeting: {var: plan}}
`;

function open(t) {
  const [file] = writeFiles(t, { "a.yaml": TEXT });
  return [Config.loadSync(file, { watch: false, logger: recorder() }), file];
}

async function clientOf(t, config) {
  await OpenFeature.setProviderAndWait(t.name, new DagstackProvider(config));
  t.after(() => OpenFeature.clearProviders());
  return OpenFeature.getClient(t.name);
}

test("attributes may be of JavaScript's own types", (t) => {
  const flags = open(t)[0].flags();
  const user = new (class {
    plan = "pro";
    greet = () => {};
    self = this;
    twin = this;
  })();
  const matching = [{ since: new Date("2025-06-01") }, { roles: new Set(["admin"]) }, { user }, { id: 2n ** 53n + 1n }];
  for (const attributes of matching) assert.equal(flags.enabled("typed", "c", attributes), true);
  for (const attributes of [{ since: new Date(NaN) }, { roles: Symbol() }, { roles: ["\uD800"] }, { id: 2 ** 53 }]) {
    assert.equal(flags.enabled("typed", "c", attributes), false);
  }
  for (const wrong of ["pro", [], new Map()]) assert.throws(() => flags.enabled("typed", "c", wrong), TypeError);
});

test("only the attributes that a flag reads are asked for", (t) => {
  const asked = [];
  const attributes = new Proxy({ plan: "pro", other: 1 }, { get: (own, name) => (asked.push(name), own[name]) });
  assert.equal(open(t)[0].flags().value("layout", null, attributes), "wizard");
  assert.deepEqual(asked, ["plan"]);
});

test("a value is the caller's own, and set takes what list gives", (t) => {
  const flags = open(t)[0].flags();
  flags.value("limits").tags.pop();
  assert.deepEqual(flags.value("limits"), { tags: ["a"] });
  const { value, reason } = flags.evaluate("absent", "c", null, 5);
  assert.deepEqual([value, reason], [5, "unknown_flag"]);
  const before = flags.list();
  for (const [key, definition] of before) flags.set(key, definition);
  assert.deepEqual(flags.list(), before);
});

test("thousands of variants and rules keep their places", (t) => {
  const flags = open(t)[0].flags();
  const names = Array.from({ length: 3000 }, (_, n) => `v${String(n).padStart(4, "0")}`);
  const variants = Object.fromEntries(names.map((name, n) => [name, n]));
  flags.set("wide", { variants, default: "v0000", rules: names.map((serve, n) => ({ when: { n }, serve })) });
  const { value, variant, rule } = flags.evaluate("wide", "c", { n: 2999 });
  assert.deepEqual([value, variant, rule], [2999, "v2999", 2999]);
});

test("the provider passes attributes and gives each type", async (t) => {
  const client = await clientOf(t, open(t)[0]);
  const cases = [
    ["String", "layout", "x", ["wizard", "wizard", "TARGETING_MATCH", undefined]],
    ["Number", "rows", 1, [0.5, "half", "TARGETING_MATCH", undefined]],
    ["Object", "limits", {}, [{ tags: ["a"] }, "small", "DEFAULT", undefined]],
    ["Boolean", "typed", false, [true, "on", "TARGETING_MATCH", undefined]],
    ["Boolean", "layout", true, [true, undefined, "ERROR", "TYPE_MISMATCH"]],
    ["String", "paused", "x", ["x", undefined, "DISABLED", undefined]],
    ["String", "broken", "x", ["x", undefined, "ERROR", "GENERAL"]],
  ];
  for (const [kind, key, fallback, expected] of cases) {
    const context = { targetingKey: "c", plan: "pro", since: new Date() };
    const { value, variant, reason, errorCode } = await client[`get${kind}Details`](key, fallback, context);
    assert.deepEqual([value, variant, reason, errorCode], expected, key);
  }
});

test("the provider is stale while a source is unhealthy", async (t) => {
  const [config, file] = open(t);
  const client = await clientOf(t, config);
  const messages = [];
  client.addHandler(ProviderEvents.Stale, ({ message }) => messages.push(message));
  save(file, "flags: [");
  await assert.rejects(config.reload());
  await until(() => client.providerStatus === ProviderStatus.STALE && messages.length > 0);
  assert.match(messages[0], /parse_error/);
  save(file, TEXT);
  await config.reload();
  await until(() => client.providerStatus === ProviderStatus.READY);
});
