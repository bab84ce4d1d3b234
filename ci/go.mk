.PHONY: go-library go-test-library go-header go-build go-lint go-test go-demo go-dist go-test-install

GO_MODULES = bindings-go conformance/drivers/go conformance/flagd examples/go examples/cobra soak/go

# The static library, where the Go module links it from.
go-library:
	ci/go-library.sh $(DIST_PROFILE)

go-test-library:
	ci/go-library.sh

# Rewrites the committed C header.
go-header:
	UPDATE_HEADER=1 cargo test --release -p dagstack-config-ffi --test header

go-build: go-test-library
	go build -C conformance/drivers/go -o "$(CURDIR)/.build/bin/conformance-go"

# Rust's own formatting and lints run on the whole workspace.
go-lint:
	@unformatted=$$(gofmt -l $(GO_MODULES) examples/services ci) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	for module in $(GO_MODULES); do go vet -C $$module ./... && go mod tidy -C $$module -diff || exit 1; done
	go vet ci/go-zip.go
	go vet ci/go-split/*.go
	go vet conformance/api/surface.go

# Twice, because the race detector changes what allocates.
go-test: go-test-library
	cargo test --release -p dagstack-config-ffi --test header
	go test -C bindings-go ./...
	go test -C bindings-go -race ./...
	go test -C examples/go ./...
	go test -C examples/cobra ./...

go-demo: go-test-library
	DAGSTACK_ENV=production go run -C examples/go . ../config/app-config.yaml

go-dist: go-library
	ci/go-dist.sh

go-test-install: go-dist $(if $(wildcard $(CORPUS)),conformance-build)
	CORPUS="$(CORPUS)" ci/go-test-install.sh
