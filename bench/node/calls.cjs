// The public calls that bench/calls.py lists. Each prepares itself, and gives what `timed` makes of one step.
const fs = require("node:fs");
const api = require("@dagstack/config");
const { z } = require("zod");

const { Config, Store } = api;
const PLAN = JSON.parse(fs.readFileSync("plan.json", "utf8"));
const TREE = JSON.parse(fs.readFileSync("app.json", "utf8"));
const LAYERS = ["app.yaml", "app.local.yaml"];
const LEVEL = "dial.level";
const Tenant = z.object({ quota: z.int(), plan: z.string() });
const Dial = z.object({ level: z.int() });
const ownSource = { id: "own", interpolate: false, load: () => TREE };
const ownSecrets = { id: "file", scheme: "file", resolve: (path) => ({ value: path, sourceId: "file" }), close() {} };
let level = 1_000_000;
// What the call in hand has opened.
const opened = [];

exports.prepare = async (name) => {
  for (const handle of opened.splice(0)) await handle.close();
  return CALLS[name]();
};

/** The steps go round the arguments. The answer is one more step with each. */
function timed(step, args = [undefined], show = (result) => result) {
  const answer = async () => {
    const shown = [];
    for (const argument of args) shown.push(show(await step(argument)));
    return shown;
  };
  return async (steps) => {
    for (let done = 0, at = 0; done < steps; done++, at = at + 1 === args.length ? 0 : at + 1) {
      const result = step(args[at]);
      if (result instanceof Promise) await result;
    }
    return answer;
  };
}

const on = (subject, step, ...rest) => timed((argument) => step(subject, argument), ...rest);
const keep = (handle) => (opened.push(handle), handle);
const loaded = (more = [], options = {}) => keep(Config.loadSync([...LAYERS, ...more], options));
const flags = () => keep(Config.loadSync(["flags.yaml"])).flags();
const store = async () => keep(await Store.open("store"));
const withSecrets = (source = new api.FileSecretSource("secrets")) =>
  Config.load(["secrets.yaml"], { secretSources: [source] });
const withEnvFile = () => Config.loadSync(["variables.yaml"], { envFile: "fields.env" });
const readSchema = () => JSON.parse(fs.readFileSync("fields.schema.json", "utf8"));
const withSchema = (schema) => Config.loadSync({ schema, envPrefix: "", envFile: "fields.env" });
const unchanged = (config) => config.reload().then(() => config.version === 1);
const closed = (config) => (config.close(), config);
const lengthOf = ({ length }) => length;
const valueOf = ({ value }) => value;
const versionOf = ({ version }) => version;

function loading(load, path = "") {
  const step = () => {
    const config = load();
    return config instanceof Promise ? config.then(closed) : closed(config);
  };
  return timed(step, undefined, (config) => config.get(path));
}

function reasonOf(call) {
  try {
    return call();
  } catch (error) {
    return error.reason;
  }
}

function setting(config, path = LEVEL) {
  return timed(() => {
    config.set(path, ++level);
    return config.getInt(path) === level;
  });
}

function subscribing(subscribe) {
  return on(loaded(), (config) => {
    const subscription = subscribe(config);
    const { active } = subscription;
    subscription.unsubscribe();
    return active;
  });
}

async function hearing(subscribe, change) {
  let tell;
  await subscribe((heard) => tell(heard));
  return timed(async () => {
    const heard = new Promise((resolve) => (tell = resolve));
    await change(++level);
    return (await heard) === level;
  });
}

function changingFlag(change) {
  const [section, [[key]]] = [flags(), PLAN.flag];
  section.set(key, { default: true });
  let isOn = true;
  return timed(() => {
    change(section, key, (isOn = !isOn));
    return section.enabled(key) === isOn;
  });
}

/** `write` takes the entry's revision, and must give the next. */
async function writing(id, write) {
  const handle = await store();
  let { revision } = await handle.schema(id);
  return timed(async () => (await write(handle, revision)) === ++revision);
}

