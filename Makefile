PLUGINS := kubectl-calico kubectl-cephfs kubectl-kubeconfig-fix kubectl-helm-setup
export CGO_ENABLED := 0

# NODES sizes `make lab`, and BENCH picks among the benchmarks of `make bench`.
NODES ?= 5
BENCH ?= .

.PHONY: build test lint e2e demo lab bench clean

# kubectl finds "kubectl helm-setup" under a name with an underscore.
build:
	go build -o bin/ $(addprefix ./plugins/,$(PLUGINS))
	ln -sf kubectl-kubeconfig-fix bin/kubectl-kubeconfig_fix
	ln -sf kubectl-helm-setup bin/kubectl-helm_setup

# Each integration package starts a control plane, so they run one at a time.
test: build
	hack/tools.sh kubernetes etcd helm3 helm4
	go test ./charts/... ./pkg/... ./plugins/...
	go test -p 1 -count 1 -timeout 20m ./test/...

# golangci-lint caches findings under absolute paths. From another checkout's cache it would look for
# their nolint directives in that checkout, so each path gets a cache of its own.
lint:
	hack/tools.sh golangci-lint
	go mod tidy -diff
	go vet -tags e2e ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache$(CURDIR)" .tools/bin/golangci-lint run ./...

e2e:
	hack/e2e.sh

demo: build
	@go build -o .tools/bin/lab ./test/lab/cmd/lab
	@.tools/bin/lab demo

lab: build
	@go build -o .tools/bin/lab ./test/lab/cmd/lab
	@.tools/bin/lab -nodes $(NODES) up

# Without KUBESTEAD_PREBUILT, a plugin's first timed run would include its build.
bench: build
	hack/tools.sh kubernetes etcd helm3 helm4 ansible
	KUBESTEAD_PREBUILT=1 go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m -v

clean:
	rm -rf bin dist .lab .tools

include hack/dist.mk
