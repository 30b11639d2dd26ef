{{- if not .Values.clusterAdmin }}
{{- $prefix := include "helm-deployer.prefix" . }}
{{- range $namespace := .Values.namespaces | default (list .Release.Namespace) | uniq | sortAlpha }}
---
{{- /* A binding's role cannot change, so its name holds the role: another role is another binding. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "%s:%s" $prefix $.Values.role | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "helm-deployer.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $.Values.role | quote }}
{{ include "helm-deployer.subjects" $ }}
{{- with $.Values.extraRules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "%s:extra" $prefix | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "helm-deployer.labels" $ | nindent 4 }}
rules:
  {{- toYaml . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ printf "%s:extra" $prefix | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "helm-deployer.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ printf "%s:extra" $prefix | quote }}
{{ include "helm-deployer.subjects" $ }}
{{- end }}
{{- end }}
{{- end }}
