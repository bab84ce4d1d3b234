// A web service that takes new settings without a restart.
// Usage: node service.mjs service.yaml, then edit the file.
import http from "node:http";
import { Config } from "@dagstack/config";
import { z } from "zod";

const Greeting = z.object({ text: z.string().min(1), audience: z.string() });

// A listening socket cannot move, so a new port waits for a restart.
const config = await Config.load(process.argv[2], { frozen: ["server.port"] });

// Starts watching. From here on, an edit that breaks this section is refused whole.
config.onSectionChange("greeting", Greeting, (before, after) => {
  console.log(`the greeting was "${before.text}" and is "${after.text}"`);
});

const server = http.createServer((request, response) => {
  const view = config.view();
  const { text, audience } = view.getSection("greeting", Greeting);
  response.setHeader("Content-Type", "application/json");
  response.end(JSON.stringify({ message: `${text}, ${audience}`, version: view.version }));
});

server.listen(config.getInt("server.port"), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
