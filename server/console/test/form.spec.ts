import { expect } from "@playwright/test";

import { button, field, link, save, test } from "./rig";

test("a button that moves the focus does not take it back from the field that is used next", async ({
  page,
  server,
  open,
}) => {
  const schema = { properties: { hosts: { items: { type: "string" } }, banner: { type: "string" } } };
  await server.register("site", schema, '{"hosts": ["a", "b"], "banner": "Hello"}');
  await open("entries/site");
  await expect(field(page, "banner")).toBeVisible();
  const banner = await field(page, "banner").elementHandle();
  await button(page, "Move hosts 2 up").evaluate(async (move: HTMLElement, next) => {
    move.click();
    await Promise.resolve();
    next.focus();
    await new Promise(requestAnimationFrame);
  }, banner);
  await expect(field(page, "banner")).toBeFocused();
});

test("news from the server does not move a button from under a press", async ({ page, server, open }) => {
  await open("entries/database");
  await link(page, "Uploads").hover();
  await page.evaluate(() => {
    // The page gives up on a press after some seconds, which a slow machine could take.
    const setTimeout = window.setTimeout.bind(window);
    Object.assign(window, { setTimeout: (run: () => void, delay = 0) => setTimeout(run, delay * 100) });
  });
  await page.mouse.down();
  const listed = page.waitForEvent("requestfinished", (request) => request.url().endsWith("/v1/entries"));
  await server.register("added", true, "{}");
  await listed;
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await page.mouse.up();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Uploads");
  await expect(link(page, "added")).toBeVisible();
});

test("an edit changes its own lines of the file, and keeps a template", async ({ page, server, open }) => {
  const before = server.file("http");
  await open("entries/http");
  await expect(field(page, "Port")).toHaveValue("${HTTP_PORT:3111}");
  await expect(field(page, "Port")).toHaveAccessibleDescription(/needs restart/);
  await field(page, "Log level").selectOption("debug");
  await field(page, "Burst").fill("300");
  expect(await save(page)).toEqual(["- log_level: info", "+ log_level: debug", "-   burst: 200", "+   burst: 300"]);
  expect(server.file("http")).toBe(
    before.replace("log_level: info", "log_level: debug").replace("burst: 200", "burst: 300"),
  );
});

test("an error stands beside its field, and stops the save", async ({ page, server, open }) => {
  const before = server.file("database");
  await open("entries/database");
  const weight = field(page, "Weight").nth(1);
  await weight.fill("-1");
  await expect(weight).toHaveAccessibleDescription(/at least 0/);
  await expect(page.locator("[aria-invalid=true]")).toHaveCount(1);
  await button(page, "Review and save").click();
  await expect(weight).toBeFocused();
  await expect(page.getByRole("dialog")).toBeHidden();
  await weight.fill("1");
  await expect(field(page, "Unsaved changes")).toBeHidden();
  expect(server.file("database")).toBe(before);
});

test("integer and boolean fields take templates, whose defaults are checked", async ({ page, server, open }) => {
  await open("entries/http");
  await field(page, "Burst").fill("${BURST:many}");
  await expect(field(page, "Burst")).toHaveAttribute("aria-invalid", "true");
  await field(page, "Burst").fill("${BURST:9}");
  await field(page, "Compress replies").selectOption("Template…");
  await field(page, "Compress replies").fill("${GZIP:true}");
  await save(page);
  expect(await server.value("http")).toMatchObject({
    compression: "${GZIP:true}",
    rate_limit: { burst: "${BURST:9}" },
  });
  await page.reload();
  await expect(field(page, "Compress replies")).toHaveValue("${GZIP:true}");
  await button(page, "Choose a value for Compress replies").click();
  await field(page, "Compress replies").selectOption("false");
  await save(page);
  expect(await server.value("http")).toMatchObject({ compression: false });
});

for (const view of ["Form", "YAML"]) {
  test(`a save from the ${view} view changes nothing else`, async ({ page, server, open }) => {
    const properties = {
      size: { type: "integer" },
      big: { type: "integer" },
      unset: { type: "integer", default: 5 },
      group: { type: "object", properties: { on: { type: "boolean", default: true } } },
      list: { type: "array", minItems: 1, default: [1] },
    };
    const value = String.raw`{"z":0.1,"10":"ten","size":1,"2":[],"big":9223372036854775807,"":{},"__proto__":{"a.b":null},"text":"a\r\n\"1\" \\","digits":"007"}`;
    await server.register("exact", { type: "object", properties }, value);
    await open("entries/exact");
    await expect(field(page, "big")).toHaveValue("9223372036854775807");
    await link(page, view).click();
    if (view === "Form") {
      await field(page, "size").clear();
      await field(page, "size").pressSequentially("9007199254740993");
    } else {
      const yaml = field(page, "Value as YAML");
      await yaml.fill((await yaml.inputValue()).replace("size: 1", "size: 9007199254740993"));
    }
    await save(page);
    expect(await server.text("exact")).toBe(value.replace('"size":1', '"size":9007199254740993'));
  });
}

