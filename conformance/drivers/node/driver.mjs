// The Node driver of the conformance suite; ../../README.md has the protocol.
import readline from "node:readline";
import { inspect } from "node:util";
import { Config, ConfigError, StoreError } from "@dagstack/config";
import { flagOperations } from "./flags.mjs";
import { liveOperations } from "./live.mjs";
import { readingOperations } from "./reading.mjs";
import { schemaFor } from "./schemas.mjs";
import { session } from "./session.mjs";
import { makeSecretSources, makeSources } from "./sources.mjs";
import { storeOperations } from "./store.mjs";
import { print } from "./values.mjs";

async function load(request) {
  session.config?.close();
  const logged = [];
  Object.assign(session, { config: undefined, held: new Map(), warnings: logged });
  const secretSources = (session.secretSources = makeSecretSources(request.secret_sources));
  const sources = (session.sources = makeSources(request.sources));
  const { env, watch, loose_keys: looseKeys, exact_keys: exactKeys, frozen, masked_keys: maskedKeys } = request;
  const options = { env, watch, looseKeys, exactKeys, frozen, maskedKeys, logger: { warn: (message) => logged.push(message) } };
  const { schema, env_prefix: envPrefix, strict_keys: strictKeys, interpolate } = request;
  Object.assign(options, { schema: schemaFor(schema), envFile: request.env_file, envPrefix, strictKeys, interpolate, args: request.args });
  const aboveFiles = { ...options, sources, secretSources };
  if (request.paths !== undefined) session.config = await Config.loadPaths(request.paths, aboveFiles);
  else if (request.path !== undefined) session.config = await Config.load(request.path, aboveFiles);
  else if (request.sources === undefined) session.config = await Config.load(aboveFiles);
  else session.config = await Config.loadFrom([...sources, ...secretSources], options);
  return { warnings: logged.splice(0) };
}

/** A load that is asked for the help prints it and exits. Without those two, it throws the error that holds the help. */
async function loadQuietly(request) {
  const [{ exit }, { write }] = [process, process.stdout];
  process.exit = process.stdout.write = () => true;
  try {
    return await load(request);
  } finally {
    [process.exit, process.stdout.write] = [exit, write];
  }
}

function setEnv({ vars }) {
  for (const [name, value] of Object.entries(vars)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
}

const operations = {
  set_env: setEnv,
  chdir: ({ path }) => void process.chdir(path),
  load: loadQuietly,
  ...readingOperations,
  ...liveOperations,
  ...flagOperations,
  ...storeOperations,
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