function oldReader(record) {
  if (record === 0) throw new Error("unreadable");
}

const CALLS = {
  "Config.load": () => loading(() => Config.load("app.yaml")),
  "Config.load, loose keys": () => loading(() => Config.load("app.yaml", { looseKeys: true })),
  "Config.load_paths": () => loading(() => Config.loadSync(LAYERS)),
  DirectorySource: () => loading(() => Config.loadFrom([new api.DirectorySource(LAYERS, { dirs: ["."] })])),
  JsonFileSource: () => loading(() => Config.loadFrom([new api.JsonFileSource("app.json")])),
  TomlFileSource: () => loading(() => Config.loadFrom([new api.TomlFileSource("app.toml")])),
  EnvSource: () => loading(() => Config.loadFrom([new api.EnvSource("APP_")], { env: PLAN.variables })),
  InMemorySource: () => loading(() => Config.loadFromSync([new api.InMemorySource(TREE)])),
  ConfigSource: () => loading(() => Config.loadFrom([ownSource])),
  "Config.load, with a schema": () => loading(withSchema.bind(null, new api.JsonSchema(readSchema()))),
  "Config.load, with a .env file": () => loading(withEnvFile),
  "Config.load, with references": () => loading(() => Config.loadSync(["references.yaml"]), "copies"),
  "JsonSchema.new": () => timed((schema) => new api.JsonSchema(schema), [readSchema()], Boolean),
  "Config.reload, unchanged": () => on(loaded(), unchanged),
  "Config.reload, with a .env file": () => on(keep(withEnvFile()), unchanged),
  "Config.reload"() {
    fs.writeFileSync("top.yaml", "{}");
    return on(loaded(["top.yaml"]), async (config) => {
      fs.writeFileSync("top.yaml", `dial: {level: ${++level}}`);
      await config.reload();
      return config.getInt(LEVEL) === level;
    });
  },
  "Config.status": () => timed((config) => config.status(), [loaded()], lengthOf),
  "Config.fingerprint": () => timed((config) => config.fingerprint, [loaded()], lengthOf),
  "Config.metrics": () => timed((config) => config.metrics(), [loaded()], (text) => text.includes("healthy")),
  "Reader.has": () => on(loaded(), (config, path) => config.has(path), PLAN.int),
  "Reader.get": () => on(loaded(), (config, path) => config.get(path), PLAN.int),
  "Reader.get, everything": () => on(loaded(), (config) => config.get("")),
  "Reader.get_string": () => on(loaded(), (config, path) => config.getString(path), PLAN.string),
  "Reader.get_int": () => on(loaded(), (config, path) => config.getInt(path), PLAN.int),
  "Reader.get_int, default": () => on(loaded(), (config, path) => config.getInt(path, -1), PLAN.absent),
  "Reader.get_int, error": () => on(loaded(), (config, path) => reasonOf(() => config.getInt(path)), PLAN.absent),
  "Reader.get_int, loose": () => on(loaded([], { looseKeys: true }), (config, path) => config.getInt(path), PLAN.loose),
  "Reader.get_number": () => on(loaded(), (config, path) => config.getNumber(path), PLAN.number),
  "Reader.get_bool": () => on(loaded(), (config, path) => config.getBool(path), PLAN.bool),
  "Reader.get_duration": () => on(loaded(), (config, path) => config.getDuration(path), PLAN.duration),
  "Reader.get_list": () => on(loaded(), (config, path) => config.getList(path), PLAN.list),
  "Reader.get_list, long": () => on(loaded(), (config) => config.getList("hosts")),
  "Reader.get_section": () => on(loaded(), (config, path) => config.getSection(path, Tenant), PLAN.tenant),
  "Reader.get_section, wide": () =>
    on(loaded(), (config, schema) => config.getSection("tenants", schema), [z.record(z.string(), Tenant)]),
  "Reader.scope": () =>
    on(
      loaded(),
      (config, path) => config.scope(path),
      PLAN.tenant,
      (scope) => scope.getInt("quota"),
    ),
  "Reader.view": () => timed((config) => config.view(), [loaded()], versionOf),
  "Reader.version": () => timed(versionOf, [loaded()]),
  "Reader.source_ids": () => timed((config) => config.sourceIds(), [loaded()], lengthOf),
  "Reader.explain": () => on(loaded(), (config, path) => config.explain(path), PLAN.int, valueOf),
  "Reader.snapshot": () => on(loaded(), (config) => config.snapshot()),
  "Reader.get_bytes": () => on(loaded(["rules.yaml"]), (config, path) => config.getBytes(path), ["upload"]),
  "Config.set": () => setting(loaded()),
  "Config.set, with a schema": () => setting(keep(withSchema(new api.JsonSchema(readSchema())))),
  "Config.set, in the wide map": () => setting(loaded(), PLAN.tenth[0]),
  "Config.set, among overrides"() {
    const config = loaded();
    config.override(Object.fromEntries(PLAN.tenth.map((path) => [path, -1])));
    return setting(config);
  },
  "Config.set, among subscribers"() {
    const config = loaded();
    for (const path of PLAN.tenth) config.onChange(path, console.log);
    return setting(config);
  },
  "Config.set, among secrets": async () => setting(keep(await withSecrets())),
  "Config.set, beside flags"() {
    const config = keep(Config.loadSync(["flags.yaml"]));
    config.flags();
    return setting(config);
  },
  "Config.unset and reset": () =>
    on(loaded(), (config) => {
      config.unset(LEVEL);
      const wasHidden = !config.has(LEVEL);
      config.reset(LEVEL);
      return wasHidden && config.has(LEVEL);
    }),
  "Config.override": () =>
    on(loaded(), (config) => {
      const { restore } = config.override({ [LEVEL]: 1 });
      const isSeen = config.getInt(LEVEL) === 1;
      restore();
      return isSeen;
    }),
  "Config.on_change": () => subscribing((config) => config.onChange(LEVEL, console.log)),
  "Config.on_change, set to callback"(config = loaded()) {
    const subscribe = (tell) => config.onChange(LEVEL, (event) => tell(event.newValue));
    return hearing(subscribe, (next) => config.set(LEVEL, next));
  },
  "Config.on_section_change": () => subscribing((config) => config.onSectionChange("dial", Dial, console.log)),
  "Config.on_section_change, set to callback"(config = loaded()) {
    const subscribe = (tell) => config.onSectionChange("dial", Dial, (_, after) => tell(after.level));
    return hearing(subscribe, (next) => config.set(LEVEL, next));
  },
  FileSecretSource: () => loading(withSecrets, "logins"),
  SecretSource: () => loading(() => withSecrets(ownSecrets), "logins"),
  "Reader.get_string, secret": async () =>
    on(keep(await withSecrets()), (config, path) => config.getString(path), PLAN.secret),
  async "Config.refresh_secrets"() {
    const config = keep(await withSecrets());
    const logins = () => config.get("logins");
    return timed(() => config.refreshSecrets(), undefined, logins);
  },
  "Config.flags, with the load"() {
    const step = () => {
      const config = Config.loadSync(["flags.yaml"], { watch: false });
      const section = config.flags();
      config.close();
      return section;
    };
    return timed(step, undefined, (section) => section.list().size);
  },
  "Config.flags": () => timed((config) => config.flags(), [loaded(["flags.yaml"])], versionOf),
  "Flags.enabled": () => on(flags(), (section, [key, id]) => section.enabled(key, id), PLAN.flag),
  "Flags.enabled, error": () => on(flags(), (section) => reasonOf(() => section.enabled("no_such_flag_at_all"))),
  "Flags.evaluate": () => on(flags(), (section, [key, id]) => section.evaluate(key, id), PLAN.flag, valueOf),
  "Flags.value": () =>
    on(loaded(["rules.yaml"]).flags(), (section, team) => section.value("theme", "", { team }), PLAN.team),
  "Flags.snapshot": () => timed((section) => section.snapshot(), [flags()], versionOf),
  "FlagSnapshot.enabled": () => on(flags().snapshot(), (fixed, [key, id]) => fixed.enabled(key, id), PLAN.flag),
  "FlagSnapshot.evaluate": () =>
    on(flags().snapshot(), (fixed, [key, id]) => fixed.evaluate(key, id), PLAN.flag, valueOf),
  "Flags.list": () => on(flags(), (section) => section.list().size),
  "Flags.set": () => changingFlag((section, key, isOn) => section.set(key, { default: isOn })),
  "Flags.kill": () => changingFlag((section, key, isOn) => section.kill(key, !isOn)),
  "Store.open": () => timed(() => Store.open("store").then((handle) => handle.close().then(() => handle.location))),
  "Store.get": async () => on(await store(), (handle, id) => handle.get(id), PLAN.entry),
  "Store.get, wide": async () => on(await store(), (handle) => handle.get("wide")),
  "Store.entry": async () => on(await store(), (handle, id) => handle.entry(id), PLAN.entry, valueOf),
  "Store.schema": async () => on(await store(), async (handle, id) => (await handle.schema(id)).name, PLAN.entry),
  "Store.list": async () => timed((handle) => handle.list(), [await store()], lengthOf),
  "Store.history": async () => timed((handle) => handle.history("long"), [await store()], lengthOf),
  async "Store.source"() {
    const handle = await store();
    return loading(() => Config.loadFrom([handle.source(PLAN.entry.slice(0, 1))]));
  },
  "Store.subscribe": async () =>
    on(await store(), async (handle) => (await handle.subscribe(console.log, { id: "edited" })).unsubscribe() ?? true),
  async "Store.subscribe, set to callback"() {
    const handle = await store();
    const subscribe = (tell) => handle.subscribe((event) => tell(event.newValue.level), { id: "edited" });
    return hearing(subscribe, (next) => handle.set("edited", { level: next }));
  },
  "Store.set": () => writing("edited", (handle) => handle.set("edited", { level: ++level })),
  "Store.set, wide"(wide = { ...PLAN.wide }) {
    return writing("wide-edited", (handle) => handle.set("wide-edited", Object.assign(wide, { level: ++level })));
  },
  "Store.set_if": () =>
    writing("edited", (handle, ifRevision) => handle.set("edited", { level: ++level }, { ifRevision })),
  async "Store.rollback"() {
    const earlier = await store();
    for (const next of [++level, ++level]) await earlier.set("edited", { level: next });
    return writing("edited", (handle, revision) => handle.rollback("edited", revision - 1));
  },
  async "Store.register"() {
    const handle = await store();
    const again = () => handle.register("edited", PLAN.schema, "edited");
    return on(await again(), async (revision) => (await again()) === revision);
  },
  "Store.register and delete": async () =>
    on(await store(), async (handle) => {
      const revision = await handle.register("brief", PLAN.schema, "brief", "", { seed: {} });
      return (await handle.delete("brief")) === revision + 1;
    }),
  canonical_json: () => timed(api.canonicalize, [TREE], JSON.parse),
  mask_value: () => on("settings", api.maskValue, [TREE]),
  is_secret_field: () => timed(([key]) => api.isSecretField(key), PLAN.flag),
  deep_merge: () => on(TREE, api.deepMerge, [{ tenants: TREE.tenants }]),
  interpolate: () => on(PLAN.text, api.interpolate, [{ SITE: "north" }]),
  navigate: () => on(TREE, api.getByPath, PLAN.int.map(api.parsePath)),
  parse_path: () => timed(api.parsePath, PLAN.int, lengthOf),
  check_rollback: () =>
    timed(async () => {
      let count = 0;
      for await (const violation of api.checkRollback(PLAN.records, oldReader)) count += violation ? 1 : 0;
      return count;
    }),
};