test("list items are added, moved and removed", async ({ page, server, open }) => {
  await open("entries/http");
  await button(page, "Add item to Allowed origins").click();
  await expect(field(page, "Allowed origins 3")).toBeFocused();
  await page.keyboard.type("https://new.example.com");
  await button(page, "Move Allowed origins 3 up").click();
  await button(page, "Remove Allowed origins 1").click();
  await save(page);
  expect(await server.value("http")).toMatchObject({
    origins: ["https://new.example.com", "https://admin.example.com"],
  });
});

test("a variant is switched, and switching back restores it", async ({ page, server, open }) => {
  await open("entries/uploads");
  await expect(field(page, "Bucket")).toHaveValue("uploads-${REGION:eu-west-1}");
  await field(page, "Kind of Storage").selectOption("Local disk");
  await expect(field(page, "Directory")).toHaveAccessibleDescription(/requires/);
  await field(page, "Kind of Storage").selectOption("S3 bucket");
  await expect(field(page, "Unsaved changes")).toBeHidden();
  await field(page, "Kind of Storage").selectOption("Local disk");
  await field(page, "Directory").fill("/srv/uploads");
  await save(page);
  expect(await server.text("uploads")).toBe(
    '{"max_megabytes":25,"storage":{"kind":"disk","directory":"/srv/uploads"}}',
  );
});

test("references, recursion, conditions, nullable fields and maps are drawn", async ({ page, server, open }) => {
  const schema = {
    $defs: {
      node: { type: "object", properties: { label: { type: "string" }, next: { $ref: "#/$defs/node" } } },
      secure: { const: "tls" },
    },
    type: "object",
    properties: {
      tree: { $ref: "#/$defs/node" },
      mode: { enum: ["plain", "tls"] },
      limit: { anyOf: [{ type: "integer" }, { type: "null" }] },
      note: { type: ["string", "null"] },
      level: {
        oneOf: [
          { const: 1, title: "Low" },
          { const: 2, title: "High" },
        ],
      },
      quotas: { type: "object", additionalProperties: { type: "integer" } },
    },
    if: { properties: { mode: { $ref: "#/$defs/secure" } } },
    then: { properties: { certificate: { type: "string" } } },
  };
  await server.register("shapes", schema, '{"tree":{"next":{}},"mode":"plain","limit":null,"note":"x","quotas":{}}');
  await open("entries/shapes");
  await button(page, "Set next").click();
  await field(page, "label").nth(2).fill("deep");
  await expect(field(page, "certificate")).toBeHidden();
  await field(page, "mode").selectOption("tls");
  await field(page, "certificate").fill("a.pem");
  await field(page, "Kind of limit").selectOption("integer");
  await field(page, "limit").fill("7");
  await field(page, "Kind of note").selectOption("null");
  await field(page, "level").selectOption("High");
  await field(page, "New key in quotas").fill("eu.west");
  await page.keyboard.press("Enter");
  await field(page, "eu.west").fill("x");
  await expect(field(page, "eu.west")).toHaveAttribute("aria-invalid", "true");
  await field(page, "eu.west").fill("3");
  await save(page);
  expect(await server.text("shapes")).toBe(
    '{"tree":{"next":{"next":{"label":"deep"}}},"mode":"tls","limit":7,"note":null,"quotas":{"eu.west":3},"certificate":"a.pem","level":2}',
  );
});

test("a long list shows its start and its end, and is saved whole", async ({ page, server, open }) => {
  const ids = Array.from({ length: 5000 }, (_, at) => `id-${at}`);
  await server.register("long", { properties: { ids: { items: { type: "string" } } } }, JSON.stringify({ ids }));
  await open("entries/long");
  await field(page, "ids 5000").fill("last");
  await expect(field(page, "ids 101")).toBeHidden();
  await page.getByRole("button", { name: "Show more" }).click();
  await field(page, "ids 101").fill("middle");
  await save(page);
  expect(await server.value("long")).toEqual({ ids: ids.with(100, "middle").with(-1, "last") });
});

test("YAML that does not parse names its line, and an edit carries over to the form", async ({ page, open }) => {
  await open("entries/http/yaml");
  await field(page, "Value as YAML").fill("port: 1\nport: 2\n");
  await expect(page.getByRole("alert")).toContainText("Line 2");
  await field(page, "Value as YAML").fill("port: 8080\n");
  await link(page, "Form").click();
  await expect(field(page, "Port")).toHaveValue("8080");
});

