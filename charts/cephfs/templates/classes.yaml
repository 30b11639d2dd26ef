{{- range $name, $class := .Values.storageClasses }}
{{- if $class }}
{{- if not (get $.Values.clusters $class.clusterID) }}
{{- fail (printf "StorageClass %s names the cluster ID %q, which is not among the clusters" $name $class.clusterID) }}
{{- end }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "cephfs.selector" (list $ "class") | nindent 4 }}
  {{- if $class.default }}
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
  {{- end }}
provisioner: {{ quote $.Values.driverName }}
reclaimPolicy: {{ default "Delete" $class.reclaimPolicy }}
volumeBindingMode: {{ default "Immediate" $class.volumeBindingMode }}
allowVolumeExpansion: {{ dig "allowVolumeExpansion" true $class }}
{{- with $class.mountOptions }}
mountOptions: {{ toJson . }}
{{- end }}
parameters:
  {{- /* The driver refuses an optional parameter that is empty. */}}
  {{- range $key, $value := pick $class "clusterID" "fsName" "pool" "mounter" "kernelMountOptions" "fuseMountOptions" "volumeNamePrefix" }}
  {{- if $value }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
  {{- end }}
  {{- /* Parameters cannot be added later, so every operation gets its Secret now. */}}
  {{- range list "provisioner" "controller-expand" "controller-publish" "node-stage" }}
  csi.storage.k8s.io/{{ . }}-secret-name: {{ quote $class.secretName }}
  csi.storage.k8s.io/{{ . }}-secret-namespace: {{ quote $.Release.Namespace }}
  {{- end }}
{{- if include "cephfs.snapshots" $ }}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "cephfs.selector" (list $ "class") | nindent 4 }}
driver: {{ quote $.Values.driverName }}
deletionPolicy: {{ default "Delete" $class.reclaimPolicy }}
parameters:
  clusterID: {{ quote $class.clusterID }}
  csi.storage.k8s.io/snapshotter-secret-name: {{ quote $class.secretName }}
  csi.storage.k8s.io/snapshotter-secret-namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
