registry: mirror.example.com:5000/quay/
images:
  cni: {digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
imagePullSecrets: [mirror]
dataplane: iptables
hostPaths: {cniBin: /var/lib/cni bin, cniConf: "/etc/k0s/net.d", lib: "/data/calico: #1"}
cni:
  confName: 05-calico.conflist
node:
  maxUnavailable: 2
  env:
    FELIX_BPFMAPSIZECONNTRACK: 2000000
    FELIX_PROMETHEUSMETRICSENABLED: true
    FELIX_LOGPREFIX: "a \"b\": {{ c }}\n--- # d"
    AFTER: $(ZONE)
    ZONE: {valueFrom: {fieldRef: {fieldPath: "metadata.labels['zone']"}}}
  unsetEnv: [FELIX_DEFAULTENDPOINTTOHOSTACTION]
  resources: {requests: {cpu: 100m}, limits: {memory: 500Mi}}
  podAnnotations: {prometheus.io/scrape: "true"}
  extraVolumes: [{name: scratch, emptyDir: {}}]
  extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
  podOverrides: {dnsPolicy: ClusterFirstWithHostNet}
controllers:
  tolerations: [{operator: Exists}]
  containerOverrides: {securityContext: {runAsUser: 999}}
rbac:
  node:
    extraRules: [{apiGroups: [""], resources: [secrets], resourceNames: [bgp-passwords], verbs: [get, list, watch]}]
