TOOLS := $(CURDIR)/.tools
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)

.PHONY: build test lint

# Instrumenting SQLite's translated C, wazero's decoder and compiler, and the loops over a picture's pixels would double
# the time of the tests, and find no race of ours. SQLite takes a mutex for each allocation, and internal/sync reports
# each lock and unlock to the detector even when its own atomics are not instrumented.
# Exempt no package that instantiates a generic as others do, such as sync.Map's: the linker may give its uninstrumented
# copy to all, which then report false races.
EXEMPT := modernc.org/sqlite/lib modernc.org/libc modernc.org/memory internal/sync \
	$(addprefix github.com/tetratelabs/wazero/internal/,wasm/binary leb128) \
	$(addprefix github.com/tetratelabs/wazero/internal/engine/wazevo/,ssa frontend backend/...) \
	image image/color image/draw image/jpeg image/png golang.org/x/image/draw
RACE := -race $(foreach package,$(EXEMPT),'-gcflags=$(package)=-dwarf=false -race=false -d=checkptr=0')
export GORACE ?= atexit_sleep_ms=0

# Compiling takes most of a first run, and debug information and inlining each take a quarter of that. Inlining stays
# where the tests spend their time. Of the patterns that match a package, the last counts.
NOT_INLINED := github.com/... golang.org/... google.golang.org/... go.mau.fi/... go.opentelemetry.io/... maunium.net/... \
	crypto/tls crypto/x509 go/... net/...
INLINED := github.com/ganglion-rt/... github.com/tetratelabs/... github.com/tidwall/...
QUICK_BUILD := -gcflags=all=-dwarf=false $(foreach package,$(NOT_INLINED),'-gcflags=$(package)=-dwarf=false -l') \
	$(foreach package,$(INLINED),-gcflags=$(package)=-dwarf=false) \
	'-gcflags=github.com/anthropics/anthropic-sdk-go/v2=-dwarf=false -l -N'

# The flags are in the environment so that they also reach the programs that the tests build. Each other set of flags
# compiles every dependency again, so all the checks use this one.
CHECKS := build lint test test-sizes test-postgres test-guests test-rust test-browser interop
$(CHECKS): export GOFLAGS := $(shell go env GOFLAGS) $(QUICK_BUILD)
test: export GOGC ?= 400

build:
	go build ./...

# The lint target runs go vet. More packages and tests run at once than there may be cores, since many wait.
test:
	go test $(RACE) -vet=off -p 4 -parallel 4 -timeout 25m ./...

# Runs the growth test and the crash test of a turn at their full size, which is quick only without the race detector.
.PHONY: test-sizes
test-sizes:
	go test ./runtime/internal/store -run WorkGrowsNoFaster -growth.size 100
	go test ./runtime/internal/conversation -run Crashes -machine.seeds 1000

# Runs the tests that open a store again, on a temporary PostgreSQL.
.PHONY: test-postgres
test-postgres:
	go run ./internal/pgtest/with go test -count=1 -parallel 4 ./internal/pgtest ./runtime/internal/pgstore ./runtime/internal/store \
		./runtime/postgres ./runtime ./test/cluster

lint: $(LINT)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	go vet -tags wasmtime ./cmd/ganglion
	GOOS=wasip1 GOARCH=wasm go vet $$(go list -f '{{if eq .Name "main"}}{{.ImportPath}}{{end}}' ./guests/...) \
		./guests/guest ./guests/policy ./guests/module ./guests/internal/serve ./wasmabi
	$(LINT) run ./...

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv $(TOOLS)/golangci-lint $@

# Rebuilds the embedded guests whose sources have changed.
.PHONY: guests
guests:
	go test ./guests/builtin -count=1 -run NotStale -rebuild

CLI := $(TOOLS)/ganglion

.PHONY: $(CLI) test-guests test-rust fuzz-sandbox bench-policy
$(CLI):
	go build -o $@ ./cmd/ganglion

