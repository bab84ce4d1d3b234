// Makes the sources that a request describes.
import { DirectorySource, EnvSource, InMemorySource, JsonFileSource, TomlFileSource, YamlFileSource } from "@dagstack/config";
import { EnvSecretSource, FileSecretSource, VaultSource } from "@dagstack/config";
import { CustomSecretSource, CustomSource } from "./custom.mjs";
import { TIME_OPTIONS, remoteSecretSources, remoteSources } from "./kinds.mjs";
import { secretSource, session } from "./session.mjs";
import { decode } from "./values.mjs";

/** The protocol's fields as Node's options: camel case, and milliseconds. */
export function optionsOf(fields) {
  const option = ([name, value]) => {
    const camel = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    if (TIME_OPTIONS.includes(name)) return [camel, value * 1000];
    return [camel, name === "tls" || name === "auth" ? optionsOf(value) : value];
  };
  return Object.fromEntries(Object.entries(fields).map(option));
}

const build = (kinds, remoteKinds, specs = []) =>
  specs.map(({ kind, ...fields }) => (kind in kinds ? kinds[kind](fields) : remoteKinds[kind](optionsOf(fields))));

const secretSourceKinds = {
  env: ({ vars }) => new EnvSecretSource({ lookup: (name) => (Object.hasOwn(vars, name) ? vars[name] : undefined) }),
  file: ({ root }) => new FileSecretSource(root),
  vault: (fields) => new VaultSource(optionsOf(fields)),
  custom: (spec) => new CustomSecretSource(spec),
};

const sourceKinds = {
  yaml: ({ path, interpolate, env }) => new YamlFileSource(path, { interpolate, env }),
  json: ({ path, interpolate, env }) => new JsonFileSource(path, { interpolate, env }),
  toml: ({ path, interpolate, env }) => new TomlFileSource(path, { interpolate, env }),
  memory: ({ id, tree, interpolate }) => new InMemorySource(decode(tree), { id, interpolate }),
  env: ({ prefix }) => new EnvSource(prefix),
  directory: ({ files, dir_env, dirs }) => new DirectorySource(files, { dirEnv: dir_env, dirs }),
  custom: (spec) => new CustomSource(spec),
  vault: ({ path, at }) => secretSource("vault").layer(path, { at }),
  store: ({ store, ids }) => session.stores.get(store).source(ids),
};

export const makeSources = (specs) => build(sourceKinds, remoteSources, specs);
export const makeSecretSources = (specs) => build(secretSourceKinds, remoteSecretSources, specs);
