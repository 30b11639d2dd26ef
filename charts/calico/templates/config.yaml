{{- include "calico.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "calico.metadata" (list . "calico-config") | nindent 2 }}
data:
  {{- include "calico.config" . | nindent 2 }}
