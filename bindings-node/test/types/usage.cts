// Compiled against the built declarations, never run.
import { Config } from "@dagstack/config";

export const port = Config.loadSync("a.yaml").scope("server").getInt("port") satisfies number;
