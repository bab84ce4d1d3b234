// The packed package in Next.js's standalone output.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { emptyFolder, env, install, root, run, tool } from "./support.mjs";

/** Moves the output to where nothing of the project that built it can be found. */
function buildStandalone({ bundler, target, isExternal }) {
  const project = install(target);
  const command = ["node", tool("next/dist/bin/next"), "build", `--${bundler}`];
  assert.doesNotMatch(run(project, command, { EXTERNAL: isExternal ? "yes" : "" }), /(with|encountered \d+) warning/i);
  const folder = emptyFolder();
  fs.cpSync(path.join(project, ".next/standalone"), folder, { recursive: true, verbatimSymlinks: true });
  fs.rmSync(project, { recursive: true });
  return path.join(folder, path.basename(project));
}

/** Gives the route's answer, and a function that waits for the server to print a pattern. */
async function askServer(t, cwd) {
  const args = ["--require", path.join(root, "bindings-node/test/hosts/any-port.cjs"), "server.js"];
  const server = spawn("node", args, { cwd, env: { ...env, HOSTNAME: "127.0.0.1" } });
  const closed = once(server, "close");
  t.after(() => (server.kill("SIGKILL"), closed));
  let output = "";
  let wake;
  for (const stream of [server.stdout, server.stderr]) {
    stream.on("data", (chunk) => ((output += chunk), wake?.(true)));
  }
  async function printed(pattern) {
    while (!pattern.test(output)) {
      const more = new Promise((resolve) => (wake = resolve));
      assert.ok(await Promise.race([more, closed.then(() => pattern.test(output))]), output);
    }
    return pattern.exec(output)[0];
  }
  const url = await printed(/http:\/\/127\.0\.0\.1:\d+(?=\s)/);
  return { answer: await (await fetch(`${url}/settings`)).text(), printed };
}

const BUILDS = [
  { bundler: "turbopack", target: "dist-all", isExternal: false },
  { bundler: "webpack", target: "dist-all", isExternal: true },
];
// Each build takes seconds, so these run only on request.
const MORE_BUILDS = [
  { bundler: "turbopack", target: "dist", isExternal: false },
  { bundler: "turbopack", target: "dist-all", isExternal: true },
  { bundler: "webpack", target: "dist", isExternal: true },
  { bundler: "webpack", target: "dist", isExternal: false },
];

for (const build of process.env.NEXT_BUILDS === "all" ? [...BUILDS, ...MORE_BUILDS] : BUILDS) {
  const { bundler, target, isExternal } = build;
  // With webpack, Next.js copies no file that a bundled dependency reads.
  const asks = bundler === "webpack" && !isExternal;
  const name = `${bundler}, ${target}, ${isExternal ? "external" : "bundled"}: ${asks ? "names the setting" : "runs"}`;
  test(name, { timeout: 900_000 }, async (t) => {
    const { answer, printed } = await askServer(t, buildStandalone(build));
    if (asks) await printed(/Error: .*serverExternalPackages: \["@dagstack\/config"\]/);
    else assert.equal(answer, "9000");
  });
}
