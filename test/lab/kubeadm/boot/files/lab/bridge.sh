# Prepares the namespaces that tests run in: the nodes' bridge, their names and the keys to log in.
set -eu
cd {{StateDir}}

ip link set lo up
# A bridge without an address of its own changes it whenever a port joins.
ip link add br0 address 02:00:00:00:00:01 type bridge
ip address add {{BridgeIP}}/24 dev br0
ip address add {{SpareIP}}/24 dev br0
ip link set br0 up
# A new namespace inherits this from the machine. A gateway that forwards would hide missing pod routes.
echo 0 >/proc/sys/net/ipv4/ip_forward

ssh-keygen -q -t ed25519 -N '' -f {{.SSH.Key}}
{{- range .Nodes}}
ssh-keygen -q -t ed25519 -N '' -f {{.Name}}-host-key
echo "{{.Name}},{{.IP}} $(cat {{.Name}}-host-key.pub)" >>{{$.SSH.KnownHosts}}
{{- end}}

mount --bind hosts /etc/hosts
mount --bind {{.SSH.Config}} /etc/ssh/ssh_config
