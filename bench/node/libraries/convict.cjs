const fs = require("node:fs");
const convict = require("convict");
const yaml = require("js-yaml");

convict.addParser({ extension: "yaml", parse: yaml.load });

// It merges only inside what its schema declares, so the base layer gives the schema, with itself as the defaults.
function schemaOf(value) {
  const isGroup = value?.constructor === Object && Object.keys(value).length > 0 && !("default" in value);
  if (!isGroup) return { default: value, format: "*" };
  for (const key in value) value[key] = schemaOf(value[key]);
  return value;
}

exports.load = ([base, ...layers]) => convict(schemaOf(yaml.load(fs.readFileSync(base, "utf8")))).loadFile(layers);
exports.tree = (config) => config.getProperties();
exports.read = (config, path) => config.get(path);
