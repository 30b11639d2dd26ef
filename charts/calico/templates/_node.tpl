{{- define "calico.node.pod" -}}
{{- $v := .Values -}}
{{- $bpf := or $v.node.bpfBootstrap (eq $v.dataplane "ebpf") -}}
metadata:
  labels:
    k8s-app: calico-node
  annotations:
    kubectl.kubernetes.io/default-container: calico-node
    # A change to the ConfigMap must make the pods outdated.
    kubestead.io/config-checksum: {{ include "calico.config" . | sha256sum | trunc 16 | quote }}
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  serviceAccountName: calico-node
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  # The replacement starts at once, and itself waits for its predecessor to exit.
  terminationGracePeriodSeconds: 0
  {{- include "calico.tolerateAll" . | nindent 2 }}
  {{- if or $v.node.upgradeIPAM $bpf (eq $v.cni.install "init") }}
  initContainers:
    {{- if $v.node.upgradeIPAM }}
    - name: upgrade-ipam
      image: {{ include "calico.image" (list . "cni") }}
      command: [/opt/cni/bin/calico-ipam, -upgrade]
      securityContext: {privileged: true}
      {{- include "calico.endpointEnvFrom" . | nindent 6 }}
      env:
        KUBERNETES_NODE_NAME: {{ include "calico.nodeName" . }}
        CALICO_NETWORKING_BACKEND: {{ include "calico.fromConfig" "calico_backend" }}
        {{- include "calico.apiServerEnv" . | nindent 8 }}
      volumeMounts:
        - {name: host-local-net-dir, mountPath: /var/lib/cni/networks}
        - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
    {{- end }}
    {{- if eq $v.cni.install "init" }}
    - {{ include "calico.node.installCNI" . | indent 6 | trim }}
    {{- end }}
    {{- if $bpf }}
    - name: ebpf-bootstrap
      image: {{ include "calico.image" (list . "node") }}
      command: [calico-node, -init, -best-effort]
      securityContext: {privileged: true}
      volumeMounts:
        - {name: sys-fs, mountPath: /sys/fs, mountPropagation: Bidirectional}
        - {name: var-run-calico, mountPath: /var/run/calico, mountPropagation: Bidirectional}
        - {name: nodeproc, mountPath: /nodeproc, readOnly: true}
    {{- end }}
  {{- end }}
  containers:
    - {{ include "calico.node.agent" . | indent 6 | trim }}
    {{- if eq $v.cni.install "sidecar" }}
    - {{ include "calico.node.installCNI" . | indent 6 | trim }}
    {{- end }}
  volumes:
    {{- $paths := $v.hostPaths }}
    - {name: cni-bin-dir, hostPath: {path: {{ quote $paths.cniBin }}, type: DirectoryOrCreate}}
    - {name: cni-net-dir, hostPath: {path: {{ quote $paths.cniConf }}}}
    - {name: cni-log-dir, hostPath: {path: {{ quote $paths.cniLog }}}}
    - {name: var-run-calico, hostPath: {path: {{ quote $paths.run }}, type: DirectoryOrCreate}}
    - {name: var-lib-calico, hostPath: {path: {{ quote $paths.lib }}, type: DirectoryOrCreate}}
    - {name: lib-modules, hostPath: {path: {{ quote $paths.modules }}}}
    - {name: xtables-lock, hostPath: {path: {{ quote $paths.xtablesLock }}, type: FileOrCreate}}
    - {name: policysync, hostPath: {path: {{ quote $paths.policySync }}, type: DirectoryOrCreate}}
    {{- if $v.node.upgradeIPAM }}
    - {name: host-local-net-dir, hostPath: {path: {{ quote $paths.hostLocalIPAM }}}}
    {{- end }}
    {{- if $bpf }}
    - {name: bpffs, hostPath: {path: /sys/fs/bpf, type: Directory}}
    - {name: sys-fs, hostPath: {path: /sys/fs/, type: DirectoryOrCreate}}
    - {name: nodeproc, hostPath: {path: /proc}}
    {{- end }}
    {{- with $v.etcd.existingSecret }}
    - {name: etcd-certs, secret: {secretName: {{ quote . }}, defaultMode: 256}}
    {{- end }}
    {{- if eq $v.cni.install "sidecar" }}
    # It stays empty, so its time stamp is the pod's start.
    - {name: pod-start, emptyDir: {}}
    {{- end }}
{{- end }}

