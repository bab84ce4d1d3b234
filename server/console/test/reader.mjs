// A running application. It follows a server's entries, and answers each line of its input from what it holds then.

import process from "node:process";
import { createInterface } from "node:readline";

import { Config, Store } from "../../../bindings-node/build/index.mjs";

const { url, token, caFile, ids } = JSON.parse(process.env.READER);
const store = await Store.open(url, { token, ...(caFile && { tls: { caFile } }) });
const config = await Config.loadFrom([store.source(ids)], { watch: true });
const flags = config.flags();

for await (const line of createInterface(process.stdin)) {
  const { path, flag, customer } = JSON.parse(line);
  process.stdout.write(`${JSON.stringify(flag ? flags.enabled(flag, customer) : config.get(path))}\n`);
}
