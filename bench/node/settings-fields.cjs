// The fields of bench/settings_rows.py.
const COUNTS = { text: 10, count: 10, ratio: 5, flag: 5 };

/** A shape for `z.object`, from a function that makes the schema of each kind. */
exports.shapeOf = (kinds, spell = (name) => name) => {
  const shape = {};
  for (const [kind, count] of Object.entries(COUNTS)) {
    for (let number = 0; number < count; number++) shape[spell(`${kind}_${number}`)] = kinds[kind]();
  }
  return shape;
};

/** The schema for a library that gives zod the variables' text. */
exports.schemaOfVariables = (z) => {
  const kinds = {
    text: () => z.string().default("default"),
    count: () => z.coerce.number().int().default(1),
    ratio: () => z.coerce.number().default(0.5),
    flag: () => z.stringbool().default(false),
  };
  return z.object(exports.shapeOf(kinds, (name) => name.toUpperCase()));
};
