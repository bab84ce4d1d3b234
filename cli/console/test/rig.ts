import { type Page, test as base, expect } from "@playwright/test";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const ROOT = resolve(import.meta.dirname, "../../..");
const PROGRAM = process.env.CLI ?? join(ROOT, "target/release/dagstack-config");
const ENVIRONMENT = { PATH: process.env.PATH };

/** The real server, on a fresh copy of the sample store. */
export class Server {
  url = "";
  token = "";
  readonly folder = mkdtempSync(join(tmpdir(), "console-"));
  readonly store = join(this.folder, "store");
  private process?: ChildProcess;

  constructor() {
    execFileSync(join(ROOT, "examples/store/create.sh"), [this.store, PROGRAM], { env: ENVIRONMENT });
  }

  async start() {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(PROGRAM, ["serve", "--json", "--store", this.store, "--listen", listen], {
      env: ENVIRONMENT,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.process = child;
    let output = "";
    for await (const line of createInterface(child.stdout)) {
      output += line;
      if (line.endsWith("}")) break;
    }
    const started = JSON.parse(output) as { url: string; token: string | null };
    [this.url, this.token] = [started.url, started.token ?? this.token];
  }

  async stop() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  run(...words: string[]) {
    return execFileSync(PROGRAM, [...words, "--store", this.store], { env: ENVIRONMENT, encoding: "utf8" }).trim();
  }

  set(id: string, path: string, value: string) {
    this.run("store", "set", id, "--path", path, value);
  }

  file(id: string) {
    return readFileSync(join(this.store, `${id}.yaml`), "utf8");
  }

  /** `value` is JSON text, so that JavaScript changes nothing in it. */
  async register(id: string, schema: unknown, value: string, labels = {}) {
    const rest = JSON.stringify({ schema, name: id, ...labels }).slice(1);
    await this.call(`entries/${id}`, { method: "PUT", body: `{"initial_value":${value},${rest}` });
  }

  /** The stored value, as JSON text. */
  async text(id: string) {
    const entry = await this.call(`entries/${id}`);
    return entry.slice(entry.search(/"updated_by":"[^"]*","value":/)).replace(/^.*?"value":(.*)}$/s, "$1");
  }

  async value(id: string): Promise<unknown> {
    return JSON.parse(await this.text(id));
  }

  private async call(path: string, request: RequestInit = {}) {
    const response = await fetch(`${this.url}/v1/${path}`, {
      ...request,
      headers: { authorization: `Bearer ${this.token}` },
    });
    const text = await response.text();
    expect(response.status, text).toBe(200);
    return text;
  }
}

interface Fixtures {
  server: Server;
  /** Logs in by a link, and goes to a page. */
  open: (route: string, token?: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = new Server();
    await server.start();
    await use(server);
    await server.stop();
    rmSync(server.folder, { recursive: true });
  },

  // Every test fails on a script error, a breach of the content security policy, or a request to another host.
  page: async ({ page, server }, use) => {
    const complaints: string[] = [];
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("console", (message) => {
      // Chromium itself logs each call that is refused or broken off.
      const isFailedCall =
        message.text().startsWith("Failed to load resource") && message.location().url.includes("/v1/");
      if (["error", "warning"].includes(message.type()) && !isFailedCall) complaints.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(`${server.url}/`)) complaints.push(`a request to ${request.url()}`);
    });
    await page.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) => console.error(`a breach of ${event.violatedDirective}`));
    });
    await use(page);
    await page.close();
    expect(complaints).toEqual([]);
  },

  open: async ({ page, server }, use) => {
    await use(async (route, token = server.token) => {
      await page.goto(`${server.url}/#token=${token}`);
      await expect(page.getByRole("heading", { name: "Entries" })).toBeVisible();
      await page.goto(`${server.url}/#/${route}`);
    });
  },
});

export const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });

/** Gives the lines that the review showed as changed. */
export async function save(page: Page) {
  await button(page, "Review and save").click();
  await expect(button(page, "Save")).toBeEnabled();
  const lines = await page.getByRole("dialog").locator("ins, del").allTextContents();
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(field(page, "Unsaved changes")).toBeHidden();
  return lines;
}
