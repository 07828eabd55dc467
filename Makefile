TOOLS := $(CURDIR)/.tools
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)

.PHONY: test lint

test:
	go test -race ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv $(TOOLS)/golangci-lint $@

# Rebuilds the embedded guests whose sources have changed.
.PHONY: guests
guests:
	go test ./guests/builtin -count=1 -run NotStale -rebuild

# Runs the host against real servers and MCP's conformance suite, which it installs first.
.PHONY: interop
interop:
	test/interop/install $(TOOLS)/interop
	GANGLION_INTEROP=$(TOOLS)/interop go test -race -count=1 ./test/interop
