// Does one work with one library, as bench/README.md describes.
const readline = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const works = require("./works.cjs");

async function main([adapter, work, ...files]) {
  const prepare = (name) =>
    name.startsWith("call:")
      ? require("./calls.cjs").prepare(name.slice("call:".length))
      : works[name](require(`./libraries/${adapter}.cjs`), files);
  let run = await prepare(work);
  let answer;
  const requests = {
    async run(steps) {
      const began = process.hrtime.bigint();
      answer = await run(Number(steps));
      return { ns: Number(process.hrtime.bigint() - began) };
    },
    async work(name) {
      run = await prepare(name);
      return {};
    },
    answer: () => answer(),
    async collect() {
      // Finalizers run between turns of the event loop, and what they release needs another collection.
      for (let turn = 0; turn < 3; turn++) {
        globalThis.gc();
        await sleep(10);
      }
      return {};
    },
  };
  console.log("{}");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [request, argument] = line.split(/ (.*)/);
    console.log(JSON.stringify(await requests[request](argument)));
  }
}

main(process.argv.slice(2));
