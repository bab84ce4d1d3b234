import { expect } from "@playwright/test";

import { button, field, test } from "./rig";

test("a flag is evaluated, rolled out, killed and revived", async ({ page, server, open }) => {
  const before = await server.text("flags");
  await open("flags");
  const flag = field(page, "checkout_split_payment");
  await field(page, "Evaluate for this customer").fill("customer-7");
  await expect(flag).toContainText("Off for customer-7: by the rollout (bucket 5853");
  await flag.getByLabel("Percentage").fill("58.54");
  server.set("flags", "legacy_export.description", "Gone soon");
  await expect(field(page, "legacy_export")).toContainText("Gone soon");
  await button(page, "Apply").click();
  await expect(flag).toContainText("On for customer-7");

  await flag.getByRole("button", { name: "Kill" }).click();
  await expect(flag).toContainText("Off for customer-7: the flag is killed");
  expect(await server.text("flags")).toBe(
    before
      .replace(":25,", ":58.54,")
      .replace('["load-test"]', '["load-test"],"killed":true')
      .replace("The old CSV export", "Gone soon"),
  );
  await flag.getByRole("button", { name: "Revive" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Revive" }).click();
  await expect(flag).toContainText("On for customer-7");
});

test("a kill keeps templates, and flags whose names look secret", async ({ page, server, open }) => {
  const value = '{"beta":{"percentage":"${BETA:10}"},"show_password":{"percentage":5,"allow":["a"]}}';
  await server.register("team", true, value, { metadata: { kind: "flags" } });
  await open("flags");
  await expect(field(page, "beta")).toContainText("${BETA:10}");
  await field(page, "beta").getByRole("button", { name: "Kill" }).click();
  await expect.poll(() => server.text("team")).toBe(value.replace('10}"', '10}","killed":true'));
});
