import type { RJSFSchema } from "@rjsf/utils";
import { createContext, useContext } from "react";

import { type Control, type Fleet, type Plan, type Progress, type Rollout, isUnderWay } from "./fleet/model";
import { parse, stringify } from "./value/json";
import type { Part } from "./value/outline";
import {
  type Path,
  Secret,
  type Value,
  type Version,
  formatPath,
  isSame,
  mapLeaves,
  mapSecrets,
  secretsIn,
  textOf,
  valueAt,
} from "./value/value";

export interface Session {
  name: string;
  read_only: boolean;
  ids: string[] | null;
  location: string;
  history_length: number;
  version: string;
}

export interface Summary {
  id: string;
  name: string;
  description: string;
  metadata: { kind?: unknown } | null;
  schema: RJSFSchema | boolean | null;
  revision: number;
  updated_at: number;
  updated_by: string;
  /** If its newest revision is a step of one. */
  rollout?: Rollout | null;
}

export interface Entry extends Summary {
  value: Value;
}

export interface Revision extends Version {
  by: string;
  action: "register" | "set" | "edit" | "rollback" | "delete" | "expire";
  rollout?: Rollout | null;
  value: Value;
}

export interface Flag {
  key: string;
  description: string;
  default: boolean;
  percentage: number;
  allow: string[];
  deny: string[];
  killed: boolean;
  variants?: Record<string, unknown>;
  default_variant?: string;
  rules?: unknown[];
  /** Only a flag in flagd's format has these. */
  state?: string;
  targeting?: unknown;
}

export interface Flags {
  flags: Flag[];
  unreadable: { key: string; message: string }[];
}

export interface Yaml {
  text: string;
  outline: Part[];
}

export interface Evaluation {
  /** Null where a program would get the default in its code. */
  value: Value;
  /** A flag that is only on or off has none. */
  variant?: string;
  reason: string;
  bucket: number | null;
  rule?: number;
  skipped_rules?: string[];
  missing_attributes?: string[];
}

export interface Fault {
  path: string;
  message: string;
}

/** The server's answer to a call that failed. */
export class Refusal extends Error {
  readonly code?: string;
  readonly fields: Fault[];
  /** In a text that did not parse. */
  readonly line?: number;

  constructor(
    readonly status: number,
    body: string,
  ) {
    let error: { code?: string; message: string; fields?: Fault[]; line?: number } | undefined;
    try {
      ({ error } = JSON.parse(body) as { error: typeof error });
    } catch {
      // A proxy answered.
    }
    super(error?.message ?? `The server answered with status ${status}.`);
    this.line = error?.line;
    this.code = error?.code;
    this.fields = error?.fields ?? [];
  }
}

/** A write failed in a way that does not say whether it was made. */
export class InDoubt extends Error {}

/** The write was refused, because only a kill may pass a rollout. */
export class RolloutUnderWay extends Error {
  constructor(readonly entry: Summary) {
    super("Nothing was saved, because a rollout is under way.");
  }
}

export function holdsFlags({ id, metadata }: Summary): boolean {
  return (typeof metadata?.kind === "string" ? metadata.kind : id) === "flags";
}

/** The number alone could be another revision's, after a restore from a backup. */
export function isSameRevision(a: Summary, b: Summary): boolean {
  return a.revision === b.revision && a.updated_at === b.updated_at;
}

