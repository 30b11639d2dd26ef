#!/usr/bin/env bash
# Runs the end-to-end tests, each package on a fresh kubeadm cluster. Needs root on Linux.
#   hack/e2e.sh [PACKAGE...] [GO TEST FLAGS...]    for example: hack/e2e.sh calico -run Adopt -v
#   hack/e2e.sh --prepare                          only installs what the cluster needs
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

debian_packages=(
	busybox-static containernetworking-plugins iproute2 iptables nftables
	openssh-client openssh-server openssl procps sudo util-linux
	ceph-common ceph-fuse ceph-mds ceph-mgr ceph-mon ceph-osd
)
# Docker's packages bring their own containerd and runc, and conflict with Debian's.
[ -x /usr/bin/containerd ] || debian_packages+=(containerd runc)

fail() {
	echo "hack/e2e.sh: $*" >&2
	exit 1
}

install_debian_packages() {
	local package missing=()
	command -v apt-get >/dev/null || fail "needs Debian or Ubuntu, for the packages ${debian_packages[*]}"
	for package in "${debian_packages[@]}"; do
		[ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing ${missing[*]}" >&2
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

[ "$(uname -s)" = Linux ] && [ "$(id -u)" = 0 ] || fail "needs root on Linux"

packages=()
while [ $# -gt 0 ] && [[ $1 != -* ]]; do
	package=./test/e2e/$(basename "$1")
	[ -d "$package" ] || fail "there is no package $package"
	packages+=("$package")
	shift
done
[ ${#packages[@]} -gt 0 ] || packages=(./test/e2e/*)

# Tests run in their own folders.
[ -z "${KUBESTEAD_IMAGES:-}" ] || KUBESTEAD_IMAGES=$(realpath -e "$KUBESTEAD_IMAGES")

install_debian_packages
hack/tools.sh kubernetes etcd crictl helm3 helm4
go build -ldflags='-s -w' -o .tools/bin/kubeadm-lab ./test/lab/cmd/kubeadm-lab
[ "${1:-}" != --prepare ] || exit 0

# One package at a time, each compiled before its cluster boots. --pdeathsig ends the cluster even if go test is killed.
exec go test -tags e2e -p 1 -vet=off -ldflags='-s -w' -exec 'setpriv --pdeathsig KILL' -count 1 -timeout 20m -v "${packages[@]}" "$@"
