// The Node driver of the conformance suite; ../../README.md has the protocol.
// It is one file so that it can be copied beside an installed package.
import readline from "node:readline";
import { inspect } from "node:util";
import {
  Config,
  ConfigError,
  InMemorySource,
  JsonFileSource,
  YamlFileSource,
  canonicalize,
  duration,
} from "@dagstack/config";
import { z } from "zod";

class Duration {
  constructor(milliseconds) {
    this.milliseconds = milliseconds;
  }
}

function encode(value) {
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return { int: String(value) };
  if (typeof value === "number") return { float: String(value) };
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Duration) {
    return { duration: String(BigInt(Math.round(value.milliseconds * 1e6))) };
  }
  if (Array.isArray(value)) return value.map(encode);
  return { map: Object.entries(value).map(([key, child]) => [key, encode(child)]) };
}

function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("int" in value) {
    return Number.isSafeInteger(Number(value.int)) ? Number(value.int) : BigInt(value.int);
  }
  if ("float" in value) return Number(value.float);
  if ("duration" in value) return Number(value.duration) / 1e6;
  return Object.fromEntries(value.map.map(([key, child]) => [key, decode(child)]));
}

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
const schemas = {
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
  login: z.object({ user: z.string(), password: z.string() }).superRefine(({ password }, check) => {
    if (password.length < 12) {
      check.addIssue({ code: "custom", message: `password ${password} is too short` });
    }
  }),
};

class CustomSource {
  #tree;
  #failure;

  constructor({ id, tree, interpolate, fail }) {
    this.id = id;
    this.interpolate = interpolate;
    this.#tree = decode(tree);
    this.#failure = fail;
  }

  async load() {
    if (this.#failure !== undefined) throw new Error(this.#failure);
    return this.#tree;
  }
}

const sourceKinds = {
  yaml: ({ path, interpolate, env }) => new YamlFileSource(path, { interpolate, env }),
  json: ({ path, interpolate, env }) => new JsonFileSource(path, { interpolate, env }),
  memory: ({ id, tree, interpolate }) => new InMemorySource(decode(tree), { id, interpolate }),
  custom: (spec) => new CustomSource(spec),
};

let config;
let sources = [];

async function load(request) {
  config = undefined;
  sources = (request.sources ?? []).map((spec) => sourceKinds[spec.kind](spec));
  const warnings = [];
  const options = { env: request.env, logger: { warn: (message) => warnings.push(message) } };
  config = request.sources
    ? await Config.loadFrom(sources, options)
    : await Config.load(request.paths ?? request.path, options);
  return { warnings };
}

function setEnv({ vars }) {
  for (const [name, value] of Object.entries(vars)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  return null;
}

function explanation({ value, sourceId, line, column, variables, overridden }) {
  return {
    value: encode(value),
    source_id: sourceId,
    line: line ?? null,
    column: column ?? null,
    variables,
    overridden: overridden.map(explanation),
  };
}

function print(thing) {
  const everything = { showHidden: true, depth: null, maxArrayLength: null, maxStringLength: null };
  return [inspect(thing, everything), String(thing), JSON.stringify(thing)].join("\n");
}

const reader = ({ scope = [] }) => scope.reduce((parent, path) => parent.scope(path), config);
const read = (method, request) => reader(request)[method](request.path, decode(request.default));

const operations = {
  set_env: setEnv,
  load,
  has: (request) => reader(request).has(request.path),
  get: (request) => encode(read("get", request)),
  get_list: (request) => encode(read("getList", request)),
  get_string: (request) => read("getString", request),
  get_int: (request) => encode(read("getInt", request)),
  get_number: (request) => encode(read("getNumber", request)),
  get_bool: (request) => read("getBool", request),
  get_duration: (request) => encode(new Duration(read("getDuration", request))),
  get_section: (request) => encode(reader(request).getSection(request.path, schemas[request.schema])),
  snapshot: (request) => encode(reader(request).snapshot()),
  explain: (request) => explanation(reader(request).explain(request.path)),
  source_ids: (request) => reader(request).sourceIds(),
  canonical_json: (request) => canonicalize("value" in request ? decode(request.value) : read("get", request)),
  printed: (request) => [reader(request), ...sources].map(print).join("\n"),
};

async function answer(request) {
  try {
    return { ok: await operations[request.op](request) };
  } catch (error) {
    if (!(error instanceof ConfigError)) return { fault: inspect(error) };
    const { reason, path, details, sourceId = null, line = null, column = null } = error;
    return {
      error: { reason, path, details, source_id: sourceId, line, column, printed: print(error) },
    };
  }
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}
