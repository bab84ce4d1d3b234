// Turning a flag off changes the code path, not the data that the new path wrote.
import { checkFunction } from "./arguments.js";
import { textOf } from "./native.js";
import { fieldsOf } from "./options.js";

/** A record that the old code cannot read. */
export interface Violation {
  /** Its place in the stream, from 0. */
  index: number;
  /** What the `id` option gave for it. */
  id: string | undefined;
  /** The message of the reader's error. */
  detail: string;
}

/** Options of {@link checkRollback}. */
export interface RollbackOptions<T> {
  /** Names a record. It is asked only for violations. */
  id?: ((record: T) => string | undefined) | undefined;
}

/**
 * Passes each record to the old code's reader, one at a time as the result is iterated, and yields those that it
 * throws or rejects on.
 */
export async function* checkRollback<T>(
  records: Iterable<T> | AsyncIterable<T>,
  oldReader: (record: T) => unknown,
  options: RollbackOptions<T> = {},
): AsyncGenerator<Violation, void, undefined> {
  checkFunction("oldReader", oldReader);
  fieldsOf("options", options, { id: checkFunction });
  let index = 0;
  for await (const record of records) {
    try {
      await oldReader(record);
    } catch (thrown) {
      yield { index, id: options.id?.(record), detail: textOf(thrown, "message") };
    }
    index++;
  }
}
