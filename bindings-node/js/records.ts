// Makes JavaScript's objects of the core's records, which `core/host/src/records.rs` lists.
import { ChangeEvent, type ChangeFields } from "./change-event.js";
import { ConfigError, StoreError, type ConfigErrorInit } from "./errors.js";
import { RECORD } from "./host.js";
import { addon, Failure, Handle } from "./native.js";
import { makeSecretRef, type SecretRefInit } from "./secrets.js";

// Without an export, esbuild takes this for CommonJS. It then wraps each import in a function, which V8 parses twice.
export {};

/** The addon has put the names of the fields in camel case. */
function fromRecord(name: string, fields: object): unknown {
  switch (name) {
    case "ConfigError":
      return new ConfigError(fields as ConfigErrorInit);
    case "StoreError":
      return new StoreError((fields as StoreError).code, (fields as Error).message, (fields as StoreError).fields);
    case "ArgumentError":
      return new TypeError((fields as Error).message.replace(/^[\w: ]+/, camelCase));
    case "ChangeEvent":
      return ChangeEvent.of(fields as ChangeFields);
    case "SecretRef":
      return makeSecretRef(fields as SecretRefInit);
    case "StoreEntry":
    case "StoreRevision":
    case "StoreEvent":
      return withHiddenValues(fields);
    case "Explanation":
    case "SourceStatus":
    case "StoreSummary":
    case "StoreInstance":
    case "Rollout":
    case "FieldError":
      return fields;
    default:
      // No user sees the rest, which are mostly the steps of the protocol.
      return Object.assign(fields, { [RECORD]: name });
  }
}

function camelCase(names: string): string {
  return names.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Printing the result shows none of the store's values. */
function withHiddenValues(fields: object): object {
  for (const [name, value] of Object.entries<unknown>(fields as Record<string, unknown>)) {
    if (/value$/i.test(name)) Object.defineProperty(fields, name, { get: () => value, enumerable: false });
  }
  return fields;
}

/** The strings that the core has substituted already, by each map or list that holds them at any depth. */
const literals = new WeakMap<object, Set<string>>();

addon.setSupport({
  handleClass: Handle,
  failureClass: Failure,
  fromRecord,
  markLiterals: (container: object, texts: string[]) => void literals.set(container, new Set(texts)),
  isLiteral: (containers: object[], text: string) => containers.some((it) => literals.get(it)?.has(text)),
});
