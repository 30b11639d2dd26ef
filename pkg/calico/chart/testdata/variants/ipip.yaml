encapsulation: IPIPCrossSubnet
ipv4: {cidr: 10.244.0.0/16, blockSize: 24, natOutgoing: false, detection: "interface=eth.*"}
