import { expect } from "@playwright/test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { DEPLOYED, button, field, holdWrite, link, save, test, toasts } from "./rig";

test("a flag is evaluated, rolled out, killed and revived", DEPLOYED, async ({ page, server, open }) => {
  const reader = await server.reader();
  const isOn = () => reader({ flag: "checkout_split_payment", customer: "customer-7" });
  expect(await isOn()).toBe(false);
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
  await expect(flag.getByLabel("Percentage")).toBeFocused();
  await expect.poll(isOn).toBe(true);

  await flag.getByRole("button", { name: "Kill" }).click();
  await expect(flag).toContainText("Off for customer-7: the flag is killed");
  await expect.poll(isOn).toBe(false);
  expect(await server.text("flags")).toBe(
    before
      .replace(":25,", ":58.54,")
      .replace('["load-test"]', '["load-test"],"killed":true')
      .replace("The old CSV export", "Gone soon"),
  );
  await flag.getByRole("button", { name: "Revive" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Revive" }).click();
  await expect(flag).toContainText("On for customer-7");
  await expect.poll(isOn).toBe(true);
  expect(await server.value("flags")).not.toHaveProperty("checkout_split_payment.killed");
});

test("a rollback asks before it undoes a kill", async ({ page, server, open }) => {
  server.run("flags", "kill", "search_suggestions");
  await open("entries/flags/history");
  await button(page, "Roll back to revision 2").click();
  await button(page, "Roll back").click();
  await expect(page.getByRole("dialog")).toContainText(/Nothing was rolled back.*kill of 'search_suggestions'/);
  expect(await server.value("flags")).toHaveProperty("search_suggestions.killed", true);
  await button(page, "Roll back and revive").click();
  await expect.poll(() => server.value("flags")).not.toHaveProperty("search_suggestions.killed");
});

test("a kill keeps templates, and flags whose names look secret", async ({ page, server, open }) => {
  const value = '{"beta":{"percentage":"${BETA:10}"},"show_password":{"percentage":5,"allow":["a"]}}';
  await server.register("team", true, value, { metadata: { kind: "flags" } });
  await open("flags");
  await expect(field(page, "beta")).toContainText("${BETA:10}");
  await field(page, "beta").getByRole("button", { name: "Kill" }).click();
  await expect.poll(() => server.text("team")).toBe(value.replace('10}"', '10}","killed":true'));
});

test(
  "a kill does not wait for the same card's Apply, which does not undo it",
  DEPLOYED,
  async ({ page, server, open }) => {
    const reader = await server.reader();
    await open("flags");
    const flag = field(page, "checkout_split_payment");
    await flag.getByLabel("Percentage").fill("50");
    const held = await holdWrite(page, () => button(page, "Apply").click());
    await flag.getByRole("button", { name: "Kill" }).click();
    await expect.poll(() => reader({ flag: "checkout_split_payment", customer: "vip-1" })).toBe(false);
    await held.continue();
    await expect
      .poll(() => server.value("flags"))
      .toMatchObject({ checkout_split_payment: { percentage: 50, killed: true } });
  },
);

test("holding Enter on Kill only kills", async ({ page, open }) => {
  await open("flags");
  const flag = field(page, "search_suggestions");
  await flag.getByRole("button", { name: "Kill" }).focus();
  await page.keyboard.down("Enter");
  await expect(flag.getByRole("button", { name: "Revive" })).toBeFocused();
  await page.keyboard.down("Enter");
  await page.evaluate(() => new Promise(requestAnimationFrame));
  expect(await page.getByRole("dialog").count()).toBe(0);
});

for (const [outcome, arrives] of [
  ["is killed", true],
  ["is not killed", false],
] as const) {
  test(`a kill with no answer shows at once, and later that the flag ${outcome}`, async ({ page, server, open }) => {
    await open("flags");
    const flag = field(page, "search_suggestions");
    const kill = await holdWrite(page, () => flag.getByRole("button", { name: "Kill" }).click());
    await expect(flag.getByRole("button", { name: "Killing…" })).toBeVisible();
    if (arrives) await kill.fetch();
    await server.stop();
    await kill.abort();
    await expect(flag).toContainText("may not be killed");
    await server.start();
    await expect(flag).toContainText(`shows that search_suggestions ${outcome}`);
  });
}

test("a flag that cannot be read is named, and takes no Kill button away", async ({ page, server, open }) => {
  await server.register("team", true, '{"a":{"default":true},"b":{"killed":"${KILL_B}"}}', {
    metadata: { kind: "flags" },
  });
  await open("flags");
  await expect(field(page, "b")).toContainText("b.killed");
  await field(page, "a").getByRole("button", { name: "Kill" }).click();
  await field(page, "b").getByRole("button", { name: "Kill" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Kill" }).click();
  await expect.poll(() => server.value("team")).toEqual({ a: { default: true, killed: true }, b: { killed: true } });
});

test("an invalid flag stops no kill of another", async ({ page, server, open }) => {
  await server.register("team", true, '{"a":{"default":true},"b":{"percentage":150}}');
  await server.stop();
  writeFileSync(join(server.store, "team.yaml"), `${server.file("team")}metadata: {kind: flags}\n`);
  await server.start();
  await open("flags");
  await expect(field(page, "b")).toContainText("b.percentage");
  await field(page, "a").getByRole("button", { name: "Kill" }).click();
  await expect.poll(() => server.value("team")).toMatchObject({ a: { killed: true } });
});

test("a kill's diff names its flag, even one whose name looks secret", async ({ page, server, open }) => {
  const long = { description: "x", default: true, percentage: 5, allow: ["a", "b", "c"] };
  await server.register("flags", true, JSON.stringify({ password_reset: long, next: {} }));
  await open("flags");
  await field(page, "password_reset").getByRole("button", { name: "Kill" }).click();
  await expect(button(page, "Revive")).toBeVisible();
  await link(page, "History").click();
  await expect(field(page, "Changes").locator("b, ins, del")).toHaveText(["password_reset.killed", "+   killed: true"]);
});

test("a rollout says who will be on before it is saved", async ({ page, server, open }) => {
  server.set("flags", "search_suggestions.percentage", "10");
  await open("flags");
  const flag = field(page, "search_suggestions");
  await flag.getByLabel("Percentage").fill("0");
  await expect(flag).toContainText("It will be on for everyone");
  await button(page, "Apply").click();
  await expect.poll(() => toasts(page)).toContain("search_suggestions is on for everyone");
});

test("a pasted customer id is trimmed", async ({ page, context, server, open }) => {
  await open("flags");
  await field(page, "Evaluate for this customer").fill(" vip-1 ");
  await expect(field(page, "checkout_split_payment")).toContainText("on the allow list");
  await link(page, "Open entry").click();
  await context.grantPermissions(["clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText(" vip-2\n"));
  await button(page, "Add item to allow").first().click();
  await field(page, "allow 2").press("ControlOrMeta+v");
  await save(page);
  expect(await server.value("flags")).toMatchObject({ checkout_split_payment: { allow: ["vip-1", "vip-2"] } });
});

test("a customer id keeps its zeros, in a file and in the YAML view", async ({ page, server, open }) => {
  const flag = field(page, "checkout_split_payment");
  writeFileSync(join(server.store, "flags.yaml"), server.file("flags").replace("[vip-1]", "[007]"));
  await open("flags");
  await expect(flag).toContainText("Allow: 007");
  await link(page, "Open entry").click();
  await link(page, "YAML").click();
  await field(page, "Value as YAML").fill("checkout_split_payment: {allow: [0042]}");
  await save(page);
  await link(page, "Flags").click();
  await expect(flag).toContainText("Allow: 0042");
});

test("a kill that is slow and then fails is reported on every page", async ({ page, server, open }) => {
  await open("flags");
  const flag = field(page, "search_suggestions");
  const kill = await holdWrite(page, () => flag.getByRole("button", { name: "Kill" }).click());
  await expect(flag).toContainText("has not answered yet, so search_suggestions may not be killed");
  await link(page, "Entries").click();
  await kill.abort();
  await expect(field(page, "Alerts")).toContainText("shows that search_suggestions is not killed");
  await link(page, "Flags").click();
  await expect(flag).toContainText("is not killed");
  server.set("flags", "search_suggestions.killed", "true");
  await expect(flag).toContainText("shows that search_suggestions is killed");
  await button(page, "Dismiss").click();
  await expect(page.getByRole("alert")).toBeHidden();
});

test("a kill that was not made says so after leaving the page and returning", async ({ page, open }) => {
  await open("flags");
  const kill = field(page, "search_suggestions").getByRole("button", { name: "Kill" });
  await expect(kill).toBeVisible();
  let isCut = true;
  await page.route("**/v1/entries/flags?*", (route) => (isCut ? route.abort() : route.continue()));
  await kill.click();
  await expect(field(page, "Alerts")).toContainText("search_suggestions was not killed");
  await link(page, "Entries").click();
  await link(page, "Flags").click();
  isCut = false;
  await expect(field(page, "search_suggestions")).toContainText("was not killed");
  await kill.click();
  await expect(field(page, "search_suggestions").getByRole("button", { name: "Revive" })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a typed percentage asks before it replaces someone else's", async ({ page, server, open }) => {
  await open("flags");
  const flag = field(page, "checkout_split_payment");
  await flag.getByLabel("Percentage").fill("7");
  server.set("flags", "checkout_split_payment.percentage", "5");
  await expect(flag.getByRole("heading")).toHaveText("checkout_split_payment 5%");
  await flag.getByLabel("Percentage").fill("70");
  await button(page, "Apply").click();
  await expect(page.getByRole("dialog")).toContainText("Someone set it to 5%");
  expect(await server.value("flags")).toMatchObject({ checkout_split_payment: { percentage: 5 } });
  await button(page, "Apply anyway").click();
  await expect.poll(() => server.value("flags")).toMatchObject({ checkout_split_payment: { percentage: 70 } });
});

test("a card marks each template, and promises no rollout that the store refuses", async ({ page, server, open }) => {
  const flags = { a: { percentage: "${NOPE}" }, b: { default: "${ON:true}", allow: ["x", "${VIP:y}"] } };
  await server.register("team", true, JSON.stringify(flags), { metadata: { kind: "flags" } });
  await open("flags");
  await expect(field(page, "a")).toContainText("Rollout: ${NOPE} (a template)");
  const flag = field(page, "b");
  await expect(flag).toContainText("Default: on, by the default of ${ON:true} (a template)");
  await expect(flag).toContainText("Allow: x, y, by the default of ${VIP:y} (a template)");
  await flag.getByLabel("Percentage").fill("33.333");
  await expect(flag).toContainText("two decimals at most");
  await expect(flag).not.toContainText("It will be");
  await flag.getByLabel("Percentage").fill("33.33");
  await expect(flag).toContainText(/It will be on for 33.33%.*where each template takes its default/);
});
