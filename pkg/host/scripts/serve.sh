# Answers requests on standard input. A request is a count and that many fields, each ended by NUL.

receive() {
	local count field
	request=()
	IFS= read -r -d '' -t "$silence" count || return
	while ((count-- > 0)); do
		IFS= read -r -d '' -t "$silence" field || return
		request+=("$field")
	done
}

# The descriptors are closed, so that no daemon that a script starts inherits the lock.
run() (
	exec </dev/null 3>&- 9>&-
	set -eo pipefail
	script=$1
	shift
	eval "$script"
)

# lock PATH HOLDER FLOCK_OPTION. A holder removes the file as it leaves, so what was locked must still be at PATH.
lock() {
	exec 9>>"$1" || return 2
	flock "$3" 9 || return
	[ /dev/fd/9 -ef "$1" ] || return 1
	printf %s "$2" >"$1"
	held=$1
}

# act WHILE LOCK HOLDER, then for each step a count and that many fields.
act() {
	[ -e "$1" ] || return
	held=
	until lock "$2" "$3" -x; do [ $? = 1 ] || return; done
	[ -e "$1" ] || return
	shift 3
	while (($#)); do
		run "${@:2:$1}"
		[ $? = 0 ] || return
		shift $(($1 + 1))
	done
}

serve() {
	silence=$1 held= guard=()
	# sudo's own PATH often lacks the folders where installers put kubeadm and crictl.
	export LC_ALL=C PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/opt/bin
	umask 077
	trap : HUP INT PIPE
	printf '\0ready\0'
	while receive; do
		status=0 complaint=
		case ${request[0]} in
		'') continue ;;
		arm) guard=("${request[@]:1}") ;;
		run)
			{ complaint=$(run "${request[@]:1}" 2>&1 >&3); } 3>&1
			status=$?
			;;
		lock)
			lock "${request[1]}" "${request[2]}" -n
			case $? in
			0) printf locked ;;
			1) printf 'held %s' "$(cat -- "${request[1]}" 2>/dev/null)" ;;
			*) status=1 complaint='its folder is missing or read-only, or flock is not installed' ;;
			esac
			;;
		esac
		printf '\0%s\0%s\0' "$status" "$complaint"
	done
	exec >/dev/null 2>&1
	act "${guard[@]}"
	[ -z "$held" ] || rm -f -- "$held"
	exit 0
}
