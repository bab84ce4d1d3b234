import { byteSize, Config, duration, secret } from "@dagstack/config";
import { Controller, Get, Inject, Module } from "@nestjs/common";
import { z } from "zod";

const schema = z.object({
  shopName: z.string().default("Corner shop"),
  stage: z.enum(["development", "staging", "production"]).default("development"),
  listenHost: z.string().default("127.0.0.1"),
  port: z.int().min(0).max(65535).default(3000),
  logLevel: z.enum(["debug", "log", "warn", "error"]).default("log"),
  corsOrigins: z.array(z.url()).default([]),
  requestTimeout: duration(z.number()).default(30_000),
  maxUpload: byteSize(z.number()).default(10 * 2 ** 20),
  sentryDsn: z.url().optional(),
  dbHost: z.string().default("localhost"),
  dbPort: z.int().default(5432),
  dbName: z.string().default("shop"),
  dbUser: z.string().default("shop"),
  dbPassword: secret(z.string()),
  dbPoolSize: z.int().min(1).default(10),
  cacheUrl: z.url().default("redis://localhost:6379"),
  cacheTtl: duration(z.number()).default(300_000),
  signingKey: secret(z.string().min(16)),
  guestCheckout: z.boolean().default(true),
  maxItems: z.int().min(1).default(10),
});
export type ShopConfig = Config<z.infer<typeof schema>>;

@Controller()
class CartController {
  constructor(@Inject(Config) private readonly config: ShopConfig) {}

  @Get("cart")
  cart(): object {
    const { shopName, maxItems, guestCheckout } = this.config.settings();
    return { shopName, maxItems, guestCheckout };
  }
}

@Module({
  providers: [{ provide: Config, useFactory: () => Config.load({ schema, envPrefix: "", envFile: ".env" }) }],
  controllers: [CartController],
})
export class AppModule {}
