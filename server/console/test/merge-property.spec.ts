// Random pairs of edits, merged as the page merges them. The test knows the secrets, and the merge does not.

import { expect, test } from "@playwright/test";

import { type Clash, identified, merge, rebased } from "../src/value/merge";
import { type Optional, type Path, Secret, type Value, isFields, mapLeaves, valueAt } from "../src/value/value";

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = 20_000;
const KEYS = ["a", "b", "c", "d"];
const [BASE, THEIRS] = [
  { revision: 1, at: 1 },
  { revision: 2, at: 2 },
];

/** A text that starts with `secret` is one that the server hides. There are few texts, so that many are equal. */
class Editor {
  constructor(private state: number) {}

  below(limit: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  leaf(): string {
    return `${this.below(3) ? "secret" : "plain"} ${this.below(9)}`;
  }

  value(depth: number): Value {
    const kind = depth === 0 ? 0 : this.below(3);
    if (kind === 0) return this.leaf();
    if (kind === 1) return Array.from({ length: this.below(5) }, () => this.value(this.below(depth)));
    return this.fields(depth);
  }

  fields(depth: number): Value {
    return new Map(KEYS.filter(() => this.below(4)).map((key) => [key, this.value(depth - 1)]));
  }

  edited(value: Value): Value {
    return Array.from({ length: 1 + this.below(3) }).reduce<Value>((value) => this.step(value), value);
  }

  private step(value: Value): Value {
    if (value instanceof Secret) return value.replacedBy(`secret ${this.below(9)}`);
    if (isFields(value)) {
      const [key = "", next] = [KEYS[this.below(KEYS.length)], new Map(value)];
      const child = value.get(key);
      if (child !== undefined && this.below(5)) return next.set(key, this.step(child));
      return this.below(2) && next.delete(key) ? next : next.set(key, this.value(2));
    }
    if (!Array.isArray(value)) return this.leaf();
    const [at, kind] = [this.below(value.length), this.below(5)];
    const item = value[at];
    if (item === undefined || kind === 0) return value.toSpliced(this.below(value.length + 1), 0, this.value(1));
    if (kind === 1) return value.with(at, this.step(item));
    return kind === 2 ? value.toSpliced(at, 1).toSpliced(this.below(value.length), 0, item) : value.toSpliced(at, 1);
  }
}

/** As the server sends it. A comparison gives equal secrets one identity. */
function masked(real: Value, version: typeof BASE, identities?: Map<string, string>): Value {
  return mapLeaves(real, (leaf, path) => {
    if (typeof leaf !== "string" || !leaf.startsWith("secret")) return leaf;
    if (identities && !identities.has(leaf)) identities.set(leaf, String(identities.size));
    return new Secret(version, path, "[MASKED]", identities?.get(leaf));
  });
}

/** What a save would store. */
function saved(value: Value, revisions: Value[]): Value {
  return mapLeaves(value, (leaf) =>
    leaf instanceof Secret
      ? (leaf.replacement ?? valueAt(revisions[leaf.version.revision - 1], leaf.from) ?? null)
      : leaf,
  );
}

/** Equal for values that a reader cannot tell apart. */
function text(value: Optional): string {
  if (isFields(value))
    return `{${[...value]
      .map(([key, child]) => `${key}:${text(child)}`)
      .sort()
      .join()}}`;
  return Array.isArray(value) ? `[${value.map(text).join()}]` : JSON.stringify(value ?? null);
}

type Sides = Record<"base" | "mine" | "theirs" | "result", Optional>;

/** Says what the result has lost or made up. `answers` has the side that was chosen at each path that was asked about. */
function faultIn(sides: Sides, answers: Map<string, "mine" | "theirs">, path: Path = []): string | undefined {
  const { base, mine, theirs, result } = sides;
  const unless = (isRight: boolean, fault: string) => (isRight ? undefined : `${path.join(".")}: ${fault}`);
  const answer = answers.get(path.join("."));
  if (answer) return unless(text(result) === text(sides[answer]), "the answer was not followed");
  if (isFields(mine) && isFields(theirs) && isFields(result)) {
    const below = (key: string) => {
      const [ownBase, ownMine, ownTheirs, own] = [base, mine, theirs, result].map((value) => valueAt(value, [key]));
      return faultIn({ base: ownBase, mine: ownMine, theirs: ownTheirs, result: own }, answers, [...path, key]);
    };
    return KEYS.map(below).find(Boolean);
  }
  if (text(mine) === text(base)) return unless(text(result) === text(theirs), "their change was dropped");
  if (text(theirs) === text(base) || text(theirs) === text(mine))
    return unless(text(result) === text(mine), "my change was dropped");
  if (!Array.isArray(base) || !Array.isArray(mine) || !Array.isArray(theirs) || !Array.isArray(result))
    return unless(false, "a clash was settled without a question");

  const [before, after, edits] = [base.map(text), result.map(text), [mine.map(text), theirs.map(text)]];
  const count = (items: string[], item: string) => items.filter((other) => other === item).length;
  const isCountRight = (item: string) => {
    const [inMine = 0, inTheirs = 0] = edits.map((edit) => count(edit, item));
    return count(after, item) === (inMine === inTheirs ? inMine : inMine + inTheirs - count(before, item));
  };
  const keepsOrder = (edit: string[]) => {
    const isInBoth = (item: string) => count(edit, item) === 1 && count(after, item) === 1;
    return edit.filter(isInBoth).join() === after.filter(isInBoth).join();
  };
  return (
    unless([...before, ...after, ...edits.flat()].every(isCountRight), "an addition or a removal was dropped") ??
    unless(edits.every(keepsOrder), "a move was dropped")
  );
}

test("no side's change is dropped without a question", () => {
  const editor = new Editor(SEED);
  let [asked, joinedUnasked] = [0, 0];
  for (let round = 0; round < ROUNDS; round++) {
    const base = editor.fields(3);
    const theirs = saved(editor.edited(masked(base, BASE)), [base]);
    const draft = editor.edited(masked(base, BASE));

    const identities = new Map<string, string>();
    const compared = [masked(base, BASE, identities), masked(theirs, THEIRS, identities)];
    const known = (value: Value) => identified(value, compared);
    const answers = new Map<string, "mine" | "theirs">();
    const settle = (clash: Clash) => {
      const side = editor.below(2) ? "mine" : "theirs";
      answers.set(clash.path.join("."), side);
      return clash[side];
    };
    const newest = known(masked(theirs, THEIRS));
    const merged = rebased(merge(known(masked(base, BASE)), known(draft), newest, settle) ?? null, newest);

    const sides = { base, mine: saved(draft, [base]), theirs, result: saved(merged, [base, theirs]) };
    const fault = faultIn(sides, answers);
    if (fault) throw new Error(`SEED=${SEED}, round ${round}, ${fault}\n${Object.values(sides).map(text).join("\n")}`);
    if (answers.size > 0) asked++;
    else if (![sides.mine, theirs].map(text).includes(text(sides.result))) joinedUnasked++;
  }
  // A merge that always asked would also lose nothing.
  expect(Math.min(asked, joinedUnasked)).toBeGreaterThan(ROUNDS / 10);
});
