import { Config, InMemorySource } from "@dagstack/config";

export const dynamic = "force-dynamic";

export async function GET() {
  const config = await Config.loadFrom([new InMemorySource({ port: "9000" })]);
  return Response.json(config.getInt("port"));
}
