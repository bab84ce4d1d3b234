// Installs the built package into projects beside the tools, as a user does.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
const tools = path.join(root, ".build/node-hosts");
export const tool = (file) => path.join(tools, "node_modules", file);

const build = path.join(root, "bindings-node/build");
export const addonName = fs.readdirSync(build).find((file) => file.endsWith(".node"));
export const host = addonName.split(".")[1];
const PLATFORMS = ["linux-x64-gnu", "linux-arm64-gnu", "linux-x64-musl", "linux-arm64-musl", "win32-x64"];

const folders = [];
after(() => folders.forEach((folder) => fs.rmSync(folder, { recursive: true, force: true })));

/** By default there is no node_modules above it. */
export function emptyFolder(parent = os.tmpdir()) {
  folders.push(fs.mkdtempSync(path.join(parent, "project-")));
  return folders.at(-1);
}

const caches = emptyFolder();
export const env = {
  PATH: process.env.PATH,
  HOME: caches,
  CI: "1",
  NO_COLOR: "1",
  DO_NOT_TRACK: "1",
  BUN_ENABLE_CRASH_REPORTING: "0",
  DENO_NO_UPDATE_CHECK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  // Otherwise Next.js may ask the registry for its compilers.
  NEXT_IGNORE_INCORRECT_LOCKFILE: "1",
  // With an empty cache, this shows that an install needs no registry.
  npm_config_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};

/** Gives the status and all that was printed. A program that does not exit by itself fails the test. */
export function attempt(cwd, [command, ...args], variables) {
  const options = { cwd, env: { ...env, ...variables }, encoding: "utf8", timeout: 600_000 };
  const { error, status, stdout, stderr } = spawnSync(command, args, options);
  assert.ifError(error);
  return { status, output: stdout + stderr };
}

export function run(cwd, command, variables) {
  const { status, output } = attempt(cwd, command, variables);
  assert.equal(status, 0, output);
  return output;
}

const packed = new Map();

/** The packages of `make dist` or `make dist-all`. The other platforms' addons are stand-ins, which cannot load. */
export function distOf(target) {
  if (!packed.has(target)) {
    const [dist, others] = [emptyFolder(), emptyFolder()];
    for (const platform of target === "dist-all" ? PLATFORMS : []) {
      fs.writeFileSync(path.join(others, `dagstack_config.${platform}.node`), platform);
    }
    run(root, ["node", "bindings-node/scripts/pack.mjs", dist, others, build]);
    packed.set(target, dist);
  }
  return packed.get(target);
}

/** A copy of project/, in which the manual's install line has run. */
export function install(target, flags = "") {
  const project = emptyFolder(tools);
  fs.cpSync(new URL("project", import.meta.url), project, { recursive: true });
  fs.writeFileSync(path.join(project, "package.json"), '{ "private": true }');
  run(project, ["sh", "-c", `npm install "$DIST"/dagstack-config-*.tgz ${flags}`], { DIST: distOf(target) });
  return project;
}
