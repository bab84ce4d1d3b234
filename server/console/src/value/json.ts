import { Numeral, Secret, type Value, isFields } from "./value";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** Every string and number passes through JSON.parse as a string behind one letter, so none is reordered or rounded. */
export function parse(json: string): Value {
  const tagged = json.replace(TOKEN, (token) => (token.startsWith('"') ? `"s${token.slice(1)}` : `"n${token}"`));
  return JSON.parse(tagged, (_, node: unknown) => {
    if (typeof node === "string") return node.startsWith("n") ? new Numeral(node.slice(1)) : node.slice(1);
    if (node === null || typeof node !== "object" || Array.isArray(node)) return node;
    return new Map(Object.entries(node).map(([key, child]) => [key.slice(1), child]));
  }) as Value;
}

export function stringify(value: Value): string {
  if (value instanceof Numeral) return value.text;
  if (value instanceof Secret) throw new Error("a hidden value cannot be written");
  if (Array.isArray(value)) return `[${value.map(stringify).join(",")}]`;
  if (!isFields(value)) return JSON.stringify(value);
  return `{${[...value].map(([key, child]) => `${JSON.stringify(key)}:${stringify(child)}`).join(",")}}`;
}

export function fromPlain(plain: unknown): Value {
  return parse(JSON.stringify(plain));
}

/** Any other text stays text: it is a template, or the server says what is wrong with it. */
export function numberOrText(text: string): Value {
  return NUMBER.test(text) ? new Numeral(text) : text;
}
