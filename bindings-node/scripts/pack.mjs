// Packs the built package into the folder given first, with the addons in the folders that follow.
// One addon goes inside the package. Of several, each becomes a package, and npm installs the one that fits.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const build = path.join("bindings-node", "build");
const [destination, ...addonFolders] = process.argv.slice(2).map((folder) => path.resolve(folder));
const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
const { name, version, license, engines } = manifest;
const stage = fs.mkdtempSync(path.join(os.tmpdir(), "dagstack-pack-"));
process.on("exit", () => fs.rmSync(stage, { recursive: true }));

const platformOf = (file) => /^dagstack_config\.(.+)\.node$/.exec(path.basename(file))?.[1];
const addonName = (platform) => `dagstack_config.${platform}.node`;

/** `files` maps a path in the package to the file or folder that goes there. */
function pack(tarball, description, files) {
  const folder = fs.mkdtempSync(path.join(stage, "package-"));
  for (const [to, from] of Object.entries(files)) {
    fs.cpSync(from, path.join(folder, to), { recursive: true, filter: (file) => file === from || !platformOf(file) });
  }
  fs.writeFileSync(path.join(folder, "package.json"), `${JSON.stringify(description, null, 2)}\n`);
  const options = { cwd: folder, encoding: "utf8", shell: process.platform === "win32" };
  const packed = execFileSync("npm", ["pack", "--silent", "--no-update-notifier"], options).trim();
  fs.copyFileSync(path.join(folder, packed), path.join(destination, tarball));
}

const fromRoot = (files) => Object.fromEntries(files.map((file) => [file, path.join(root, file)]));
const notices = fromRoot(["LICENSE", "LICENSE-THIRD-PARTY"]);

/** Gives the entry of `optionalDependencies` that names the new package. */
function packAddon([platform, addon]) {
  const [system, cpu, library] = platform.split("-");
  // `npm install dagstack-config-*.tgz` must not match it, as npm refuses a direct dependency for another platform.
  const tarball = `dagstack-node-addon-${platform}-${version}.tgz`;
  const description = {
    name: `${name}-${platform}`,
    version,
    description: `The addon of ${name} for ${platform}`,
    license,
    engines,
    os: [system],
    cpu: [cpu],
    libc: library && [library === "gnu" ? "glibc" : library],
    main: addonName(platform),
  };
  pack(tarball, description, { ...notices, [addonName(platform)]: addon });
  // npm looks for it beside the main tarball. A version would send npm to a registry, where the name is not ours.
  return [description.name, `file:${tarball}`];
}

const addons = new Map(
  addonFolders
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) => fs.readdirSync(folder).map((file) => path.join(folder, file)))
    .filter(platformOf)
    .map((file) => [platformOf(file), file]),
);
if (addons.size === 0) throw new Error(`there is no addon in ${addonFolders.join(" or ")}`);

const files = { ...notices, ...fromRoot(["README.md", ...manifest.files]) };
// Only an install from git builds anything.
const description = { ...manifest, scripts: undefined, devDependencies: undefined };
fs.mkdirSync(destination, { recursive: true });
if (addons.size > 1) description.optionalDependencies = Object.fromEntries([...addons].map(packAddon));
else for (const [platform, addon] of addons) files[path.join(build, addonName(platform))] = addon;
pack(`dagstack-config-${version}.tgz`, description, files);
