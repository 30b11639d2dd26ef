{{- range $component := list "controller" "node" }}
{{- $self := list $ $component }}
{{- /* A driver's name is unique in the cluster, and a release's is not. */}}
{{- $clusterName := printf "%s-%s" $.Values.driverName $component | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cephfs.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  labels:
    {{- include "cephfs.selector" $self | nindent 4 }}
rules:
  {{- if eq $component "node" }}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  {{- else }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create, update, patch]}
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses, volumeattachments, volumeattributesclasses]
    verbs: [get, list, watch]
  {{- if include "cephfs.snapshots" $ }}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotclasses], verbs: [get, list, watch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots, volumesnapshotcontents], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents/status], verbs: [update, patch]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  labels:
    {{- include "cephfs.selector" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "cephfs.name" $self }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- $self := list . "controller" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cephfs.metadata" $self | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cephfs.metadata" $self | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "cephfs.name" $self }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "cephfs.name" $self }}, namespace: {{ quote .Release.Namespace }}}