{{- define "calico.node.installCNI" -}}
{{- $v := .Values -}}
{{- $sidecar := eq $v.cni.install "sidecar" -}}
name: install-cni
image: {{ include "calico.image" (list . "cni") }}
command: [/opt/cni/bin/install]
securityContext: {privileged: true}
{{ include "calico.endpointEnvFrom" . }}
env:
  SLEEP: {{ quote $sidecar }}
  CNI_CONF_NAME: {{ quote $v.cni.confName }}
  CNI_NETWORK_CONFIG: {{ include "calico.fromConfig" "cni_network_config" }}
  CNI_MTU: {{ include "calico.fromConfig" "veth_mtu" }}
  {{- if ne $v.hostPaths.cniConf "/etc/cni/net.d" }}
  CNI_NET_DIR: {{ quote $v.hostPaths.cniConf }}
  {{- end }}
  {{- if eq $v.datastore "etcd" }}
  ETCD_ENDPOINTS: {{ include "calico.fromConfig" "etcd_endpoints" }}
  {{- else }}
  KUBERNETES_NODE_NAME: {{ include "calico.nodeName" . }}
  {{- end }}
  {{- include "calico.apiServerEnv" . | nindent 2 }}
volumeMounts:
  - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
  - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
  {{- if $v.etcd.existingSecret }}
  - {name: etcd-certs, mountPath: /calico-secrets}
  {{- else if $sidecar }}
  # install-cni sleeps only while it can watch this path. A folder there is not taken for a certificate.
  - {name: pod-start, mountPath: /calico-secrets/etcd-cert, readOnly: true}
  {{- end }}
{{- end }}

{{- define "calico.node.agent" -}}
{{- $v := .Values -}}
{{- $bird := eq (include "calico.backend" .) "bird" -}}
{{- $family := ternary "-bird" "-bird6" $v.ipv4.enabled -}}
{{- $ready := list "/bin/calico-node" "-felix-ready" (ternary (print $family "-ready") "" $bird) | compact -}}
{{- $live := list "/bin/calico-node" "-felix-live" (ternary (print $family "-live") "" $bird) | compact -}}
name: calico-node
image: {{ include "calico.image" (list . "node") }}
# The previous pod's Felix can outlive its pod object on the host's network, and would answer this one's probes.
command:
  - /bin/sh
  - -c
  - while /bin/calico-node -felix-live >/dev/null 2>&1; do sleep 0.1; done; exec start_runit
securityContext: {privileged: true}
resources:
  requests: {cpu: 250m}
lifecycle:
  preStop:
    exec: {command: [/bin/calico-node, -shutdown]}
# It passes the moment that this container's own Felix is ready, which spares the readiness probe a missed period.
# A slow Felix is left to the other probes after some 20 seconds.
startupProbe:
  exec:
    command:
      - /bin/sh
      - -c
      - |
        {{- if eq $v.cni.install "sidecar" }}
        conflist=/host/etc/cni/net.d/{{ $v.cni.confName }}
        started() { [ -d /etc/service/enabled/felix ] && [ -s $conflist ] && ! [ /pod-start -nt $conflist ]; }
        {{- else }}
        started() { [ -d /etc/service/enabled/felix ]; }
        {{- end }}
        tries=0
        until started && {{ join " " $ready }} >/dev/null 2>&1; do
          tries=$((tries + 1))
          if [ $tries -gt 150 ]; then
            started && exit 0
            echo "calico-node has not started Felix, or install-cni has not finished"
            exit 1
          fi
          sleep 0.1
        done
  periodSeconds: 1
  timeoutSeconds: 60
  failureThreshold: 6
readinessProbe:
  exec: {command: {{ toJson $ready }}}
  periodSeconds: 10
  timeoutSeconds: 10
livenessProbe:
  exec: {command: {{ toJson $live }}}
  initialDelaySeconds: 10
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
{{ include "calico.endpointEnvFrom" . }}
env:
  {{- include "calico.node.env" . | nindent 2 }}
