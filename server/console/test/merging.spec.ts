import { type Page, expect } from "@playwright/test";

import { DEPLOYED, button, field, save, test } from "./rig";

const SCHEMA = {
  properties: {
    password: { type: "string" },
    url: { type: "string" },
    api_keys: { type: "array", items: { type: "string" } },
  },
};
const VALUE = { password: "first-pw", url: "postgres://app:first-pw@db1/app", api_keys: ["key-a", "key-b", "key-c"] };

test.beforeEach(async ({ server, open }) => {
  await server.register("service", SCHEMA, JSON.stringify(VALUE));
  await open("entries/service");
});

async function mergeWith(page: Page, choice?: string) {
  await button(page, "Review and merge").click();
  if (choice) {
    await expect(page.getByRole("radio")).toHaveCount(2);
    await expect(button(page, "Merge")).toBeDisabled();
    await page.getByRole("radio", { name: choice }).check();
  }
  await button(page, "Merge").click();
}

for (const [choice, password] of [
  ["Keep mine", "my-pw"],
  ["Take theirs", "bobs-pw"],
] as const) {
  test(`two who replace one hidden secret get a choice: ${choice}`, DEPLOYED, async ({ page, server, openAsBob }) => {
    const reader = await server.reader("service");
    await field(page, "password").fill("my-pw");
    await field(page, "api_keys 1").fill("key-z");
    const bob = await openAsBob("entries/service");
    await field(bob, "password").fill("bobs-pw");
    await save(bob);
    await mergeWith(page, choice);
    await save(page);
    const expected = { ...VALUE, password, api_keys: ["key-z", "key-b", "key-c"] };
    await expect.poll(() => reader({ path: "service" })).toEqual(expected);
  });
}

test("a new host does not silently undo a new password in the same URL", DEPLOYED, async ({ page, server }) => {
  await button(page, "Show url").click();
  await expect(field(page, "url")).toHaveValue(VALUE.url);
  await field(page, "url").fill(VALUE.url.replace("db1", "db2"));
  server.set("service", "url", VALUE.url.replace("first-pw", "rotated"));
  await button(page, "Review and merge").click();
  await expect(page.getByRole("radio", { name: /Keep mine.*db2/ })).toBeVisible();
  await expect(page.getByRole("dialog")).not.toContainText("first-pw");
});

for (const [keys, left] of [
  [["key-a", "key-b", "key-c"], ["key-b"]],
  [["key-a", "key-b"], []],
] as const) {
  test(
    `two who each revoke one of ${keys.length} hidden keys revoke both`,
    DEPLOYED,
    async ({ page, server, openAsBob }) => {
      server.set("service", "api_keys", JSON.stringify(keys));
      const reader = await server.reader("service");
      await expect(page.getByRole("button", { name: /^Remove api_keys/ })).toHaveCount(keys.length);
      await button(page, `Remove api_keys ${keys.length}`).click();
      const bob = await openAsBob("entries/service");
      await button(bob, "Remove api_keys 1").click();
      await save(bob);
      await mergeWith(page);
      await save(page);
      await expect.poll(() => reader({ path: "service.api_keys" })).toEqual(left);
    },
  );
}

for (const [path, choice, password] of [
  ["url", undefined, "first-pw"],
  ["password", "Keep mine", "changed"],
] as const) {
  test(`after a merge with their new ${path}, clearing a typed secret keeps the stored one`, async ({
    page,
    server,
  }) => {
    await field(page, "password").fill("my-pw");
    await field(page, "api_keys 1").fill("key-z");
    server.set("service", path, "changed");
    await mergeWith(page, choice);
    await field(page, "password").clear();
    await save(page);
    expect(await server.value("service")).toMatchObject({ password });
  });
}
