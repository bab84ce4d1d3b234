import { expect } from "@playwright/test";
import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { DEPLOYED, button, holdWrite, field, link, save, test } from "./rig";

test("an idle page follows the store, across a restart of the server", async ({ page, server, open }) => {
  await open("entries/database");
  await expect(field(page, "Pool size")).toHaveValue("20");
  server.set("database", "pool_size", "21");
  await expect(field(page, "Pool size")).toHaveValue("21");
  await server.stop();
  await expect(field(page, "Alerts")).toContainText("out of reach");
  server.set("database", "pool_size", "22");
  await server.start();
  await expect(field(page, "Pool size")).toHaveValue("22");
  await expect(page.getByRole("alert")).toHaveCount(0);
  writeFileSync(join(server.store, "extra.yaml"), "id: extra\nname: Extra\ndescription: ''\nvalue: {size: 1}\n");
  await link(page, "Extra").click();
  await expect(page.getByText("has no schema")).toBeVisible();
  await expect(field(page, "size")).not.toBeEditable();
});

test("a concurrent edit leaves the typing alone, and is merged", DEPLOYED, async ({ page, server, open }) => {
  await open("entries/database");
  await field(page, "Pool size").fill("30");
  await field(page, "User").fill("bill");
  server.set("database", "pool_size", "40");
  server.set("database", "password", "rotated");
  server.set("database", "host", "db2.example.com");
  await expect(page.getByRole("alert")).toContainText("while you were editing");
  await page.keyboard.type("ing");
  await expect(field(page, "User")).toHaveValue("billing");
  await button(page, "Review and merge").click();
  await expect(field(page, "Changes")).toContainText("+ host: db2.example.com");
  await expect(button(page, "Merge")).toBeDisabled();
  await page.getByRole("radio", { name: "Take theirs 40" }).check();
  await button(page, "Merge").click();
  expect(await save(page)).toEqual(["- user: orders", "+ user: billing"]);
  expect(await server.value("database")).toMatchObject({
    host: "db2.example.com",
    user: "billing",
    password: "rotated",
    pool_size: 40,
  });
});

test("a save that is overtaken during its review overwrites nothing", DEPLOYED, async ({ page, server, open }) => {
  await open("entries/http/yaml");
  const yaml = field(page, "Value as YAML");
  await yaml.fill((await yaml.inputValue()).replace("burst: 200", "burst: 1"));
  await button(page, "Review and save").click();
  await expect(button(page, "Save")).toBeEnabled();
  server.set("http", "log_level", "error");
  await button(page, "Save").click();
  await button(page, "Merge").click();
  await expect(yaml).toHaveValue(/log_level: error.*burst: 1\n/s);
  await save(page);
  expect(await server.value("http")).toMatchObject({ log_level: "error", rate_limit: { burst: 1 } });
});

test("an edit outlasts a visit to another entry, and its entry's deletion", async ({ page, server, open }) => {
  await open("entries/database");
  await field(page, "User").fill("billing");
  await link(page, "Uploads").click();
  server.run("store", "delete", "database");
  await link(page, "Database unsaved").click();
  await expect(page.getByRole("alert")).toContainText("has been deleted");
  await expect(field(page, "User")).toHaveValue("billing");
});

test("a rollback shows its diff, and restores secrets too", async ({ page, server, open }) => {
  const before = await server.text("database");
  server.set("database", "password", "rotated");
  server.set("database", "pool_size", "99");
  await open("entries/database/history");
  await button(page, "Roll back to revision 1").click();
  await expect(page.getByRole("dialog").locator("ins, del")).toHaveText([
    '- password: "[MASKED at password]"',
    "- pool_size: 99",
    '+ password: "[MASKED and changed at password]"',
    "+ pool_size: 20",
  ]);
  await button(page, "Roll back").click();
  await expect(page.getByRole("listitem").first()).toContainText("Rolled back by admin");
  expect(await server.text("database")).toBe(before);
  await expect(page.getByRole("main")).not.toContainText("rotated");
  await field(page, "Show secrets").check();
  await expect(field(page, "Changes").first()).toContainText("- password: rotated");
});

