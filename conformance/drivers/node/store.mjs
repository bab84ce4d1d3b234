// The store's requests.
import { Store } from "@dagstack/config";
import { session } from "./session.mjs";
import { makeSecretSources, optionsOf } from "./sources.mjs";
import { decode, encode, print, seconds } from "./values.mjs";

const storeSubscriptions = new Map();

async function openStore({ store, location, secret_sources, ...fields }) {
  delete fields.op;
  await session.stores.get(store)?.close();
  const logger = { warn: (message) => session.warnings.push(message) };
  const options = { ...optionsOf(fields), secretSources: makeSecretSources(secret_sources), logger };
  session.stores.set(store, await Store.open(location, options));
}

function summary({ id, name, description, metadata, schema, revision, updatedAt, updatedBy }) {
  const encoded = { metadata: encode(metadata), schema: encode(schema) };
  return { id, name, description, ...encoded, revision, updated_at: seconds(updatedAt), updated_by: updatedBy };
}

function encodeRollout(rollout) {
  if (rollout === undefined) return undefined;
  const { bakeSeconds, ...rest } = rollout;
  return { ...rest, bake_seconds: Math.round(bakeSeconds) };
}

function encodeRevision(past) {
  return { ...past, at: seconds(past.at), value: encode(past.value), rollout: encodeRollout(past.rollout) };
}

async function subscribeToStore(store, { name, id, events: kinds, fail }) {
  storeSubscriptions.get(name)?.subscription.unsubscribe();
  const events = [];
  const record = (event) => {
    const values = { old_value: encode(event.oldValue), new_value: encode(event.newValue) };
    events.push({ ...event, at: seconds(event.at), ...values, printed: print(event) });
    if (fail) throw new Error("asked to fail");
  };
  storeSubscriptions.set(name, { events, subscription: await store.subscribe(record, { id, events: kinds }) });
}

function instance(record) {
  const field = ([name, value]) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), value ?? null];
  return { ...Object.fromEntries(Object.entries(record).map(field)), started_at: seconds(record.startedAt) };
}

const storeCalls = {
  register: (store, { id, schema, name, description, seed, initial_value, metadata }) => {
    const options = { seed: decode(seed), initialValue: decode(initial_value), metadata: decode(metadata) };
    return store.register(id, decode(schema), name, description, options);
  },
  get: async (store, { id, raw }) => encode(await store.get(id, { raw })),
  entry: (store, { id }) => store.entry(id).then((entry) => ({ ...summary(entry), value: encode(entry.value) })),
  set: (store, { id, value, if_revision }) => store.set(id, decode(value), { ifRevision: if_revision }),
  list: async (store) => (await store.list()).map(summary),
  schema: async (store, { id }) => summary(await store.schema(id)),
  delete: (store, { id }) => store.delete(id),
  history: async (store, { id, reveal }) => (await store.history(id, { reveal })).map(encodeRevision),
  start_rollout: (store, { id, value, percents, first_to, bake, if_revision }) => {
    const options = { percents, firstTo: first_to, bake: bake && bake * 1000, ifRevision: if_revision };
    return store.startRollout(id, decode(value), options);
  },
  rollout: async (store, { id }) => encodeRollout(await store.rollout(id)) ?? null,
  pause_rollout: (store, { id }) => store.pauseRollout(id),
  resume_rollout: (store, { id }) => store.resumeRollout(id),
  promote_rollout: (store, { id }) => store.promoteRollout(id),
  abort_rollout: (store, { id }) => store.abortRollout(id),
  rollback: (store, { id, revision, if_revision }) => store.rollback(id, revision, { ifRevision: if_revision }),
  subscribe: subscribeToStore,
  unsubscribe: (_, { name }) => storeSubscriptions.get(name).subscription.unsubscribe(),
  events: (_, { name }) => storeSubscriptions.get(name).events,
  printed: async (store, { id }) => {
    const records = id === undefined ? [] : [await store.entry(id), await store.history(id, { reveal: true })];
    return [store, ...records].map(print).join("\n");
  },
  instances: async (store, { id }) => (await store.instances(id)).map(instance),
  report_unhealthy: (store, { reason }) => store.reportUnhealthy(reason),
  report_healthy: (store) => store.reportHealthy(),
  close: (store) => store.close(),
};

const onStore = ([name, call]) => [`store_${name}`, (request) => call(session.stores.get(request.store), request)];

export const storeOperations = {
  store_open: openStore,
  ...Object.fromEntries(Object.entries(storeCalls).map(onStore)),
};
