// The requests on a reader.
import { canonicalize } from "@dagstack/config";
import { schemaFor } from "./schemas.mjs";
import { session } from "./session.mjs";
import { Duration, decode, encode, print } from "./values.mjs";

const reader = ({ from, scope = [] }) =>
  scope.reduce((parent, path) => parent.scope(path), from === undefined ? session.config : session.held.get(from));
const read = (method, request) => reader(request)[method](request.path, decode(request.default));

function explanation({ value, sourceId, line, column, variables, envFileLines, overridden, absent, pending }) {
  return {
    value: encode(value),
    source_id: sourceId,
    line: line ?? null,
    column: column ?? null,
    variables,
    env_file_lines: envFileLines,
    overridden: overridden.map(explanation),
    absent,
    pending: pending ? explanation(pending) : null,
  };
}

function printed(request) {
  const flags = [...session.held.values()].filter((thing) => "evaluate" in thing);
  return [reader(request), ...session.sources, ...session.secretSources, ...flags].map(print).join("\n");
}

export const readingOperations = {
  has: (request) => reader(request).has(request.path),
  get: (request) => encode(read("get", request)),
  get_list: (request) => encode(read("getList", request)),
  get_string: (request) => read("getString", request),
  get_int: (request) => encode(read("getInt", request)),
  get_number: (request) => encode(read("getNumber", request)),
  get_bool: (request) => read("getBool", request),
  get_duration: (request) => encode(new Duration(read("getDuration", request))),
  get_bytes: (request) => encode(read("getBytes", request)),
  get_section: (request) => encode(reader(request).getSection(request.path, schemaFor(request.schema))),
  settings: (request) => encode(reader(request).settings()),
  snapshot: (request) => encode(reader(request).snapshot({ includeSecrets: request.include_secrets })),
  explain: (request) => explanation(reader(request).explain(request.path)),
  source_ids: (request) => reader(request).sourceIds(),
  canonical_json: (request) => canonicalize("value" in request ? decode(request.value) : read("get", request)),
  printed,
  version: (request) => encode(reader(request).version),
};
