// The schemas that requests name.
import { byteSize, duration, JsonSchema, secret } from "@dagstack/config";
import { z } from "zod";
import { Duration } from "./values.mjs";

const int = z.number().int();
const span = duration(z.number()).transform((milliseconds) => new Duration(milliseconds));
const optional = (schema) => schema.nullable().default(null);
const server = z.object({ host: z.string(), port: int });
const tree = z.object({
  value: int.default(0),
  get children() {
    return z.array(tree).default([]);
  },
});
export const schemas = {
  server,
  tree,
  pool: z.object({ host: z.string(), pool_size: int }),
  database: z.object({ host: z.string(), port: int, pool_size: int }),
  cluster: z.object({ servers: z.array(server).default([]) }),
  optionals: z.object({
    text: optional(z.string()),
    count: optional(int),
    ratio: optional(z.number()),
    flag: optional(z.boolean()),
    wait: optional(span),
    id: optional(z.bigint()),
  }),
  sizes: z.object({ body: byteSize(z.number()), cache: optional(byteSize(z.number())) }),
  service: z.object({
    name: z.string(),
    port: int.min(1).max(65535).default(8080),
    debug: z.boolean().default(false),
    ratio: z.number().default(0.5),
    timeout: span.prefault(30_000),
    retries: int.min(0).max(255).default(3),
    mode: z.enum(["dev", "prod"]).default("dev"),
    tags: z.array(z.string()).default([]),
    weights: z.array(z.number()).default([]),
    limits: z.record(z.string(), int).default({}),
    primary: optional(server),
    zones: z.record(z.string(), z.array(server)).default({}),
    extra: z.unknown().default(null),
  }),
  app: z.object({
    name: z.string(),
    port: int.min(1).max(65535).default(8080),
    debug: z.boolean().default(false),
    timeout: span.prefault(30_000),
    hosts: z.array(z.string()).default(["localhost"]),
    limits: z.record(z.string(), int).default({}),
    workers: optional(int),
    note: optional(z.string()),
    pin: secret(z.string()).default(""),
    db: z.object({ host: z.string().default("localhost"), pool_size: int.default(5) }),
    cache: optional(server),
  }),
  login: z.object({ user: z.string(), password: z.string() }).superRefine(({ password }, check) => {
    if (password.length < 12) {
      check.addIssue({ code: "custom", message: `password ${password} is too short` });
    }
  }),
};

/** A request names a schema, or gives the text of a JSON Schema. */
export const schemaFor = (given) => (given?.startsWith("{") ? new JsonSchema(JSON.parse(given)) : schemas[given]);
