// In YAML, a secret is a mark that names where it came from, so that it can be moved without being seen.

import { Secret, type Value, formatPath, mapLeaves, secretsIn } from "./value";

const MARK = /\[MASKED (?:at|and changed at) /;

function markOf({ masked, from, replacement }: Secret): string {
  const mark = `[MASKED ${replacement === undefined ? "at" : "and changed at"} ${formatPath(from)}]`;
  return replacement === undefined && masked.includes("[MASKED]") ? masked.replace("[MASKED]", () => mark) : mark;
}

export function withMarks(value: Value): Value {
  return mapLeaves(value, (leaf) => (leaf instanceof Secret ? markOf(leaf) : leaf));
}

/** Puts back the secrets of `origin`. A mark that was edited is refused, since saving it would destroy the secret. */
export function withoutMarks(value: Value, origin: Value): Value {
  const secrets = new Map(secretsIn(origin).map((secret) => [markOf(secret), secret]));
  return mapLeaves(value, (leaf, path) => {
    if (typeof leaf !== "string" || !MARK.test(leaf)) return leaf;
    const secret = secrets.get(leaf);
    if (secret) return secret;
    throw new Error(
      `${formatPath(path)}: a hidden value cannot be edited in part. Replace all of it, or show it in the form.`,
    );
  });
}
