# Installing, packaging and the generated reference. The Makefile includes this.

# The newest tag, or before the first one a number that grows with each commit, so that krew sees an upgrade.
ifeq ($(origin VERSION),undefined)
VERSION := $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-dev.$$(git rev-list --count HEAD 2>/dev/null || echo 0))
endif
# Where the archives will be served. The krew manifests point there.
RELEASE_URL ?= https://github.com/kubestead/kubestead/releases/download/$(VERSION)
DIST ?= dist
PREFIX ?= $(HOME)/.local
BINDIR ?= $(PREFIX)/bin

package = go run ./hack/dist -version '$(VERSION)' -url '$(RELEASE_URL)'

.PHONY: stamped install dist dist-all cross reference check-reference check-dist

# Only linker flags differ from `make build`, so the two share the build cache.
stamped:
	go build -ldflags '-s -w -X github.com/kubestead/kubestead/pkg/cli.version=v$(VERSION:v%=%)' -o bin/stamped/ $(addprefix ./plugins/,$(PLUGINS))

install: stamped ## Put the plugins and their completion into BINDIR (~/.local/bin)
	@hack/install.sh '$(BINDIR)'

dist: stamped ## Package this machine's archives, the charts and a krew index into dist/
	$(package) -dir '$(DIST)' clean archives charts index

dist-all: ## Package the same for linux, darwin and windows on amd64 and arm64
	hack/tools.sh goreleaser
	VERSION='$(VERSION:v%=%)' .tools/bin/goreleaser release --snapshot --clean --timeout 2h
	$(package) charts index

# Without optimisation this is quicker, and finds the same errors.
cross: ## Compile the plugins for darwin and windows
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./plugins/...
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l -dwarf=false' ./plugins/...

reference: build ## Write docs/reference from the built plugins and the charts' schemas
	go run ./hack/reference

check-reference: build ## Fail if docs/reference is out of date
	go run ./hack/reference -check

check-dist: ## Check .goreleaser.yaml, and lint the packaged charts with both Helms
	hack/tools.sh goreleaser helm3 helm4
	.tools/bin/goreleaser check
	$(package) -dir bin/lint clean charts
	set -e; for chart in $(patsubst charts/%/Chart.yaml,%,$(wildcard charts/*/Chart.yaml)); do \
		values=charts/$$chart/ci/lint-values.yaml; [ -f $$values ] || values=/dev/null; \
		for helm in helm3 helm4; do \
			.tools/bin/$$helm lint --strict --kube-version 1.34.0 --values $$values bin/lint/charts/$$chart-[0-9]*.tgz; \
		done; \
	done
