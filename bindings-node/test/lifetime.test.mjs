// Each test has a process of its own, which must end by itself.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import test from "node:test";
import { runModule, writeFiles } from "./support.mjs";

const entry = createRequire(import.meta.url).resolve("@dagstack/config");
const counting = { skip: process.platform !== "linux" && "counts threads in /proc" };

function run(t, body) {
  const [file] = writeFiles(t, { "a.yaml": "n: 0" });
  const imports = `
    import assert from "node:assert/strict";
    import { once } from "node:events";
    import { setTimeout } from "node:timers/promises";
    import { Worker } from "node:worker_threads";
    import { Config } from "@dagstack/config";
    import { gate, resources, save, serve, until } from "./support.mjs";
    const [, file, entry] = process.argv;
    const worker = (body) => new Worker(
      'const { parentPort, workerData: [file, entry] } = require("node:worker_threads");' +
        "const { Config } = require(entry);" + body,
      { eval: true, execArgv: [], workerData: [file, entry] },
    );`;
  const { stdout, stderr } = runModule(imports + body, file, entry);
  assert.equal(stderr, "");
  return stdout;
}

test("the process ends with a watching config open, and with a callback in flight", (t) => {
  for (const ending of ["", "process.exit(0);"]) {
    const stdout = run(
      t,
      `
      const config = Config.loadSync(file);
      config.onChange("n", ({ newValue }) => new Promise(() => console.log(newValue)));
      save(file, "n: 1");
      await until(() => config.version === 2);
      save(file, "n: 2");
      ${ending}`,
    );
    assert.equal(stdout, "1\n");
  }
});

test("a reload, and the news of a user's source, are finished before the process ends", (t) => {
  const stdout = run(
    t,
    `
    let n = 0, changed;
    const source = { id: "mine", interpolate: false, load: () => ({ n }), watch: (call) => void (changed = call) };
    const config = Config.loadFromSync([source]);
    config.onChange("n", ({ newValue }) => console.log(newValue));
    await setTimeout(1);
    n = 1;
    config.reload().then(() => changed((n = 2)));`,
  );
  assert.equal(stdout, "1\n2\n");
});

test("200 cycles of open, watch and close leave no thread or descriptor", counting, (t) => {
  run(
    t,
    `
    await Config.loadSync(file).reload(); // starts Node's own thread pool
    const before = resources();
    const closed = [];
    for (let i = 1; i <= 200; i++) {
      const config = Config.loadSync(file);
      config.onChange("n", () => {});
      assert.ok(resources()[0] > before[0]);
      save(file, "n: " + i);
      await until(() => config.get("n") === i);
      config.close();
      closed.push(config);
    }
    await until(() => String(resources()) === String(before));
    assert.equal(closed.length, 200);`,
  );
});

test("a dropped config stops watching, unless a subscription or a scope still needs it", counting, (t) => {
  run(
    t,
    `
    const before = resources();
    const collectUntil = (condition) => until(() => (gc(), condition()));
    let [heard, closed] = [0, 0];
    const source = { id: "mine", interpolate: false, load: () => ({}), close: () => closed++ };
    source.watch = (changed) => void (source.changed = changed);
    const held = {};
    (() => {
      held.view = Config.loadSync(file, { watch: true }).view();
      held.scope = Config.loadSync(file, { watch: true }).scope("");
      Config.loadFromSync([source], { watch: true });
      const subscription = Config.loadSync(file).onChange("n", ({ newValue }) => {
        heard = newValue;
        subscription.unsubscribe();
      });
    })();
    await collectUntil(() => closed === 1 && resources()[0] === before[0] + 2);
    source.changed();
    save(file, "n: 1");
    await collectUntil(() => heard === 1 && held.scope.get("n") === 1);
    delete held.scope;
    await collectUntil(() => String(resources()) === String(before));
    assert.equal(held.view.get("n"), 0);`,
  );
});

test("a loop of changes that never yields frees its old versions", (t) => {
  const stdout = run(
    t,
    `
    const config = Config.loadSync(file);
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 2000; i++) config.set("text", i + "x".repeat(500_000));
    console.log(process.memoryUsage.rss() - before);`,
  );
  assert.ok(Number(stdout) < 300 * 2 ** 20, `1 GB of old versions kept ${stdout} bytes`);
});

