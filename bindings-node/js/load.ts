import { checkObject, checkOptions, checkPath, listOf, variablesIn } from "./arguments.js";
import { BuiltInSource, DESCRIBE } from "./built-in.js";
import { COMMON_LOAD_OPTIONS } from "./core-types.js";
import { generatedDefaults } from "./facts.js";
import { answerHelp, programName } from "./help.js";
import { Live } from "./live.js";
import type { Handle } from "./native.js";
import { snakeCase } from "./options.js";
import { OwnSource, type Source } from "./own-source.js";
import type { AnySecretSource } from "./resolver.js";
import { shapeOf } from "./section.js";
import { planFor } from "./shape.js";
import type { EnvMap, LoadOptions } from "./types.js";

/** What a load starts from. */
type Start = { readonly files: unknown } | { readonly sources: unknown };

const CORE_OPTIONS = [...COMMON_LOAD_OPTIONS, "envPrefix", "strictKeys", "interpolate"] as const;
const COMMON_OPTIONS = ["env", "envFile", "schema", "secretSources", "logger", ...CORE_OPTIONS];

/** Reads the arguments of `Config.load`, whose options come first if it has no file. */
export function startOf(first: unknown, options: LoadOptions | undefined): [Start, LoadOptions] {
  const isOptions = typeof first === "object" && first !== null && !Array.isArray(first) && !(first instanceof URL);
  if (options !== undefined) return [{ files: first }, options];
  return isOptions ? [{ files: [] }, first] : [{ files: first }, {}];
}

export async function load(start: Start, options: LoadOptions): Promise<Live> {
  const [live, args] = prepare(start, options, false);
  try {
    return live.start((await live.run("load", ...args)) as Handle);
  } catch (error) {
    throw abandon(live, error);
  }
}

export function loadSync(start: Start, options: LoadOptions): Live {
  const [live, args] = prepare(start, options, true);
  try {
    return live.start(live.run("load_immediately", ...args) as Handle);
  } catch (error) {
    throw abandon(live, error);
  }
}

/** Ends the requests of a load that has failed, and gives the error to throw. */
function abandon(live: Live, error: unknown): unknown {
  live.resolver.abort();
  answerHelp(error);
  return live.loadFailure ?? error;
}

/** Gives the load's host, and the arguments of its command. */
function prepare(start: Start, options: LoadOptions, isSynchronous: boolean): [Live, unknown[]] {
  const forFiles = "files" in start ? ["sources", ...(Array.isArray(start.files) ? [] : ["dagstackEnv"])] : [];
  checkOptions("options", options, [...COMMON_OPTIONS, ...forFiles]);
  const variables = variablesIn(options.env);
  const live = new Live(variables, options.logger, isSynchronous);
  const addLayer = (item: object, env?: EnvMap): object => {
    live.variables.push(env === undefined ? variables : variablesIn(env));
    return item;
  };
  const addSecrets = (source: unknown): object => live.resolver.register(source as AnySecretSource);
  const add = (given: unknown): object => {
    checkObject("a source", given);
    if ("resolve" in (given as object) && !("load" in (given as object))) return addSecrets(given);
    const source = given as Source;
    if (typeof source.load !== "function") throw new TypeError("a source must have a load method");
    const builtIn = source instanceof BuiltInSource ? source[DESCRIBE]() : undefined;
    if (builtIn) return addLayer(builtIn.spec, builtIn.env);
    const own = new OwnSource(source, live.warn);
    live.ownSources.set(live.variables.length - 1, own);
    return addLayer(own.describe());
  };
  const coreOptions: Record<string, unknown> = {};
  for (const name of CORE_OPTIONS) if (name in options) coreOptions[snakeCase(name)] = options[name];
  if (options.args !== undefined) coreOptions.program = programName();
  coreOptions.env_file = [options.envFile ?? []].flat().map((path) => checkPath("envFile", path));
  const files = "files" in start ? fileSpecs(start.files, options) : undefined;
  coreOptions.files = files?.length;
  if (options.schema !== undefined) {
    live.plan = planFor(options.schema, "load");
    coreOptions.validator = "converted";
    if (live.plan.generatesDefaults) coreOptions.defaults = generatedDefaults(options.schema);
  }
  const args = [
    coreOptions,
    ...(live.plan ? [shapeOf(live.plan)] : []),
    ...listOf("secretSources", options.secretSources ?? [], addSecrets),
    ...(files ?? []).map((spec) => addLayer(spec)),
    ...listOf("sources", "sources" in start ? start.sources : (options.sources ?? []), add),
  ];
  return [live, args];
}

function fileSpecs(paths: unknown, options: LoadOptions): object[] {
  if (Array.isArray(paths)) {
    return Array.from(paths, (path) => ({ kind: "file", path: checkPath("path", path), interpolate: true }));
  }
  // The env option replaces the process's variables, but one that leaves DAGSTACK_ENV out does not hide it.
  const inherited = options.env && options.env.DAGSTACK_ENV === undefined ? process.env.DAGSTACK_ENV : undefined;
  const names = options.dagstackEnv === null ? "" : (options.dagstackEnv ?? inherited ?? null);
  return [{ kind: "layered", path: checkPath("path", paths), dagstack_env: names, interpolate: true }];
}
