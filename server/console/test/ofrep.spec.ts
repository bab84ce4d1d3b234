import { expect } from "@playwright/test";
import { buildSync } from "esbuild";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";

import { test } from "./rig";

const FLAGS = {
  checkout: { allow: ["ada"] },
  layout: {
    variants: { classic: "classic", wizard: "wizard" },
    default: "classic",
    rules: [{ when: { plan: "enterprise" }, serve: "wizard" }],
  },
  page_size: { variants: { small: 20 }, default: "small" },
  limits: { variants: { low: { rate: 5 } }, default: "low" },
};

test("OpenFeature's provider for the web follows the flags from a named origin alone", async ({ context, server }) => {
  const { outputFiles } = buildSync({
    entryPoints: [join(import.meta.dirname, "ofrep-page.ts")],
    bundle: true,
    write: false,
  });
  const sites = [0, 1].map(() => createServer((_, reply) => reply.end("A shop")).listen(0, "127.0.0.1"));
  try {
    await Promise.all(sites.map((site) => once(site, "listening")));
    const [named = "", other = ""] = sites.map((site) => `http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    await server.register("flags", true, JSON.stringify(FLAGS));
    await server.stop();
    await server.start("--allow-origin", named);
    const login = [server.url, server.run("token", "create", "shop", "--evaluate-only")] as const;
    const page = await context.newPage();
    const visit = async (origin: string) => {
      await page.goto(origin);
      await page.addScriptTag({ content: outputFiles[0]?.text });
      await page.evaluate((login) => window.shop.start(...login, { targetingKey: "ada", plan: "enterprise" }), login);
    };
    const answers = () => page.evaluate(() => window.shop.answers());

    await expect(visit(other)).rejects.toThrow("The OFREP request failed");
    await visit(named);
    expect(await answers()).toEqual([
      [true, "TARGETING_MATCH"],
      ["wizard", "TARGETING_MATCH"],
      [20, "STATIC"],
      [{ rate: 5 }, "STATIC"],
      [true, "FLAG_NOT_FOUND"],
    ]);
    await page.waitForResponse((response) => response.status() === 304);

    server.run("flags", "kill", "layout");
    await expect.poll(answers).toContainEqual(["classic", "DISABLED"]);
    await page.evaluate(() => window.shop.become({ targetingKey: "bob" }));
    await expect.poll(async () => (await answers())[0]).toEqual([false, "STATIC"]);

    // Not even a token with every right lets that page read an entry.
    const read = page.evaluate(
      ([url, token]) => fetch(`${url}/v1/entries/flags`, { headers: { authorization: `Bearer ${token}` } }),
      [server.url, server.token] as const,
    );
    await expect(read).rejects.toThrow("Failed to fetch");
  } finally {
    for (const site of sites) site.close().closeAllConnections();
  }
});
