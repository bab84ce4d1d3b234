// Builds everything that the package ships into bindings-node/build.
// The first argument names the Cargo profile, and any others go to rustc.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const require = createRequire(import.meta.url);
const binding = fileURLToPath(new URL("..", import.meta.url));
const output = path.join(binding, "build");
const [profile = "release", ...rustcFlags] = process.argv.slice(2);

/** esbuild calls a class that refers to itself `_Name`. Its `keepNames` would cost a call for every closure. */
const RESTORE_CLASS_NAMES = `for (const [value, item] of Object.entries(module.exports))
  if (item.name === "_" + value) Object.defineProperty(item, "name", { value });`;

/** An ES module has no `require`, and webpack rewrites each `createRequire` that it can see. */
const REQUIRE_BUILT_IN = `import NodeModule from "node:module";
const requireBuiltIn = (name) => Reflect.get(NodeModule, "createRequire")(process.execPath)(name);`;

const WRONGLY_BUNDLED =
  "@dagstack/config was bundled without the export condition 'module'. Add it to the bundler's conditions, " +
  "as in --conditions=module, or leave the package out of the bundle, as in --external:@dagstack/config.";

function run(command, args) {
  const result = spawnSync(command, args, {
    cwd: binding,
    encoding: "utf8",
    maxBuffer: Infinity,
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (result.error?.code === "ENOENT") {
    console.error(`Building @dagstack/config needs ${command}: install Rust from https://rustup.rs`);
    process.exit(1);
  }
  if (result.status !== 0) {
    console.error(result.error ?? (command === "cargo" ? "cargo failed" : result.stdout));
    process.exit(1);
  }
  return result.stdout;
}

/** Returns the library's path as Cargo reports it, wherever the target folder is. */
function compileAddon() {
  const format = "--message-format=json-render-diagnostics";
  return run("cargo", ["rustc", "--profile", profile, "--package", "dagstack-config-node", format, "--", ...rustcFlags])
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter((message) => message.target?.name === "dagstack_config_node")
    .flatMap((message) => message.filenames)
    .find((file) => /\.(so|dylib|dll)$/.test(file));
}

/** As js/addon-file.ts names it. */
function hostPlatform() {
  const hasGlibc = () => "glibcVersionRuntime" in process.report.getReport().header;
  return `${process.platform}-${process.arch}${process.platform !== "linux" ? "" : hasGlibc() ? "-gnu" : "-musl"}`;
}

function bundle(entry, external = []) {
  const PACKAGE_VERSION = JSON.stringify(require("../../package.json").version);
  const common = {
    absWorkingDir: binding,
    entryPoints: [`js/${entry}.ts`],
    bundle: true,
    platform: "node",
    target: "node20",
    external,
  };
  buildSync({
    ...common,
    outfile: path.join(output, `${entry}.js`),
    define: { PACKAGE_VERSION, SCRIPT_URL: "undefined" },
    // Less text is less to scan at import. Short lines keep the excerpt under an uncaught error readable.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 120,
    footer: { js: RESTORE_CLASS_NAMES },
  });
  // Bundlers ask for the condition `module`, and get this for both `import` and `require`.
  buildSync({
    ...common,
    outfile: path.join(output, `${entry}.module.mjs`),
    format: "esm",
    define: { PACKAGE_VERSION, SCRIPT_URL: "import.meta.url", require: "requireBuiltIn" },
    banner: { js: REQUIRE_BUILT_IN },
  });
  // `import` goes through `require`, so a process has one copy of each class.
  const names = Object.keys(require(path.join(output, `${entry}.js`))).join(", ");
  const lines = [
    'import { createRequire } from "node:module";',
    `if (!import.meta.url?.includes("/bindings-node/build/")) throw new Error(${JSON.stringify(WRONGLY_BUNDLED)});`,
    `export const { ${names} } = createRequire(import.meta.url)("./${entry}.js");`,
  ];
  fs.writeFileSync(path.join(output, `${entry}.mjs`), `${lines.join("\n")}\n`);
  fs.writeFileSync(path.join(output, `${entry}.d.mts`), `export * from "./${entry}.js";\n`);
}

const library = compileAddon();
fs.rmSync(output, { recursive: true, force: true });
fs.mkdirSync(output);
fs.copyFileSync(library, path.join(output, `dagstack_config.${hostPlatform()}.node`));
bundle("index");
bundle("openfeature", ["./index.js", "@openfeature/server-sdk"]);
run(process.execPath, [require.resolve("typescript/bin/tsc"), "--emitDeclarationOnly"]);
