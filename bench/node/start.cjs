// Times the import, the first load and one read. `require` is the faster way to import, for every library.
const [adapter, path, ...files] = process.argv.slice(2);
const began = process.hrtime.bigint();
const library = require(`./libraries/${adapter}.cjs`);
const value = library.read((library.open ?? library.load)(files), path);
const ns = process.hrtime.bigint() - began;
console.log(`${value} ${ns}`);
