import { Controller, Get, Inject, Module } from "@nestjs/common";
import { ConfigModule, ConfigService } from "@nestjs/config";
import { z } from "zod";

const list = z.string().transform((text) => text.split(","));
const schema = z.object({
  SHOP_NAME: z.string().default("Corner shop"),
  STAGE: z.enum(["development", "staging", "production"]).default("development"),
  LISTEN_HOST: z.string().default("127.0.0.1"),
  PORT: z.coerce.number().int().min(0).max(65535).default(3000),
  LOG_LEVEL: z.enum(["debug", "log", "warn", "error"]).default("log"),
  CORS_ORIGINS: list.pipe(z.array(z.url())).default([]),
  REQUEST_TIMEOUT_MS: z.coerce.number().default(30_000),
  MAX_UPLOAD_BYTES: z.coerce.number().default(10 * 2 ** 20),
  SENTRY_DSN: z.url().or(z.literal("")).optional(),
  DB_HOST: z.string().default("localhost"),
  DB_PORT: z.coerce.number().int().default(5432),
  DB_NAME: z.string().default("shop"),
  DB_USER: z.string().default("shop"),
  DB_PASSWORD: z.string(),
  DB_POOL_SIZE: z.coerce.number().int().min(1).default(10),
  CACHE_URL: z.url().default("redis://localhost:6379"),
  CACHE_TTL_MS: z.coerce.number().default(300_000),
  SIGNING_KEY: z.string().min(16),
  GUEST_CHECKOUT: z.stringbool().default(true),
  MAX_ITEMS: z.coerce.number().int().min(1).default(10),
});
export type ShopConfig = ConfigService<z.infer<typeof schema>, true>;

@Controller()
class CartController {
  constructor(@Inject(ConfigService) private readonly config: ShopConfig) {}

  @Get("cart")
  cart(): object {
    return {
      shopName: this.config.get("SHOP_NAME", { infer: true }),
      maxItems: this.config.get("MAX_ITEMS", { infer: true }),
      guestCheckout: this.config.get("GUEST_CHECKOUT", { infer: true }),
    };
  }
}

@Module({
  imports: [ConfigModule.forRoot({ validationSchema: schema })],
  controllers: [CartController],
})
export class AppModule {}
