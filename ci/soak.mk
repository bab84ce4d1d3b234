# The soak, which `.ci/run` leaves out for its length. See soak/README.md.
SOAK_SECONDS ?= 600
SOAK_GO := $(CURDIR)/.build/bin/soak-go

.PHONY: soak soak-go-build soak-bindings soak-valgrind

soak: soak-valgrind soak-bindings

# cgocheck2 has Go check each pointer that it stores against cgo's rules.
soak-go-build: go-test-library
	GOEXPERIMENT=cgocheck2 go build -C soak/go -o "$(SOAK_GO)"

soak-bindings: python-build node-build soak-go-build
	"$(VENV)/bin/python" soak/run.py $(SOAK_SECONDS) $(if $(SOAK_LEAK),--leak $(SOAK_LEAK))

soak-valgrind: soak-go-build
	go build -C soak/go -tags valgrind -o "$(SOAK_GO)-valgrind"
	soak/valgrind.sh "$(SOAK_GO)-valgrind" "$(SOAK_GO)"
