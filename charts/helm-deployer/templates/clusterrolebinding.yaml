{{- if .Values.clusterAdmin }}
{{- if or .Values.namespaces .Values.extraRules }}
{{- fail "clusterAdmin covers everything, so namespaces and extraRules would limit nothing: set one or the other" }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ printf "%s:cluster-admin" (include "helm-deployer.prefix" .) | quote }}
  labels:
    {{- include "helm-deployer.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
{{ include "helm-deployer.subjects" . }}
{{- end }}
