import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { Config, duration, EnvSource, InMemorySource } from "@dagstack/config";
import * as zod4 from "zod";
import * as mini from "zod/mini";
import * as zod3 from "zod3";
import { configOf, failure } from "./support.mjs";

const read = (schema, value) => configOf({ s: value }).getSection("s", schema);

for (const [name, z] of Object.entries({ zod3, zod4, mini })) {
  describe(name, () => {
    const int = z === mini ? z.int() : z.number().int();
    const tree = z.lazy(() => z.object({ n: int, children: z.array(tree) }));
    const tagged = (tag, v) => z.object({ tag: z.literal(tag), v });
    const conversions = {
      scalars: [
        z.tuple([int, z.number(), z.boolean(), z.bigint(), z.string()]),
        ["1", "1.5", "no", 7, "01"],
        [1, 1.5, false, 7n, "01"],
      ],
      optionals: [z.array(z.optional(z.nullable(int))), ["1", null], [1, null]],
      maps: [z.record(z.string(), z.array(int)), { a: ["1"] }, { a: [1] }],
      unions: [z.array(z.union([int, z.literal("auto"), z.null()])), ["1", "auto", null], [1, "auto", null]],
      "a string that a union takes as it is": [z.union([int, z.string()]), "01", "01"],
      "unions of objects": [z.union([z.object({ a: int }), z.object({ b: int })]), { b: "1" }, { b: 1 }],
      "tagged unions": [
        z.discriminatedUnion("tag", [tagged("s", z.string()), tagged("n", int)]),
        { tag: "n", v: "1" },
        { tag: "n", v: 1 },
      ],
      literals: [
        z.tuple([z.literal(1), z.literal(true), z.literal(2n), z.enum(["1"])]),
        ["1", "yes", "2", "1"],
        [1, true, 2n, "1"],
      ],
      "numeric enums": [z.nativeEnum({ Low: 1, 1: "Low" }), "1", 1],
      intersections: [
        z.intersection(z.object({ a: int }), z.union([tagged("s", z.string()), tagged("n", int)])),
        { a: "1", tag: "n", v: "2" },
        { a: 1, tag: "n", v: 2 },
      ],
      recursion: [tree, { n: "1", children: [{ n: "2", children: [] }] }, { n: 1, children: [{ n: 2, children: [] }] }],
      coercion: [
        z.tuple([z.coerce.boolean(), z.coerce.string(), z.coerce.number()]),
        ["false", 1, "0x10"],
        [false, "1", 16],
      ],
      durations: [z.array(z.nullable(duration(z.number()))), ["1m30s", null], [90_000, null]],
      "a tuple's rest": [
        z === zod3 ? z.tuple([z.string()]).rest(int) : z.tuple([z.string()], int),
        ["1", "2", "3"],
        ["1", 2, 3],
      ],
    };
    for (const [what, [schema, written, expected]] of Object.entries(conversions)) {
      test(`converts ${what}`, () => assert.deepEqual(read(schema, written), expected));
    }

    test("lists the core's failures and zod's together", () => {
      const schema = z.object({ list: z.array(z.object({ n: int })), absent: z.string() });
      const error = failure(() => read(schema, { list: [{ n: "1.5" }] }));
      assert.equal(error.reason, "validation_failed");
      assert.match(error.details, /s\.list\[0\]\.n/);
      assert.match(error.details, /s\.absent/);
      assert.equal(failure(() => read(z.string(), 1)).reason, "type_mismatch");
    });

    test("no two results share an object", () => {
      const loose = z === zod3 ? z.object({}).passthrough() : z.looseObject({});
      const inner = z.object({ b: z.array(int) });
      const schemas = [
        z.object({ a: inner }),
        z.record(z.string(), inner),
        z.object({ a: z.any() }),
        z.unknown(),
        loose,
      ];
      const config = configOf({ a: { b: [1] } });
      for (const schema of schemas) {
        for (let round = 0; round < 3; round++) {
          assert.deepEqual(config.getSection("", schema).a.b.splice(0), [1]);
        }
      }
    });
  });
}

