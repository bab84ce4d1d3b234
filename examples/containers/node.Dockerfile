# In a checkout, after `make dist-all`: docker build -f examples/containers/node.Dockerfile .
FROM node:22-slim AS build
WORKDIR /app
# npm picks the addon for the image from the packages beside the main one.
COPY dist/*.tgz packages/
RUN echo '{}' >package.json && npm install --no-audit --no-fund ./packages/dagstack-config-*.tgz zod@4

FROM node:22-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY examples/node/main.mjs examples/config/*.yaml ./
ENV DAGSTACK_ENV=production
USER 65534
CMD ["node", "main.mjs", "app-config.yaml"]
