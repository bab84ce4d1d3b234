// The Node driver of the conformance suite; ../../README.md has the protocol.
// It is one file so that it can be copied beside an installed package.
import readline from "node:readline";
import { inspect } from "node:util";
import {
  Config,
  ConfigError,
  ConsulSource,
  DirectorySource,
  EnvSecretSource,
  EnvSource,
  EtcdSource,
  FileSecretSource,
  HttpSource,
  InMemorySource,
  JsonFileSource,
  KubernetesSecretSource,
  KubernetesSource,
  SqlSource,
  Store,
  StoreError,
  VaultSource,
  YamlFileSource,
  canonicalize,
  checkRollback,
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

class CustomSecretSource {
  #answers;
  #resolved = [];
  #closes = 0;

  constructor({ scheme, id, answers }) {
    this.scheme = scheme;
    this.id = id;
    this.#answers = new Map(Object.entries(answers));
  }

  async resolve(path) {
    this.#resolved.push(path);
    const absent = { error: "secret_unresolved", details: "no such secret" };
    const { value, version, expires_in, error, details, fail } = this.#answers.get(path) ?? absent;
    if (fail !== undefined) throw new Error(fail);
    if (error !== undefined) throw new ConfigError({ path: "", reason: error, details });
    const expiresAt = expires_in === undefined ? undefined : new Date(Date.now() + expires_in * 1000);
    return { value, sourceId: this.id, version, expiresAt };
  }

  async close() {
    this.#closes++;
  }

  change({ path, answer }) {
    this.#answers.set(path, answer);
  }

  calls() {
    return { resolve: this.#resolved.toSorted(), close: this.#closes };
  }
}

/** The protocol's fields as Node's options: camel case, and milliseconds. */
function optionsOf(fields) {
  const option = ([name, value]) => {
    const camel = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    if (name === "timeout" || name === "poll_interval") return [camel, value * 1000];
    return [camel, name === "tls" || name === "auth" ? optionsOf(value) : value];
  };
  return Object.fromEntries(Object.entries(fields).map(option));
}

const build = (kinds, specs = []) => specs.map(({ kind, ...fields }) => kinds[kind](fields));

const secretSourceKinds = {
  env: ({ vars }) => new EnvSecretSource({ lookup: (name) => (Object.hasOwn(vars, name) ? vars[name] : undefined) }),
  file: ({ root }) => new FileSecretSource(root),
  vault: (fields) => new VaultSource(optionsOf(fields)),
  kubernetes: (fields) => new KubernetesSecretSource(optionsOf(fields)),
  custom: (spec) => new CustomSecretSource(spec),
};

const sourceKinds = {
  yaml: ({ path, interpolate, env }) => new YamlFileSource(path, { interpolate, env }),
  json: ({ path, interpolate, env }) => new JsonFileSource(path, { interpolate, env }),
  memory: ({ id, tree, interpolate }) => new InMemorySource(decode(tree), { id, interpolate }),
  env: ({ prefix }) => new EnvSource(prefix),
  directory: ({ files, dir_env, dirs }) => new DirectorySource(files, { dirEnv: dir_env, dirs }),
  custom: (spec) => new CustomSource(spec),
  etcd: ({ endpoints, prefix, ...rest }) => new EtcdSource(endpoints, prefix, optionsOf(rest)),
  consul: ({ address, prefix, ...rest }) => new ConsulSource(address, prefix, optionsOf(rest)),
  sql: ({ url, table, ...rest }) => new SqlSource(url, table, optionsOf(rest)),
  kubernetes: ({ namespace, name, ...rest }) => new KubernetesSource(namespace, name, optionsOf(rest)),
  http: ({ url, ...rest }) => new HttpSource(url, optionsOf(rest)),
  vault: ({ path, at }) => secretSource("vault").layer(path, { at }),
  store: ({ store, ids }) => stores.get(store).source(ids),
};

let config;
let sources = [];
let secretSources = [];
let warnings = [];
/** Views, scopes, overrides, subscriptions and flags, by the runner's names. */
let held = new Map();
const stores = new Map();
const storeSubscriptions = new Map();

async function load(request) {
  config?.close();
  config = undefined;
  held = new Map();
  const logged = (warnings = []);
  secretSources = build(secretSourceKinds, request.secret_sources);
  sources = build(sourceKinds, request.sources);
  const { env, watch, loose_keys: looseKeys, exact_keys: exactKeys, frozen } = request;
  const options = { env, watch, looseKeys, exactKeys, frozen, logger: { warn: (message) => logged.push(message) } };
  const files = request.paths ?? request.path;
  config =
    files === undefined
      ? await Config.loadFrom([...sources, ...secretSources], options)
      : await Config[request.paths ? "loadPaths" : "load"](files, { ...options, sources, secretSources });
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
    added: event.added,
    removed: event.removed,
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

async function resolveSecret({ scheme, path }) {
  const secret = await secretSource(scheme).resolve(path, { attempt: 1 });
  const { value, version = null, expiresAt } = secret;
  return { value, version, expires: expiresAt !== undefined, printed: print(secret) };
}

function evaluate({ from, key, customer_id }) {
  const { customerId, ...evaluation } = held.get(from).evaluate(key, customer_id);
  return { ...evaluation, customer_id: customerId };
}

function listFlags({ from }) {
  const flags = [...held.get(from).list()].map(([key, definition]) => ({ key, ...definition }));
  flags.sort((a, b) => Buffer.compare(Buffer.from(a.key), Buffer.from(b.key)));
  return { version: held.get(from).version, flags };
}

async function violations({ records, needs, id }) {
  const oldReader = (record) => {
    if (!Object.hasOwn(record, needs)) throw new Error(`no ${needs}`);
  };
  const options = id === undefined ? {} : { id: (record) => record[id] };
  const found = [];
  for await (const violation of checkRollback(records, oldReader, options)) {
    found.push({ ...violation, id: violation.id ?? null });
  }
  return found;
}

const heldFlags = () => [...held.values()].filter((thing) => "evaluate" in thing);
const secretSource = (scheme) => secretSources.find((source) => source.scheme === scheme);
const hold = (name, thing) => void held.set(name, thing);
const custom = (id) => sources.find((source) => source.id === id);
const reader = ({ from, scope = [] }) =>
  scope.reduce((parent, path) => parent.scope(path), from === undefined ? config : held.get(from));
const read = (method, request) => reader(request)[method](request.path, decode(request.default));

async function openStore({ store, location, secret_sources, ...fields }) {
  delete fields.op;
  await stores.get(store)?.close();
  const logger = { warn: (message) => warnings.push(message) };
  const options = { ...optionsOf(fields), secretSources: build(secretSourceKinds, secret_sources), logger };
  stores.set(store, await Store.open(location, options));
}

function summary({ id, name, description, metadata, schema, revision, updatedAt, updatedBy }) {
  const encoded = { metadata: encode(metadata), schema: encode(schema) };
  return { id, name, description, ...encoded, revision, updated_at: seconds(updatedAt), updated_by: updatedBy };
}

async function subscribeToStore(store, { name, id, events: kinds, fail }) {
  storeSubscriptions.get(name)?.subscription.unsubscribe();
  const events = [];
  const record = (event) => {
    const values = { old_value: encode(event.oldValue), new_value: encode(event.newValue) };
    events.push({ ...event, at: seconds(event.at), ...values, printed: print(event) });
    if (fail) throw new Error("asked to fail");
  };
  storeSubscriptions.set(name, { events, subscription: await store.subscribe(record, { id, events: kinds }) });
}

const storeCalls = {
  register: (store, { id, schema, name, description, seed, initial_value, metadata }) => {
    const options = { seed: decode(seed), initialValue: decode(initial_value), metadata: decode(metadata) };
    return store.register(id, decode(schema), name, description, options);
  },
  get: async (store, { id, raw }) => encode(await store.get(id, { raw })),
  entry: (store, { id }) => store.entry(id).then((entry) => ({ ...summary(entry), value: encode(entry.value) })),
  set: (store, { id, value, if_revision }) => store.set(id, decode(value), { ifRevision: if_revision }),
  list: async (store) => (await store.list()).map(summary),
  schema: async (store, { id }) => summary(await store.schema(id)),
  delete: (store, { id }) => store.delete(id),
  history: async (store, { id, reveal }) =>
    (await store.history(id, { reveal })).map((past) => ({ ...past, at: seconds(past.at), value: encode(past.value) })),
  rollback: (store, { id, revision }) => store.rollback(id, revision),
  subscribe: subscribeToStore,
  unsubscribe: (_, { name }) => storeSubscriptions.get(name).subscription.unsubscribe(),
  events: (_, { name }) => storeSubscriptions.get(name).events,
  printed: async (store, { id }) => {
    const records = id === undefined ? [] : [await store.entry(id), await store.history(id, { reveal: true })];
    return [store, ...records].map(print).join("\n");
  },
  close: (store) => store.close(),
};

const onStore = ([name, call]) => [`store_${name}`, (request) => call(stores.get(request.store), request)];

const operations = {
  store_open: openStore,
  ...Object.fromEntries(Object.entries(storeCalls).map(onStore)),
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
  snapshot: (request) => encode(reader(request).snapshot({ includeSecrets: request.include_secrets })),
  explain: (request) => explanation(reader(request).explain(request.path)),
  source_ids: (request) => reader(request).sourceIds(),
  canonical_json: (request) => canonicalize("value" in request ? decode(request.value) : read("get", request)),
  printed: (request) => [reader(request), ...sources, ...secretSources, ...heldFlags()].map(print).join("\n"),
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
  refresh_secrets: () => config.refreshSecrets(),
  change_secret: (request) => secretSource(request.scheme).change(request),
  secret_calls: ({ scheme }) => secretSource(scheme).calls(),
  resolve_secret: resolveSecret,
  flags: ({ name, path }) => hold(name, config.flags(path)),
  flag_snapshot: ({ name, from }) => hold(name, held.get(from).snapshot()),
  evaluate,
  enabled: ({ from, key, customer_id }) => held.get(from).enabled(key, customer_id),
  enabled_each: ({ from, key, customer_ids }) => customer_ids.map((id) => +held.get(from).enabled(key, id)).join(""),
  list_flags: listFlags,
  set_flag: ({ from, key, definition }) => held.get(from).set(key, definition),
  kill: ({ from, key, killed }) => held.get(from).kill(key, killed),
  check_rollback: violations,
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
    if (error instanceof StoreError) {
      return { store_error: { code: error.code, message: error.message, fields: error.fields, printed: print(error) } };
    }
    return error instanceof ConfigError ? { error: errorRecord(error) } : { fault: inspect(error) };
  }
}

for await (const line of readline.createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}