test("an entry is found, edited and saved by keyboard alone", async ({ page, server, open }) => {
  await open("");
  await page.keyboard.press("/");
  await page.keyboard.type("upl\n");
  await expect(field(page, "Largest file, in MB")).toBeVisible();
  for (let stop = 0; stop < 5; stop++) await page.keyboard.press("Tab");
  await page.keyboard.press("End");
  await page.keyboard.type("0");
  await page.keyboard.press("Control+s");
  await expect(button(page, "Save")).toBeEnabled();
  await page.keyboard.press("Enter");
  await expect.poll(() => server.value("uploads")).toMatchObject({ max_megabytes: 250 });
});

test("a narrow screen needs no sideways scrolling", async ({ page, open }) => {
  await page.setViewportSize({ width: 360, height: 700 });
  await open("");
  for (const name of ["Database", "Uploads", "Flags"]) {
    await button(page, "Menu").click();
    await link(page, name).click();
    await expect(page.getByRole("heading", { level: 1 })).toContainText(name);
    await expect(page.locator(".row, .flag").first()).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  }
});

test("an optional field keeps its box when it is emptied, and can be set to empty", async ({ page, server, open }) => {
  const properties = {
    note: { anyOf: [{ type: "string" }, { type: "null" }] },
    prefix: { type: "string", default: "app" },
    hosts: { type: "array", default: ["a"] },
  };
  await server.register("optional", { properties }, '{"note":null}');
  await open("entries/optional");
  await field(page, "Kind of note").selectOption("text");
  await field(page, "note").pressSequentially("a");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("bc");
  await button(page, "Set prefix to empty").click();
  await button(page, "Set hosts to empty").click();
  await save(page);
  expect(await server.value("optional")).toEqual({ note: "bc", prefix: "", hosts: [] });
});

test("a schema as pydantic writes it has usable patterns and distinct labels", async ({ page, server, open }) => {
  const [pool, none] = [{ $ref: "#/$defs/Pool" }, { type: "null" }];
  const schema = {
    $defs: { Pool: { title: "Pool", type: "object", properties: { size: { type: "integer" } } } },
    properties: {
      primary: pool,
      replica: pool,
      slug: {
        anyOf: [
          { type: "string", pattern: String.raw`^[a-z\_]+$` },
          { type: "string", pattern: "(?i)^x" },
        ],
      },
      limit: { anyOf: [{ oneOf: [pool, { type: "integer" }] }, { properties: { rate: {} } }, none] },
    },
  };
  await server.register("models", schema, '{"primary":{},"replica":{},"slug":"a_b","limit":null}');
  await open("entries/models");
  await expect(field(page, "slug")).toHaveValue("a_b");
  await expect(page.getByRole("group", { name: "replica" })).toBeVisible();
  await expect(field(page, "Kind of limit").locator("option")).toHaveText(["Pool or integer", "with rate", "null"]);
});

test("an error far down a list leads to its line, and to its field", async ({ page, server, open }) => {
  const ports = Array.from({ length: 300 }, (_, at) => at + 1);
  await server.register("long", { properties: { ports: { items: { type: "integer" } } } }, JSON.stringify({ ports }));
  await open("entries/long/yaml");
  const yaml = field(page, "Value as YAML");
  await yaml.fill((await yaml.inputValue()).replace("- 150\n", "- many\n"));
  await button(page, "Line 151, ports[149]").click();
  await expect(page.locator(".numbers").getByText("151")).toBeInViewport();
  expect(await yaml.evaluate((box: HTMLTextAreaElement) => box.value.slice(0, box.selectionStart))).toMatch(/many$/);
  await link(page, "Form").click();
  await button(page, "Review and save").click();
  await expect(field(page, "ports 150")).toBeFocused();
});

test("a search prefers the exact id, covers descriptions, and works on a phone", async ({ page, server, open }) => {
  await server.register("admin-http", true, "{}");
  await open("");
  const main = page.getByRole("main");
  await field(page, "Find an entry").fill("replicas");
  await expect(main.getByRole("link")).toHaveText([/^Database/]);
  await expect(main).toContainText("1 of 5");
  await field(page, "Find an entry").fill("nothing");
  await expect(main).toContainText("No entry matches");
  await page.keyboard.press("Escape");
  await page.setViewportSize({ width: 360, height: 700 });
  await page.keyboard.press("/");
  await expect(field(page, "Find an entry")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(field(page, "Find an entry")).toBeHidden();
  await page.keyboard.type("/http\n");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("HTTP server");
});
