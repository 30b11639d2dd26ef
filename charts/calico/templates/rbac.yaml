{{- $accounts := dict "node" "calico-node" "cniPlugin" "calico-cni-plugin" -}}
{{- if include "calico.runs" (list . "controllers") }}{{ $_ := set $accounts "controllers" "calico-kube-controllers" }}{{ end -}}
{{- range $key, $name := $accounts }}
{{- $extra := get $.Values.rbac $key }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "calico.metadata" (list $ $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  {{- include (print "calico.rules." $key) $ | nindent 2 }}
  {{- with $extra.extraRules }}{{ toYaml . | nindent 2 }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote $.Release.Namespace }}
  {{- with $extra.extraSubjects }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
---
# Once Calico's API server is added, Kubernetes' garbage collector stalls unless it may read tiers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-tier-getter
rules:
  - {apiGroups: [projectcalico.org], resources: [tiers], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: calico-tier-getter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: calico-tier-getter}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-controller-manager"}
