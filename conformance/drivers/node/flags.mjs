// The requests on flags.
import { checkRollback } from "@dagstack/config";
import { hold, session } from "./session.mjs";

const flagsNamed = (name) => session.held.get(name);

function evaluate({ from, key, customer_id }) {
  const { customerId, ...evaluation } = flagsNamed(from).evaluate(key, customer_id);
  return { ...evaluation, customer_id: customerId };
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
  enabled: ({ from, key, customer_id }) => flagsNamed(from).enabled(key, customer_id),
  enabled_each: ({ from, key, customer_ids }) => customer_ids.map((id) => +flagsNamed(from).enabled(key, id)).join(""),
  list_flags: listFlags,
  set_flag: ({ from, key, definition }) => flagsNamed(from).set(key, definition),
  kill: ({ from, key, killed }) => flagsNamed(from).kill(key, killed),
  check_rollback: violations,
};
