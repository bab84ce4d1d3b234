import assert from "node:assert/strict";
import test from "node:test";
import * as api from "@dagstack/config";
import { failure } from "./support.mjs";

test("canonicalize", () => {
  assert.equal(api.canonicalize({ b: 2n ** 60n, a: [-0, 1e21] }), '{"a":[0,1e+21],"b":1152921504606846976}');
  const { reason, path } = failure(() => api.canonicalize({ a: [NaN] }, "root"));
  assert.deepEqual([reason, path], ["type_mismatch", "root.a[0]"]);
});

test("interpolate", () => {
  assert.equal(api.interpolate("${A}-${B:-b}", { A: "a" }), "a-b");
  const { reason, path } = failure(() => api.interpolate("${A}", {}, "key"));
  assert.deepEqual([reason, path], ["env_unresolved", "key"]);
});

test("deepMerge and deepMergeAll give new values", () => {
  const base = { a: { b: [1] } };
  const merged = api.deepMerge(base, { a: { c: 2 } });
  assert.deepEqual(merged, { a: { b: [1], c: 2 } });
  assert.notEqual(merged.a.b, base.a.b);
  assert.deepEqual([api.deepMergeAll([]), api.deepMergeAll([base, 1])], [{}, 1]);
});

test("isSecretField and maskValue", () => {
  assert.deepEqual(["clientSecret", "host"].map(api.isSecretField), [true, false]);
  const date = new Date();
  const masked = ["x", date, "", null, undefined].map((value) => api.maskValue("token", value));
  assert.deepEqual(masked, [api.MASKED_PLACEHOLDER, "[MASKED]", "", null, undefined]);
  assert.equal(api.maskValue("since", date), date);
  assert.equal(failure(() => api.maskValue("db", { date, password: "x" })).path, "date");
});

test("getByPath copies only the value", () => {
  const tree = {
    a: [{ b: [1] }],
    get beside() {
      throw new Error("read");
    },
  };
  const [found, length, absent] = ["a[0].b", "a.length", "c"].map((path) => api.getByPath(tree, api.parsePath(path)));
  assert.deepEqual([found, length, absent], [[1], undefined, undefined]);
  assert.notEqual(found, tree.a[0].b);
});

test("parsePath, hasPath and getByPath", () => {
  assert.deepEqual(api.parsePath("a\\.b[1][*]"), [
    { kind: "key", value: "a.b" },
    { kind: "index", value: 1 },
    { kind: "index", value: "*" },
  ]);
  const tree = { "a.b": [null, [2]] };
  const paths = ["a\\.b[0]", "a\\.b[1][*]", "a\\.b[1][0].x", "toString"].map(api.parsePath);
  assert.deepEqual(
    paths.map((path) => api.getByPath(tree, path)),
    [null, [2], undefined, undefined],
  );
  assert.deepEqual(
    paths.map((path) => api.hasPath(tree, path)),
    [true, true, false, false],
  );
  assert.equal(api.hasPath([1], [{ kind: "index", value: -1 }]), false);
  assert.equal(failure(() => api.parsePath("a[")).reason, "parse_error");
});
