import { expect } from "@playwright/test";

import { button, field, link, test } from "./rig";

const JOB = { properties: { args: { type: "array", items: { type: "string" } } } };

test("a review says that a moved list item will no longer be hidden", async ({ page, server, open }) => {
  await server.register("job", JOB, '{"args":["--password","hunter2","-v"]}');
  await open("entries/job");
  await button(page, "Move args 2 down").click();
  await button(page, "Review and save").click();
  await expect(button(page, "Save and show")).toBeEnabled();
  await expect(page.getByRole("dialog")).toContainText("the hidden value at args[2] will be shown in clear");
  await expect(page.getByRole("dialog")).not.toContainText(/changed|hunter2/);
  await button(page, "Save and show").click();
  await expect.poll(() => server.value("job")).toEqual({ args: ["--password", "-v", "hunter2"] });
});

test("a review warns of a mark that is copied to a plain field, and of no other", async ({ page, server, open }) => {
  await server.register("job", true, '{"password":"hunter2"}');
  await open("entries/job");
  await link(page, "YAML").click();
  await expect(field(page, "Value as YAML")).toHaveValue(/MASKED/);
  await field(page, "Value as YAML").fill('host: "[MASKED at password]"\ntoken: "[MASKED at password]"\n');
  await button(page, "Review and save").click();
  await expect(page.getByRole("dialog")).toContainText("the hidden value at host will be shown in clear");
});
