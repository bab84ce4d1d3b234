const { ConfigModule } = require("@nestjs/config");
const { z } = require("zod");

const schema = require("../settings-fields.cjs").schemaOfVariables(z);

// `forRoot` has validated by the time it returns. Its promise is of the module, which only an application needs.
exports.load = () => {
  let settings;
  ConfigModule.forRoot({ validate: (variables) => (settings = schema.parse(variables)) });
  return settings;
};
exports.read = (settings, name) => settings[name.toUpperCase()];
