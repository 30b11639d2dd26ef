{{- define "calico.typha.pod" -}}
metadata:
  labels:
    k8s-app: calico-typha
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
spec:
  hostNetwork: true
  priorityClassName: system-cluster-critical
  serviceAccountName: calico-node
  securityContext:
    fsGroup: 65534
    seccompProfile: {type: RuntimeDefault}
  # Typha hands its clients over gradually, for this long.
  terminationGracePeriodSeconds: 300
  {{- include "calico.tolerateAll" . | nindent 2 }}
  containers:
    - name: calico-typha
      image: {{ include "calico.image" (list . "typha") }}
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
      ports:
        - {name: calico-typha, containerPort: 5473, protocol: TCP}
      {{- include "calico.endpointEnvFrom" . | nindent 6 }}
      env:
        TYPHA_DATASTORETYPE: kubernetes
        TYPHA_CONNECTIONREBALANCINGMODE: kubernetes
        TYPHA_HEALTHENABLED: "true"
        TYPHA_SHUTDOWNTIMEOUTSECS: "300"
        TYPHA_LOGFILEPATH: none
        TYPHA_LOGSEVERITYSYS: none
        {{- if ne .Release.Namespace "kube-system" }}
        TYPHA_K8SNAMESPACE: {{ quote .Release.Namespace }}
        {{- end }}
        {{- include "calico.apiServerEnv" . | nindent 8 }}
      readinessProbe:
        httpGet: {host: localhost, port: 9098, path: /readiness}
        periodSeconds: 10
        timeoutSeconds: 10
      livenessProbe:
        httpGet: {host: localhost, port: 9098, path: /liveness}
        initialDelaySeconds: 30
        periodSeconds: 30
        timeoutSeconds: 10
{{- end }}

{{- if include "calico.runs" (list . "typha") }}
{{- $workload := dict "root" . "key" "typha" -}}
{{- include "calico.workload" $workload -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "calico.metadata" (list . "calico-typha") | nindent 2 }}
  annotations:
    kubestead.io/template-checksum: {{ $workload.checksum | quote }}
spec:
  replicas: {{ int .Values.typha.replicas }}
  strategy:
    type: RollingUpdate
    # With every replacement started first, a client has to move only once.
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 1}
  selector:
    matchLabels:
      k8s-app: calico-typha
  template:
    {{- toYaml $workload.template | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "calico.metadata" (list . "calico-typha") | nindent 2 }}
spec:
  selector:
    k8s-app: calico-typha
  ports:
    # Felix looks the port up by this name.
    - {name: calico-typha, port: 5473, targetPort: calico-typha, protocol: TCP}
---
{{ include "calico.disruptionBudget" (list . "calico-typha") }}
{{- end }}