test("workers watch and reload, and end by themselves", (t) => {
  run(
    t,
    `
    const workers = [0, 1].map(() => worker(\`
      const config = Config.loadSync(file);
      const alive = setInterval(() => {}, 1000);
      config.onChange("n", async ({ newValue }) => {
        await config.reload();
        parentPort.postMessage(newValue);
        clearInterval(alive);
      });
      parentPort.postMessage("watching");\`));
    await Promise.all(workers.map((it) => once(it, "message")));
    const ends = workers.flatMap((it) => [once(it, "message"), once(it, "exit")]);
    save(file, "n: 1");
    assert.deepEqual((await Promise.all(ends)).flat(), [1, 0, 1, 0]);`,
  );
});

test("a worker that is terminated while it watches leaves nothing behind", counting, (t) => {
  run(
    t,
    `
    await Config.loadSync(file).reload();
    await once(worker(""), "exit");
    const before = resources();
    let n = 0;
    const writer = setInterval(() => save(file, "n: " + ++n), 10);
    const ready = 'parentPort.postMessage("ready");';
    const states = [
      \`config.onChange("n", () => { \${ready} });\`,
      \`config.onChange("n", () => { \${ready} for (;;); });\`,
      \`config.onChange("n", async () => { \${ready} for (;;) await config.reload(); });\`,
      \`config.onChange("n", () => { \${ready} for (let i = 0; ; i++) config.set("m", i); });\`,
      \`config.onSectionChange("n", require("zod3").number().refine((n) => {
        if (n !== config.get("n")) { \${ready} for (;;); }
        return true;
      }), () => {});\`,
    ];
    for (const state of [...states, ...states, ...states]) {
      const running = worker("const config = Config.loadSync(file); setInterval(() => {}, 1000);" + state);
      await once(running, "message");
      await running.terminate();
    }
    clearInterval(writer);
    await until(() => String(resources()) === String(before));`,
  );
});

/** Code that loads from the server at `url`: a document, a Vault layer, and secrets that expire at once. */
const REMOTE_LOAD = `(async ({ Config, HttpSource, InMemorySource, VaultSource }, url) => {
  const vault = new VaultSource({ addr: url, auth: { kind: "token", token: "t" }, pollInterval: 10 });
  const own = { scheme: "own", id: "own", resolve: async () => ({ value: "v", expiresAt: new Date() }) };
  const references = new InMemorySource({ a: "\${secret:vault:kv/a#n}", b: "\${secret:own:b}" });
  const sources = [references, vault.layer("kv/b", { at: "v" }), new HttpSource(url, { pollInterval: 10 })];
  return Config.loadFrom([...sources, vault, own], { watch: true });
})`;

const REMOTE_SETUP = `
  let n = 0, stall;
  const { url, requests } = await serve(async () => (await stall, [200, { n: ++n, data: { data: { n } } }]));
  const remoteLoad = ${JSON.stringify(REMOTE_LOAD)};
  const open = async () => eval(remoteLoad)(await import("@dagstack/config"), url);`;

test("the process ends while remote sources are followed and secrets refreshed", (t) => {
  const body = `${REMOTE_SETUP}
    const config = await open();
    config.onChange("", () => {});
    await until(() => config.version > 2);
    stall = new Promise(() => {});
    console.log("open");`;
  assert.equal(run(t, body), "open\n");
});

test("closing a config with remote sources leaves no thread or socket", counting, (t) => {
  const body = `${REMOTE_SETUP}
    await Config.loadSync(file).reload();
    const before = resources();
    const closed = [];
    for (let i = 0; i < 10; i++) {
      const config = await open();
      await until(() => config.version > 1);
      config.close();
      closed.push(config);
    }
    await until(() => String(resources()) === String(before));
    assert.equal(closed.length, 10);`;
  run(t, body);
});

test("a worker can be terminated while it follows a remote source, or waits for one", counting, (t) => {
  const body = `${REMOTE_SETUP}
    await Config.loadSync(file).reload();
    await once(worker(""), "exit");
    const before = resources();
    const start = (then) => worker(
      "setInterval(() => {}, 1000);" + remoteLoad + "(require(entry), '" + url + "').then(" + then + ")",
    );
    const ready = 'parentPort.postMessage("ready")';
    const states = [
      \`(config) => config.onChange("n", () => \${ready})\`,
      \`async (config) => { for (;;) await config.refreshSecrets(), await config.reload(), \${ready}; }\`,
    ];
    for (const state of [...states, ...states, ...states]) {
      const running = start(state);
      await once(running, "message");
      await running.terminate();
    }

    stall = gate();
    const asked = requests.length;
    const loading = start("() => {}");
    await until(() => requests.length > asked);
    const terminated = loading.terminate();
    await setTimeout(50);
    stall.open();
    await terminated;
    await until(() => String(resources()) === String(before));`;
  run(t, body);
});
