const fs = require("node:fs");
const yaml = require("js-yaml");

const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

function merge(lower, upper) {
  for (const key in upper) {
    if (isMap(lower[key]) && isMap(upper[key])) merge(lower[key], upper[key]);
    else lower[key] = upper[key];
  }
  return lower;
}

exports.load = (files) => files.map((file) => yaml.load(fs.readFileSync(file, "utf8"))).reduce(merge);
exports.tree = (config) => config;
exports.read = (config, path) => path.split(".").reduce((value, key) => value[key], config);
exports.section = (config, key, schema) => schema.parse(config[key]);
