const fs = require("node:fs");
const { FlagdCore } = require("@openfeature/flagd-core");

exports.counter = (_, flag, customers, attributes) => {
  const core = new FlagdCore();
  core.setConfigurations(fs.readFileSync("flagd.json", "utf8"));
  const contexts = customers.map((targetingKey, at) => ({ targetingKey, ...attributes[at] }));
  return () => contexts.reduce((on, context) => on + core.resolveBooleanEvaluation(flag, false, context).value, 0);
};
