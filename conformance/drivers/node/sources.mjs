// Makes the sources that a request describes.
import { DirectorySource, EnvSource, InMemorySource, JsonFileSource, YamlFileSource } from "@dagstack/config";
import { ConsulSource, EtcdSource, HttpSource, KubernetesSource, SqlSource } from "@dagstack/config";
import { EnvSecretSource, FileSecretSource, KubernetesSecretSource, VaultSource } from "@dagstack/config";
import { CustomSecretSource, CustomSource } from "./custom.mjs";
import { secretSource, session } from "./session.mjs";
import { decode } from "./values.mjs";

/** The protocol's fields as Node's options: camel case, and milliseconds. */
export function optionsOf(fields) {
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
  store: ({ store, ids }) => session.stores.get(store).source(ids),
};

export const makeSources = (specs) => build(sourceKinds, specs);
export const makeSecretSources = (specs) => build(secretSourceKinds, specs);
