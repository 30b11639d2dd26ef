{{- define "helm-deployer.account" -}}
{{ .Values.name | default .Release.Name }}
{{- end }}

{{/* Accounts of one name in two namespaces must not share a binding. */}}
{{- define "helm-deployer.prefix" -}}
helm-deployer:{{ .Release.Namespace }}:{{ include "helm-deployer.account" . }}
{{- end }}

{{- define "helm-deployer.labels" -}}
app.kubernetes.io/name: helm-deployer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{- define "helm-deployer.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "helm-deployer.account" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
