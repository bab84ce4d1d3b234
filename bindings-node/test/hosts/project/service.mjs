// What a service does with the package. Each runtime and bundle must run it to its end, and then exit by itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import { Config, ConfigError, duration, secret, Store } from "@dagstack/config";
import { z } from "zod";

const schema = z.object({
  hosts: z.array(z.string()),
  port: z.int().default(8080),
  timeout: duration(z.number()),
  password: secret(z.string()),
});

function save(file, hosts) {
  fs.writeFileSync(`${file}.new`, `{hosts: [${hosts}], timeout: 2s, flags: {new_ui: {allow: [vip]}}}`);
  fs.renameSync(`${file}.new`, file);
}

async function main(folder) {
  const file = `${folder}/app.yaml`;
  save(file, "a, b");
  process.env.APP_PASSWORD = "swordfish";
  const config = await Config.load(file, { schema, envPrefix: "APP_", watch: true });
  assert.deepEqual(config.settings(), { hosts: ["a", "b"], port: 8080, timeout: 2000, password: "swordfish" });
  assert.deepEqual(config.getList("hosts"), ["a", "b"]);
  assert.equal(config.snapshot().password, "[MASKED]");
  assert.equal(config.flags().enabled("new_ui", "vip"), true);
  assert.throws(() => config.getInt("hosts"), ConfigError);

  // Watching keeps no process alive, so a timer must.
  const alive = setInterval(() => {}, 1000);
  const event = await new Promise((resolve) => {
    config.onChange("hosts", resolve);
    save(file, "c");
  });
  clearInterval(alive);
  assert.deepEqual([event.newValue, config.settings().hosts], [["c"], ["c"]]);
  await config.reload();

  const store = await Store.open(`${folder}/store`);
  await store.register("http", { type: "object" }, "HTTP", "", { seed: { port: 80 } });
  assert.deepEqual(await store.get("http"), { port: 80 });
  await assert.rejects(store.get("absent"), { name: "StoreError" });

  // Both stay open, and the config still watches.
  console.log("served");
}

main(fs.mkdtempSync("run-"));
