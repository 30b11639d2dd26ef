# Serves small files on the port $1, which the probes' policy admits, and on the port $2, which it does not.
set -e
cd /tmp
mtu=$(cat /sys/class/net/eth0/mtu)
echo ok >small
# Each of these fills one packet after the IP and TCP headers, so that no offload can hide a link that is too narrow.
head -c $((mtu - 52)) /dev/zero >full4
head -c $((mtu - 72)) /dev/zero >full6
head -c 65536 /dev/zero >bulk
# The closed port listens first, so an answer on the open one proves that only policy can silence it.
httpd -p "$2"
httpd -p "$1"
trap exit TERM
sleep 86400 &
wait
