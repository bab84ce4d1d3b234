const { Config } = require("@dagstack/config");
const { z } = require("zod");
const { shapeOf } = require("../settings-fields.cjs");

const schema = z.object(
  shapeOf({
    text: () => z.string().default("default"),
    count: () => z.number().int().default(1),
    ratio: () => z.number().default(0.5),
    flag: () => z.boolean().default(false),
  }),
);

exports.load = () => Config.loadSync({ schema, envPrefix: "", envFile: ".env" });
exports.read = (config, name) => config.settings()[name];
