// The packed package on each platform, in other runtimes, in jest and in bundles.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { buildSync } from "esbuild";
import { addonName, attempt, distOf, emptyFolder, host, install, root, run, tool } from "./support.mjs";

const projects = { dist: install("dist"), "dist-all": install("dist-all") };
const installed = (project) => fs.readdirSync(path.join(project, "node_modules/@dagstack"));
const serves = (folder, command) => assert.equal(run(folder, command), "served\n");

function fails(folder, command, ...parts) {
  const { status, output } = attempt(folder, command);
  assert.equal(status, 1, output);
  // The excerpt of the source that Node prints holds the same words.
  const message = /^Error: .*/m.exec(output)?.[0] ?? output;
  for (const part of parts) assert.ok(message.includes(part), `no '${part}' in: ${message}`);
}

/** A command that loads the package in a Node that takes itself for another platform's. */
function loadAs(platform, arch, hasMusl = false, runsOnMusl = hasMusl) {
  const script = `
    Object.defineProperties(process, { platform: { value: "${platform}" }, arch: { value: "${arch}" } });
    const { existsSync, readFileSync } = fs;
    fs.existsSync = (file) => (file.startsWith("/lib/ld-musl-") ? ${hasMusl} : existsSync(file));
    const maps = "${runsOnMusl ? "/usr/lib/x86_64-linux-musl/libc.so" : "/usr/lib/libc.so.6"}";
    fs.readFileSync = (file, ...rest) => (file === "/proc/self/maps" ? maps : readFileSync(file, ...rest));
    require("@dagstack/config");`;
  return ["node", "-e", script];
}

test("one addon goes inside the package, and of several npm installs the host's", () => {
  assert.equal(fs.readdirSync(distOf("dist")).length, 1);
  assert.deepEqual(installed(projects.dist), ["config"]);
  assert.ok(installed(projects["dist-all"]).includes(`config-${host}`));
  assert.ok(!installed(projects["dist-all"]).includes("config-win32-x64"));
  for (const project of Object.values(projects)) serves(project, ["node", "service.mjs"]);
});

test("a lock file from another platform installs this one's addon", () => {
  const project = install("dist-all", "--os=win32 --cpu=x64");
  assert.deepEqual(installed(project), ["config", "config-win32-x64"]);
  fails(project, ["node", "service.mjs"], `no addon for ${host}`, "installed for win32-x64", "npm ci");
  run(project, ["npm", "ci"]);
  serves(project, ["node", "service.mjs"]);
});

test("a missing addon is explained", () => {
  const project = install("dist-all", "--omit=optional");
  fails(project, ["node", "service.mjs"], `@dagstack/config-${host} is not installed`, "--omit=optional");
  fails(project, loadAs("freebsd", "x64"), "no addon for freebsd-x64", "git URL");
  fails(project, loadAs("linux", "arm64", true), "no addon for linux-arm64-musl");
  fails(project, loadAs("linux", "arm64", true, false), "no addon for linux-arm64-gnu");
  fails(projects.dist, loadAs("linux", "x64", true), "no addon for linux-x64-musl", `installed for ${host}`);
});

test("an addon that cannot load is named", () => {
  const project = install("dist-all", "--os=win32 --cpu=x64");
  fails(project, loadAs("win32", "x64"), "cannot load its addon", "config-win32-x64/dagstack_config.win32-x64.node");
});

test("Bun runs the service", () => {
  const bun = tool(`@oven/bun-${process.platform}-${process.arch.replace("arm64", "aarch64")}/bin/bun`);
  for (const project of Object.values(projects)) serves(project, [bun, "--no-install", "service.mjs"]);
});

test("Deno runs the service", () => {
  const deno = tool(`@deno/${host.replace("-gnu", "-glibc")}/deno`);
  const flags = ["--cached-only", "--no-prompt", "--allow-ffi", "--allow-read", "--allow-env", "--allow-write=."];
  for (const project of Object.values(projects)) serves(project, [deno, "run", ...flags, "service.mjs"]);
});

test("jest gets values of its own context, and exits", () => {
  const config = JSON.stringify({ testRegex: "test\\.cjs$", transform: {}, testTimeout: 120_000 });
  const flags = ["--config", config, "--runInBand", "--no-cache", "--no-watchman", "--detectOpenHandles"];
  const output = run(projects["dist-all"], ["node", tool("jest/bin/jest.js"), ...flags]);
  assert.doesNotMatch(output, /open handle/);
});

function bundle(project, outfile, options) {
  const settings = { absWorkingDir: project, entryPoints: ["service.mjs"], bundle: true, platform: "node" };
  assert.deepEqual(buildSync({ ...settings, outfile, ...options }).warnings, []);
  return ["node", outfile];
}

for (const [format, file] of Object.entries({ cjs: "bundle.cjs", esm: "bundle.mjs" })) {
  test(`esbuild's ${format} output finds the addon in node_modules`, () => {
    for (const project of Object.values(projects)) serves(project, bundle(project, `out/${file}`, { format }));
    serves(projects.dist, bundle(projects.dist, `out/${file}`, { format, external: ["@dagstack/config"] }));
  });

  test(`esbuild's ${format} output by itself asks for the addon, and runs beside it`, () => {
    const folder = emptyFolder();
    const command = bundle(projects.dist, path.join(folder, file), { format, minify: true });
    fails(folder, command, `copy ${addonName}`, "--external:@dagstack/config");
    fs.copyFileSync(path.join(root, "bindings-node/build", addonName), path.join(folder, addonName));
    serves(folder, command);
  });

  test(`esbuild's ${format} output asks for the condition that was dropped`, () => {
    fails(projects.dist, bundle(projects.dist, `out/${file}`, { format, conditions: [] }), "--conditions=module");
  });
}

test("a bundle refuses the addon of another version", () => {
  const [project, file] = [projects.dist, path.join(projects.dist, "out/old.cjs")];
  const { version } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
  const command = bundle(project, file, { format: "cjs" });
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replaceAll(`"${version}"`, '"0.0.1"'));
  fails(project, command, "0.0.1 cannot use", `of version ${version}`);
});
