{{- $self := list . "node" }}
{{- $kubelet := clean .Values.kubeletDir }}
{{- $home := printf "%s/plugins/%s" $kubelet .Values.driverName }}
{{- $onDelete := eq .Values.node.updateStrategy "OnDelete" }}
{{- range .Values.storageClasses }}
{{- $onDelete = or $onDelete (eq (get (default dict .) "mounter") "fuse") }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "cephfs.metadata" $self | nindent 2 }}
  annotations:
    kubestead.io/cephfs-driver: {{ quote .Values.driverName }}
    kubestead.io/check-image: {{ include "cephfs.image" (list . "check") }}
spec:
  selector:
    matchLabels:
      {{- include "cephfs.selector" $self | nindent 6 }}
  updateStrategy:
    {{- if $onDelete }}
    # ceph-fuse runs inside the plugin's container, so a restart breaks every fuse mount on the node.
    type: OnDelete
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ toJson .Values.node.maxUnavailable }}
    {{- end }}
  template:
    metadata:
      labels:
        {{- include "cephfs.selector" $self | nindent 8 }}
    spec:
      {{- include "cephfs.pod" $self | nindent 6 }}
      # Kernel mounts keep the network namespace in which they were made, and must outlive this pod.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
        - {{ include "cephfs.plugin" $self | indent 10 | trim }}
            - {name: mountinfo, mountPath: /csi/mountinfo}
            - {name: plugins, mountPath: {{ printf "%s/plugins" $kubelet | quote }}, mountPropagation: Bidirectional}
            - {name: pods, mountPath: {{ printf "%s/pods" $kubelet | quote }}, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: sys, mountPath: /sys}
            - {name: run-mount, mountPath: /run/mount}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
          securityContext:
            privileged: true
        - {{ include "cephfs.sidecar" (list . "registrar") | indent 10 | trim }}
            - {{ printf "--kubelet-registration-path=%s/csi.sock" $home | quote }}
          # Under SELinux, only a privileged container can reach a privileged one's socket.
          securityContext:
            privileged: true
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
      volumes:
        {{- include "cephfs.pluginVolumes" . | nindent 8 }}
        - name: socket
          hostPath: {path: {{ quote $home }}, type: DirectoryOrCreate}
        - name: mountinfo
          hostPath: {path: {{ printf "%s/mountinfo" $home | quote }}, type: DirectoryOrCreate}
        - name: registration
          hostPath: {path: {{ printf "%s/plugins_registry" $kubelet | quote }}, type: Directory}
        - name: plugins
          hostPath: {path: {{ printf "%s/plugins" $kubelet | quote }}, type: Directory}
        - name: pods
          hostPath: {path: {{ printf "%s/pods" $kubelet | quote }}, type: Directory}
        - name: dev
          hostPath: {path: /dev}
        - name: sys
          hostPath: {path: /sys}
        - name: run-mount
          hostPath: {path: /run/mount, type: DirectoryOrCreate}
        - name: modules
          hostPath: {path: /lib/modules}
