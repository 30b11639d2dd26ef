apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: {{ quote .Values.driverName }}
  labels:
    {{- include "cephfs.selector" (list . "driver") | nindent 4 }}
spec:
  attachRequired: false
  podInfoOnMount: true
  seLinuxMount: true
  fsGroupPolicy: {{ .Values.fsGroupPolicy }}
  volumeLifecycleModes: [Persistent]
