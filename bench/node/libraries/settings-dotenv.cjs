const dotenv = require("dotenv");
const { z } = require("zod");

const schema = require("../settings-fields.cjs").schemaOfVariables(z);

exports.load = () => {
  dotenv.config({ quiet: true });
  return schema.parse(process.env);
};
exports.read = (settings, name) => settings[name.toUpperCase()];
