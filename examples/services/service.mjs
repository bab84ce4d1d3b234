// The shop in Express. README.md shows how to run it.
import { createHmac } from "node:crypto";
import { Config, duration, EtcdSource, exportSchema, secret, VaultSource } from "@dagstack/config";
import express from "express";
import { Counter, register } from "prom-client";
import { z } from "zod";

const Shop = z.object({
  greeting: z.string().min(1),
  max_items: z.number().int().min(1),
  signing_key: secret(z.string().min(1)),
  cache_for: duration(z.number()).default(60_000),
});

if (process.argv[2] === "schema") {
  console.log(JSON.stringify(exportSchema(Shop)));
  process.exit();
}

function load() {
  const { ETCDCTL_ENDPOINTS: endpoints, VAULT_ADDR: addr, VAULT_TOKEN: token } = process.env;
  const etcd = (prefix) => new EtcdSource(endpoints, prefix);
  return Config.load("app-config.yaml", {
    sources: endpoints ? [etcd("/settings"), etcd("/switches")] : [],
    secretSources: addr ? [new VaultSource({ addr, auth: { kind: "token", token }, pollInterval: 1000 })] : [],
  });
}

const config = await load();
// From here on the sources are watched, and a change that does not fit Shop is rejected.
config.onSectionChange("shop", Shop, () => console.log("the shop's settings changed"));
const flags = config.flags();
const app = express();
const checkouts = new Counter({ name: "shop_checkouts_total", help: "Checkouts that were served." });
const isHealthy = () => config.status().every((source) => source.healthy);
let isReady = isHealthy();

app.get("/metrics", async (request, response) => {
  response.type(register.contentType).send((await register.metrics()) + config.metrics());
});

app.get("/ready", (request, response) => {
  // Once ready, it stays so: a rejected change must not take every process out of service.
  isReady ||= isHealthy();
  response.status(isReady ? 200 : 503).send(config.fingerprint);
});

app.get("/checkout/:customer", (request, response) => {
  checkouts.inc();
  const { customer } = request.params;
  const shop = config.getSection("shop", Shop);
  response.set("Cache-Control", `private, max-age=${Math.round(shop.cache_for / 1000)}`);
  response.json({
    greeting: shop.greeting,
    max_items: shop.max_items,
    signature: createHmac("sha256", shop.signing_key).update(customer).digest("hex").slice(0, 8),
    new_checkout: flags.enabled("new_checkout", customer),
  });
});

app.listen(process.env.PORT, "127.0.0.1", (error) => {
  if (error) throw error;
});
