# LIMIT PATH... prints three lines for each path: its target, its state, and its content in base64.
limit=$1
shift
mapfile -t targets < <(readlink -m -- "$@")
mapfile -t states < <(stat -c '%s %a %u %g %Y %n' -- "${targets[@]}" 2>/dev/null)

# stat skips what is missing, so the next of its lines may be about a later target.
next=0
for target in "${targets[@]}"; do
	printf '%s\n' "$target"
	state=
	if [ "${states[next]#* * * * * }" = "$target" ]; then
		state=${states[next]} next=$((next + 1))
	fi
	if [ ! -e "$target" ]; then
		echo missing
	elif [ ! -f "$target" ]; then
		echo irregular
	elif [ ! -r "$target" ] || [ -z "$state" ]; then
		echo denied
	elif [ "${state%% *}" -gt "$limit" ]; then
		echo large
	else
		echo "$state"
		base64 -w0 <"$target"
	fi
	echo
done
