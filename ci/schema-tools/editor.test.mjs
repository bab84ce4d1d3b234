// Gives what `schema editor` writes to the language server that editors use, and types into a file.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import rpc from "vscode-jsonrpc/node.js";

const SCHEMA = {
  type: "object",
  required: ["name", "database"],
  properties: {
    name: { type: "string", minLength: 3, description: "Shown in logs." },
    mode: { enum: ["dev", "prod"], default: "dev" },
    debug: { type: "boolean" },
    max_body: { type: "integer", format: "byte-size" },
    database: { $ref: "#/$defs/Database" },
    replicas: { type: "array", items: { $ref: "#/$defs/Database" } },
  },
  $defs: {
    Database: {
      type: "object",
      required: ["host", "port"],
      properties: {
        host: { type: "string" },
        port: { type: "integer", maximum: 65535 },
        timeout: { type: "string", format: "duration", default: "PT30S" },
        fallback: { anyOf: [{ $ref: "#/$defs/Database" }, { type: "null" }] },
      },
    },
  },
};

// The server fetches nothing with these, and sends telemetry only to its client, which drops it.
const SETTINGS = {
  yaml: {
    ...{ validate: true, completion: true, hover: true },
    ...{ schemaStore: { enable: false }, kubernetesCRDStore: { enable: false } },
  },
};

const folder = mkdtempSync(join(tmpdir(), "editor-"));
const waiting = new Map();
let server, connection;

before(async () => {
  writeFileSync(join(folder, "schema.json"), JSON.stringify(SCHEMA));
  for (const [name, ...options] of [["editor.json"], ["strict.json", "--strict"]]) {
    const written = execFileSync(process.env.CLI, ["schema", "editor", "schema.json", ...options], { cwd: folder });
    writeFileSync(join(folder, name), written);
  }
  const program = fileURLToPath(new URL("node_modules/yaml-language-server/bin/yaml-language-server", import.meta.url));
  const env = { REDHAT_TELEMETRY: "false" };
  server = spawn(process.execPath, [program, "--stdio"], { env, stdio: ["pipe", "pipe", "inherit"] });
  connection = rpc.createMessageConnection(server.stdout, server.stdin);
  connection.onNotification("textDocument/publishDiagnostics", ({ uri, diagnostics }) =>
    waiting.get(uri)?.(diagnostics),
  );
  const configured = new Promise((resolve) => {
    connection.onRequest("workspace/configuration", ({ items }) => {
      resolve();
      return items.map(({ section }) => SETTINGS[section] ?? {});
    });
  });
  connection.listen();
  const capabilities = { workspace: { configuration: true } };
  await connection.sendRequest("initialize", { processId: process.pid, rootUri: null, capabilities });
  await connection.sendNotification("initialized", {});
  await configured;
});

after(() => {
  connection?.dispose();
  server?.kill();
  rmSync(folder, { recursive: true });
});

/** Opens a new file, and gives its errors and the position of its end. */
async function open(body, schema = "editor.json") {
  const uri = pathToFileURL(join(folder, `${waiting.size}.yaml`)).href;
  const text = `# yaml-language-server: $schema=${schema}\n${body}`;
  const published = new Promise((resolve) => waiting.set(uri, resolve));
  const textDocument = { uri, languageId: "yaml", version: 1, text };
  await connection.sendNotification("textDocument/didOpen", { textDocument });
  const errors = (await published).map(({ range, message }) => `${range.start.line}: ${message}`);
  const lines = text.split("\n");
  return { errors, textDocument: { uri }, position: { line: lines.length - 1, character: lines.at(-1).length } };
}

async function completions(body) {
  const { textDocument, position } = await open(body);
  const { items } = await connection.sendRequest("textDocument/completion", { textDocument, position });
  return items.map(({ label }) => label).sort();
}

const patience = { timeout: 300_000 };

test("a layer may leave keys out, and any value may be a reference", patience, async () => {
  const layers = [
    "database:\n  port: ${DB_PORT:-5432}\n  timeout: ${WAIT}s\n  host: null\n",
    "mode: ${MODE}\ndebug: ${DEBUG:-no}\nmax_body: ${LIMIT}\ndatabase: ${secret:vault:db}\nreplicas: ${REPLICAS}\n",
    'debug: "yes"\nmax_body: 1.5GB\nreplicas:\n  - port: "5432"\n    fallback: {timeout: 1h30m}\nunknown: 1\n',
  ];
  for (const layer of layers) assert.deepEqual((await open(layer)).errors, []);
});

test("a wrong value is marked on its line", patience, async () => {
  const cases = [
    ["database:\n  port: many\n", /^2: Expected integer \(at most 65535\), or a \$\{…\} reference/],
    ["database:\n  port: 70000\n", /^2: .*65535/],
    ["database:\n  fallback:\n    timeout: soon\n", /^3: Expected duration/],
    ["database:\n  timeout: 30\n", /^2: /],
    ["mode: staging\n", /^1: .*"dev".*"prod"/],
    ["max_body: 10M\n", /^1: Expected byte size/],
    ["replicas:\n  - host: [a]\n", /^2: /],
  ];
  for (const [layer, expected] of cases) assert.match((await open(layer)).errors.join("\n"), expected);
});

test("--strict marks a misspelt key", patience, async () => {
  assert.match((await open("database:\n  prot: 1\n", "strict.json")).errors.join("\n"), /^2: .*prot/);
});

test("keys and values are completed", patience, async () => {
  assert.deepEqual(await completions("database:\n  host: db\n  "), ["fallback", "port", "timeout"]);
  assert.deepEqual(await completions("mode: "), ["dev", "prod"]);
  assert.deepEqual(await completions("database:\n  timeout: "), ["30s"]);
});

test("a key's description is shown", patience, async () => {
  const { textDocument } = await open("name: shop\n");
  const hover = await connection.sendRequest("textDocument/hover", { textDocument, position: { line: 1, character: 1 } });
  assert.match(hover.contents.value, /Shown in logs/);
});
