{{/* The selector of a component: (list $ "node"). */}}
{{- define "cephfs.selector" -}}
app.kubernetes.io/name: cephfs
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The name, namespace and labels of a component's object. */}}
{{- define "cephfs.metadata" -}}
name: {{ include "cephfs.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "cephfs.selector" . | nindent 2 }}
{{- end }}

{{- define "cephfs.name" -}}
{{ printf "%s-%s" (first .).Release.Name (last .) | quote }}
{{- end }}

{{/* An image by its key: (list $ "plugin"). A registry replaces the host and keeps the path. */}}
{{- define "cephfs.image" -}}
{{- $values := (first .).Values }}
{{- $image := get $values.images (last .) }}
{{- $repository := $image.repository }}
{{- with $values.registry }}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "") }}
{{- end }}
{{- printf "%s:%s" $repository $image.tag | quote }}
{{- end }}

{{/* What both pods have in common: (list $ "node"). */}}
{{- define "cephfs.pod" -}}
{{- $values := (first .).Values }}
{{- $own := get $values (last .) -}}
serviceAccountName: {{ include "cephfs.name" . }}
{{- with $own.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with $own.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with $values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Ceph-CSI's container, ending in the mounts that both components have: (list $ "node"). */}}
{{- define "cephfs.plugin" -}}
{{- $values := (first .).Values }}
{{- $own := get $values (last .) -}}
name: plugin
image: {{ include "cephfs.image" (list (first .) "plugin") }}
imagePullPolicy: {{ $values.imagePullPolicy }}
args:
  - --type=cephfs
  - --{{ last . }}server=true
  - --nodeid=$(NODE_NAME)
  - --endpoint=unix:///csi/csi.sock
  - --drivername={{ $values.driverName }}
  - --pidlimit=-1
  - --v={{ $values.logLevel }}
  {{- range $own.extraArgs }}
  - {{ quote . }}
  {{- end }}
env:
  - name: NODE_NAME
    valueFrom:
      fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
  - name: POD_IP
    valueFrom:
      fieldRef: {apiVersion: v1, fieldPath: status.podIP}
{{- with $own.resources }}
resources: {{ toJson . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: socket, mountPath: /csi}
  - {name: config, mountPath: /etc/ceph-csi-config, readOnly: true}
  - {name: keys, mountPath: /tmp/csi/keys}
{{- end }}

{{- define "cephfs.pluginVolumes" -}}
- name: config
  configMap:
    name: {{ include "cephfs.name" (list . "config") }}
- name: keys
  emptyDir: {medium: Memory}
{{- end }}

{{/* A sidecar, ending in the arguments that all have: (list $ "resizer"). */}}
{{- define "cephfs.sidecar" -}}
{{- $values := (first .).Values -}}
name: {{ last . }}
image: {{ include "cephfs.image" . }}
imagePullPolicy: {{ $values.imagePullPolicy }}
{{- with $values.sidecarResources }}
resources: {{ toJson . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
args:
  - --csi-address=/csi/csi.sock
  - --v={{ $values.logLevel }}
{{- end }}

{{/* Not empty where snapshots are wanted and their CRDs exist. */}}
{{- define "cephfs.snapshots" -}}
{{- if and .Values.snapshots (or (.Capabilities.APIVersions.Has "snapshot.storage.k8s.io/v1") (.Capabilities.APIVersions.Has "snapshot.storage.k8s.io/v1/VolumeSnapshotClass")) }}yes{{ end }}
{{- end }}
