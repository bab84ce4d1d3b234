import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import { Config, ConfigError, InMemorySource } from "@dagstack/config";

export const configOf = (tree, options) => Config.loadFromSync([new InMemorySource(tree)], options);

/** Writes files into a folder that lasts as long as the test, and returns their paths. */
export function writeFiles(t, files) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "dagstack-node-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return Object.entries(files).map(([name, text]) => {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  });
}

export function failure(call) {
  try {
    call();
  } catch (error) {
    assert.ok(error instanceof ConfigError, error);
    return error;
  }
  assert.fail("expected a ConfigError");
}

/** Runs an ES module in a new process, which must end by itself and well. */
export function runModule(source, ...args) {
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8", timeout: 120_000 };
  const flags = ["--expose-gc", "--input-type=module", "--eval", source];
  const result = spawnSync(process.execPath, [...flags, ...args], options);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

/** Waits until `condition` holds. */
export async function until(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${condition}`);
    await setTimeout(5);
  }
}

/** Saves by rename, so that no watcher can see a part of the text. */
export function save(file, text) {
  fs.writeFileSync(`${file}.tmp`, text);
  fs.renameSync(`${file}.tmp`, file);
}

/** A logger that keeps its `messages`. */
export function recorder() {
  const messages = [];
  return { messages, warn: (message) => messages.push(message) };
}

/** The threads and the open descriptors of this process, on Linux. */
export const resources = () => ["task", "fd"].map((kind) => fs.readdirSync(`/proc/self/${kind}`).length);

/** Every way that a program might print `thing`. */
export const printed = (thing) => `${inspect(thing, { showHidden: true, depth: null })} ${JSON.stringify(thing)}`;

/**
 * Serves JSON on loopback from this event loop, so a client that blocked the loop would get no answer.
 * `reply(request)` gives `[status, body]`, or a promise of that. It keeps no process alive.
 */
export async function serve(reply) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    requests.push(request);
    const [status, body] = await reply(request);
    response.writeHead(status, { "Content-Type": "application/json", Connection: "close" }).end(JSON.stringify(body));
  });
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** A promise, with its `resolve`. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
