// The programs that stand around the server in a deployment. Each listens on loopback, in a cleared environment.

import { expect } from "@playwright/test";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../../..");
const SERVERS = process.env.SERVERS ?? join(ROOT, ".build/servers");

export interface Started {
  process: ChildProcess;
  url: string;
}

export async function stop(child: ChildProcess | undefined): Promise<void> {
  if (child?.kill("SIGKILL")) await once(child, "exit");
}

export async function startEtcd(folder: string): Promise<Started> {
  const [clients, peers] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`) as [string, string];
  const settings = {
    name: "e",
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": clients,
    "advertise-client-urls": clients,
    "listen-peer-urls": peers,
    "initial-advertise-peer-urls": peers,
    "initial-cluster": `e=${peers}`,
  };
  const words = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(join(SERVERS, "bin/etcd"), words, { env: {}, stdio: "ignore" });
  const health = async () => (await fetch(`${clients}/health`)).text();
  await expect.poll(() => health().catch(String)).toContain('"health":"true"');
  return { process: child, url: clients };
}

/** Ends TLS in front of `upstream`, with the settings that the manual gives. `ca.pem` in the folder vouches for it. */
export async function startNginx(folder: string, upstream: string): Promise<Started> {
  const certify = (options: string) =>
    execFileSync(join(SERVERS, "bin/openssl"), `req -x509 -newkey rsa:2048 -nodes ${options}`.split(" "), {
      cwd: folder,
      env: {},
      stdio: "ignore",
    });
  certify("-subj /CN=authority -keyout ca.key -out ca.pem");
  certify(
    "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
  );
  const [port = 0] = await freePorts(1);
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path tmp;`);
  mkdirSync(join(folder, "tmp"));
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; user root; pid nginx.pid; events {}
    http {
      access_log off; ${scratch.join(" ")}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate site.pem; ssl_certificate_key site.key;
        location / { proxy_pass ${upstream}; proxy_http_version 1.1; client_max_body_size 4m; }
      }
    }`,
  );
  const words = ["-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  const child = spawn(join(SERVERS, "bin/nginx"), words, { env: {}, stdio: "ignore" });
  await expect.poll(() => isListening(port)).toBe(true);
  return { process: child, url: `https://127.0.0.1:${port}` };
}

/**
 * The system gives out ports from 32768 up, to outgoing connections too. One below that stays free until its program
 * has started, and while that is restarted.
 */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = randomInt(10_000, 32_768);
    if (!(await isListening(port))) ports.add(port);
  }
  return [...ports];
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