export function isConflict(error: unknown): boolean {
  return error instanceof Refusal && error.code === "CONFLICT";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const NOT_A_TOKEN = "That token is not valid, or has been revoked.";
const CALL_MILLISECONDS = 30_000;
/** Stands for the revision of a secret that is not stored yet. */
export const UNSAVED: Version = { revision: 0, at: 0 };

/** Where a masked value has secrets. `identities` come with a comparison. */
interface Hidden {
  hidden: Path[];
  identities?: number[];
}

/** The server's calls. Addresses are relative, so that a proxy may serve the console under a prefix. */
export class Api {
  constructor(
    private readonly token: string,
    private readonly onUnauthorized: () => void,
  ) {}

  session(): Promise<Session> {
    return this.json("GET", "session");
  }

  async list(): Promise<Summary[]> {
    return (await this.json<{ entries: Summary[] }>("GET", "entries")).entries;
  }

  /** Its secrets stay on the server. */
  async entry(id: string): Promise<Entry> {
    const text = await this.text("GET", `entries/${id}?masked=true`);
    const { hidden, ...entry } = JSON.parse(text) as Summary & Hidden;
    const version = { revision: entry.revision, at: entry.updated_at };
    return { ...entry, value: withSecrets(valueAt(parse(text), ["value"]) ?? null, version, { hidden }) };
  }

  /**
   * Two revisions, in which equal secrets have one identity. `undefined` for one that is not in the history. With
   * `isStaged`, the second has its staged value.
   */
  async compare(id: string, from: number, to: number, isStaged = false): Promise<(Revision | undefined)[]> {
    const text = await this.text("GET", `entries/${id}/compare?from=${from}&to=${to}&staged=${String(isStaged)}`);
    const exact = parse(text);
    return (JSON.parse(text) as { revisions: ((Revision & Hidden) | null)[] }).revisions.map((found, at) =>
      found
        ? { ...found, value: withSecrets(valueAt(exact, ["revisions", at, "value"]) ?? null, found, found) }
        : undefined,
    );
  }

  /** An edit as it may be shown: what the server would hide once it is saved is hidden already. */
  async concealed({ id, value: stored }: Entry, value: Value): Promise<Value> {
    const typed = mapSecrets(value, (secret) => secret.replacement ?? secret.masked);
    const text = await this.text("POST", `entries/${id}/mask`, `{"value":${stringify(typed)}}`);
    const masked = withSecrets(valueAt(parse(text), ["value"]) ?? null, UNSAVED, JSON.parse(text) as Hidden);
    return mapLeaves(value, (leaf, path) => {
      const hidden = valueAt(masked, path);
      const isKept = leaf instanceof Secret && leaf.replacement === undefined;
      // An item that only moved within its list was on screen already, and a mark would call it changed.
      const list = valueAt(stored, path.slice(0, -1));
      const isMoved = Array.isArray(list) && list.some((item) => isSame(item, leaf));
      return hidden instanceof Secret && !isKept && !isMoved ? hidden : leaf;
    });
  }

  /** Fails as a save would. Gives the paths where a secret that the value keeps would no longer be hidden. */
  async check(base: Entry, value: Value): Promise<string[]> {
    const reply = await this.pastSteps(base, (at) =>
      this.json<{ exposed?: string[] }>("POST", `entries/${at.id}/check`, change(at, value)),
    );
    return reply.exposed ?? [];
  }

  set(base: Entry, value: Value): Promise<number> {
    return this.pastSteps(base, (at) => this.write("PUT", `entries/${at.id}/value`, change(at, value)));
  }

  startRollout(base: Entry, value: Value, plan: Plan): Promise<number> {
    return this.pastSteps(base, (at) => this.write("POST", `entries/${at.id}/rollout`, change(at, value, plan)), true);
  }

  /** Acts on the rollout that began at that revision, and on no later one. */
  control(id: string, control: Control, began: number): Promise<number> {
    return this.write("POST", `entries/${id}/rollout/${control}`, JSON.stringify({ began }));
  }

  progress(id: string): Promise<Progress> {
    return this.json("GET", `entries/${id}/rollout`);
  }

  fleet(id: string): Promise<Fleet> {
    return this.json("GET", `entries/${id}/instances`);
  }

  rollback(base: Entry, { revision, at }: Version, mayRevive: boolean): Promise<number> {
    return this.pastSteps(base, (newest) =>
      this.write(
        "POST",
        `entries/${base.id}/rollback`,
        JSON.stringify({ revision, updated_at: at, revive: mayRevive || undefined, ...conditionOf(newest) }),
      ),
    );
  }

  /** Oldest first. */
  async history(id: string, from: number, to: number, reveal: boolean): Promise<Revision[]> {
    const text = await this.text("GET", `entries/${id}/history?from=${from}&to=${to}&reveal=${String(reveal)}`);
    const exact = parse(text);
    const page = (JSON.parse(text) as { revisions: Revision[] }).revisions.map((revision, at) => ({
      ...revision,
      value: valueAt(exact, ["revisions", at, "value"]) ?? null,
    }));
    const last = page.at(-1)?.revision ?? to;
    return last < to ? [...page, ...(await this.history(id, last + 1, to, reveal))] : page;
  }

  async reveal(id: string, { version: { revision, at }, from }: Secret): Promise<Value> {
    const [found] = await this.history(id, revision, revision, true);
    const value = found?.at === at ? valueAt(found.value, from) : undefined;
    if (value === undefined) throw new Error(`Revision ${revision} is no longer in the history.`);
    return value;
  }

  toYaml(value: Value): Promise<Yaml> {
    return this.json("POST", "yaml/format", `{"value":${stringify(value)}}`);
  }

  async fromYaml(yaml: string): Promise<{ value: Value; outline: Part[] }> {
    const text = await this.text("POST", "yaml/parse", JSON.stringify({ text: yaml }));
    return { value: valueAt(parse(text), ["value"]) ?? null, outline: (JSON.parse(text) as Yaml).outline };
  }

  flags(id: string): Promise<Flags> {
    return this.json("GET", `entries/${id}/flags`);
  }

  async evaluate(id: string, key: string, customer: string, attributes: Value): Promise<Evaluation> {
    const body = stringify(new Map(Object.entries({ key, customer_id: customer, attributes })));
    const text = await this.text("POST", `entries/${id}/flags/evaluate`, body);
    return { ...(JSON.parse(text) as Evaluation), value: valueAt(parse(text), ["value"]) ?? null };
  }

  events(signal: AbortSignal): Promise<Response> {
    return this.send("GET", "events?masked=true&instances=true", undefined, signal);
  }

  /**
   * Makes a call that holds for `base` alone. Each step of a rollout is a revision too, but until one changes the value
   * it overtakes no edit, so the call is made again on the newest.
   */
  private async pastSteps<T>(base: Entry, call: (at: Summary) => Promise<T>, isPlan = false): Promise<T> {
    for (let at = base; ;) {
      try {
        return await call(at);
      } catch (error) {
        if (!isConflict(error)) throw error;
        const newest = await this.entry(base.id);
        if (isSameRevision(newest, at)) {
          // A plan that no instance could try is a conflict too, and no merge would help it.
          throw isUnderWay(newest.rollout) ? new RolloutUnderWay(newest) : isPlan ? new Error(messageOf(error)) : error;
        }
        if (!newest.rollout || !(await this.haveSameValue(base, newest))) throw error;
        at = newest;
      }
    }
  }

  private async haveSameValue(base: Entry, newest: Entry): Promise<boolean> {
    if (secretsIn(base.value).length === 0) return isSame(base.value, newest.value);
    const [old, next] = await this.compare(base.id, base.revision, newest.revision);
    return old?.at === base.updated_at && next?.at === newest.updated_at && isSame(old.value, next.value);
  }

  private async write(method: string, path: string, body: string): Promise<number> {
    try {
      return (await this.json<Version>(method, path, body)).revision;
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) throw error;
      throw new InDoubt(`The change may or may not have been saved. ${messageOf(error)}`);
    }
  }

  private async json<T>(method: string, path: string, body?: string): Promise<T> {
    return JSON.parse(await this.text(method, path, body)) as T;
  }

  private async text(method: string, path: string, body?: string): Promise<string> {
    return (await this.send(method, path, body, AbortSignal.timeout(CALL_MILLISECONDS))).text().catch(unanswered);
  }

  private async send(method: string, path: string, body: string | undefined, signal: AbortSignal): Promise<Response> {
    // A header cannot carry most other characters, and no token has any.
    if (!/^[!-~]+$/.test(this.token)) this.unauthorized();
    const headers = { authorization: `Bearer ${this.token}`, ...(body && { "content-type": "application/json" }) };
    const response = await fetch(`v1/${path}`, { method, headers, body, signal, cache: "no-store" }).catch(unanswered);
    if (response.status === 401) this.unauthorized();
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return response;
  }

  private unauthorized(): never {
    this.onUnauthorized();
    throw new Error(NOT_A_TOKEN);
  }
}

