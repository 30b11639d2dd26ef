apiVersion: v2
name: calico
description: Calico networking and network policy, without an operator. Apply the output of `kubectl calico crds` first.
type: application
version: 0.1.0
appVersion: v3.32.1
kubeVersion: ">=1.21.0-0"
home: https://github.com/kubestead/kubestead
keywords: [calico, cni, networking, network-policy]
