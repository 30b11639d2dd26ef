{{- $workload := dict "root" . "key" "node" -}}
{{- include "calico.workload" $workload -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "calico.metadata" (list . "calico-node") | nindent 2 }}
  annotations:
    kubestead.io/template-checksum: {{ $workload.checksum | quote }}
spec:
  selector:
    matchLabels:
      k8s-app: calico-node
  updateStrategy:
    {{- if or .Values.staged (eq .Values.node.updateStrategy "OnDelete") }}
    type: OnDelete
    {{- else }}
    type: RollingUpdate
    {{- end }}
    # `kubectl calico` reads its budget from here under either strategy.
    rollingUpdate:
      maxUnavailable: {{ toJson .Values.node.maxUnavailable }}
  template:
    {{- toYaml $workload.template | nindent 4 }}
