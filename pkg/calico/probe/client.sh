# Runs the tests that the arguments name, each as KIND,TARGET, side by side.
# Leaves one line for each in $RESULTS: its position, then "ok" or "no".
get() { timeout 2 wget -q -Y off -O /dev/null "$1" 2>/dev/null; }

reach() { get "$1/small"; }
full4() { get "$1/full4" && get "$1/bulk"; }
full6() { get "$1/full6" && get "$1/bulk"; }
# Three tries, so that one lost packet does not pass for a policy.
denied() {
	get "$1/small" & first=$!
	get "$1/small" & second=$!
	! get "$1/small" && ! wait $first && ! wait $second
}
resolve() { timeout 3 nslookup "${1%=*}" 2>/dev/null | grep -qwF "${1#*=}"; }

# Routes, policy and a Service's rules reach a node a moment after its pod starts.
deadline=$(($(date +%s) + PATIENCE))
position=0
for test; do
	(
		until "${test%%,*}" "${test#*,}"; do
			[ "$(date +%s)" -lt $deadline ] || { echo "$position no"; exit; }
			sleep 0.2
		done
		echo "$position ok"
	) >>"$RESULTS" &
	position=$((position + 1))
done
wait
