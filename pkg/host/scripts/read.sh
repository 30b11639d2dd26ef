# LIMIT PATH... prints three lines for each path: its target in base64, its state, and its content in base64.
limit=$1
shift
for path; do
	target=$(readlink -m -- "$path")
	printf %s "$target" | base64 -w0
	echo
	if [ ! -e "$target" ]; then
		echo missing
	elif [ ! -f "$target" ]; then
		echo irregular
	elif [ ! -r "$target" ]; then
		echo denied
	else
		state=$(stat -c '%s %a %u %g %Y' -- "$target")
		if [ "${state%% *}" -gt "$limit" ]; then
			echo large
		else
			echo "$state"
			base64 -w0 <"$target"
		fi
	fi
	echo
done
