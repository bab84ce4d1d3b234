// Instances and rollouts, with real readers. A stage that must stay as it is bakes for an hour.

import { type Page, expect } from "@playwright/test";

import { DEPLOYED, button, field, holdWrite, link, recordReplies, save, test } from "./rig";
import type { Reader, Server } from "./server";

const TUNING = { properties: { size: { type: "integer" }, password: { type: "string" } } };
const HOUR = { percents: [10, 100], bake_seconds: 3600 };

const panel = (page: Page) => page.getByRole("region", { name: "Staged rollout" });
const stages = (page: Page) => panel(page).getByRole("listitem");
const rows = (page: Page) => page.getByRole("list", { name: "Instances" }).getByRole("listitem");
const question = (page: Page) => page.getByRole("dialog", { name: "Abort the rollout first?" });
const sizes = (readers: Reader[]) => Promise.all(readers.map((reader) => reader({ path: "tuning.size" })));

/** Starts web-1, which is the canary, and so on. Each refuses a size above its limit, which the schema allows. */
async function startFleet(server: Server, ...limits: number[]) {
  await server.register("tuning", TUNING, '{"size":1,"password":"old-pw"}');
  const readers = await Promise.all(
    limits.map((limit, at) =>
      server.instance({ ids: ["tuning"], name: `web-${at + 1}`, labels: { canary: at ? "no" : "yes" }, limit }),
    ),
  );
  for (const id of ["tuning", "flags"]) await expect.poll(() => server.accepted(id)).toBe(limits.length);
  return readers;
}

async function rollOut(page: Page, plan: Record<string, string>) {
  await button(page, "Review and save").click();
  await expect(button(page, "Save")).toBeEnabled();
  await field(page, "Roll out in stages").check();
  for (const [name, text] of Object.entries(plan)) await field(page, name).fill(text);
  await button(page, "Start rollout").click();
}

test("a save says who accepted it, and the list follows each instance", DEPLOYED, async ({ page, server, open }) => {
  const [first, , third] = await startFleet(server, 100, 10, 100);
  await open("entries/tuning");
  await expect(link(page, "accepted by 3 of 3")).toBeVisible();
  await field(page, "size").fill("50");
  await save(page);
  await expect(field(page, "Refusals")).toHaveText(/^web-2 rejected revision 2: .*size/);
  await expect(page.getByRole("status").filter({ hasText: "accepted by 2 of 3. web-2 rejected" })).toBeAttached();
  await link(page, "accepted by 2 of 3").click();
  await expect(rows(page)).toHaveText([
    /^web-2.*rejected.*Runs revision 1.*Rejected revision 2/,
    /^web-1.*canary=yes.*accepted.*Runs revision 2/,
    /^web-3/,
  ]);
  await third?.({ unhealthy: "the queue is stuck" });
  await expect(rows(page).nth(1)).toHaveText(/^web-3.*Unhealthy: the queue is stuck/);
  await first?.crash();
  await expect(rows(page).nth(2)).toHaveText(/^web-1.*crashed/);
  await expect(link(page, "accepted by 0 of 2")).toBeVisible();
  await field(page, "Find an instance").fill("canary=no STUCK");
  await expect(rows(page)).toHaveText([/^web-3/]);
});

test("a rollout is started, watched, paused, resumed and aborted", DEPLOYED, async ({ page, server, open }) => {
  const readers = await startFleet(server, 100, 100, 100);
  const replies = recordReplies(page);
  await open("entries/tuning");
  await field(page, "size").fill("2");
  await field(page, "password").fill("staged-pw");
  await rollOut(page, { "Stages, in %": "70, 100", "Bake time": "1h", "First to the label": "canary=yes" });
  await expect(stages(page)).toHaveText([/^canary=yes .* left$/, "70% to come", "100% to come"]);
  await expect(panel(page)).toContainText("1 on the new value 2 on the old value");
  expect(await sizes(readers)).toEqual([2, 1, 1]);
  await expect(field(page, "size")).toHaveValue("1");
  await panel(page).getByText("What it changes").click();
  await expect(panel(page).locator("ins")).toHaveText(["+ size: 2", '+ password: "[MASKED and changed at password]"']);
  await link(page, "Instances").click();
  await expect(rows(page)).toHaveText([/^web-1.*new value/, /^web-2.*old value/, /^web-3.*old value/]);

  await button(page, "Pause").press("Enter");
  await expect(stages(page).first()).toHaveText("canary=yes paused");
  await expect(button(page, "Resume")).toBeEnabled();
  await page.keyboard.press("Enter");
  await expect(stages(page).first()).toHaveText(/left$/);
  await button(page, "Abort").click();
  await button(page, "Abort rollout").click();
  await expect(panel(page)).toContainText("Rollout aborted");
  await expect.poll(() => sizes(readers)).toEqual([1, 1, 1]);
  await link(page, "History").click();
  await expect(field(page, "Revisions").getByRole("listitem")).toHaveText([
    /Rollout aborted by admin.*admin aborted it at stage 1 of 3/,
    /Rollout resumed by admin/,
    /Rollout paused by admin/,
    /Rollout started by admin.*reaches 1 of 3/,
    /Registered/,
  ]);
  await expect(field(page, "Changes").last()).toContainText("+ size: 2");
  expect(await replies()).not.toMatch(/old-pw|staged-pw/);
});

