// Next.js reads PORT=0 as 3000. This lets the system choose a free port, which Next.js then prints.
const { Server } = require("node:http");

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1");
};
