// The protocol's encoding of values.
import { inspect } from "node:util";

export class Duration {
  constructor(milliseconds) {
    this.milliseconds = milliseconds;
  }
}

export function encode(value) {
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return { int: String(value) };
  if (typeof value === "number") return { float: String(value) };
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Duration) {
    return { duration: String(BigInt(Math.round(value.milliseconds * 1e6))) };
  }
  if (Array.isArray(value)) return value.map(encode);
  return { map: Object.entries(value).map(([key, child]) => [key, encode(child)]) };
}

export function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(decode);
  if ("int" in value) {
    return Number.isSafeInteger(Number(value.int)) ? Number(value.int) : BigInt(value.int);
  }
  if ("float" in value) return Number(value.float);
  if ("duration" in value) return Number(value.duration) / 1e6;
  return Object.fromEntries(value.map.map(([key, child]) => [key, decode(child)]));
}

export function print(thing) {
  const everything = { showHidden: true, depth: null, maxArrayLength: null, maxStringLength: null };
  return [inspect(thing, everything), String(thing), JSON.stringify(thing)].join("\n");
}

export const seconds = (date) => date.getTime() / 1000;
