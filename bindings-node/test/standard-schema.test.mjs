import assert from "node:assert/strict";
import test from "node:test";
import { Config } from "@dagstack/config";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { configOf, failure } from "./support.mjs";

const db = v.object({ port: v.optional(v.pipe(v.number(), v.maxValue(99)), 5), hosts: v.array(v.string()) });
const schema = toStandardJsonSchema(v.object({ debug: v.optional(v.boolean(), false), db }));
const load = (env, options) => Config.loadSync({ schema, envPrefix: "APP_", env, ...options });

test("a Standard Schema gives a load its types and defaults", () => {
  const config = load({ APP_DEBUG: "yes", APP_DB_HOSTS: "a,b" });
  assert.deepEqual(config.settings(), { debug: true, db: { port: 5, hosts: ["a", "b"] } });
  assert.equal(config.explain("db.port").sourceId, "defaults");
  assert.equal(failure(() => config.set("db.port", 100)).cause.path, "db.port");
});

test("its own issues are listed with the core's", () => {
  const { details } = failure(() => load({ APP_DEBUG: "perhaps", APP_DB_PORT: "100" }));
  for (const name of ["APP_DEBUG", "APP_DB_PORT", "APP_DB__HOSTS"]) assert.match(details, new RegExp(name));
});

test("it reads and follows a section", async () => {
  const [config, section] = [configOf({ db: { port: "7", hosts: [] } }), toStandardJsonSchema(db)];
  assert.deepEqual(config.getSection("db", section), { port: 7, hosts: [] });
  const changed = new Promise((resolve) => config.onSectionChange("db", section, (_, after) => resolve(after.port)));
  config.set("db.port", "8");
  assert.equal(await changed, 8);
  config.close();
});

test("one that has no JSON Schema, or is asynchronous, is refused", () => {
  assert.throws(() => load({}, { schema: db }), { name: "TypeError", message: /toStandardJsonSchema/ });
  const slow = { "~standard": { ...schema["~standard"], validate: () => Promise.reject(new Error("late")) } };
  assert.match(failure(() => load({ APP_DB_HOSTS: "a" }, { schema: slow })).details, /synchronous/);
});
