// Finds the addon for this platform, wherever a package manager or a bundler has put this script, and opens it.
import { dirname, join, toNamespacedPath } from "node:path";

// scripts/build.mjs defines these two. Only the build for bundlers has a URL, and a bundler may take it away.
declare const PACKAGE_VERSION: string;
declare const SCRIPT_URL: string | undefined;

// eslint-disable-next-line @typescript-eslint/no-require-imports -- an import would have bundlers trace every path
const fs = require("node:fs") as typeof import("node:fs");

const PLATFORMS = "linux-x64-gnu linux-arm64-gnu linux-x64-musl linux-arm64-musl darwin-arm64 darwin-x64 win32-x64";
const SCRIPT_FOLDER = join("bindings-node", "build");

function isMusl(): boolean {
  // Deno is built only for glibc, and would ask for permission to look.
  if (process.versions.deno !== undefined) return false;
  try {
    // Most systems stop at the first question. One that has musl's loader may still run Node on glibc.
    const loader = `/lib/ld-musl-${process.arch === "x64" ? "x86_64" : "aarch64"}.so.1`;
    // musl's own file has several names, so the question is whether glibc is loaded.
    return fs.existsSync(loader) && !/\/libc(\.so\.6|-2\.\d+\.so)/.test(fs.readFileSync("/proc/self/maps", "utf8"));
  } catch {
    // A report needs neither /proc nor a permission, but takes milliseconds.
    return !("glibcVersionRuntime" in (process.report.getReport() as { header: object }).header);
  }
}

function thisPlatform(): string {
  const library = process.platform !== "linux" ? "" : isMusl() ? "-musl" : "-gnu";
  return `${process.platform}-${process.arch}${library}`;
}

/** The folders that this script may be in. A bundler keeps one of the two, and may make the other up. */
function scriptFolders(): string[] {
  const folders = typeof __dirname === "string" ? [__dirname] : [];
  if (SCRIPT_URL?.startsWith("file:")) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- kept off the start-up path
    folders.push(dirname((require("node:url") as typeof import("node:url")).fileURLToPath(SCRIPT_URL)));
  }
  return folders;
}

/** Where the addon may be, the likeliest first. */
function* placesOf(platform: string): Generator<string> {
  if (typeof __dirname === "string") {
    // Next.js reads these two expressions to learn which files its standalone output needs, so they are spelt out.
    yield join(`${__dirname}/dagstack_config.${platform}.node`);
    yield join(`${__dirname}/../../../config-${platform}/dagstack_config.${platform}.node`);
  }
  const file = `dagstack_config.${platform}.node`;
  for (const start of scriptFolders()) {
    yield join(start, file);
    for (let folder = start, below = ""; folder !== below; below = folder, folder = dirname(folder)) {
      const scope = join(folder, "node_modules", "@dagstack");
      yield join(scope, "config", SCRIPT_FOLDER, file);
      yield join(scope, `config-${platform}`, file);
    }
  }
}

function find(platform: string): string | undefined {
  for (const place of placesOf(platform)) if (exists(place)) return place;
  return undefined;
}

/** A folder that the runtime's permissions hide has no addon to offer. */
function exists(file: string): boolean {
  try {
    return fs.existsSync(file);
  } catch {
    return false;
  }
}

function whyMissing(platform: string): string {
  const platforms = PLATFORMS.split(" ");
  const fromGit = "install the package from its git URL, with Rust present";
  if (!platforms.includes(platform)) return `Addons are built for ${platforms.join(", ")}. Here, ${fromGit}.`;
  const install =
    `keep dagstack-node-addon-${platform}-${PACKAGE_VERSION}.tgz, which \`make dist-all\` builds, ` +
    `beside dagstack-config-${PACKAGE_VERSION}.tgz`;
  const others = platforms.filter((other) => find(other) !== undefined);
  if (others.length > 0) {
    return (
      `It was installed for ${others.join(" and ")}. Do not copy node_modules between platforms: ` +
      `${install}, and run \`npm ci\` here. Or ${fromGit}.`
    );
  }
  if (SCRIPT_URL === undefined && scriptFolders().some((folder) => folder.endsWith(SCRIPT_FOLDER))) {
    const deno = process.versions.deno === undefined ? "" : " Deno also needs --allow-read and --allow-ffi.";
    return (
      `The optional dependency @dagstack/config-${platform} is not installed: ` +
      `${install}, and install again without --omit=optional. With pnpm or Bun, add both files.${deno}`
    );
  }
  return (
    'A bundle cannot hold it. In Next.js, set serverExternalPackages: ["@dagstack/config"]. Otherwise, ' +
    `copy dagstack_config.${platform}.node from node_modules into the bundle's folder, or ship node_modules and ` +
    "leave the package out of the bundle, as esbuild does with --external:@dagstack/config."
  );
}

export function openAddon(): unknown {
  const platform = thisPlatform();
  const file = find(platform);
  if (file === undefined) throw new Error(`@dagstack/config has no addon for ${platform}. ${whyMissing(platform)}`);
  // The addon keeps this script's classes. `require` would share one addon among the copies of the script that
  // jest and Next.js run in one process, while `dlopen` gives each its own.
  const opened = { exports: {} as { VERSION?: string } };
  try {
    process.dlopen(opened, toNamespacedPath(file));
  } catch (cause) {
    throw new Error(`@dagstack/config cannot load its addon ${file}: ${(cause as Error).message}`, { cause });
  }
  if (opened.exports.VERSION !== PACKAGE_VERSION) {
    throw new Error(
      `@dagstack/config ${PACKAGE_VERSION} cannot use ${file}, which is of version ${String(opened.exports.VERSION)}. ` +
        "Install the package again, and rebuild any bundle that holds it.",
    );
  }
  return opened.exports;
}
