#!/usr/bin/env bash
# Puts pinned programs into .tools/bin: hack/tools.sh NAME...
# They come from conda-forge where micromamba exists, and otherwise from their makers, checksum-verified.
set -euo pipefail

KUBERNETES=1.34.3
HELM3=3.15.1
HELM4=4.2.0
GOLANGCI_LINT=2.12.2
GORELEASER=2.11.2
ANSIBLE=2.20.3
# etcd is built from the version in test/tools/etcd/go.mod: conda-forge stops at 3.4, which lacks watch progress.

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
bin=$tools/bin
os=$(go env GOHOSTOS)
arch=$(go env GOHOSTARCH)
mkdir -p "$bin"

has_conda() { command -v micromamba >/dev/null; }

# conda PREFIX PACKAGE=VERSION...
conda() {
	local prefix=$tools/$1
	shift
	rm -rf "$prefix"
	micromamba create --quiet --yes --no-rc --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# download URL CHECKSUM_URL FILE. The checksum file holds one hash, or a line for each file name.
download() {
	local want got
	mkdir -p "$(dirname "$3")"
	want=$(curl -fsSL "$2" | awk -v name="${1##*/}" 'NF == 1 || $2 == name { print $1 }')
	curl -fsSL -o "$3.part" "$1"
	got=$(openssl dgst -sha256 -r "$3.part" | cut -d' ' -f1)
	if [ "$got" != "$want" ]; then
		rm "$3.part"
		echo "$1: SHA-256 is $got, but its makers publish '$want'" >&2
		exit 1
	fi
	mv "$3.part" "$3"
}

# unpack URL CHECKSUM_URL PREFIX takes a tar.gz whose programs lie one folder deep.
unpack() {
	download "$1" "$2" "$tools/$3/archive.tar.gz"
	mkdir -p "$tools/$3/bin"
	tar -xzf "$tools/$3/archive.tar.gz" -C "$tools/$3/bin" --strip-components=1
}

link() { ln -sf "../$1/bin/$2" "$bin/${3:-$2}"; }

install_kubernetes() {
	local program url
	if [ "$os" != linux ]; then
		echo "Kubernetes publishes its control plane for Linux only: run this in a Linux VM or container." >&2
		exit 1
	fi
	if has_conda; then
		conda kubernetes kubernetes-{server,node,client}="$KUBERNETES"
	fi
	for program in kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubeadm kubectl; do
		if ! has_conda; then
			url=https://dl.k8s.io/release/v$KUBERNETES/bin/$os/$arch/$program
			download "$url" "$url.sha256" "$tools/kubernetes/bin/$program"
			chmod +x "$tools/kubernetes/bin/$program"
		fi
		link kubernetes "$program"
	done
}

# install_helm NAME VERSION
install_helm() {
	local url=https://get.helm.sh/helm-v$2-$os-$arch.tar.gz
	if has_conda; then conda "$1" kubernetes-helm="$2"; else unpack "$url" "$url.sha256sum" "$1"; fi
	link "$1" helm "$1"
}

install_golangci_lint() {
	local url=https://github.com/golangci/golangci-lint/releases/download/v$GOLANGCI_LINT/golangci-lint-$GOLANGCI_LINT
	if has_conda; then
		conda golangci-lint golangci-lint="$GOLANGCI_LINT"
	else
		unpack "$url-$os-$arch.tar.gz" "$url-checksums.txt" golangci-lint
	fi
	link golangci-lint golangci-lint
}

install_ansible() {
	if has_conda; then
		conda ansible ansible-core="$ANSIBLE"
	else
		python3 -m venv "$tools/ansible"
		"$tools/ansible/bin/pip" install --quiet ansible-core=="$ANSIBLE"
	fi
	link ansible ansible-playbook
}

install_goreleaser() {
	if has_conda; then
		conda goreleaser goreleaser="$GORELEASER"
		link goreleaser goreleaser
	else
		GOBIN=$bin go install "github.com/goreleaser/goreleaser/v2@v$GORELEASER"
	fi
}

# go_tool NAME PACKAGE builds from a module of its own, which keeps its dependencies out of ours.
go_tool() { go build -C "$root/test/tools/$1" -o "$bin/$1" "$2"; }

# once NAME PIN COMMAND... skips what is already installed at that pin.
once() {
	local name=$1 pin=$2
	shift 2
	if [ "$(cat "$tools/$name.pin" 2>/dev/null)" != "$pin" ]; then
		echo "Installing $name into .tools" >&2
		"$@"
		echo "$pin" >"$tools/$name.pin"
	fi
}

module_pin() { cksum <"$root/test/tools/$1/go.mod"; }

for name in "$@"; do
	case $name in
	kubernetes) once "$name" "$KUBERNETES" install_kubernetes ;;
	etcd) once "$name" "$(module_pin etcd)" go_tool etcd go.etcd.io/etcd/server/v3 ;;
	crictl) once "$name" "$(module_pin crictl)" go_tool crictl sigs.k8s.io/cri-tools/cmd/crictl ;;
	helm3) once "$name" "$HELM3" install_helm helm3 "$HELM3" ;;
	helm4) once "$name" "$HELM4" install_helm helm4 "$HELM4" ;;
	ansible) once "$name" "$ANSIBLE" install_ansible ;;
	krew) once "$name" "$(module_pin krew)" go_tool krew sigs.k8s.io/krew/cmd/krew ;;
	goreleaser) once "$name" "$GORELEASER" install_goreleaser ;;
	golangci-lint) once "$name" "$GOLANGCI_LINT" install_golangci_lint ;;
	*)
		echo "unknown tool: $name" >&2
		exit 2
		;;
	esac
done