volumeMounts:
  - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
  - {name: cni-log-dir, mountPath: /var/log/calico/cni, readOnly: true}
  - {name: var-run-calico, mountPath: /var/run/calico}
  - {name: var-lib-calico, mountPath: /var/lib/calico}
  - {name: lib-modules, mountPath: /lib/modules, readOnly: true}
  - {name: xtables-lock, mountPath: /run/xtables.lock}
  - {name: policysync, mountPath: /var/run/nodeagent}
  {{- if or $v.node.bpfBootstrap (eq $v.dataplane "ebpf") }}
  - {name: bpffs, mountPath: /sys/fs/bpf}
  {{- end }}
  {{- if $v.etcd.existingSecret }}
  - {name: etcd-certs, mountPath: /calico-secrets}
  {{- end }}
  {{- if eq $v.cni.install "sidecar" }}
  - {name: pod-start, mountPath: /pod-start, readOnly: true}
  {{- end }}
{{- end }}

{{/* A FELIX_ variable beats every FelixConfiguration, so a feature that is not asked for gets none. */}}
{{- define "calico.node.env" -}}
{{- $v := .Values -}}
{{- $backend := include "calico.backend" . -}}
CALICO_NETWORKING_BACKEND: {{ include "calico.fromConfig" "calico_backend" }}
CALICO_DISABLE_FILE_LOGGING: "true"
CLUSTER_TYPE: {{ ternary "k8s,bgp" "k8s" (eq $backend "bird") }}
FELIX_DEFAULTENDPOINTTOHOSTACTION: ACCEPT
FELIX_HEALTHENABLED: "true"
FELIX_IPV6SUPPORT: {{ quote $v.ipv6.enabled }}
{{- if $v.mtu }}
{{- range concat (list "IPINIPMTU" "VXLANMTU" "WIREGUARDMTU") (ternary (list "VXLANMTUV6" "WIREGUARDMTUV6") list $v.ipv6.enabled) }}
FELIX_{{ . }}: {{ include "calico.fromConfig" "veth_mtu" }}
{{- end }}
{{- end }}
{{- if eq $v.datastore "etcd" }}
CALICO_K8S_NODE_REF: {{ include "calico.nodeName" . }}
{{ include "calico.etcdEnv" . }}
{{- else }}
DATASTORE_TYPE: kubernetes
WAIT_FOR_DATASTORE: "true"
NODENAME: {{ include "calico.nodeName" . }}
{{- end }}
{{ include "calico.apiServerEnv" . }}
{{- if $v.ipv4.enabled }}
IP: autodetect
{{- with $v.ipv4.detection }}
IP_AUTODETECTION_METHOD: {{ quote . }}
{{- end }}
{{- else }}
IP: none
CALICO_ROUTER_ID: hash
{{- end }}
{{- if $v.ipv6.enabled }}
IP6: autodetect
{{- with $v.ipv6.detection }}
IP6_AUTODETECTION_METHOD: {{ quote . }}
{{- end }}
{{- end }}
{{- if $v.createPools }}
{{- range $family, $pool := dict "IPV4" $v.ipv4 "IPV6" $v.ipv6 }}
{{- if $pool.enabled }}
{{- with $pool.cidr }}
CALICO_{{ $family }}POOL_CIDR: {{ quote . }}
{{- end }}
CALICO_{{ $family }}POOL_BLOCK_SIZE: {{ int $pool.blockSize | quote }}
CALICO_{{ $family }}POOL_NAT_OUTGOING: {{ quote $pool.natOutgoing }}
CALICO_{{ $family }}POOL_VXLAN: {{ include "calico.mode" (list $ "VXLAN") }}
{{- if eq $family "IPV4" }}
CALICO_IPV4POOL_IPIP: {{ include "calico.mode" (list $ "IPIP") }}
{{- end }}
{{- else if eq $family "IPV4" }}
CALICO_IPV4POOL_CIDR: none
{{- end }}
{{- end }}
{{- else }}
NO_DEFAULT_POOLS: "true"
{{- end }}
{{- if eq $v.dataplane "ebpf" }}
FELIX_BPFENABLED: "true"
{{- else if ne $v.dataplane "auto" }}
FELIX_NFTABLESMODE: {{ eq $v.dataplane "nftables" | ternary "Enabled" "Disabled" }}
{{- end }}
{{- if and $v.wireguard.enabled $v.ipv4.enabled }}
FELIX_WIREGUARDENABLED: "true"
{{- end }}
{{- if and $v.wireguard.enabled $v.ipv6.enabled }}
FELIX_WIREGUARDENABLEDV6: "true"
{{- end }}
{{- if $v.typha.enabled }}
FELIX_TYPHAK8SSERVICENAME: {{ include "calico.fromConfig" "typha_service_name" }}
{{- if ne .Release.Namespace "kube-system" }}
FELIX_TYPHAK8SNAMESPACE: {{ quote .Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
