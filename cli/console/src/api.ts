import type { RJSFSchema } from "@rjsf/utils";
import { createContext, useContext } from "react";

import { parse, stringify } from "./value/json";
import { type Path, Secret, type Value, formatPath, mapLeaves, textOf, valueAt } from "./value/value";

export interface Session {
  name: string;
  read_only: boolean;
  ids: string[] | null;
  location: string;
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
}

export interface Entry extends Summary {
  value: Value;
}

export interface Revision {
  revision: number;
  at: number;
  by: string;
  action: "register" | "set" | "edit" | "rollback" | "delete" | "expire";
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
}

export interface Evaluation {
  value: boolean;
  reason: string;
  bucket: number | null;
}

export interface Fault {
  path: string;
  message: string;
}

/** The server's answer to a call that failed. */
export class Refusal extends Error {
  readonly code?: string;
  readonly fields: Fault[];

  constructor(status: number, body: string) {
    let error: { code?: string; message: string; fields?: Fault[]; line?: number; column?: number } | undefined;
    try {
      ({ error } = JSON.parse(body) as { error: typeof error });
    } catch {
      // A proxy answered.
    }
    const place = error?.line === undefined ? "" : `Line ${error.line}, column ${error.column ?? 1}: `;
    super(place + (error?.message ?? `The server answered with status ${status}.`));
    this.code = error?.code;
    this.fields = error?.fields ?? [];
  }
}

export function isConflict(error: unknown): boolean {
  return error instanceof Refusal && error.code === "CONFLICT";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const CALL_MILLISECONDS = 30_000;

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
    const { hidden, ...entry } = JSON.parse(text) as Summary & { hidden: Path[] };
    const paths = new Set(hidden.map(formatPath));
    const hide = (leaf: Value, path: Path) =>
      paths.has(formatPath(path)) ? new Secret(entry.revision, path, textOf(leaf)) : leaf;
    return { ...entry, value: mapLeaves(valueAt(parse(text), ["value"]) ?? null, hide) };
  }

  async check(base: Entry, value: Value): Promise<void> {
    await this.text("POST", `entries/${base.id}/check`, change(base, value));
  }

  async set(base: Entry, value: Value): Promise<number> {
    return (await this.json<Revision>("PUT", `entries/${base.id}/value`, change(base, value))).revision;
  }

  async rollback(id: string, revision: number): Promise<number> {
    return (await this.json<Revision>("POST", `entries/${id}/rollback`, JSON.stringify({ revision }))).revision;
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

  async reveal(id: string, { revision, from }: Secret): Promise<Value> {
    const value = valueAt((await this.history(id, revision, revision, true))[0]?.value, from);
    if (value === undefined) throw new Error(`Revision ${revision} is no longer in the history.`);
    return value;
  }

  async toYaml(value: Value): Promise<string> {
    return (await this.json<{ text: string }>("POST", "yaml/format", `{"value":${stringify(value)}}`)).text;
  }

  async fromYaml(text: string): Promise<Value> {
    return valueAt(parse(await this.text("POST", "yaml/parse", JSON.stringify({ text }))), ["value"]) ?? null;
  }

  async flags(id: string): Promise<Flag[]> {
    return (await this.json<{ flags: Flag[] }>("GET", `entries/${id}/flags`)).flags;
  }

  evaluate(id: string, key: string, customer: string): Promise<Evaluation> {
    return this.json("POST", `entries/${id}/flags/evaluate`, JSON.stringify({ key, customer_id: customer }));
  }

  events(signal: AbortSignal): Promise<Response> {
    return this.send("GET", "events?masked=true", undefined, signal);
  }

  private async json<T>(method: string, path: string, body?: string): Promise<T> {
    return JSON.parse(await this.text(method, path, body)) as T;
  }

  private async text(method: string, path: string, body?: string): Promise<string> {
    return (await this.send(method, path, body, AbortSignal.timeout(CALL_MILLISECONDS))).text();
  }

  private async send(method: string, path: string, body: string | undefined, signal: AbortSignal): Promise<Response> {
    const headers = { authorization: `Bearer ${this.token}`, ...(body && { "content-type": "application/json" }) };
    const response = await fetch(`v1/${path}`, { method, headers, body, signal, cache: "no-store" }).catch(() => {
      throw new Error("The server did not answer.");
    });
    if (response.status === 401) this.onUnauthorized();
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return response;
  }
}

function change(base: Entry, value: Value): string {
  const keep: { at: Path; from: Path }[] = [];
  const sent = mapLeaves(value, (leaf, at) => {
    if (!(leaf instanceof Secret)) return leaf;
    if (leaf.replacement !== undefined) return leaf.replacement;
    keep.push({ at, from: leaf.from });
    return null;
  });
  return `{"value":${stringify(sent)},"if_revision":${base.revision},"keep":${JSON.stringify(keep)}}`;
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
