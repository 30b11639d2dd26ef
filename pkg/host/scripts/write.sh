# For each file: KIND TARGET MODE OWNER CONTENT STAGED_PATH.
kinds=() targets=() staged=()
trap 'rm -f -- "${staged[@]}"' EXIT
while (($#)); do
	new=$6
	kinds+=("$1") targets+=("$2") staged+=("$new")
	rm -f -- "$new"
	[ "$1" = remove ] || mkdir -p -- "${2%/*}/"
	case $1 in
	link) ln -s -- "$5" "$new" ;;
	file)
		printf %s "$5" | base64 -d | dd of="$new" conv=excl,fsync status=none
		[ -z "$4" ] || chown -- "$4" "$new"
		chmod -- "$3" "$new"
		;;
	esac
	shift 6
done
for i in "${!targets[@]}"; do
	if [ "${kinds[i]}" = remove ]; then rm -f -- "${targets[i]}"; else mv -fT -- "${staged[i]}" "${targets[i]}"; fi
done
