# In a checkout: docker build -f examples/containers/rust.Dockerfile --build-arg REPOSITORY=<its git URL> .
FROM rust:1.95-slim-bookworm AS build
ARG REPOSITORY
ARG PROFILE=release
WORKDIR /src
COPY examples/rust/src/main.rs src/
RUN cargo init --vcs none --name service \
 && cargo add dagstack-config --git "$REPOSITORY" \
 && cargo add serde --features derive
RUN cargo install --path . --profile "$PROFILE" --root installed

FROM debian:bookworm-slim
# Sources that speak TLS find their roots here.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
WORKDIR /app
COPY --from=build /src/installed/bin/service ./
COPY examples/config/*.yaml ./
ENV DAGSTACK_ENV=production
USER 65534
CMD ["./service", "app-config.yaml"]
