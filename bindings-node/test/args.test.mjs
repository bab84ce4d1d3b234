import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const program = `
  import { Config } from "@dagstack/config";
  import { z } from "zod";
  const schema = z.object({
    port: z.number().int().default(8080).describe("The port to listen on."),
    password: z.string().default("canary"),
  });
  console.log((await Config.load({ schema, args: process.argv.slice(2) })).settings().port);
`;

function run(...args) {
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8" };
  return spawnSync(process.execPath, ["--input-type=module", "-e", program, "--", "shop", ...args], options);
}

test("an argument sets a field", () => {
  assert.equal(run("--port", "81").stdout, "81\n");
});

test("--help prints the help, without a secret default, and ends the program", () => {
  const { status, stdout } = run("--help");
  assert.equal(status, 0);
  assert.match(stdout, /^Usage: shop \[OPTIONS\]\n[^]*The port to listen on\. \[default: 8080\]\n[^]*exit\.\n$/);
  assert.doesNotMatch(stdout, /canary/);
});
