// Usage: DAGSTACK_ENV=production node main.mjs ../config/app-config.yaml
import { Config, canonicalize } from "@dagstack/config";
import { z } from "zod";

const Database = z.object({
  host: z.string(),
  port: z.number().int(),
  pool_size: z.number().int(),
});

const config = await Config.load(process.argv[2]);

const database = config.getSection("database", Database);
console.log(`database: ${database.host}:${database.port}, pool of ${database.pool_size}`);
console.log(`timeout: ${config.getDuration("api.timeout") / 1000} s`);

const { line, overridden } = config.explain("database.pool_size");
console.log(`pool_size comes from line ${line}, over ${overridden.length} lower layers`);

console.log(canonicalize(config.scope("database").snapshot()));
