// The package loads its one configuration as it is imported. Later loads go through its `Load` class.
Object.assign(process.env, { NODE_CONFIG_DIR: process.cwd(), NODE_ENV: "production", SUPPRESS_STRICTNESS_CHECK: "1" });

exports.open = () => require("config");
exports.read = (config, path) => config.get(path);

exports.load = () => {
  const load = require("config/lib/util.js").Load.fromEnvironment();
  load.scan();
  return load.config;
};
exports.tree = (loaded) => loaded;
exports.readLoaded = (loaded, path) => require("config/lib/util.js").Util.getPath(loaded, path);