test("a save reaches a running reader", DEPLOYED, async ({ page, server, open }) => {
  await server.register("tuning", { properties: { size: { type: "integer" } } }, '{"size":1}');
  const reader = await server.reader("tuning");
  expect(await reader({ path: "tuning.size" })).toBe(1);
  await open("entries/tuning");
  await field(page, "size").fill("2");
  await save(page);
  await expect.poll(() => reader({ path: "tuning.size" })).toBe(2);
});

test("a slow save cannot be cancelled, and one with no answer says so", async ({ page, server, open }) => {
  await open("entries/database");
  await field(page, "Pool size").fill("30");
  await button(page, "Review and save").click();
  const write = await holdWrite(page, () => button(page, "Save").click());
  await expect(button(page, "Saving…")).toBeDisabled();
  await expect(button(page, "Cancel")).toBeHidden();
  await page.keyboard.press("Escape");
  await expect(button(page, "Saving…")).toBeVisible();
  await write.abort();
  await expect(page.getByRole("alert")).toContainText("may or may not have been saved");
  await button(page, "Save").click();
  await expect(page.getByRole("main")).toBeFocused();
  expect(await server.value("database")).toMatchObject({ pool_size: 30 });
});

test("a rollback that is overtaken asks again", DEPLOYED, async ({ page, server, open, openAsBob }) => {
  server.set("database", "pool_size", "99");
  await open("entries/database/history");
  await button(page, "Roll back to revision 1").click();
  await expect(button(page, "Roll back")).toBeEnabled();
  const bob = await openAsBob("entries/database");
  await field(bob, "Password").fill("bobs-pw");
  await save(bob);
  await button(page, "Roll back").click();
  await expect(page.getByRole("alert")).toContainText(/bob saved revision \d meanwhile/);
  await expect(page.getByRole("dialog")).toContainText("changed at password");
  expect(await server.value("database")).toMatchObject({ password: "bobs-pw", pool_size: 99 });
  await button(page, "Roll back anyway").click();
  await expect.poll(() => server.value("database")).toMatchObject({ password: "example-password", pool_size: 20 });
});

test("a page follows a store that is restored from a backup", async ({ page, server, open }) => {
  const backup = join(server.folder, "backup");
  cpSync(server.store, backup, { recursive: true });
  await page.setViewportSize({ width: 900, height: 400 });
  await open("entries/database");
  await field(page, "Pool size").fill("30");
  await save(page);
  await server.stop();
  await field(page, "Weight").last().scrollIntoViewIfNeeded();
  await expect(page.getByText("out of reach")).toBeInViewport();
  await field(page, "User").fill("billing");
  rmSync(server.store, { recursive: true });
  cpSync(backup, server.store, { recursive: true });
  await server.start();

  await expect(page.getByText(/^Revision 2 ·/)).toBeVisible();
  await expect(page.getByText("The store went back to revision 2")).toBeVisible();
  await button(page, "Review and merge").click();
  await button(page, "Merge").click();
  await expect(field(page, "Pool size")).toHaveValue("20");
  expect(await save(page)).toEqual(["- user: orders", "+ user: billing"]);
});

test("any revision of a long history is a step away", async ({ page, server, open }) => {
  for (let size = 1; size <= 45; size++) await server.register("busy", true, `{"size":${size}}`);
  await open("entries/busy/history");
  await button(page, "Oldest").click();
  await expect(button(page, "Roll back to revision 1")).toBeVisible();
  await field(page, "Go to revision").fill("23");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("listitem").first().locator("ins, del")).toHaveText(["- size: 22", "+ size: 23"]);
});

test("a page follows a restore under a running server", async ({ page, server, open }) => {
  const backup = join(server.folder, "backup");
  cpSync(server.store, backup, { recursive: true });
  await open("entries/database");
  for (const size of ["30", "31"]) server.set("database", "pool_size", size);
  await expect(field(page, "Pool size")).toHaveValue("31");
  renameSync(server.store, join(server.folder, "replaced"));
  renameSync(backup, server.store);
  await expect(field(page, "Pool size")).toHaveValue("20");
  server.set("database", "pool_size", "40");
  await expect(field(page, "Pool size")).toHaveValue("40");
});