for (const [name, z] of Object.entries({ zod3, zod4 })) {
  describe(`${name} methods`, () => {
    test("conversion reaches through wrappers, refinements and transforms", () => {
      let checked = z.number();
      for (let i = 0; i < 40; i++) checked = checked.refine((n) => n > 0).optional();
      const schema = z.object({
        checked,
        doubled: z
          .number()
          .brand("b")
          .readonly()
          .transform((n) => n * 2)
          .pipe(z.number()),
        caught: z.array(z.number().catch(-1)),
        wait: duration(z.number()).min(1000).default(5000),
        more: z.object({}).catchall(z.boolean()),
      });
      const written = { checked: "1", doubled: "2", caught: ["3", "x"], wait: "2s", more: { on: "1" } };
      assert.deepEqual(read(schema, written), {
        checked: 1,
        doubled: 4,
        caught: [3, -1],
        wait: 2000,
        more: { on: true },
      });
    });

    test("duration leaves its argument alone and takes only numbers", () => {
      const number = z.number();
      assert.deepEqual(read(z.tuple([duration(number), number]), ["1s", "1"]), [1000, 1]);
      assert.equal(failure(() => read(duration(number), 30)).reason, "validation_failed");
      assert.throws(() => duration(z.string()), TypeError);
    });

    test("a variable's key reaches a field behind a preprocessor, with its value as written", () => {
      const sources = [new InMemorySource({ cache: { ttl: 1 } }), new EnvSource("APP_")];
      const config = Config.loadFromSync(sources, { env: { APP_CACHE__MAX_SIZE: "5" } });
      const cache = z.object({ maxSize: z.optional(z.union([z.number(), z.literal("5")])) });
      const piped = z === mini ? z.pipe(z.any(), cache) : z.any().pipe(cache);
      for (const schema of [z.preprocess((value) => value ?? {}, cache), piped]) {
        assert.deepEqual(config.getSection("cache", schema), { maxSize: "5" });
      }
    });

    test("a coerced big integer is not rounded", () => {
      assert.equal(failure(() => read(z.coerce.bigint(), 2 ** 53)).reason, "validation_failed");
    });

    test("a preprocessor gets its own copy of the value as written", () => {
      assert.equal(
        read(
          z.preprocess((text) => text === "true", z.boolean()),
          "true",
        ),
        true,
      );
      const popped = z.preprocess((list) => list.pop(), z.string());
      const config = configOf({ list: ["a", "b"] });
      assert.deepEqual(
        [1, 2].map(() => config.getSection("list", popped)),
        ["b", "b"],
      );
    });

    test("validators run on every read", () => {
      let open = true;
      const schema = z.number().refine(() => open, "closed");
      const config = configOf({ n: 1 });
      assert.equal(config.getSection("n", schema), 1);
      open = false;
      assert.match(failure(() => config.getSection("n", schema)).details, /closed/);
    });

    test("a strict object names the unknown key", () => {
      assert.match(failure(() => read(z.object({}).strict(), { typo: 1 })).details, /typo/);
    });

    test("a secret shows in no message, whether returned or thrown", () => {
      const leaky = [
        z.enum(["a"]),
        z.string().superRefine((text, check) => check.addIssue({ code: "custom", message: `bad ${text}` })),
        z.string().transform((text) => JSON.parse(text)),
        z.string().transform((text) => new URL(text)),
      ];
      for (const password of leaky) {
        const error = failure(() => read(z.object({ password }), { password: "hunter2" }));
        assert.equal(error.reason, "validation_failed");
        assert.doesNotMatch(inspect(error, { depth: null }), /hunter2/);
      }
    });

    test("a schema that generates schemas without end still converts", () => {
      const node = () => z.object({ n: z.number(), next: z.lazy(node).optional() });
      assert.deepEqual(read(node(), { n: "1", next: { n: "2" } }), { n: 1, next: { n: 2 } });
    });
  });
}
