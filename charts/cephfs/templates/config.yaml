{{- $entries := list }}
{{- range $id, $cluster := .Values.clusters }}
{{- if $cluster }}
{{- $cephFS := omit $cluster "monitors" }}
{{- $_ := set $cephFS "subvolumeGroup" (default "csi" $cluster.subvolumeGroup) }}
{{- /* The kernel speaks Ceph's v2 protocol only when it is told to. */}}
{{- $onlyV2 := true }}
{{- range $cluster.monitors }}
{{- $onlyV2 = and $onlyV2 (hasSuffix ":3300" .) }}
{{- end }}
{{- $options := default "" $cluster.kernelMountOptions }}
{{- if and $onlyV2 (not (contains "ms_mode=" $options)) }}
{{- $_ := set $cephFS "kernelMountOptions" (printf "%s,ms_mode=prefer-crc" $options | trimPrefix ",") }}
{{- end }}
{{- $entries = append $entries (dict "clusterID" $id "monitors" $cluster.monitors "cephFS" $cephFS) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cephfs.metadata" (list . "config") | nindent 2 }}
data:
  config.json: |-
    {{- toPrettyJson $entries | nindent 4 }}
