// app.ts here is the same service with @nestjs/config.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { NestFactory } from "@nestjs/core";
import { AppModule } from "./app.js";

await test("the service with @nestjs/config gives the same answer", async (t) => {
  const app = await NestFactory.create(AppModule, { logger: ["error"], forceCloseConnections: true });
  t.after(() => app.close());
  await app.listen(0, "127.0.0.1");
  const cart: unknown = await (await fetch(`${await app.getUrl()}/cart`)).json();
  assert.deepEqual(cart, { shopName: "Corner shop", maxItems: 10, guestCheckout: true });
});

await test("ours takes no more lines", () => {
  const lines = (file: string): number => readFileSync(file, "utf8").split("\n").length;
  assert.ok(lines("src/app.ts") <= lines("comparison/app.ts"));
});
