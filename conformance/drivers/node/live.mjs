// The requests that change a config, or follow it.
import { schemas } from "./schemas.mjs";
import { hold, secretSource, session } from "./session.mjs";
import { decode, encode, print, seconds } from "./values.mjs";

function leafEvent(event) {
  return {
    path: event.path,
    old_value: encode(event.oldValue ?? null),
    new_value: encode(event.newValue ?? null),
    added: event.added,
    removed: event.removed,
    source_id: event.sourceId,
    change_id: event.changeId,
    timestamp: seconds(event.timestamp),
    printed: print(event),
  };
}

const sectionEvent = (before, after) => ({ old: encode(before), new: encode(after) });

function subscribe({ name, then, fail }, describe, register) {
  const events = [];
  session.held.set(name, { events });
  const subscription = register((...event) => {
    if (then) liveOperations[then.op](then);
    events.push(describe(...event));
    if (fail) throw new Error("asked to fail");
  });
  session.held.set(name, { subscription, events });
  const { path, active, inactiveReason = null } = subscription;
  return { path, active, inactive_reason: inactiveReason };
}

function health({ sourceId, watched, healthy, acceptedAt, lastError }) {
  const [accepted_at, last_error] = [seconds(acceptedAt), lastError?.reason ?? null];
  return { source_id: sourceId, watched, healthy, accepted_at, last_error };
}

async function resolveSecret({ scheme, path }) {
  const secret = await secretSource(scheme).resolve(path, { attempt: 1 });
  const { value, version = null, expiresAt } = secret;
  return { value, version, expires: expiresAt !== undefined, printed: print(secret) };
}

const custom = (id) => session.sources.find((source) => source.id === id);

export const liveOperations = {
  view: ({ name }) => hold(name, session.config.view()),
  hold_scope: ({ name, path }) => hold(name, session.config.scope(path)),
  reload: () => session.config.reload(),
  close: () => session.config.close(),
  set: ({ path, value }) => session.config.set(path, decode(value)),
  unset: ({ path }) => session.config.unset(path),
  reset: ({ path }) => session.config.reset(path),
  override: ({ name, value }) => hold(name, session.config.override(decode(value))),
  restore: ({ name }) => session.held.get(name).restore(),
  on_change: (request) =>
    subscribe(request, leafEvent, (callback) => session.config.onChange(request.path, callback)),
  on_section_change: (request) =>
    subscribe(request, sectionEvent, (callback) =>
      session.config.onSectionChange(request.path, schemas[request.schema], callback),
    ),
  unsubscribe: ({ name }) => session.held.get(name).subscription.unsubscribe(),
  events: ({ name }) => session.held.get(name).events,
  warnings: () => session.warnings,
  status: () => session.config.status().map(health),
  revisions: () => session.config.status().map(({ revision }) => revision ?? null),
  fingerprint: () => session.config.fingerprint,
  metrics: () => session.config.metrics(),
  change_source: (request) => custom(request.id).change(request),
  source_calls: ({ id }) => custom(id).calls(),
  refresh_secrets: () => session.config.refreshSecrets(),
  change_secret: (request) => secretSource(request.scheme).change(request),
  secret_calls: ({ scheme }) => secretSource(scheme).calls(),
  resolve_secret: resolveSecret,
};
