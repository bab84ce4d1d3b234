// Writes dist/, which the binary embeds. With --check it writes nothing, and fails if dist/ is stale.

import { build } from "esbuild";
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import process from "node:process";

const { outputFiles, metafile } = await build({
  entryPoints: { console: "src/main.tsx", style: "src/style.css" },
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome114", "firefox121", "safari17"],
  // The same API in a fraction of the size.
  alias: { react: "preact/compat" },
  legalComments: "none",
  metafile: true,
  write: false,
});

const files = new Map([
  ...outputFiles.map((file) => [basename(file.path), file.text]),
  ...readdirSync("public").map((name) => [name, read(`public/${name}`)]),
  ["licenses.txt", notices()],
]);

mkdirSync("dist", { recursive: true });
const isStale = (name) => !existsSync(`dist/${name}`) || read(`dist/${name}`) !== files.get(name);
const stale = [...new Set([...files.keys(), ...readdirSync("dist")])].filter(isStale);
if (!process.argv.includes("--check")) {
  // A file that is touched makes Cargo build the binary again.
  for (const name of stale) {
    if (files.has(name)) writeFileSync(`dist/${name}`, files.get(name));
    else rmSync(`dist/${name}`);
  }
} else if (stale.length > 0) {
  process.stderr.write(`server/console/dist is stale (${stale.join(", ")}): run 'make console-build' and commit it\n`);
  process.exitCode = 1;
}

function read(path) {
  return readFileSync(path, "utf8");
}

/** The licence of each package that has code in the bundle. */
function notices() {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.entries(output.inputs));
  const used = inputs.filter(([, input]) => input.bytesInOutput > 0).map(([path]) => path);
  const folders = new Set(used.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notice = (folder) => {
    const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const path = file ? `${folder}/${file}` : `notices/${name.replace("@", "").replace("/", "-")}.txt`;
    return `${name} ${version} (${license})\n\n${read(path).trim()}\n`;
  };
  return ["The console includes these packages.\n", ...[...folders].sort().map(notice)].join(`\n${"-".repeat(80)}\n`);
}
