import { type Page, expect } from "@playwright/test";
import { cpSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

import { button, field, save, test } from "./rig";
import type { Server } from "./server";

const KEYS = { properties: { api_keys: { type: "array", items: { type: "string" } }, label: { type: "string" } } };

/** Backs the store up, and gives the function that restores it. */
function backUp(server: Server): () => Promise<void> {
  const backup = join(server.folder, "backup");
  cpSync(server.store, backup, { recursive: true });
  return async () => {
    await server.stop();
    rmSync(server.store, { recursive: true });
    renameSync(backup, server.store);
    await server.start();
  };
}

/** Removes the first hidden key, in a revision that the backup does not have. */
async function editAfterBackup(page: Page, server: Server, open: (route: string) => Promise<void>) {
  await server.register("keys", KEYS, '{"api_keys":["one","two","three"]}');
  const restore = backUp(server);
  server.set("keys", "label", "later");
  await open("entries/keys");
  await button(page, "Remove api_keys 1").click();
  return restore;
}

test("a review that is open over a restore overwrites no revision of the same number", async ({
  page,
  server,
  open,
}) => {
  const restore = await editAfterBackup(page, server, open);
  await button(page, "Review and save").click();
  await expect(button(page, "Save")).toBeEnabled();
  await restore();
  server.set("keys", "api_keys", '["zero","one","two","three"]');
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { name: "Merge with revision 2" })).toBeVisible();
  expect(await server.value("keys")).toEqual({ api_keys: ["zero", "one", "two", "three"] });
});

test("a rollback that is open over a restore stores no other revision of the same number", async ({
  page,
  server,
  open,
}) => {
  await server.register("keys", KEYS, '{"label":"base"}');
  const restore = backUp(server);
  for (const label of ["good", "bad"]) server.set("keys", "label", label);
  await open("entries/keys/history");
  await button(page, "Roll back to revision 2").click();
  await expect(page.getByRole("dialog")).toContainText("+ label: good");
  await restore();
  for (const label of ["unseen", "newest"]) server.set("keys", "label", label);
  await button(page, "Roll back").click();
  await expect(page.getByRole("dialog")).toContainText("no longer has the revision 2");
  expect(await server.value("keys")).toEqual({ label: "newest" });
});

test("a rollback asks again if a restore replaced only the newest revision", async ({ page, server, open }) => {
  await server.register("keys", KEYS, '{"label":"base"}');
  const restore = backUp(server);
  server.set("keys", "label", "bad");
  await open("entries/keys/history");
  await button(page, "Roll back to revision 1").click();
  await expect(page.getByRole("dialog")).toContainText("- label: bad");
  await restore();
  server.set("keys", "label", "unseen");
  await button(page, "Roll back").click();
  await expect(page.getByRole("dialog")).toContainText("- label: unseen");
  expect(await server.value("keys")).toEqual({ label: "unseen" });
  await button(page, "Roll back anyway").click();
  await expect.poll(() => server.value("keys")).toEqual({ label: "base" });
});

test("a merge after a restore says that it cannot compare hidden values", async ({ page, server, open }) => {
  const restore = await editAfterBackup(page, server, open);
  await restore();
  await button(page, "Review and merge").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("hidden values cannot be compared");
  await expect(dialog.locator("ins, del")).toHaveText(["- label: later"]);
  await expect(dialog).not.toContainText(/and changed|You both changed/);
  await expect(dialog.getByLabel("Keep mine")).toBeDisabled();
  await dialog.getByLabel("Take theirs").check();
  await button(page, "Merge").click();
  await expect(field(page, "Unsaved changes")).toBeHidden();
  await button(page, "Remove api_keys 1").click();
  await save(page);
  expect(await server.value("keys")).toEqual({ api_keys: ["two", "three"] });
});
