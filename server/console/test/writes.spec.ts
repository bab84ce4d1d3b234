// The store's rules for a write, as an operator meets them in the page.

import { expect } from "@playwright/test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { button, field, link, save, test } from "./rig";

test("masked output that is pasted or retyped is refused", async ({ page, server, open }) => {
  const before = server.file("database");
  await open("entries/database/yaml");
  await field(page, "Value as YAML").fill(server.run("store", "get", "database"));
  await button(page, "Review and save").click();
  await expect(page.getByRole("alert")).toContainText(/password.*MASKED/);
  await link(page, "Form").click();
  await field(page, "Password").fill("postgres://app:[MASKED]@db2");
  await button(page, "Review and save").click();
  await expect(field(page, "Password")).toBeFocused();
  await expect(field(page, "Password")).toHaveAccessibleDescription(/MASKED/);
  expect(server.file("database")).toBe(before);
});

test("a duration is checked as a reader will read it", async ({ page, server, open }) => {
  await server.register("worker", { properties: { timeout: { type: "string", format: "duration" } } }, "{}");
  await open("entries/worker");
  const timeout = field(page, "timeout");
  for (const wrong of ["30", "soon"]) {
    await timeout.fill(wrong);
    await expect(timeout).toHaveAttribute("aria-invalid", "true");
    await timeout.fill("30s");
    await expect(timeout).toHaveAttribute("aria-invalid", "false");
  }
  expect(await save(page)).toContain("+ timeout: 30s");
});

test("a save keeps a file's comments with their items, its blocks and its fields", async ({ page, server, open }) => {
  const file = (hosts: string, last: string) =>
    `id: site\nname: site\nvalue:\n  hosts:\n${hosts}  banner: |\n    Hello\n    ${last}\n`;
  const [first, second] = ["    - a # the old one\n", "    - b # the new one\n"];
  writeFileSync(join(server.store, "site.yaml"), file(first + second, "there"));
  const schema = join(server.folder, "schema.json");
  writeFileSync(schema, '{"properties":{"hosts":{"items":{"type":"string"}},"banner":{"type":"string"}}}');
  server.run("store", "register", "site", "--schema", schema);
  await open("entries/site");
  await button(page, "Move hosts 2 up").click();
  await field(page, "banner").fill("Hello\nagain\n");
  await save(page);
  expect(server.file("site")).toBe(file(second + first, "again"));
});

test("a tagged union under a secret-looking key is drawn as the member that it is", async ({ page, server, open }) => {
  const member = (kind: string, key: string) => ({
    type: "object",
    properties: { kind: { const: kind }, [key]: { type: "string" } },
  });
  const schema = { properties: { credentials: { oneOf: [member("basic", "value"), member("oauth", "value")] } } };
  await server.register("client", schema, '{"credentials":{"kind":"oauth","value":"hidden-pw"}}');
  await open("entries/client");
  await expect(field(page, "Kind of credentials").locator("option:checked")).toHaveText("oauth");
  await expect(field(page, "value")).toHaveValue("");
});
