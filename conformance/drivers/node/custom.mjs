// A user's own sources, which requests change.
import { ConfigError } from "@dagstack/config";
import { decode } from "./values.mjs";

export class CustomSource {
  #tree;
  #failure;
  #changed;
  #calls = { watch: 0, close: 0 };

  constructor(spec) {
    this.id = spec.id;
    this.interpolate = spec.interpolate;
    this.change(spec);
    if (spec.watch) {
      this.watch = (changed) => {
        this.#calls.watch++;
        this.#changed = changed;
      };
    }
  }

  async load() {
    if (this.#failure !== undefined) throw new Error(this.#failure);
    return this.#tree;
  }

  close() {
    this.#calls.close++;
  }

  change({ tree, fail, push }) {
    this.#tree = decode(tree);
    this.#failure = fail;
    if (push) this.#changed?.();
  }

  calls() {
    return this.#calls;
  }
}

export class CustomSecretSource {
  #answers;
  #resolved = [];
  #closes = 0;

  constructor({ scheme, id, answers }) {
    this.scheme = scheme;
    this.id = id;
    this.#answers = new Map(Object.entries(answers));
  }

  async resolve(path) {
    this.#resolved.push(path);
    const absent = { error: "secret_unresolved", details: "no such secret" };
    const { value, version, expires_in, error, details, fail } = this.#answers.get(path) ?? absent;
    if (fail !== undefined) throw new Error(fail);
    if (error !== undefined) throw new ConfigError({ path: "", reason: error, details });
    const expiresAt = expires_in === undefined ? undefined : new Date(Date.now() + expires_in * 1000);
    return { value, sourceId: this.id, version, expiresAt };
  }

  async close() {
    this.#closes++;
  }

  change({ path, answer }) {
    this.#answers.set(path, answer);
  }

  calls() {
    return { resolve: this.#resolved.toSorted(), close: this.#closes };
  }
}
