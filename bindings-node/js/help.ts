import { basename } from "node:path";
import { isConfigError } from "./errors.js";

/** The name in the usage line. */
export function programName(): string | undefined {
  return process.argv[1] === undefined ? undefined : basename(process.argv[1]);
}

/** If a load's error carries the help, prints it and ends the program, as a command-line parser does. */
export function answerHelp(error: unknown): void {
  if (!isConfigError(error) || error.reason !== "help_requested") return;
  process.stdout.write(error.details);
  process.exit(0);
}
