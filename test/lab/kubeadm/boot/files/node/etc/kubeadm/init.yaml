apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - token: "{{.Lab.Token}}"
localAPIEndpoint:
  advertiseAddress: {{.Lab.ControlPlane.IP}}
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  imagePullPolicy: Never
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {{.Lab.KubernetesVersion}}
controlPlaneEndpoint: {{APIName}}:{{APIPort}}
encryptionAlgorithm: ECDSA-P256
networking:
  podSubnet: {{PodCIDR}}
  serviceSubnet: {{ServiceCIDR}}
dns:
  disabled: true
etcd:
  local:
    imageTag: {{.Lab.EtcdTag}}
apiServer:
  certSANs: [{{ListedSpareName}}]
# A leader may stall for 18 s in place of 10. The lease is no longer than that needs, since a restarted component waits it out.
{{- define "election"}}
  extraArgs:
    - {name: leader-elect-lease-duration, value: 20s}
    - {name: leader-elect-renew-deadline, value: 18s}
{{- end}}
controllerManager: {{- template "election"}}
    - {name: kube-api-qps, value: "200"}
    - {name: kube-api-burst, value: "400"}
scheduler: {{- template "election"}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
fileCheckFrequency: 1s
# A node notices a new CNI config at this pace.
nodeStatusUpdateFrequency: 2s
nodeStatusReportFrequency: 5m
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 0%
  nodefs.inodesFree: 0%
  imagefs.available: 0%
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
# Zero leaves the machine's conntrack settings alone.
conntrack:
  maxPerCore: 0
  min: 0
  tcpEstablishedTimeout: 0s
  tcpCloseWaitTimeout: 0s
