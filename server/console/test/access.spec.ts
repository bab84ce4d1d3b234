import { expect } from "@playwright/test";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { button, field, link, save, test, toasts } from "./rig";

test("the link logs in, leaves the address, and lasts until logging out", async ({ page, server }) => {
  await page.goto(`${server.url}/#token=${server.token}`);
  await expect(page.getByRole("main").getByRole("link")).toHaveCount(4);
  expect(page.url()).toBe(`${server.url}/`);
  await page.reload();
  await button(page, "Log out").click();
  await page.reload();
  await expect(button(page, "Log in")).toBeVisible();
});

test("a wrong token is refused, and a right one accepted", async ({ page, server }) => {
  await page.goto(server.url);
  await field(page, "Token or login link").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("not valid");
  await field(page, "Token or login link").fill(server.token);
  await page.keyboard.press("Enter");
  await expect(link(page, "Database")).toBeVisible();
});

test("an edit outlasts a token that is replaced, and is shown to no other", async ({ page, server, open }) => {
  const logIn = async (token: string) => {
    await field(page, "Token or login link").fill(token);
    await button(page, "Log in").click();
    await expect(button(page, "Log out")).toBeVisible();
  };
  await open("entries/database", server.run("token", "create", "ada"));
  await field(page, "User").fill("billing");
  await field(page, "Password").fill("typed-pw");
  server.run("token", "revoke", "ada");
  await logIn(server.run("token", "create", "ada", "--id", "http"));
  await expect(page.getByRole("alert")).toContainText("no entry 'database'");
  await expect(link(page, "Database unsaved")).toBeHidden();
  server.run("token", "revoke", "ada");
  await logIn(server.run("token", "create", "bob"));
  await expect(field(page, "User")).toHaveValue("orders");
  await expect(field(page, "Password")).toHaveValue("");

  await page.goto(`${server.url}/#token=${server.run("token", "create", "ada")}`);
  await expect(field(page, "User")).toHaveValue("billing");
  await save(page);
  expect(await server.value("database")).toMatchObject({ user: "billing", password: "typed-pw" });
});

test("a bad link leaves a tab logged in, and no text is blamed on the server", async ({ page, server, open }) => {
  await open("entries/database");
  await field(page, "User").fill("billing");
  await page.goto(`${server.url}/#token=wrong`);
  await expect.poll(() => toasts(page)).toContain("That link did not log in");
  await expect(field(page, "User")).toHaveValue("billing");
  await field(page, "User").fill("orders");
  await page.goto(`${server.url}/?again#token=wrong`);
  await button(page, "Log out").click();
  await field(page, "Token or login link").fill("dsc_…");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("not valid");
});

test("a read-only token is offered no change, and sees only its entries", async ({ page, server, open }) => {
  await open("entries/http", server.run("token", "create", "viewer", "--read-only", "--id", "http,flags"));
  await expect(field(page, "Port")).not.toBeEditable();
  await expect(field(page, "Log level")).toBeDisabled();
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  await expect(page.getByRole("navigation", { name: "Entries" }).getByRole("link")).toHaveText([
    "Feature flags",
    "HTTP server",
  ]);
  await link(page, "YAML").click();
  await expect(field(page, "Value as YAML")).not.toBeEditable();
  await link(page, "History").click();
  await expect(page.getByRole("button", { name: /^Revision 1/ })).toBeVisible();
  await expect(page.getByRole("button", { name: /^Roll back/ })).toHaveCount(0);
  await link(page, "Flags").click();
  await expect(field(page, "Percentage").first()).toBeDisabled();
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
});

test("another origin's page can neither use the login nor frame the console", async ({
  page,
  context,
  server,
  open,
}) => {
  await open("entries/http");
  await expect(field(page, "Port")).toBeVisible();
  server.set("http", "log_level", "error");
  const before = server.file("http");
  // Another port of the same host: it would share any cookie.
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<p>Elsewhere</p>"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  const other = await context.newPage();
  await other.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}/`);
  site.close();

  const outcomes = await other.evaluate(async (url) => {
    const attempt = (path: string, request: RequestInit) =>
      fetch(`${url}/v1/${path}`, { credentials: "include", ...request }).then(
        ({ type }) => type,
        () => "blocked",
      );
    return [
      await attempt("entries/http", {}),
      await attempt("entries/http/value", { method: "PUT", body: '{"value":{"port":1}}' }),
      await attempt("entries/http/rollback", { method: "POST", mode: "no-cors", body: '{"revision":1}' }),
    ];
  }, server.url);
  expect(outcomes).toEqual(["blocked", "blocked", "blocked"]);
  expect(await context.cookies()).toEqual([]);
  expect(server.file("http")).toBe(before);

  const refusal = other.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
  await other.setContent(`<iframe src="${server.url}/"></iframe>`);
  await refusal;
});

test("markup in stored text is shown as text", async ({ page, server, open }) => {
  const markup = "<script>window.ran=1</script><img src=x onerror=window.ran=1> [a](javascript:1)";
  const schema = {
    properties: {
      note: { title: `T ${markup}`, description: `D ${markup}`, type: "string" },
      pick: { enum: [markup] },
    },
  };
  await server.register("markup", schema, JSON.stringify({ note: markup, [`K ${markup}`]: 1 }), {
    name: `N ${markup}`,
    description: `E ${markup}`,
  });
  server.set("flags", "legacy_export.description", JSON.stringify(markup));
  const main = page.getByRole("main");
  const expectText = async (text: string) => {
    await expect(main).toContainText(text);
    await expect(main.locator("script, img, [href^=javascript]")).toHaveCount(0);
  };
  await open("");
  await expectText(`E ${markup}`);
  await link(page, `N ${markup}`).click();
  await expect(field(page, `T ${markup}`)).toHaveValue(markup);
  for (const letter of "NETDK") await expectText(`${letter} ${markup}`);
  await link(page, "History").click();
  await expect(field(page, "Changes")).toContainText(markup);
  await expectText(markup);
  await link(page, "Flags").click();
  await expect(field(page, "legacy_export")).toContainText(markup);
  await expectText(markup);
  expect(await page.evaluate(() => "ran" in window)).toBe(false);
});
