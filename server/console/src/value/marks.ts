// In YAML, a secret is a mark that names where it came from, so that it can be moved without being seen.

import { type Path, Secret, type Value, formatPath, mapLeaves, secretFinder } from "./value";

const MARK = /\[MASKED (?:at|and changed at) /;

/** A mark that was edited. Saving it would destroy the secret. */
export class BrokenMark extends Error {
  constructor(readonly path: Path) {
    super(`${formatPath(path)}: a hidden value cannot be edited in part. Replace all of it, or show it in the form.`);
  }
}

/** Names a secret by its place in `base`. One that `base` lacks has changed, and is named by its new place. */
function markerFor(base: Value): (secret: Secret, path: Path) => string {
  const find = secretFinder(base);
  return (secret, path) => {
    const isReplaced = secret.replacement !== undefined;
    const known = isReplaced ? undefined : find(secret, path);
    const mark = known ? `[MASKED at ${formatPath(known.from)}]` : `[MASKED and changed at ${formatPath(path)}]`;
    return !isReplaced && secret.masked.includes("[MASKED]") ? secret.masked.replace("[MASKED]", () => mark) : mark;
  };
}

/** `path` is where the value stands, if it is only a part. */
export function withMarks(value: Value, base: Value, path: Path = []): Value {
  const markOf = markerFor(base);
  return mapLeaves(value, (leaf, path) => (leaf instanceof Secret ? markOf(leaf, path) : leaf), path);
}

/** Puts back the secrets of `origin`, which was marked against `base`. */
export function withoutMarks(value: Value, origin: Value, base: Value): Value {
  const [markOf, secrets] = [markerFor(base), new Map<string, Secret>()];
  mapLeaves(origin, (leaf, path) => {
    if (leaf instanceof Secret) secrets.set(markOf(leaf, path), leaf);
    return leaf;
  });
  return mapLeaves(value, (leaf, path) => {
    if (typeof leaf !== "string" || !MARK.test(leaf)) return leaf;
    const secret = secrets.get(leaf);
    if (!secret) throw new BrokenMark(path);
    return secret;
  });
}
