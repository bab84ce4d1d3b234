// Compiled against the built declarations, never run.
import { Config, DirectorySource, EnvSource, InMemorySource, YamlFileSource, duration } from "@dagstack/config";
import type { ConfigSource, ConfigTree, Reader } from "@dagstack/config";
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

// @ts-expect-error a section has its schema's type
export const text: string = reader.getSection("a", zod4.number());
// @ts-expect-error a default has its getter's type
reader.getInt("a", "1");
