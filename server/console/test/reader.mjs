// A running application. It follows a server's entries, and answers each line of its input from what it holds then.

import process from "node:process";
import { createInterface } from "node:readline";

import { z } from "zod";

import { Config, Store } from "../../../bindings-node/build/index.mjs";

const { url, token, caFile, ids, name, labels, limit } = JSON.parse(process.env.READER);
const store = await Store.open(url, { token, instanceName: name, labels, ...(caFile && { tls: { caFile } }) });
const config = await Config.loadFrom([store.source(ids)], { watch: true });
const flags = config.flags();
if (limit) config.onSectionChange("tuning", z.object({ size: z.number().max(limit) }), () => undefined);

for await (const line of createInterface(process.stdin)) {
  const { path, flag, customer, unhealthy } = JSON.parse(line);
  if (unhealthy) store.reportUnhealthy(unhealthy);
  const answer = flag ? flags.enabled(flag, customer) : path ? config.get(path) : null;
  process.stdout.write(`${JSON.stringify(answer)}\n`);
}
