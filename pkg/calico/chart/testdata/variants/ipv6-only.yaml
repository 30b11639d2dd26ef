encapsulation: None
ipv4: {enabled: false}
ipv6: {enabled: true, cidr: "fd00:10:244::/56", natOutgoing: true}
