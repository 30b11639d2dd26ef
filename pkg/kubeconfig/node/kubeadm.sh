# PKI CONFIG SEED RESULT ARGUMENT... runs kubeadm on a private stand-in for the folder PKI, so that it changes nothing.
# SEED names a certificate that it starts from, and RESULT one to print with its key. Without RESULT, kubeadm's output is printed.
pki=$1 config=$2 seed=$3 result=$4
shift 4
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
mkdir -p "$work/pki/etcd"
for file in {ca,front-proxy-ca,etcd/ca}.{crt,key}; do
	[ ! -e "$pki/$file" ] || ln -s -- "$pki/$file" "$work/pki/$file"
done
[ -z "$seed" ] || cp -- "$pki/$seed.crt" "$work/pki/$seed.crt"
printf '%scertificatesDir: "%s"\n' "$config" "$work/pki" >"$work/config.yaml"

cd "$work"
export HOME=$work KUBECONFIG= {http,https,all,no}_proxy= {HTTP,HTTPS,ALL,NO}_PROXY=
if [ -z "$result" ]; then
	kubeadm "$@" --config=config.yaml
else
	kubeadm "$@" --config=config.yaml >&2
	cat -- "pki/$result.crt" "pki/$result.key"
fi
