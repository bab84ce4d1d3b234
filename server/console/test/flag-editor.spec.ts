import { type Locator, type Page, expect } from "@playwright/test";

import { DEPLOYED, button, field, holdWrite, link, recordReplies, test } from "./rig";

const LAYOUT = {
  variants: { classic: "classic", wizard: "wizard" },
  default: "classic",
  rules: [{ when: { plan: "pro" }, serve: "wizard" }, { split: { classic: 90, wizard: 10 } }],
};

const inside = (part: Locator, name: string) => part.getByLabel(name, { exact: true });
const press = (part: Locator, name: string) => part.getByRole("button", { name, exact: true }).click();

async function edit(page: Page, key: string) {
  await press(field(page, key), "Edit");
  return field(page, key);
}

async function saved(page: Page) {
  await button(page, "Save").click();
  await expect(page.locator(".flag-editor")).toBeHidden();
}

test("a flag with variants, a rule and a split is created and tried", DEPLOYED, async ({ page, server, open }) => {
  await open("flags");
  await button(page, "New flag").click();
  await expect(field(page, "Key")).toBeFocused();
  await field(page, "Key").fill("layout");
  await field(page, "Kind").selectOption("Variants of text");
  await field(page, "Name of variant 1").fill("classic");
  await field(page, "Name of variant 2").fill("wizard");
  await field(page, "Value of variant 2").fill("Three steps");
  await button(page, "Add a rule").click();
  const [rule, split] = [field(page, "Rule 1"), field(page, "Rule 2")];
  await inside(rule, "Attribute").fill("country");
  await inside(rule, "Value").fill('DE, "10", 10');
  await press(rule, "Add a condition");
  await inside(rule, "Attribute").last().fill("app.version");
  await inside(rule, "Operator").last().selectOption("is a version");
  await inside(rule, "Value").last().fill("soon");
  await expect(rule.getByRole("alert")).toContainText("expected comparisons");
  await inside(rule, "Value").last().fill(">=2.1.0");
  await inside(rule, "Serve").selectOption("wizard");
  await button(page, "Add a split").click();
  await inside(split, "% for classic").fill("60");
  await expect(split.getByRole("alert")).toContainText("100");
  await button(page, "Save").click();
  await expect(page.locator(".notice.bad")).toContainText("layout.rules[1].split");
  await inside(split, "% for wizard").fill("40");
  await saved(page);
  expect(await server.value("flags")).toHaveProperty("layout", {
    variants: { classic: "classic", wizard: "Three steps" },
    default: "classic",
    rules: [
      { when: { country: ["DE", "10", 10], "app.version": { semver: ">=2.1.0" } }, serve: "wizard" },
      { split: [{ classic: 60 }, { wizard: 40 }] },
    ],
  });

  const flag = field(page, "layout");
  await expect(flag).toContainText("Otherwise: 60% classic, 40% wizard");
  await field(page, "Evaluate for this customer").fill("ada");
  await expect(flag).toContainText(/for ada: by the split of rule 2 \(bucket \d+.*Not given: app, country/);
  await field(page, "With these attributes").fill("country = DE\napp.version = 2.10.0");
  await expect(flag).toContainText('wizard "Three steps" for ada: by rule 1');
  await press(flag, "Kill");
  await expect(flag).toContainText("classic for ada: the flag is killed");
});

test("lists and a rule are edited, and a kill made meanwhile stays", DEPLOYED, async ({ page, server, open }) => {
  const reader = await server.reader();
  await open("flags");
  const flag = await edit(page, "checkout_split_payment");
  await field(page, "Allow list").fill("vip-1\n 007 \n");
  await field(page, "Deny list").fill("");
  await button(page, "Add a rule").click();
  await field(page, "Attribute").fill("$customer_id");
  await field(page, "Operator").selectOption("starts with");
  await field(page, "Value").fill("staff-");
  const held = await holdWrite(page, () => button(page, "Save").click());
  await press(flag, "Kill");
  await expect(button(page, "Revive")).toHaveCount(2);
  await held.continue();
  await expect(page.locator(".flag-editor")).toBeHidden();
  expect(await server.value("flags")).toHaveProperty("checkout_split_payment", {
    description: "New payment flow",
    percentage: 25,
    allow: ["vip-1", "007"],
    killed: true,
    rules: [{ when: { $customer_id: { starts_with: "staff-" } }, serve: true }],
  });
  server.run("flags", "set", "checkout_split_payment", "percentage=0");
  server.run("flags", "revive", "checkout_split_payment");
  await expect.poll(() => reader({ flag: "checkout_split_payment", customer: "staff-1" })).toBe(true);
});

test("two people's edits of one flag are joined, or else the later one asks", async ({
  page,
  server,
  open,
  openAsBob,
}) => {
  await server.register("flags", true, JSON.stringify({ layout: LAYOUT }));
  await open("flags");
  const bob = await openAsBob("flags");
  await Promise.all([edit(page, "layout"), edit(bob, "layout")]);
  await field(page, "Value").fill("team");
  await field(bob, "Description").fill("From bob");
  await saved(bob);
  await saved(page);
  expect(await server.value("flags")).toMatchObject({
    layout: { description: "From bob", rules: [{ when: { plan: "team" } }, {}] },
  });

  await expect(field(bob, "layout")).toContainText("plan is team");
  await expect(field(page, "layout")).toContainText("plan is team");
  await Promise.all([edit(page, "layout"), edit(bob, "layout")]);
  await button(page, "Move Rule 1 down").click();
  await field(bob, "Value").fill("bobs");
  await saved(bob);
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText(/changed its rules.*bob.*plan: bobs/s);
  expect(await server.text("flags")).toContain("bobs");
  await button(page, "Save anyway").click();
  await expect
    .poll(() => server.value("flags"))
    .toMatchObject({ layout: { rules: [{ split: {} }, { when: { plan: "team" } }] } });
});

test("a new flag never replaces one of its name", async ({ page, server, open }) => {
  await open("flags");
  await button(page, "New flag").click();
  await field(page, "Key").fill("beta");
  const held = await holdWrite(page, () => button(page, "Save").click());
  server.run("flags", "set", "beta", "killed=true");
  await held.continue();
  await expect(page.getByRole("alert")).toContainText("There is a flag named beta already");
  expect(await server.value("flags")).toHaveProperty("beta", { killed: true });
});

test("an edit outlasts a visit to another page, a filter and the flag's removal", async ({ page, server, open }) => {
  await open("flags");
  await edit(page, "search_suggestions");
  await field(page, "Allow list").fill("ada");
  await link(page, "Entries").click();
  await link(page, "Flags unsaved").click();
  await field(page, "Find a flag").fill("legacy");
  await expect(field(page, "Allow list")).toHaveValue("ada");
  server.run("store", "set", "flags", "{}", "--revive");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("This flag has been removed");
  await button(page, "Cancel").click();
  await expect(link(page, "Flags")).toBeVisible();
});

test("a save leaves what was not edited as it was written", async ({ page, server, open }) => {
  const rules = [
    '{"serve":"2","when":[{"id":[9007199254740993],"zip":"01,2"},{"email":{"not":{"ends_with":".test"}}}]}',
    '{"when":{"seats":{"gte":1.50,"lt":"${MOST:9}"}},"split":{"2":50.0,"1":50},"by":"company"}',
  ].join();
  const stored = `{"f":{"default":"2","rules":[${rules}],"variants":{"2":1.10,"1":2}}}`;
  await server.register("flags", true, stored);
  await open("flags");
  await edit(page, "f");
  await inside(field(page, "Rule 1"), "Description of the rule").fill("First");
  await inside(field(page, "Rule 2"), "Value").first().fill("2");
  await saved(page);
  const changed = stored.replace('".test"}}}]', '$&,"description":"First"').replace("1.50", "2");
  expect(await server.text("flags")).toBe(changed);

  await expect(field(page, "f")).toContainText("First");
  await edit(page, "f");
  await field(page, "Name of variant 1").fill("1");
  await expect(field(page, "f")).toContainText("Two variants are named 1");
  await field(page, "Name of variant 1").fill("two");
  await saved(page);
  expect(await server.text("flags")).toBe(changed.replaceAll('"2"', '"two"'));
});

test("a secret in a variant stays on the server, and survives an edit", async ({ page, server, open }) => {
  const backend = { variants: { main: { host: "a", password: "hunter2" } }, default: "main" };
  await server.register("flags", true, JSON.stringify({ backend, other: {} }));
  const replies = recordReplies(page);
  await open("flags");
  await field(page, "Evaluate for this customer").fill("ada");
  await expect(field(page, "backend")).toContainText('"password":"[MASKED]"');
  await edit(page, "backend");
  const box = field(page, "Value of variant 1");
  const marked = await box.inputValue();
  await box.fill(marked.replace('"password"', '"user"'));
  await expect(button(page, "Save and show")).toBeVisible();
  await box.fill(marked.replace('"a"', '"b"'));
  server.run("flags", "kill", "other");
  await saved(page);
  expect(await server.value("flags")).toHaveProperty("backend.variants.main", { host: "b", password: "hunter2" });
  expect(await replies()).not.toContain("hunter2");
});

test("a flag in flagd's format is edited as JSON, which cannot undo its kill", async ({ page, server, open }) => {
  const flag = { state: "ENABLED", variants: { a: 1, b: 2 }, defaultVariant: "a", killed: true };
  await server.register("flags", true, JSON.stringify({ theirs: flag }));
  await open("flags");
  await edit(page, "theirs");
  const targeting = { if: [{ var: "beta" }, "b", null] };
  await field(page, "Definition as JSON").fill(JSON.stringify({ ...flag, killed: false }));
  await expect(field(page, "theirs")).toContainText("only Kill and Revive change it");
  await field(page, "Definition as JSON").fill(JSON.stringify({ ...flag, killed: undefined, targeting }));
  await saved(page);
  expect(await server.value("flags")).toEqual({ theirs: { ...flag, targeting } });
});

test("markup in a flag stays text, and its editor fits a narrow screen", async ({ page, server, open }) => {
  const markup = "<img src=x onerror=window.ran=1>";
  const rules = [
    { description: markup, when: { [markup.replace(".", "")]: markup }, serve: markup },
    { split: { [markup]: 100 } },
  ];
  await server.register(
    "flags",
    true,
    JSON.stringify({ [markup]: { variants: { [markup]: "x" }, default: markup, rules } }),
  );
  await page.setViewportSize({ width: 360, height: 700 });
  await open("flags");
  await field(page, "Evaluate for this customer").fill(markup);
  await expect(page.locator(".verdict")).toContainText(`${markup} "x" for ${markup}`);
  await edit(page, markup);
  await expect(field(page, "Name of variant 1")).toHaveValue(markup);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);
  expect(await page.evaluate(() => ["ran" in window, document.documentElement.scrollWidth])).toEqual([false, 360]);
});
