// Requires `check --schema`, given what zod exports, to agree with `getSection` on every type and value.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Config, ConfigError, duration } from "@dagstack/config";
import { z } from "zod";

const server = { host: z.string().default("localhost"), port: z.int().min(1).max(65535) };
const Server = z.object(server).meta({ id: "Server" });
const Disk = z.object({ kind: z.literal("disk"), size: z.int().positive() });
const S3 = z.object({ kind: z.literal("s3"), bucket: z.string() });
const Tree = z.object({
  weight: z.number(),
  get children() {
    return z.array(Tree).optional();
  },
});

const types = [
  ...[z.int(), z.number(), z.boolean(), z.string(), z.unknown(), z.url(), z.uuid(), z.ipv4()],
  ...[z.iso.date(), z.iso.datetime(), z.iso.duration(), duration(z.number().max(60_000)).meta({ format: "duration" })],
  ...[z.enum(["debug", "info"]), z.literal([1, "auto"]), z.literal(true), z.string().min(2).regex(/^[a-z]+$/)],
  ...[z.int().nullable(), z.string().nullish(), z.int().default(1), Server.nullable()],
  ...[z.int().or(z.string()), z.boolean().or(z.int()), z.literal("auto").or(z.int()), z.array(z.int()).or(z.string())],
  ...[z.array(z.int()), z.array(z.string().nullable()), z.array(Server), z.tuple([z.string(), z.int()])],
  ...[z.record(z.string(), z.int()), Server, z.strictObject(server), z.looseObject(server), Tree],
  ...[z.union([Disk, S3]), z.discriminatedUnion("kind", [Disk, S3]), Server.and(z.object({ extra: z.int() }))],
];
const values = JSON.parse(readFileSync(new URL("values.json", import.meta.url), "utf8"));

const folder = mkdtempSync(join(tmpdir(), "schemas-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const [file, schema] = [join(folder, "app.json"), join(folder, "schema.json")];
writeFileSync(file, JSON.stringify(Object.fromEntries(values.map((field, at) => [`case${at}`, { field }]))));
const config = Config.loadSync(file);

function accepts(path, section) {
  try {
    config.getSection(path, section);
    return true;
  } catch (error) {
    if (error instanceof ConfigError) return false;
    throw error;
  }
}

let [cases, valid, disagreements] = [0, 0, 0];
for (const target of ["draft-2020-12", "draft-7"]) {
  for (const [number, field] of types.entries()) {
    const section = z.object({ field });
    writeFileSync(schema, JSON.stringify(z.toJSONSchema(section, { io: "input", target })));
    const sections = values.map((_, at) => `--schema=case${at}=${schema}`);
    const stdio = ["ignore", "pipe", "inherit"];
    const run = spawnSync(process.argv[2], ["check", "--json", "-c", file, ...sections], { stdio });
    const errors = JSON.parse(run.stdout).findings.filter((finding) => finding.severity === "error");
    const failed = new Set(errors.map((finding) => finding.path.split(".")[0]));
    for (const [at, value] of values.entries()) {
      const expected = accepts(`case${at}`, section);
      cases += 1;
      valid += Number(expected);
      if (expected === failed.has(`case${at}`)) {
        disagreements += 1;
        console.log(`type ${number}, ${JSON.stringify(value)}: getSection ${expected ? "accepts" : "refuses"} it`);
      }
    }
  }
}
console.log(`zod: ${cases} cases, ${valid} of them valid, ${disagreements} disagreements`);
process.exitCode = disagreements > 0 || valid === 0 ? 1 : 0;
