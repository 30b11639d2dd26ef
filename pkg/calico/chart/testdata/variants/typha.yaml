typha: {enabled: true, replicas: 2}
dataplane: nftables