function unanswered(): never {
  throw new Error("The server did not answer.");
}

function withSecrets(masked: Value, { revision, at }: Version, { hidden, identities }: Hidden): Value {
  const found = new Map(hidden.map((path, index) => [formatPath(path), identities?.[index]?.toString()]));
  return mapLeaves(masked, (leaf, path) =>
    found.has(formatPath(path)) ? new Secret({ revision, at }, path, textOf(leaf), found.get(formatPath(path))) : leaf,
  );
}

/** The number alone could be another revision's, after a restore from a backup. */
function conditionOf(base: Summary) {
  return { if_revision: base.revision, if_updated_at: base.updated_at };
}

function change(base: Summary, value: Value, plan?: Plan): string {
  const keep: { at: Path; from: Path; revision: number; updated_at: number }[] = [];
  const sent = mapSecrets(value, ({ replacement, from, version }, at) => {
    if (replacement === undefined) keep.push({ at, from, revision: version.revision, updated_at: version.at });
    return replacement ?? null;
  });
  return `{"value":${stringify(sent)},${JSON.stringify({ ...conditionOf(base), keep, as_written: true, ...plan }).slice(1)}`;
}

export interface Login {
  api: Api;
  session: Session;
  /** Says that something was done, on the screen and to a screen reader. */
  announce: (message: string) => void;
}

export const LoginContext = createContext<Login | undefined>(undefined);

export function useLogin(): Login {
  const login = useContext(LoginContext);
  if (!login) throw new Error("nobody is logged in");
  return login;
}
