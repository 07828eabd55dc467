TOOLS := $(CURDIR)/.tools
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)

.PHONY: test lint

# Instrumenting SQLite's translated C would double the time of the tests, and find no race of ours. Exempt no package
# that instantiates generics: the linker may give its uninstrumented copies to all, which then report false races.
RACE := -race '-gcflags=modernc.org/sqlite/lib=-race=false -d=checkptr=0'

test:
	go test $(RACE) ./...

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
	GANGLION_INTEROP=$(TOOLS)/interop go test $(RACE) -count=1 ./test/interop

# Needs Chromium on PATH, or its path in CHROMIUM.
.PHONY: test-browser
test-browser:
	go test -tags browser -count=1 ./test/browser

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: dist
dist:
	.ci/dist $(PLATFORMS)

# Builds this machine's archive, and chats with what it holds, outside the checkout.
.PHONY: test-dist
test-dist:
	.ci/dist $$(go env GOOS)/$$(go env GOARCH)
	dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && tar -xzf dist/*.tar.gz -C "$$dir" && cd "$$dir"/ganglion-* && \
		echo hello | ANTHROPIC_API_KEY= OPENAI_API_KEY= OPENAI_BASE_URL= ./ganglion chat | grep -F '[echo] hello'