test("a good value passes every stage by itself, and another is promoted", async ({ page, server, open }) => {
  const readers = await startFleet(server, 100, 100);
  await open("entries/tuning");
  await field(page, "size").fill("2");
  await rollOut(page, { "Stages, in %": "50 100", "Bake time": "0.2s" });
  await expect(stages(page)).toHaveText(["50% passed", "100% promoted"]);
  await expect(field(page, "size")).toHaveValue("2");
  await expect(link(page, "accepted by 2 of 2")).toBeVisible();

  await field(page, "size").fill("3");
  await rollOut(page, { "Bake time": "1h" });
  await button(page, "Promote").click();
  await button(page, "Promote to all").click();
  await expect(stages(page)).toHaveText(["10% promoted", "50% skipped", "100% skipped"]);
  await expect.poll(() => sizes(readers)).toEqual([3, 3]);
  expect(await server.value("tuning")).toEqual({ size: 3, password: "old-pw" });
});

test("a value that an instance rejects rolls itself back", DEPLOYED, async ({ page, server, open }) => {
  const readers = await startFleet(server, 10, 100);
  await open("entries/tuning");
  await field(page, "size").fill("50");
  await rollOut(page, { "Bake time": "1h", "First to the label": "canary=yes" });
  await expect(panel(page)).toContainText(/Rolled back automatically.*web-1 rejected it/);
  await expect(stages(page).first()).toHaveText("canary=yes failed");
  await expect(panel(page).getByRole("button")).toHaveCount(0);
  expect(await sizes(readers)).toEqual([1, 1]);
  await link(page, "History").click();
  await expect(field(page, "Revisions").getByRole("listitem").first()).toContainText(
    /Rollout rolled back automatically.*web-1 rejected it.*\+ size: 50/,
  );
});

test("a plan that cannot be followed says why, and keeps the edit", async ({ page, server, open }) => {
  await startFleet(server, 100);
  await open("entries/tuning");
  await field(page, "size").fill("2");
  await rollOut(page, { "First to the label": "zone=mars" });
  await expect(page.getByRole("alert")).toContainText("has the label zone=mars");
  await field(page, "First to the label").clear();
  await field(page, "Stages, in %").fill("50, 10");
  await button(page, "Start rollout").click();
  await expect(page.getByRole("alert")).toContainText("must rise");
  await field(page, "Bake time").fill("soon");
  await expect(field(page, "Bake time")).toHaveAccessibleDescription(/Write a time/);
  await expect(button(page, "Start rollout")).toBeDisabled();
  await field(page, "Roll out in stages").uncheck();
  await button(page, "Save").click();
  await expect.poll(() => server.value("tuning")).toMatchObject({ size: 2 });
});

test("a plain save asks to abort a rollout, whose steps overtake no edit", async ({ page, server, open }) => {
  const readers = await startFleet(server, 100, 100);
  await open("entries/tuning");
  await field(page, "size").fill("many");
  await server.post("entries/tuning/rollout", { value: { size: 2, password: "old-pw" }, ...HOUR });
  await expect(panel(page)).toContainText("1 on the new value");
  // Nobody is asked to abort for a value that cannot be saved.
  await button(page, "Review and save").click();
  await expect(field(page, "size")).toBeFocused();
  await field(page, "size").fill("3");
  await button(page, "Review and save").click();
  await expect(question(page)).toContainText("+ size: 2");
  await page.keyboard.press("Enter");
  await expect(question(page)).toBeHidden();
  expect((await sizes(readers)).sort()).toEqual([1, 2]);

  await button(page, "Review and save").click();
  await button(page, "Abort and continue").click();
  await button(page, "Save").click();
  await expect.poll(() => sizes(readers)).toEqual([3, 3]);
  expect(await server.value("tuning")).toEqual({ size: 3, password: "old-pw" });
});

test("an edit is not saved over a secret that a rollout has replaced", async ({ page, server, open }) => {
  await startFleet(server, 100);
  await open("entries/tuning");
  await field(page, "size").fill("3");
  await server.post("entries/tuning/rollout", { value: { size: 1, password: "rotated" }, ...HOUR });
  await server.post("entries/tuning/rollout/promote", {});
  await server.post("entries/tuning/rollout", { value: { size: 2, password: "rotated" }, ...HOUR });
  await server.post("entries/tuning/rollout/abort", {});
  await expect(panel(page)).toContainText("Rollout aborted");
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await button(page, "Merge").click();
  await save(page);
  expect(await server.value("tuning")).toEqual({ size: 3, password: "rotated" });
});

