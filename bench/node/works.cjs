// Each work prepares itself, and gives a function that takes a number of steps.
const { EventEmitter, on } = require("node:events");
const fs = require("node:fs");

const CHANGED_PATH = "server.workers";
const FLAG = "new_checkout";
let revision = 1_000_000;

const open = (library, files) => (library.open ?? library.load)(files);
const beforeRevision = (files) => fs.readFileSync(files.at(-1), "utf8").replace(/\d+\n$/, "");
// By way of JSON, so that each line is a string of its own rather than a slice of the file.
const lines = (file) => JSON.parse(JSON.stringify(fs.readFileSync(file, "utf8").split("\n")));
const paths = () => lines("paths.txt");

function counting(count) {
  return async (steps) => {
    let on;
    for (let done = 0; done < steps; done++) on = await count();
    return () => on;
  };
}

function repeat(step, show = (last) => last) {
  return (steps) => {
    let last;
    for (let done = 0; done < steps; done++) last = step();
    return () => show(last);
  };
}

function readConstants({ read }, config) {
  return repeat(
    () =>
      read(config, "database.port") +
      read(config, "database.pool_size") +
      read(config, "server.http.port") +
      read(config, "server.http.limits.connections"),
  );
}

function saving(config, files) {
  const head = beforeRevision(files);
  let hear;
  config.onChange(CHANGED_PATH, (event) => hear(event.newValue));
  return async (steps) => {
    // A watcher alone keeps no process alive.
    const alive = setInterval(() => {}, 60_000);
    let seen = true;
    for (let done = 0; done < steps; done++) {
      const heard = new Promise((resolve) => (hear = resolve));
      fs.writeFileSync(files.at(-1), `${head}${++revision}\n`);
      if ((await heard) !== revision || config.getInt(CHANGED_PATH) !== revision) seen = false;
    }
    clearInterval(alive);
    return () => seen;
  };
}

module.exports = {
  load: (library, files) => repeat(() => library.load(files), library.tree),

  read: (library, files) => readConstants(library, open(library, files)),

  async "read-watched"(library, files) {
    const config = open(library, files);
    await saving(config, files)(1);
    return readConstants(library, config);
  },

  "read-varied"(library, files) {
    const [config, all] = [open(library, files), paths()];
    return repeat(() => {
      let total = 0;
      for (const path of all) total += library.read(config, path);
      return total;
    });
  },

  "read-joined"(library, files) {
    const config = open(library, files);
    const halves = paths().map((path) => path.split(/\.(?=\w+$)/));
    return repeat(() => {
      let total = 0;
      for (const half of halves) total += library.read(config, `${half[0]}.${half[1]}`);
      return total;
    });
  },

  section(library, files) {
    const { z } = require("zod");
    const Database = z.object({
      host: z.string(),
      port: z.number().int(),
      name: z.string(),
      user: z.string(),
      region: z.string(),
      pool_size: z.number().int(),
      max_overflow: z.number().int(),
      retries: z.number().int(),
      timeout: z.number(),
      tls: z.boolean(),
    });
    const config = open(library, files);
    return repeat(() => library.section(config, "database", Database));
  },

  "settings-repeat"(library) {
    const config = library.load();
    return repeat(() => config.settings());
  },

  view(library, files) {
    const config = open(library, files);
    // Stored, so that the compiler cannot drop the calls.
    const views = [];
    return repeat(
      () => {
        for (let at = 0; at < 4; at++) views[at] = config.view();
      },
      () => views[0].getInt("database.pool_size"),
    );
  },

  reload(library, files) {
    const config = library.load(files);
    const again = library.reload ?? (() => library.load(files));
    const read = library.readLoaded ?? library.read;
    const offset = beforeRevision(files).length;
    return async (steps) => {
      let seen = true;
      for (let done = 0; done < steps; done++) {
        const layer = fs.openSync(files.at(-1), "r+");
        fs.writeSync(layer, String(++revision), offset);
        fs.closeSync(layer);
        if (read(await again(config), CHANGED_PATH) !== revision) seen = false;
      }
      return () => seen;
    };
  },

  notify: (library, files) => saving(open(library, files), files),

  "read-string"(library, files) {
    const config = open(library, files);
    return repeat(() => config.getString("database.user"));
  },

  async "etcd-watch"() {
    const { Config, EtcdSource } = require("@dagstack/config");
    const config = await Config.loadFrom([new EtcdSource([process.env.ADDRESS], process.env.PREFIX)]);
    // A queue, as the put may arrive before the request to wait for it.
    const emitter = new EventEmitter();
    const heard = on(emitter, "put");
    const now = () => Number(process.hrtime.bigint());
    config.onChange(process.env.CHANGED, (event) => emitter.emit("put", event.newValue, now()));
    return async () => {
      const { value: event } = await heard.next();
      return () => config.has(process.env.CHANGED) && event;
    };
  },

  async enabled(library, files) {
    return counting(await library.counter(files, FLAG, lines("customers.txt")));
  },

  async targeted(library, files) {
    const attributes = lines("plans.txt").map((plan) => ({ plan }));
    return counting(await library.counter(files, FLAG, lines("customers.txt"), attributes));
  },

  snapshot(library, files) {
    const flags = open(library, files).flags();
    return repeat(
      () => flags.snapshot(),
      (last) => last.list().size,
    );
  },
};
