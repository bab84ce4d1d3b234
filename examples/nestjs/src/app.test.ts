import assert from "node:assert/strict";
import test from "node:test";
import { Config } from "@dagstack/config";
import { NestFactory } from "@nestjs/core";
import { AppModule, type ShopConfig } from "./app.js";

await test("the cart follows its limit", async (t) => {
  const app = await NestFactory.create(AppModule, { logger: ["error"], forceCloseConnections: true });
  t.after(() => app.close());
  await app.listen(0, "127.0.0.1");
  const cart = async (): Promise<unknown> => (await fetch(`${await app.getUrl()}/cart`)).json();
  assert.deepEqual(await cart(), { shopName: "Corner shop", maxItems: 10, guestCheckout: true });

  app.get<ShopConfig>(Config).set("maxItems", 3);

  assert.deepEqual(await cart(), { shopName: "Corner shop", maxItems: 3, guestCheckout: true });
});
