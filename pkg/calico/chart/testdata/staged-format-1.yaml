pinned:
  controllers:
    checksum: "0123456789abcdef"
    template:
      metadata: {labels: {k8s-app: calico-kube-controllers}}
      spec:
        containers: [{name: calico-kube-controllers, image: "quay.io/calico/kube-controllers:v3.31.7"}]
staged:
  format: 1
  previous: {version: v3.31.7}
  hold:
    typha:
      metadata: {labels: {k8s-app: calico-typha}}
      spec:
        containers: [{name: calico-typha, image: "quay.io/calico/typha:v3.31.7"}]
  putBack:
    nodes: [node-1]
    target: {version: v3.32.1}
