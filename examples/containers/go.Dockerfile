# In a checkout, after `make dist-all`: docker build -f examples/containers/go.Dockerfile .
# Zig builds for x86-64 or Arm on either, so --platform needs no emulator.
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
RUN apk add --no-cache zig
WORKDIR /src
COPY dist/goproxy goproxy
COPY examples/go/main.go ./
RUN go mod init example.com/service \
 && GOPROXY="file://$PWD/goproxy,$(go env GOPROXY)" GONOSUMDB=go.dagstack.dev/config go get go.dagstack.dev/config@v1.1.0
ARG TARGETARCH
RUN processor=$(echo "$TARGETARCH" | sed 's/amd64/x86_64/; s/arm64/aarch64/') \
 && CGO_ENABLED=1 GOARCH=$TARGETARCH CC="zig cc -target $processor-linux-musl" \
    go build -tags musl -trimpath -ldflags '-extldflags -static' -o service .

FROM scratch
# Sources that speak TLS find their roots here.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
WORKDIR /app
COPY --from=build /src/service ./
COPY examples/config/*.yaml ./
ENV DAGSTACK_ENV=production
USER 65534
CMD ["./service", "app-config.yaml"]
