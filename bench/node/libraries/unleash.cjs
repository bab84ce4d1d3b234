const { once } = require("node:events");
const { InMemStorageProvider, Unleash } = require("unleash-client");

exports.counter = async (_, flag, customers, attributes) => {
  // An interval of 0 turns polling off, the first fetch included.
  const client = new Unleash({
    appName: "bench",
    url: "http://127.0.0.1:1",
    refreshInterval: 0,
    disableMetrics: true,
    storageProvider: new InMemStorageProvider(),
    bootstrap: { filePath: "unleash.json" },
  });
  await once(client, "ready");
  const contexts = customers.map((userId, at) => (attributes ? { userId, properties: attributes[at] } : { userId }));
  return () => contexts.reduce((on, context) => on + client.isEnabled(flag, context), 0);
};
