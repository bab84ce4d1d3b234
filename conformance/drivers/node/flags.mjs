// The requests on flags.
import { checkRollback } from "@dagstack/config";
import { hold, session } from "./session.mjs";

const flagsNamed = (name) => session.held.get(name);

function evaluate({ from, key, customer_id }) {
  const answer = flagsNamed(from).evaluate(key, customer_id);
  const { customerId, value, reason, version } = answer;
  return { key: answer.key, customer_id: customerId, value, reason, version };
}

const ask = (call, { from, key, customer_id, attributes, otherwise }) =>
  flagsNamed(from)[call](key, customer_id, attributes, otherwise);

function answer(request) {
  const { value = null, variant = null, reason, rule = null } = ask("evaluate", request);
  return { value, variant, reason, rule };
}

/** What the hooks have heard since the runner last asked. */
const exposures = [];

function hook({ name, from }) {
  const record = (it) => exposures.push([name, it.key, it.customerId, it.variant ?? null, it.reason]);
  hold(name, flagsNamed(from).withHook(record));
}

function listFlags({ from }) {
  const flags = [...flagsNamed(from).list()].map(([key, definition]) => ({ key, ...definition }));
  flags.sort((a, b) => Buffer.compare(Buffer.from(a.key), Buffer.from(b.key)));
  return { version: flagsNamed(from).version, flags };
}

async function violations({ records, needs, id }) {
  const oldReader = (record) => {
    if (!Object.hasOwn(record, needs)) throw new Error(`no ${needs}`);
  };
  const options = id === undefined ? {} : { id: (record) => record[id] };
  const found = [];
  for await (const violation of checkRollback(records, oldReader, options)) {
    found.push({ ...violation, id: violation.id ?? null });
  }
  return found;
}

export const flagOperations = {
  flags: ({ name, path }) => hold(name, session.config.flags(path)),
  flag_snapshot: ({ name, from }) => hold(name, flagsNamed(from).snapshot()),
  evaluate,
  answer,
  enabled: (request) => ask("enabled", request),
  flag_value: (request) => ask("value", request),
  flag_hook: hook,
  exposures: () => exposures.splice(0),
  enabled_each: ({ from, key, customer_ids }) => customer_ids.map((id) => +flagsNamed(from).enabled(key, id)).join(""),
  list_flags: listFlags,
  set_flag: ({ from, key, definition }) => flagsNamed(from).set(key, definition),
  kill: ({ from, key, killed }) => flagsNamed(from).kill(key, killed),
  check_rollback: violations,
};
