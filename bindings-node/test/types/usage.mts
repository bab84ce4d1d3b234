// Compiled against the built declarations, never run.
import { Config, DirectorySource, EnvSource, InMemorySource, YamlFileSource, duration, secret } from "@dagstack/config";
import { EnvSecretSource, EtcdSource, VaultSource, checkRollback, makeSecretRef } from "@dagstack/config";
import type { ConfigSource, ConfigTree, Reader, SecretSource } from "@dagstack/config";
import { DagstackProvider } from "@dagstack/config/openfeature";
import { OpenFeature } from "@openfeature/server-sdk";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import * as zod4 from "zod";
import * as mini from "zod/mini";
import * as zod3 from "zod3";

class Remote implements ConfigSource {
  readonly id = "remote";
  readonly interpolate = false;

  load(): Promise<ConfigTree> {
    return Promise.resolve({ port: 1 });
  }
}

const sources = [new YamlFileSource("a.yaml"), new InMemorySource({ a: [1] }), new Remote()];
const reader: Reader = await Config.loadFrom(sources, { env: process.env, logger: console });

export const waits: number[] = [
  reader.getSection("a", zod3.object({ wait: duration(zod3.number()).default(1) })).wait,
  reader.getSection("a", zod4.object({ wait: duration(zod4.number()).min(1) })).wait,
  reader.getSection("a", mini.object({ wait: duration(mini.number()) })).wait,
];

{
  using config = Config.loadFromSync([new DirectorySource(["a.yaml"]), new EnvSource("APP_")], { frozen: ["a"] });
  using subscription = config.onSectionChange("a", zod4.number(), (before, after) => after - before);
  using override = config.override({ "a.b": [1] });
  config.onChange("a", (event) => Promise.resolve(event.newValue)).unsubscribe();
  subscription.unsubscribe();
  override.restore();
  // @ts-expect-error a view only reads
  config.view() satisfies { close(): void };
}

{
  const vault = new VaultSource({ addr: "https://vault", auth: { kind: "token", token: "t" } });
  const keyring: SecretSource = {
    scheme: "keyring",
    id: "keyring",
    resolve: (path, { attempt }) => vault.resolve(path, { attempt }),
  };
  const tree = new InMemorySource({ a: makeSecretRef({ scheme: "keyring", path: "a" }) });
  const layers = [tree, new EtcdSource(["https://etcd"], "/app", { timeout: 1 }), vault.layer("kv/a", { at: "a" })];
  using config = await Config.loadFrom([...layers, vault, keyring], { secretSources: [new EnvSecretSource()] });
  config.flags().set("f", { percentage: 5 });
  // @ts-expect-error a snapshot only reads
  config.flags().snapshot() satisfies { kill(key: string): void };
  OpenFeature.setProvider(new DagstackProvider(config));
  for await (const { index } of checkRollback([{ id: "a" }], (record) => record.id)) config.set("index", index);
}

{
  const schema = zod4.object({ port: zod4.number().default(1), pin: secret(zod4.string()).optional() });
  const config = await Config.load("a.yaml", { schema, envPrefix: "APP_", strictKeys: true });
  config.view().settings() satisfies { port: number; pin?: string | undefined };
  Config.loadSync({ schema: zod3.object({ port: zod3.number() }) }).settings().port satisfies number;
  Config.loadFromSync([], { schema: mini.object({ port: mini.number() }) }).settings().port satisfies number;
  Config.loadSync({ schema: toStandardJsonSchema(v.object({ port: v.number() })) }).settings().port satisfies number;
  config satisfies Config;
  // @ts-expect-error the settings have their schema's type
  config.settings().port satisfies string;
  // @ts-expect-error without a schema they have none
  Config.loadSync("a.yaml").settings() satisfies object;
}

// @ts-expect-error a section has its schema's type
export const text: string = reader.getSection("a", zod4.number());
// @ts-expect-error a default has its getter's type
reader.getInt("a", "1");
