ipv4: {cidr: 10.244.0.0/16}
ipv6: {enabled: true, cidr: "fd00:10:244::/56"}
mtu: 1430
wireguard: {enabled: true}
