{{- define "calico.controllers.pod" -}}
{{- $etcd := eq .Values.datastore "etcd" -}}
metadata:
  labels:
    k8s-app: calico-kube-controllers
  {{- if $etcd }}
  annotations:
    kubestead.io/config-checksum: {{ toJson .Values.etcd | sha256sum | trunc 16 | quote }}
  {{- end }}
spec:
  {{- if $etcd }}
  # With etcd, no pod has a network policy until the controllers have copied it there.
  hostNetwork: true
  {{- end }}
  priorityClassName: system-cluster-critical
  serviceAccountName: calico-kube-controllers
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
    - {key: node-role.kubernetes.io/master, effect: NoSchedule}
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
  containers:
    - name: calico-kube-controllers
      image: {{ include "calico.image" (list . "controllers") }}
      securityContext: {runAsNonRoot: true}
      env:
        {{- if $etcd }}
        ENABLED_CONTROLLERS: policy,namespace,serviceaccount,workloadendpoint,node,loadbalancer
        {{- include "calico.etcdEnv" . | nindent 8 }}
        {{- else }}
        ENABLED_CONTROLLERS: node,loadbalancer
        DATASTORE_TYPE: kubernetes
        {{- end }}
      readinessProbe:
        exec: {command: [/usr/bin/check-status, -r]}
        periodSeconds: 10
      livenessProbe:
        exec: {command: [/usr/bin/check-status, -l]}
        initialDelaySeconds: 10
        periodSeconds: 10
        timeoutSeconds: 10
        failureThreshold: 6
  {{- with .Values.etcd.existingSecret }}
      volumeMounts:
        - {name: etcd-certs, mountPath: /calico-secrets}
  volumes:
    - {name: etcd-certs, secret: {secretName: {{ quote . }}, defaultMode: 288}}
  {{- end }}
{{- end }}

{{- if include "calico.runs" (list . "controllers") }}
{{- $workload := dict "root" . "key" "controllers" -}}
{{- include "calico.workload" $workload -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "calico.metadata" (list . "calico-kube-controllers") | nindent 2 }}
  annotations:
    kubestead.io/template-checksum: {{ $workload.checksum | quote }}
spec:
  # The controllers elect no leader.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      k8s-app: calico-kube-controllers
  template:
    {{- toYaml $workload.template | nindent 4 }}
---
{{ include "calico.disruptionBudget" (list . "calico-kube-controllers") }}
{{- end }}
