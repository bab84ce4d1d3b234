import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import type { Options } from "./test/rig";

const folders = process.env.PATH?.split(delimiter) ?? [];
const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
  folders.map((folder) => join(folder, name)),
);
const executablePath = (process.env.CHROMIUM ? [process.env.CHROMIUM] : onPath).find((path) => existsSync(path));
if (!executablePath) {
  console.error(
    "The console's tests need Chromium: install it (apt-get install chromium), or set CHROMIUM to its path.",
  );
  process.exit(1);
}

export default defineConfig<Options>({
  testDir: "test",
  forbidOnly: true,
  workers: 1,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: { actionTimeout: 30_000, launchOptions: { executablePath } },
  projects: [
    { name: "directory" },
    // The certificate is from an authority that the test makes. The reader checks it; the browser cannot be told of it.
    { name: "etcd", grep: /@deployed/, use: { deployment: "etcd", ignoreHTTPSErrors: true } },
  ],
});
