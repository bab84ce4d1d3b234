import { expect } from "@playwright/test";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";

import { ROOT, freePorts, startEtcd, startNginx, stop } from "./processes";

const PROGRAM = process.env.CLI ?? join(ROOT, "target/release/dagstack-config");
const SAMPLE = join(ROOT, "examples/store");
const ENVIRONMENT = { PATH: process.env.PATH };

/** A directory that is served directly, or etcd behind nginx with TLS. */
export type Deployment = "directory" | "etcd";

/** Asks a running application what it holds, or has it report that it is unhealthy. */
export interface Reader {
  (question: { path: string } | { flag: string; customer: string } | { unhealthy: string }): Promise<unknown>;
  crash: () => Promise<void>;
}

interface ReaderOptions {
  ids: string[];
  name?: string;
  labels?: Record<string, string>;
  /** The highest `tuning.size` that its own validator accepts. */
  limit?: number;
}

/** The real server, on a fresh copy of the sample store. */
export class Server {
  /** Where browsers and readers find it. */
  url = "";
  token = "";
  readonly folder = mkdtempSync(join(tmpdir(), "console-"));
  store = join(this.folder, "store");
  /** Its own address, behind any proxy. */
  private origin = "";
  private process?: ChildProcess;
  private readonly others: ChildProcess[] = [];

  async deploy(deployment: Deployment) {
    if (deployment === "directory") {
      execFileSync(join(SAMPLE, "create.sh"), [this.store, PROGRAM], { env: ENVIRONMENT });
      await this.start();
      this.url = this.origin;
      return;
    }
    const etcd = await startEtcd(this.folder);
    this.others.push(etcd.process);
    this.store = etcd.url.replace("http:", "etcd:");
    await this.start();
    for (const name of readdirSync(join(SAMPLE, "entries"))) await this.registerSample(basename(name, ".yaml"));
    const nginx = await startNginx(this.folder, this.origin);
    this.others.push(nginx.process);
    this.url = nginx.url;
  }

  async remove() {
    await Promise.all([this.process, ...this.others].map(stop));
    rmSync(this.folder, { recursive: true });
  }

  async start(...options: string[]) {
    const listen = this.origin ? new URL(this.origin).host : `127.0.0.1:${String(await freePorts(1))}`;
    const child = spawn(PROGRAM, ["serve", "--json", "--store", this.store, "--listen", listen, ...options], {
      env: ENVIRONMENT,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.process = child;
    let output = "";
    for await (const line of createInterface(child.stdout)) {
      output += line;
      if (line.endsWith("}")) break;
    }
    const started = JSON.parse(output) as { url: string; token: string | null };
    [this.origin, this.token] = [started.url, started.token ?? this.token];
  }

  stop() {
    return stop(this.process);
  }

  /** Starts an application that follows these entries and the flags, and waits until it has loaded them. */
  reader(...ids: string[]): Promise<Reader> {
    return this.instance({ ids });
  }

  async instance({ ids, ...options }: ReaderOptions): Promise<Reader> {
    const token = this.run("token", "create", `reader-${this.others.length}`, "--read-only");
    const caFile = this.url.startsWith("https:") ? join(this.folder, "ca.pem") : undefined;
    const child = spawn(process.execPath, [join(import.meta.dirname, "reader.mjs")], {
      env: { READER: JSON.stringify({ url: this.url, token, caFile, ids: ["flags", ...ids], ...options }) },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.others.push(child);
    const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
    const ask = async (question: object) => {
      child.stdin.write(`${JSON.stringify(question)}\n`);
      return JSON.parse(String((await answers.next()).value)) as unknown;
    };
    await ask({ path: "flags" });
    return Object.assign(ask, { crash: () => stop(child) });
  }

  run(...words: string[]) {
    return execFileSync(PROGRAM, [...words, "--store", this.store], { env: ENVIRONMENT, encoding: "utf8" }).trim();
  }

  set(id: string, path: string, value: string) {
    this.run("store", "set", id, "--path", path, value);
  }

  file(id: string) {
    return readFileSync(join(this.store, `${id}.yaml`), "utf8");
  }

  /** `value` is JSON text, so that JavaScript changes nothing in it. */
  async register(id: string, schema: unknown, value: string, labels = {}) {
    const rest = JSON.stringify({ schema, name: id, ...labels }).slice(1);
    await this.call(`entries/${id}`, { method: "PUT", body: `{"initial_value":${value},${rest}` });
  }

  /** The stored value, as JSON text. */
  async text(id: string) {
    const entry = await this.call(`entries/${id}`);
    const value = /"updated_by":"[^"]*",(?:"rollout":\{.*?\},)?"value":(.*?)(?:,"staged_value":.*)?\}$/s;
    return value.exec(entry)?.[1] ?? "";
  }

  async value(id: string): Promise<unknown> {
    return JSON.parse(await this.text(id));
  }

  async post(path: string, body: object) {
    await this.call(path, { method: "POST", body: JSON.stringify(body) });
  }

  async fleet(id: string): Promise<unknown> {
    return JSON.parse(await this.call(`entries/${id}/instances`));
  }

  /** How many instances run the entry's newest revision. */
  async accepted(id: string) {
    return ((await this.fleet(id)) as { accepted: number }).accepted;
  }

  private async registerSample(id: string) {
    const read = (path: string) => readFileSync(join(SAMPLE, path), "utf8");
    const body = JSON.stringify({ text: read(`entries/${id}.yaml`) });
    const parsed = JSON.parse(await this.call("yaml/parse", { method: "POST", body })) as {
      value: { name: string; description: string; value: unknown };
    };
    const { name, description, value } = parsed.value;
    await this.register(id, JSON.parse(read(`schemas/${id}.json`)), JSON.stringify(value), { name, description });
  }

  private async call(path: string, request: RequestInit = {}) {
    const response = await fetch(`${this.origin}/v1/${path}`, {
      ...request,
      // A connection that is kept may have been closed by the time of the next call.
      headers: { authorization: `Bearer ${this.token}`, connection: "close" },
    });
    const text = await response.text();
    expect(response.status, text).toBe(200);
    return text;
  }
}
