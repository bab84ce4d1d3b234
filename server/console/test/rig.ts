import { type Page, type Route, test as base, expect } from "@playwright/test";

import { type Deployment, Server } from "./server";

/** Marks a test that also runs on etcd behind nginx. */
export const DEPLOYED = { tag: "@deployed" };

export interface Options {
  deployment: Deployment;
}

declare global {
  interface Window {
    toasts: Set<string>;
  }
}

interface Fixtures {
  server: Server;
  /** Logs in by a link, and goes to a page. */
  open: (route: string, token?: string) => Promise<void>;
  /** Opens a page in a browser of bob's. */
  openAsBob: (route: string) => Promise<Page>;
}

export const test = base.extend<Options & Fixtures>({
  deployment: ["directory", { option: true }],

  server: async ({ deployment }, use) => {
    const server = new Server();
    try {
      await server.deploy(deployment);
      await use(server);
    } finally {
      await server.remove();
    }
  },

  page: async ({ page, server }, use) => {
    await watching(page, server, use);
  },

  open: async ({ page, server }, use) => {
    await use((route, token = server.token) => logIn(page, server, route, token));
  },

  openAsBob: async ({ browser, server, ignoreHTTPSErrors }, use) => {
    await watching(await browser.newPage({ ignoreHTTPSErrors }), server, (page) =>
      use(async (route) => {
        await logIn(page, server, route, server.run("token", "create", "bob"));
        return page;
      }),
    );
  },
});

/** Every test fails on a script error, a breach of the content security policy, or a request to another host. */
async function watching(page: Page, server: Server, use: (page: Page) => Promise<void>) {
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => {
    // Chromium itself logs each call that is refused or broken off, and may ask a stopped server for the tab's icon.
    const isFailedCall =
      message.text().startsWith("Failed to load resource") &&
      (message.location().url.includes("/v1/") || message.text().includes("net::ERR_CONNECTION"));
    if (["error", "warning"].includes(message.type()) && !isFailedCall) complaints.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(`${server.url}/`)) complaints.push(`a request to ${request.url()}`);
  });
  await page.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => console.error(`a breach of ${event.violatedDirective}`));
    window.toasts = new Set();
    const note = () => window.toasts.add(document.querySelector(".toasts")?.textContent ?? "");
    new MutationObserver(note).observe(document, { subtree: true, childList: true, characterData: true });
  });
  await use(page);
  await page.close();
  expect(complaints).toEqual([]);
}

async function logIn(page: Page, server: Server, route: string, token: string) {
  await page.goto(`${server.url}/#token=${token}`);
  await expect(page.getByRole("heading", { name: "Entries" })).toBeVisible();
  await page.goto(`${server.url}/#/${route}`);
}

/** Keeps the write that `act` starts from the server, as a hung one would, and gives it to the test to pass on or drop. */
export async function holdWrite(page: Page, act: () => Promise<void>): Promise<Route> {
  const writes: Route[] = [];
  // The route stays, because a request that starts while it is being removed can be lost.
  await page.route("**/v1/entries/*/value", (route) => (writes.push(route) > 1 ? route.continue() : undefined));
  await act();
  await expect.poll(() => writes.length).toBeGreaterThan(0);
  return writes[0] as Route;
}

/** The bodies of all replies from now on, joined. */
export function recordReplies(page: Page): () => Promise<string> {
  const bodies: Promise<string>[] = [];
  page.on("requestfinished", (request) => {
    // A body that is still being read when the page closes is lost.
    bodies.push(
      request
        .response()
        .then((reply) => reply?.text() ?? "")
        .catch(() => ""),
    );
  });
  return async () => (await Promise.all(bodies)).join();
}

/** Every toast so far, since one may come and go between two looks. */
export const toasts = (page: Page) => page.evaluate(() => [...window.toasts].join("\n"));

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
