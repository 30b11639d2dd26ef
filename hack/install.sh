#!/bin/sh
# Copies the plugins in bin/stamped into a folder, under both spellings, with their completion: hack/install.sh DIR
set -eu

case $1 in
"~"/*) dir=$HOME/${1#"~/"} ;; # make leaves a tilde as it is.
*) dir=$1 ;;
esac
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
cd "$(dirname "$0")/.."

for source in plugins/kubectl-*; do
	target=$dir/${source#plugins/}
	# calicoctl, for one, is often installed as kubectl-calico.
	if [ -e "$target" ] && ! go version -m "$target" 2>/dev/null | grep -q "/kubestead/$source"; then
		echo "$target is another program, so nothing was installed: move it away, or set BINDIR" >&2
		exit 1
	fi
done

for source in plugins/kubectl-*; do
	name=${source#plugins/kubectl-}
	install -m 0755 "bin/stamped/kubectl-$name" "$dir/kubectl-$name"
	# kubectl reads a dash in a file name as a space, and an underscore as a dash.
	case $name in *-*) ln -sf "kubectl-$name" "$dir/kubectl-$(echo "$name" | tr - _)" ;; esac
	PATH=$dir "$dir/kubectl-$name" completion >/dev/null
	echo "Installed kubectl $name into $dir"
done

case :$PATH: in
*:"$dir":* | *:"$dir"/:*) ;;
*) echo "That folder is not on PATH. Add it with: export PATH=\"$dir:\$PATH\"" >&2 ;;
esac
