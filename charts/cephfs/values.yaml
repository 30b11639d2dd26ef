# values.schema.json describes every value.

# clusters:
#   0b7e6f0a-5c1d-4a52-9d3e-7f1c2a9b8e44:
#     monitors: ["10.0.0.1:6789", "10.0.0.2:6789"]
clusters: {}

# storageClasses:
#   cephfs:
#     clusterID: 0b7e6f0a-5c1d-4a52-9d3e-7f1c2a9b8e44
#     fsName: myfs
#     secretName: cephfs-user
storageClasses: {}

driverName: cephfs.csi.ceph.com
kubeletDir: /var/lib/kubelet
fsGroupPolicy: File
snapshots: true
logLevel: 0

registry: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []
images:
  plugin:
    repository: quay.io/cephcsi/cephcsi
    tag: v3.17.1
  provisioner:
    repository: registry.k8s.io/sig-storage/csi-provisioner
    tag: v6.2.0
  resizer:
    repository: registry.k8s.io/sig-storage/csi-resizer
    tag: v2.1.0
  snapshotter:
    repository: registry.k8s.io/sig-storage/csi-snapshotter
    tag: v8.5.0
  registrar:
    repository: registry.k8s.io/sig-storage/csi-node-driver-registrar
    tag: v2.17.0
  check:
    repository: registry.k8s.io/e2e-test-images/busybox
    tag: 1.36.1-1

controller:
  replicas: 2
  hostNetwork: false
  priorityClassName: system-cluster-critical
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}

node:
  updateStrategy: Auto
  maxUnavailable: 10%
  priorityClassName: system-node-critical
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}

sidecarResources:
  requests: {cpu: 5m, memory: 32Mi}
