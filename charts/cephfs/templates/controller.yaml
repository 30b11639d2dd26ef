{{- $self := list . "controller" }}
{{- $sidecars := dict
  "provisioner" (list "--extra-create-metadata=true" "--retry-interval-start=500ms")
  "resizer" (list "--handle-volume-inuse-error=false") }}
{{- if include "cephfs.snapshots" . }}
{{- $_ := set $sidecars "snapshotter" (list "--extra-create-metadata=true") }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cephfs.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "cephfs.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cephfs.selector" $self | nindent 8 }}
    spec:
      {{- include "cephfs.pod" $self | nindent 6 }}
      {{- if .Values.controller.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # Preferred, so that a cluster with one node has no Pending pod.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "cephfs.selector" $self | nindent 20 }}
      containers:
        - {{ include "cephfs.plugin" $self | indent 10 | trim }}
          securityContext:
            allowPrivilegeEscalation: false
        {{- range $name, $args := $sidecars }}
        - {{ include "cephfs.sidecar" (list $ $name) | indent 10 | trim }}
            - --leader-election=true
            - --timeout=150s
            {{- range $args }}
            - {{ . }}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: socket, mountPath: /csi}
        {{- end }}
      volumes:
        {{- include "cephfs.pluginVolumes" . | nindent 8 }}
        - name: socket
          emptyDir: {medium: Memory}