# Runs the scenarios of the Go examples, and the tests of memory, which the race detector would blur.
test-guests: $(CLI)
	for main in guests/examples/*/main.go; do $(CLI) guest test $$(dirname $$main) || exit; done
	$(CLI) guest test guests/bundled/policy/scenarios.toml --wasm builtin:policy
	go test -count=1 -run MemoryIsFlat ./wasmabi/internal/conformance

test-rust: $(CLI)
	cd guests && ../.ci/with-rust sh -c 'cargo fmt --all --check && cargo clippy --quiet --all-targets -- -D warnings && cargo test --quiet'
	.ci/with-rust go test -tags rust -count=1 -run Rust ./wasmabi/internal/conformance ./guests
	.ci/with-rust go test -tags rust -count=1 ./test/modules
	.ci/with-rust $(CLI) guest test guests/examples/allowlist

FUZZTIME ?= 1m

fuzz-sandbox:
	for target in FuzzDecoders FuzzRewriteAndRun FuzzMeteredEqualsOriginal; do \
		go test -run '^$$' -fuzz $$target -fuzztime $(FUZZTIME) ./wasmabi/internal/conformance || exit; done

# A policy's decision beside Extism, OPA and cel-go, and what metering costs.
bench-policy:
	cd test/peers && ../../.ci/with-rust go test -mod=mod -run '^$$' -bench . -benchtime 1x
	.ci/with-rust go test -run '^$$' -bench Metering -benchtime 2s ./wasmabi/internal/conformance

# Runs the host against real servers and MCP's conformance suite, which it installs first.
.PHONY: interop
interop:
	test/interop/install $(TOOLS)/interop
	GANGLION_INTEROP=$(TOOLS)/interop go test $(RACE) -count=1 ./test/interop ./mcpl/internal/matrix

# Exports spans to the OpenTelemetry Collector's receiver, which it builds first.
.PHONY: test-otlp
test-otlp:
	go build -C test/interop/collector -o $(TOOLS)/collector .
	GANGLION_COLLECTOR=$(TOOLS)/collector go test -count=1 -run Collector ./test/interop

# Holds conversations with two small real models, which it downloads first. Transcripts go to .tools/model/transcripts.
.PHONY: test-model
test-model:
	test/interop/install $(TOOLS)/interop
	test/model/install $(TOOLS)/model
	GANGLION_MODELS=$(TOOLS)/model GANGLION_INTEROP=$(TOOLS)/interop go test -v -count=1 -timeout 40m ./test/model

CONSOLE := admin/console

$(CONSOLE)/node_modules: $(CONSOLE)/package-lock.json
	cd $(CONSOLE) && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

# Formats and rebuilds the console's page. These two need Node 18 or later, with npm.
.PHONY: console lint-console
console: $(CONSOLE)/node_modules
	cd $(CONSOLE) && npm run --silent format && npm run --silent build

# Lints and type-checks the page, and fails if what is built of it is stale.
lint-console: $(CONSOLE)/node_modules
	cd $(CONSOLE) && npm run --silent check && built=$$(cat dist/* | cksum) && npm run --silent build && \
		{ test "$$built" = "$$(cat dist/* | cksum)" || { echo "$(CONSOLE)/dist was stale; commit what has now been built"; exit 1; }; }

# Needs Chromium on PATH, or its path in CHROMIUM, and for one test PostgreSQL.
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

# Measures each figure of docs/performance.md beside its reference. It wants a quiet machine.
.PHONY: bench
bench: bench-policy
	test/interop/install $(TOOLS)/interop
	cd test/peers && go test -mod=mod -run '^$$' -bench . -benchtime 1x ./turn
	GANGLION_INTEROP=$(TOOLS)/interop go test -p 1 ./test/bench ./test/cluster -run '^$$' -bench . -benchtime 1x -timeout 1h

.PHONY: soak
soak:
	test/interop/install $(TOOLS)/interop
	GANGLION_INTEROP=$(TOOLS)/interop go test ./test/bench -run Soak -v -soak 15m -timeout 30m
