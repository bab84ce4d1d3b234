// A rule's `when` as rows that a person fills in, and back. What a row means is for the server to say.

import { numberOrText, parse, stringify } from "../value/json";
import { type Fields, Numeral, type Optional, type Value, isFields, isSame, valueAt } from "../value/value";

/** Each operator in words, with an example of its value. */
export const OPERATORS = {
  is: ["is", "pro, enterprise"],
  not: ["is not", "free, trial"],
  starts_with: ["starts with", "test-"],
  ends_with: ["ends with", "@example.com"],
  contains: ["contains", "beta"],
  gt: ["is above", "10"],
  gte: ["is at least", "10"],
  lt: ["is below", "10"],
  lte: ["is at most", "10"],
  semver: ["is a version", ">=2.1.0 <3"],
  before: ["is before", "2030-01-31"],
  after: ["is from", "2030-01-31T09:00:00Z"],
  json: ["matches (JSON)", '{"not": {"ends_with": ".test"}}'],
} as const;
export type Operator = keyof typeof OPERATORS;

export interface Row {
  attribute: string;
  operator: Operator;
  text: string;
}

export const NEW_ROW: Row = { attribute: "", operator: "is", text: "" };
/** An item in quotes, which may hold commas, or the text up to the next comma. */
const ITEM = /\s*("(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]+)/g;

/** What was typed cannot be made into a value. */
export class FormError extends Error {}

export function jsonOf(text: string, subject: string): Value {
  try {
    JSON.parse(text);
  } catch {
    throw new FormError(`${subject} is not JSON.`);
  }
  return parse(text);
}

/** A number, true, false or text in quotes is that, and anything else is text. */
export function scalarOf(text: string): Value {
  if (text === "true" || text === "false") return text === "true";
  return text.startsWith('"') ? jsonOf(text, "A value in quotes") : numberOrText(text);
}

function operandOf({ attribute, operator, text }: Row): Value {
  if (operator === "json") return jsonOf(text, `The test of ${attribute}`);
  if (operator === "semver" || operator === "before" || operator === "after") return text.trim();
  if (["gt", "gte", "lt", "lte"].includes(operator)) return numberOrText(text.trim());
  const items = [...text.matchAll(ITEM)].map(([item]) => item.trim()).filter(Boolean);
  const isTyped = operator === "is" || operator === "not";
  const values = items.map((item) => (isTyped || item.startsWith('"') ? scalarOf(item) : item));
  const [first] = values;
  if (first === undefined) throw new FormError(`The condition on ${attribute} needs a value.`);
  return values.length === 1 ? first : values;
}

function testOf(row: Row): Value {
  return row.operator === "is" || row.operator === "json" ? operandOf(row) : new Map([[row.operator, operandOf(row)]]);
}

function conditionOf(rows: Row[]): Fields {
  const tests: Fields = new Map();
  for (const row of rows) {
    const attribute = row.attribute.trim();
    if (!attribute) throw new FormError("A condition needs an attribute.");
    const [test, earlier] = [testOf({ ...row, attribute }), tests.get(attribute)];
    if (earlier === undefined) tests.set(attribute, test);
    else if (isFields(earlier) && isFields(test) && ![...test.keys()].some((name) => earlier.has(name))) {
      tests.set(attribute, new Map([...earlier, ...test]));
    } else {
      throw new FormError(
        `Two conditions on ${attribute} cannot be joined. Write one, with commas between its values.`,
      );
    }
  }
  return tests;
}

/** All the rows of any one group must hold. With no group, the rule has no `when`. */
export function whenOf(groups: Row[][]): Optional {
  const any = groups.map(conditionOf);
  return any.length > 1 ? any : any[0];
}

function rowsOf(attribute: string, test: Value): Row[] {
  const row = (operator: Operator, operand: Value): Row => {
    const isTyped = operator === "is" || operator === "not";
    const item = (value: Value) => {
      if (typeof value !== "string") return stringify(value);
      const isAmbiguous = isTyped && (numberOrText(value) instanceof Numeral || value === "true" || value === "false");
      return isAmbiguous || /^$|^[\s"]|,|\s$/.test(value) ? stringify(value) : value;
    };
    const text = operator === "semver" && typeof operand === "string" ? operand : undefined;
    return { attribute, operator, text: text ?? (Array.isArray(operand) ? operand : [operand]).map(item).join(", ") };
  };
  const rows = isFields(test) ? [...test].map(([name, operand]) => row(name as Operator, operand)) : [row("is", test)];
  try {
    const isKnown = rows.every(({ operator }) => Object.hasOwn(OPERATORS, operator));
    if (isKnown && isSame(unlisted(valueAt(conditionOf(rows), [attribute.trim()])), unlisted(test))) return rows;
  } catch (error) {
    if (!(error instanceof FormError)) throw error;
  }
  return [{ attribute, operator: "json", text: stringify(test) }];
}

/** A list of one item says what that item does. */
function unlisted(test: Optional): Optional {
  if (isFields(test)) return new Map([...test].map(([name, operand]) => [name, unlisted(operand) ?? null]));
  return Array.isArray(test) && test.length === 1 ? test[0] : test;
}

/** `undefined` if rows cannot say it. */
export function groupsOf(when: Optional): Row[][] | undefined {
  if (when === undefined) return [];
  const any = Array.isArray(when) ? when : [when];
  const isGroup = (all: Value): all is Fields =>
    isFields(all) && all.size > 0 && [...all.keys()].every((name) => name !== "" && name === name.trim());
  if (any.length === 0 || !any.every(isGroup)) return undefined;
  return any.map((all) => [...all].flatMap(([attribute, test]) => rowsOf(attribute, test)));
}

export function inWords(groups: Row[][]): string {
  const words = ({ attribute, operator, text }: Row) =>
    `${attribute} ${operator === "json" ? "matches" : OPERATORS[operator][0]} ${text}`;
  return groups.map((rows) => rows.map(words).join(" and ")).join("; or ");
}
