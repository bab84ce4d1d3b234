// The Node driver of the conformance suite; ../../README.md has the protocol.
// It is one file so that it can be copied beside an installed package.
import readline from "node:readline";
import { inspect } from "node:util";
import {
  Config,
  ConfigError,
  DirectorySource,
  EnvSource,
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
  #changed;
  #calls = { watch: 0, close: 0 };

  constructor(spec) {
    this.id = spec.id;
    this.interpolate = spec.interpolate;
    this.change(spec);
    if (spec.watch) {
      this.watch = (changed) => {
        this.#calls.watch++;
        this.#changed = changed;
      };
    }
  }

  async load() {
    if (this.#failure !== undefined) throw new Error(this.#failure);
    return this.#tree;
  }

  close() {
    this.#calls.close++;
  }

  change({ tree, fail, push }) {
    this.#tree = decode(tree);
    this.#failure = fail;
    if (push) this.#changed?.();
  }

  calls() {
    return this.#calls;
  }
}

const sourceKinds = {
  yaml: ({ path, interpolate, env }) => new YamlFileSource(path, { interpolate, env }),
  json: ({ path, interpolate, env }) => new JsonFileSource(path, { interpolate, env }),
  memory: ({ id, tree, interpolate }) => new InMemorySource(decode(tree), { id, interpolate }),
  env: ({ prefix }) => new EnvSource(prefix),
  directory: ({ files, dir_env, dirs }) => new DirectorySource(files, { dirEnv: dir_env, dirs }),
  custom: (spec) => new CustomSource(spec),
};

let config;
let sources = [];
let warnings = [];
/** Views, scopes, overrides and subscriptions, by the runner's names. */
let held = new Map();

async function load(request) {
  config?.close();
  config = undefined;
  held = new Map();
  const logged = (warnings = []);
  sources = (request.sources ?? []).map((spec) => sourceKinds[spec.kind](spec));
  const { env, watch, loose_keys: looseKeys, exact_keys: exactKeys, frozen } = request;
  const options = { env, watch, looseKeys, exactKeys, frozen, logger: { warn: (message) => logged.push(message) } };
  config = request.sources
    ? await Config.loadFrom(sources, options)
    : await Config.load(request.paths ?? request.path, options);
  return { warnings: logged.splice(0) };
}

function setEnv({ vars }) {
  for (const [name, value] of Object.entries(vars)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
}

function explanation({ value, sourceId, line, column, variables, overridden, absent, pending }) {
  return {
    value: encode(value),
    source_id: sourceId,
    line: line ?? null,
    column: column ?? null,
    variables,
    overridden: overridden.map(explanation),
    absent,
    pending: pending ? explanation(pending) : null,
  };
}

function print(thing) {
  const everything = { showHidden: true, depth: null, maxArrayLength: null, maxStringLength: null };
  return [inspect(thing, everything), String(thing), JSON.stringify(thing)].join("\n");
}

const seconds = (date) => date.getTime() / 1000;

function leafEvent(event) {
  return {
    path: event.path,
    old_value: encode(event.oldValue ?? null),
    new_value: encode(event.newValue ?? null),
    source_id: event.sourceId,
    change_id: event.changeId,
    timestamp: seconds(event.timestamp),
    printed: print(event),
  };
}

const sectionEvent = (before, after) => ({ old: encode(before), new: encode(after) });

function subscribe({ name, then, fail }, describe, register) {
  const events = [];
  held.set(name, { events });
  const subscription = register((...event) => {
    if (then) operations[then.op](then);
    events.push(describe(...event));
    if (fail) throw new Error("asked to fail");
  });
  held.set(name, { subscription, events });
  const { path, active, inactiveReason = null } = subscription;
  return { path, active, inactive_reason: inactiveReason };
}

function health({ sourceId, watched, healthy, acceptedAt, lastError }) {
  const [accepted_at, last_error] = [seconds(acceptedAt), lastError?.reason ?? null];
  return { source_id: sourceId, watched, healthy, accepted_at, last_error };
}

const hold = (name, thing) => void held.set(name, thing);
const custom = (id) => sources.find((source) => source.id === id);
const reader = ({ from, scope = [] }) =>
  scope.reduce((parent, path) => parent.scope(path), from === undefined ? config : held.get(from));
const read = (method, request) => reader(request)[method](request.path, decode(request.default));

const operations = {
  set_env: setEnv,
  chdir: ({ path }) => process.chdir(path),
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
  version: (request) => encode(reader(request).version),
  view: ({ name }) => hold(name, config.view()),
  hold_scope: ({ name, path }) => hold(name, config.scope(path)),
  reload: () => config.reload(),
  close: () => config.close(),
  set: ({ path, value }) => config.set(path, decode(value)),
  unset: ({ path }) => config.unset(path),
  reset: ({ path }) => config.reset(path),
  override: ({ name, value }) => hold(name, config.override(decode(value))),
  restore: ({ name }) => held.get(name).restore(),
  on_change: (request) => subscribe(request, leafEvent, (callback) => config.onChange(request.path, callback)),
  on_section_change: (request) =>
    subscribe(request, sectionEvent, (callback) =>
      config.onSectionChange(request.path, schemas[request.schema], callback),
    ),
  unsubscribe: ({ name }) => held.get(name).subscription.unsubscribe(),
  events: ({ name }) => held.get(name).events,
  warnings: () => warnings,
  status: () => config.status().map(health),
  change_source: (request) => custom(request.id).change(request),
  source_calls: ({ id }) => custom(id).calls(),
};

function errorRecord(error) {
  const { reason, path, details, sourceId = null, line = null, column = null } = error;
  const cause = error.cause ? errorRecord(error.cause) : null;
  return { reason, path, details, source_id: sourceId, line, column, printed: print(error), cause };
}

async function answer(request) {
  try {
    return { ok: (await operations[request.op](request)) ?? null };
  } catch (error) {
    return error instanceof ConfigError ? { error: errorRecord(error) } : { fault: inspect(error) };
  }
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}
