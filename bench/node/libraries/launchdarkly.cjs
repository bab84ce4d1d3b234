const { basicLogger, init } = require("@launchdarkly/node-server-sdk");
const { FileDataSourceFactory } = require("@launchdarkly/node-server-sdk/integrations");

const NOWHERE = "http://127.0.0.1:1";

exports.counter = async (_, flag, customers, attributes) => {
  // The file takes the place of the stream. With `offline`, it would evaluate nothing.
  const client = init("bench", {
    baseUri: NOWHERE,
    eventsUri: NOWHERE,
    streamUri: NOWHERE,
    updateProcessor: new FileDataSourceFactory({ paths: ["launchdarkly.json"] }).getFactory(),
    sendEvents: false,
    diagnosticOptOut: true,
    logger: basicLogger({ level: "error" }),
  });
  await client.waitForInitialization({ timeout: 10 });
  const contexts = customers.map((key, at) => ({ kind: "user", key, ...attributes?.[at] }));
  return async () => {
    let on = 0;
    for (const context of contexts) on += await client.variation(flag, context, false);
    return on;
  };
};
