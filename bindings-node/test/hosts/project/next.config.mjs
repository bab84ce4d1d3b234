import path from "node:path";

export default {
  output: "standalone",
  // The tools are installed one folder up.
  outputFileTracingRoot: path.resolve(".."),
  serverExternalPackages: process.env.EXTERNAL ? ["@dagstack/config"] : [],
  // `agentUpgrade` would ask the registry for a newer Next.js. The rest makes the build quicker.
  experimental: { agentUpgrade: false, cpus: 1 },
  turbopack: {},
  webpack: (config) => ({ ...config, cache: false, optimization: { ...config.optimization, minimize: false } }),
};
