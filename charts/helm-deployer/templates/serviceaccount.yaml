{{- if eq (include "helm-deployer.account" .) "default" }}
{{- fail "the account cannot be named default: every pod in the namespace would get its rights" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "helm-deployer.account" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "helm-deployer.labels" . | nindent 4 }}