test("a kill passes a rollout and its steps, while a revival asks", DEPLOYED, async ({ page, server, open }) => {
  const readers = await startFleet(server, 100, 100);
  const answers = (flag: string) => Promise.all(readers.map((reader) => reader({ flag, customer: "vip-1" })));
  server.run("flags", "set", "beta", "default=false");
  const flags = (await server.value("flags")) as object;
  const value = { ...flags, beta: { default: true } };
  await server.post("entries/flags/rollout", { value, ...HOUR, first_to: "canary=yes" });
  await open("flags");
  await expect(panel(page)).toContainText("1 on the new value");

  // A step comes between each of the kill's reads and its write, more often than another's change may.
  let steps = 0;
  await page.route("**/v1/entries/flags/value", async (route) => {
    if (steps < 8) await server.post(`entries/flags/rollout/${steps++ % 2 ? "resume" : "pause"}`, {});
    await route.continue();
  });
  const flag = field(page, "checkout_split_payment");
  await flag.getByRole("button", { name: "Kill" }).click();
  await expect.poll(() => answers("checkout_split_payment")).toEqual([false, false]);
  expect(await answers("beta")).toEqual([true, false]);

  await flag.getByRole("button", { name: "Revive" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Revive" }).click();
  await button(page, "Abort and continue").click();
  await expect.poll(() => answers("checkout_split_payment")).toEqual([true, true]);
  expect(await answers("beta")).toEqual([false, false]);
});

test("a kill that a promotion overtakes keeps the promoted value", async ({ page, server, open }) => {
  await startFleet(server, 100);
  const value = { ...((await server.value("flags")) as object), beta: { default: true } };
  await server.post("entries/flags/rollout", { value, ...HOUR });
  await open("flags");
  await expect(panel(page)).toContainText("1 on the new value");
  const held = await holdWrite(page, () =>
    field(page, "search_suggestions").getByRole("button", { name: "Kill" }).click(),
  );
  await server.post("entries/flags/rollout/promote", {});
  await held.continue();
  await expect
    .poll(() => server.value("flags"))
    .toMatchObject({ beta: { default: true }, search_suggestions: { killed: true } });
});

test("a read-only token watches on a phone, where an instance's words stay text", async ({ page, server, open }) => {
  const markup = `<img src=x onerror=window.ran=1>${"w".repeat(30)}`;
  await server.register("tuning", TUNING, '{"size":1}');
  const reader = await server.instance({ ids: ["tuning"], name: markup, labels: { zone: markup } });
  await expect.poll(() => server.accepted("tuning")).toBe(1);
  await server.post("entries/tuning/rollout", { value: { size: 2 }, ...HOUR, first_to: `zone=${markup}` });
  await page.setViewportSize({ width: 360, height: 700 });
  await open("entries/tuning/instances", server.run("token", "create", "viewer", "--read-only"));
  const expectText = async () => {
    await expect(page.getByRole("main").locator("img, button")).toHaveCount(0);
    expect(await page.evaluate(() => ["ran" in window, document.documentElement.scrollWidth])).toEqual([false, 360]);
  };
  await expect(panel(page)).toContainText("1 on the new value");
  await expect(rows(page)).toContainText([`${markup}zone=${markup}`]);
  await expectText();
  await reader({ unhealthy: "<img src=x> is slow" });
  await expect(panel(page)).toContainText(`${markup} is unhealthy: <img src=x> is slow`);
  await expectText();
});

test("among 2,000 instances, the one at fault comes first and any other is found", async ({ page, server, open }) => {
  await startFleet(server, 100);
  // The real server's list, with its one instance repeated.
  const real = (await server.fleet("tuning")) as { instances: object[] };
  const instances = Array.from({ length: 2000 }, (_, at) => ({
    ...real.instances[0],
    key: String(at),
    name: `web-${at}`,
    ...(at === 1500 && { state: "unhealthy", unhealthy: "slow" }),
  }));
  const json = { ...real, accepted: 1999, total: 2000, instances };
  await page.route("**/v1/entries/tuning/instances", (route) => route.fulfill({ json }));
  await open("entries/tuning/instances");
  await expect(link(page, "accepted by 1,999 of 2,000")).toBeVisible();
  await expect(rows(page)).toHaveCount(101);
  await expect(rows(page).first()).toContainText("web-1500");
  await field(page, "State").selectOption("accepted");
  await field(page, "Find an instance").fill("web-1234");
  await expect(rows(page)).toHaveText([/^web-1234/]);
});
