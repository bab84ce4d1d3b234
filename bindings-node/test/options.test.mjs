import assert from "node:assert/strict";
import test from "node:test";
import * as api from "@dagstack/config";
import { DagstackProvider } from "@dagstack/config/openfeature";
import { configOf } from "./support.mjs";

const { Config } = api;
const refusal = (call, message) => assert.rejects(async () => call(), { name: "TypeError", message });

const CALLS = [
  ["dagstackenv", "dagstackEnv", (options) => Config.load("a.yaml", options)],
  ["wacth", "watch", (options) => Config.loadSync("a.yaml", options)],
  ["loose_keys", "looseKeys", (options) => Config.loadPaths(["a.yaml"], options)],
  ["secretSource", "secretSources", (options) => Config.loadFrom([], options)],
  ["frozn", "frozen", (options) => Config.loadFromSync([], options)],
  ["includeSecret", "includeSecrets", (options) => configOf({}).snapshot(options)],
  ["interpolated", "interpolate", (options) => new api.YamlFileSource("a.yaml", options)],
  ["ENV", "env", (options) => new api.JsonFileSource("a.json", options)],
  ["dir_env", "dirEnv", (options) => new api.DirectorySource(["a.yaml"], options)],
  ["Env", "env", (options) => new api.EnvSource("APP_", options)],
  ["ID", "id", (options) => new api.InMemorySource({}, options)],
  ["lookUp", "lookup", (options) => new api.EnvSecretSource(options)],
  ["deadLine", "deadline", (options) => new api.FileSecretSource(".").resolve("a", options)],
  ["defualt", "default", (options) => api.makeSecretRef({ scheme: "env", path: "A", ...options })],
  ["pollinterval", "pollInterval", (options) => new api.SqlSource("sqlite:a.db", "config", options)],
  ["loger", "logger", (options) => api.Store.open("store", options)],
];

for (const [misspelt, meant, call] of CALLS) {
  test(`the option ${misspelt} is refused, and ${meant} is suggested`, async () => {
    const message = new RegExp(`has no '${misspelt}'; is it a misspelling of '${meant}'\\?$`);
    await refusal(() => call({ [misspelt]: "hunter2" }), message);
  });
}

test("an option that is like no other gets the whole list", async () => {
  await refusal(() => Config.load("a.yaml", { cache: true }), /has no 'cache'; it takes env, .*, dagstackEnv$/);
  await refusal(() => new DagstackProvider(configOf({}), { section: "f" }), /has no 'section'; it takes path$/);
});

test("only a load of one path takes dagstackEnv", async () => {
  await refusal(() => Config.load(["a.yaml"], { dagstackEnv: "prod" }), /has no 'dagstackEnv'/);
  await refusal(() => Config.loadFrom([], { dagstackEnv: "prod" }), /has no 'dagstackEnv'/);
});
