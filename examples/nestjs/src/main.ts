import { Config } from "@dagstack/config";
import { NestFactory } from "@nestjs/core";
import { AppModule, type ShopConfig } from "./app.js";

const app = await NestFactory.create(AppModule);
const { logLevel, corsOrigins, port, listenHost } = app.get<ShopConfig>(Config).settings();
app.useLogger([logLevel]);
app.enableCors({ origin: corsOrigins });
await app.listen(port, listenHost);
