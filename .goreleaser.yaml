# Builds and packs every platform. `make dist-all` runs this, then adds the charts and the krew index.
version: 2
project_name: kubestead

snapshot:
  version_template: '{{ envOrDefault "VERSION" "0.0.0-dev" }}'

before:
  hooks:
    - go run ./hack/dist -version {{ .Version }} -dir bin/helm-plugins helm

builds:
  - &build
    id: calico
    main: ./plugins/kubectl-calico
    binary: kubectl-calico
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/kubestead/kubestead/pkg/cli.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *build, id: cephfs, main: ./plugins/kubectl-cephfs, binary: kubectl-cephfs}
  - {<<: *build, id: kubeconfig-fix, main: ./plugins/kubectl-kubeconfig-fix, binary: kubectl-kubeconfig-fix}
  - {<<: *build, id: helm-setup, main: ./plugins/kubectl-helm-setup, binary: kubectl-helm-setup}

# One flat .tar.gz serves krew, Helm 3 and Helm 4, on Windows too.
archives:
  - id: calico
    ids: [calico]
    name_template: calico-{{ .Version }}-{{ .Os }}-{{ .Arch }}
    files: [LICENSE, {src: bin/helm-plugins/calico/*, strip_parent: true}]
  - id: cephfs
    ids: [cephfs]
    name_template: cephfs-{{ .Version }}-{{ .Os }}-{{ .Arch }}
    files: [LICENSE, {src: bin/helm-plugins/cephfs/*, strip_parent: true}]
  - id: kubeconfig-fix
    ids: [kubeconfig-fix]
    name_template: kubeconfig-fix-{{ .Version }}-{{ .Os }}-{{ .Arch }}
    files: [LICENSE, {src: bin/helm-plugins/kubeconfig-fix/*, strip_parent: true}]
  - id: helm-setup
    ids: [helm-setup]
    name_template: helm-setup-{{ .Version }}-{{ .Os }}-{{ .Arch }}
    files: [LICENSE, {src: bin/helm-plugins/helm-setup/*, strip_parent: true}]

checksum:
  name_template: checksums.txt

# The release workflow publishes, once the charts and manifests exist too.
release:
  disable: true
changelog:
  disable: true
