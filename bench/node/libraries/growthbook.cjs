const fs = require("node:fs");
const { GrowthBookClient } = require("@growthbook/growthbook");

exports.counter = (_, flag, customers, attributes) => {
  const payload = { features: JSON.parse(fs.readFileSync("growthbook.json", "utf8")) };
  // Without a client key it fetches nothing.
  const client = new GrowthBookClient({ apiHost: "http://127.0.0.1:1" }).initSync({ payload, streaming: false });
  const contexts = customers.map((id, at) => ({ attributes: { id, ...attributes?.[at] } }));
  return () => contexts.reduce((on, context) => on + client.isOn(flag, context), 0);
};
