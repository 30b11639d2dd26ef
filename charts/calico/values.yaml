# values.schema.json describes every key.

# Calico release, such as v3.32.1.
version: ""

# Registry of every image, with any path prefix.
registry: quay.io

# Calico's images.
images:
  node:
    registry: ""
    repository: calico/node
    tag: ""
    digest: ""
  cni:
    registry: ""
    repository: calico/cni
    tag: ""
    digest: ""
  controllers:
    registry: ""
    repository: calico/kube-controllers
    tag: ""
    digest: ""
  typha:
    registry: ""
    repository: calico/typha
    tag: ""
    digest: ""

# Pull policy of every image.
imagePullPolicy: IfNotPresent

# Names of the Secrets to pull images with.
imagePullSecrets: []

# Where Calico keeps its state.
datastore: kubernetes

# The etcd datastore.
etcd:
  endpoints: []
  existingSecret: ""

# How pod traffic crosses between nodes.
encapsulation: VXLAN

# What programs routes.
backend: auto

# Let calico-node create the first pool of each family, if there is none.
createPools: true

# IPv4 for pods.
ipv4:
  enabled: true
  cidr: ""
  blockSize: 26
  natOutgoing: true
  detection: kubernetes-internal-ip

# IPv6 for pods.
ipv6:
  enabled: false
  cidr: ""
  blockSize: 122
  natOutgoing: false
  detection: kubernetes-internal-ip

# MTU of pod interfaces and tunnels; 0 detects it.
mtu: 0

# What enforces policy.
dataplane: auto

# WireGuard between nodes.
wireguard:
  enabled: false

# The API server's own address, for use without kube-proxy.
apiServer:
  host: ""
  port: 6443

# Paths on the nodes.
hostPaths:
  cniBin: /opt/cni/bin
  cniConf: /etc/cni/net.d
  cniLog: /var/log/calico/cni
  run: /var/run/calico
  lib: /var/lib/calico
  modules: /lib/modules
  xtablesLock: /run/xtables.lock
  policySync: /var/run/nodeagent
  hostLocalIPAM: /var/lib/cni/networks

# Further keys of the ConfigMap calico-config, over the chart's own.
config: {}

# The CNI plugin and the container that installs it.
cni:
  install: sidecar
  confName: 10-calico.conflist
  config: ""
  env: {}
  unsetEnv: []
  resources: {}
  extraVolumeMounts: []
  containerOverrides: {}

# The DaemonSet calico-node.
node:
  maxUnavailable: 10%
  updateStrategy: RollingUpdate
  upgradeIPAM: false
  bpfBootstrap: false
  env: {}
  unsetEnv: []
  resources: {}
  extraVolumeMounts: []
  containerOverrides: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  extraVolumes: []
  extraInitContainers: []
  extraContainers: []
  podOverrides: {}

# The Deployment calico-kube-controllers.
controllers:
  enabled: true
  env: {}
  unsetEnv: []
  resources: {}
  extraVolumeMounts: []
  containerOverrides: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  extraVolumes: []
  extraInitContainers: []
  extraContainers: []
  podOverrides: {}

# Typha, which shields the API server on clusters above some 50 nodes.
typha:
  enabled: false
  replicas: 2
  env: {}
  unsetEnv: []
  resources: {}
  extraVolumeMounts: []
  containerOverrides: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  extraVolumes: []
  extraInitContainers: []
  extraContainers: []
  podOverrides: {}

# Rights beyond the chart's.
rbac:
  node:
    extraRules: []
    extraSubjects: []
  cniPlugin:
    extraRules: []
    extraSubjects: []
  controllers:
    extraRules: []
    extraSubjects: []

# Written by kubectl calico adopt: by workload, the pod template as it ran.
pinned: {}

# Written by kubectl calico upgrade while it is unfinished.
staged: {}
