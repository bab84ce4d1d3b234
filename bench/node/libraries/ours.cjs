const { Config } = require("@dagstack/config");

exports.load = (files) => Config.loadSync(files);
exports.tree = (config) => config.get("");
exports.read = (config, path) => config.getInt(path);
exports.section = (config, path, schema) => config.getSection(path, schema);
exports.reload = (config) => config.reload().then(() => config);
exports.counter = (files, flag, customers, attributes) => {
  const flags = Config.loadSync(files).flags();
  if (attributes) return () => customers.reduce((on, id, at) => on + flags.enabled(flag, id, attributes[at]), 0);
  return () => customers.reduce((on, customer) => on + flags.enabled(flag, customer), 0);
};
