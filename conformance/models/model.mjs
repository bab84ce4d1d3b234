// Prints the export of the model in shared.schema.json, written with zod.
import { byteSize, duration, exportSchema, secret } from "@dagstack/config";
import { z } from "zod";

const Route = z.object({
  weight: z.int().positive(),
  get next() {
    return z.array(Route).default([]);
  },
});

const Service = z.object({
  name: z.string().min(1).describe("Shown in logs."),
  port: z.int().min(1).max(65535).default(8080),
  debug: z.boolean().default(false),
  ratio: z.number().positive().default(0.5),
  mode: z.enum(["dev", "prod"]).default("dev"),
  timeout: duration(z.number()).max(300_000).default(90_000),
  max_body: byteSize(z.number()).default(10 * 2 ** 20),
  pin: secret(z.string()).default("hunter2"),
  workers: z.int().nullish(),
  hosts: z.array(z.string()).default(["a", "b"]),
  limits: z.record(z.string(), z.int()).default({}),
  pool: z.object({ size: z.int().default(5), idle: duration(z.number()).default(250) }).prefault({}),
  route: Route.nullable().default(null),
});

console.log(JSON.stringify(exportSchema(Service)));
