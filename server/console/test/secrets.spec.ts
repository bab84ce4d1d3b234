import { expect } from "@playwright/test";

import { button, field, link, recordReplies, save, test } from "./rig";

const ACCOUNTS = {
  type: "object",
  properties: {
    accounts: {
      type: "array",
      items: { type: "object", properties: { user: { type: "string" }, password: { type: "string" } } },
    },
  },
};
const [FIRST, SECOND] = [
  { user: "a", password: "first-pw" },
  { user: "b", password: "second-pw" },
];

test("a hidden secret survives a save without reaching the browser", async ({ page, server, open }) => {
  const replies = recordReplies(page);
  const before = server.file("database");
  await open("entries/database");
  await field(page, "Pool size").fill("30");
  await save(page);
  await link(page, "History").click();
  await expect(field(page, "Changes")).toContainText("pool_size: 30");
  expect(server.file("database")).toBe(before.replace("pool_size: 20", "pool_size: 30"));
  const received = await replies();
  expect(received).toContain("replica-1");
  expect(received).not.toContain("example-password");
});

test("a secret is shown when asked for, and can be replaced unseen", async ({ page, server, open }) => {
  await open("entries/database");
  await expect(field(page, "Password")).toHaveValue("");
  await button(page, "Show Password").click();
  await expect(field(page, "Password")).toHaveValue("example-password");
  await expect(field(page, "Unsaved changes")).toBeHidden();
  await button(page, "Hide Password").click();
  await expect(field(page, "Password")).toHaveValue("");
  await field(page, "Password").fill("another-one");
  expect((await save(page)).join()).toMatch(/^-.*MASKED at password.*\+.*MASKED and changed at password/);
  expect(await server.value("database")).toMatchObject({ password: "another-one" });
});

test("secrets move with their items, in the form and in YAML", async ({ page, server, open }) => {
  await server.register("logins", ACCOUNTS, JSON.stringify({ accounts: [FIRST, SECOND] }));
  await open("entries/logins");
  await button(page, "Move accounts 2 up").click();
  await save(page);
  expect(await server.value("logins")).toEqual({ accounts: [SECOND, FIRST] });
  await link(page, "YAML").click();
  await field(page, "Value as YAML").fill('accounts: [{user: a, password: "[MASKED at accounts[1].password]"}]');
  await save(page);
  expect(await server.value("logins")).toEqual({ accounts: [FIRST] });
});

test("a mask is never saved in place of a secret", async ({ page, server, open }) => {
  await server.register("broker", true, '{"address":"amqp://app:url-pw@old.example.com"}');
  await open("entries/broker/yaml");
  const yaml = field(page, "Value as YAML");
  await yaml.fill((await yaml.inputValue()).replace("old.", "new."));
  await button(page, "Review and save").click();
  await expect(page.getByRole("alert")).toContainText("cannot be edited in part");
  await expect(page.getByRole("dialog")).toBeHidden();
});

test("a merge leaves each item its own secret, though the list was reordered meanwhile", async ({
  page,
  server,
  open,
}) => {
  await server.register("logins", ACCOUNTS, JSON.stringify({ accounts: [FIRST, SECOND] }));
  await open("entries/logins");
  await field(page, "user").first().fill("c");
  server.set("logins", "accounts", JSON.stringify([SECOND, FIRST]));
  await button(page, "Review and merge").click();
  await page.getByRole("radio", { name: "Keep mine" }).check();
  await button(page, "Merge").click();
  await save(page);
  expect(await server.value("logins")).toEqual({ accounts: [{ ...FIRST, user: "c" }, SECOND] });
});

test("a secret that is typed into an empty field is hidden in the review and the merge", async ({
  page,
  server,
  open,
}) => {
  await server.register("logins", ACCOUNTS, JSON.stringify({ accounts: [{ user: "a" }] }));
  await open("entries/logins");
  await field(page, "password").fill("typed-pw");
  await button(page, "Review and save").click();
  await expect(field(page, "Changes")).toContainText("MASKED and changed at accounts[0].password");
  await expect(page.getByRole("dialog")).not.toContainText("typed-pw");
  server.set("logins", "accounts[0].user", "b");
  await button(page, "Save").click();
  await expect(page.getByRole("radio", { name: /Keep mine.*MASKED/ })).toBeVisible();
  await expect(page.getByRole("dialog")).not.toContainText("typed-pw");
});

test("unticking Show secrets hides them, though the server is down", async ({ page, server, open }) => {
  server.set("database", "password", "rotated");
  await open("entries/database/history");
  await field(page, "Show secrets").check();
  await expect(page.getByRole("main")).toContainText("example-password");
  await server.stop();
  await field(page, "Show secrets").uncheck();
  await expect(page.getByRole("main")).not.toContainText("example-password");
});

test("switching a variant brings back nothing of an item that was removed", async ({ page, server, open }) => {
  const variant = (kind: string, key: string) => ({
    type: "object",
    properties: { kind: { const: kind }, [key]: { type: "string" }, [`${kind}_password`]: { type: "string" } },
  });
  const schema = { properties: { sinks: { items: { oneOf: [variant("s3", "bucket"), variant("ftp", "host")] } } } };
  const ftp = { kind: "ftp", host: "files", ftp_password: "ftp-pw" };
  await server.register(
    "sinks",
    schema,
    JSON.stringify({ sinks: [{ kind: "s3", bucket: "old", s3_password: "s3-pw" }, ftp] }),
  );
  await open("entries/sinks");
  await button(page, "Remove sinks 1").click();
  await field(page, "Kind of sinks 1").selectOption("s3");
  await expect(field(page, "bucket")).toHaveValue("");
  await field(page, "Kind of sinks 1").selectOption("ftp");
  await expect(field(page, "host")).toHaveValue("files");
  await field(page, "Kind of sinks 1").selectOption("s3");
  await save(page);
  expect(await server.value("sinks")).toEqual({ sinks: [{ kind: "s3" }] });
});
