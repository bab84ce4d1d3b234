const fs = require("node:fs");
const { ConfigReader } = require("@backstage/config");
const yaml = require("js-yaml");

exports.load = (files) =>
  ConfigReader.fromConfigs(files.map((file) => ({ context: file, data: yaml.load(fs.readFileSync(file, "utf8")) })));
exports.tree = (config) => config.get();
exports.read = (config, path) => config.getNumber(path);
