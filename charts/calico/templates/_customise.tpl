{{/*
Sets "template" and "checksum" in the dict it is given, for the workload "key" (node, controllers or typha) of "root".

The chart's own pod template is "calico.KEY.pod" with the user's values laid over it, and the checksum is of that.
Two recorded templates can stand in for it: one that an upgrade holds back, and one that is pinned to this checksum.
*/}}
{{- define "calico.workload" -}}
{{- $root := .root -}}
{{- $own := include (printf "calico.%s.pod" .key) $root | fromYaml -}}
{{- with $own.Error }}{{ fail . }}{{ end -}}
{{- include "calico.customisePod" (list $root $own (get $root.Values .key)) -}}
{{- $checksum := toJson $own | sha256sum | trunc 16 -}}
{{- $pin := get ($root.Values.pinned | default dict) .key | default dict -}}
{{- $recorded := dig "hold" .key "" ($root.Values.staged | default dict) | default (ternary $pin.template "" (eq (get $pin "checksum") $checksum)) -}}
{{- if not $recorded }}{{ include "calico.requireOwnMinor" $root }}{{ end -}}
{{- include "calico.refuseCredentialsInEnv" (list $own $recorded) -}}
{{- $_ := set . "template" ($recorded | default $own) -}}
{{- $_ := set . "checksum" $checksum -}}
{{- end }}

{{/* Changes a pod template in place. Takes (list $ TEMPLATE VALUES). */}}
{{- define "calico.customisePod" -}}
{{- $root := index . 0 -}}
{{- $pod := index . 1 -}}
{{- $values := index . 2 -}}
{{- $spec := $pod.spec -}}
{{- $_ := set $spec "nodeSelector" (dict "kubernetes.io/os" "linux") -}}
{{- include "calico.addEntries" (list $spec "nodeSelector" $values.nodeSelector) -}}
{{- include "calico.addEntries" (list $pod.metadata "labels" (omit ($values.podLabels | default dict) "k8s-app")) -}}
{{- include "calico.addEntries" (list $pod.metadata "annotations" $values.podAnnotations) -}}
{{- range $container := concat ($spec.initContainers | default list) $spec.containers -}}
  {{- $_ := set $container "imagePullPolicy" $root.Values.imagePullPolicy -}}
  {{- $settings := $values -}}
  {{- if eq $container.name "install-cni" }}{{ $settings = $root.Values.cni -}}
  {{- else if eq $container.name "upgrade-ipam" }}{{ $settings = pick $root.Values.cni "env" "unsetEnv" "resources" -}}
  {{- else if eq $container.name "ebpf-bootstrap" }}{{ $settings = pick $root.Values.cni "resources" -}}
  {{- end -}}
  {{- include "calico.customiseContainer" (list $container $settings) -}}
{{- end -}}
{{- $secrets := list -}}
{{- range $root.Values.imagePullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end -}}
{{- include "calico.addItems" (list $spec "imagePullSecrets" "name" $secrets) -}}
{{- include "calico.addItems" (list $spec "volumes" "name" $values.extraVolumes) -}}
{{- include "calico.addItems" (list $spec "initContainers" "name" $values.extraInitContainers) -}}
{{- include "calico.addItems" (list $spec "containers" "name" $values.extraContainers) -}}
{{- with $values.tolerations }}{{ $_ := set $spec "tolerations" . }}{{ end -}}
{{- with $values.affinity }}{{ $_ := set $spec "affinity" . }}{{ end -}}
{{- range $field, $value := $values.podOverrides }}{{ $_ := set $spec $field $value }}{{ end -}}
{{- end }}

{{/* Changes a container in place, and turns its map of env into a list. Takes (list CONTAINER VALUES). */}}
{{- define "calico.customiseContainer" -}}
{{- $container := index . 0 -}}
{{- $values := index . 1 -}}
{{- range $values.unsetEnv }}{{ $_ := unset ($container.env | default dict) . }}{{ end -}}
{{- include "calico.addEntries" (list $container "env" $values.env) -}}
{{- /* $(NAME) sees only earlier variables, so those that use it come last. */ -}}
{{- $first := list -}}
{{- $last := list -}}
{{- range $name, $value := $container.env -}}
  {{- $text := ternary $value (toJson $value) (kindIs "string" $value) -}}
  {{- if kindIs "map" $value }}{{ $first = append $first (dict "name" $name "valueFrom" $value.valueFrom) -}}
  {{- else if contains "$(" $text }}{{ $last = append $last (dict "name" $name "value" $text) -}}
  {{- else }}{{ $first = append $first (dict "name" $name "value" $text) -}}
  {{- end -}}
{{- end -}}
{{- $_ := unset $container "env" -}}
{{- with concat $first $last }}{{ $_ := set $container "env" . }}{{ end -}}
{{- include "calico.addItems" (list $container "volumeMounts" "mountPath" $values.extraVolumeMounts) -}}
{{- with $values.resources }}{{ $_ := set $container "resources" . }}{{ end -}}
{{- range $field, $value := $values.containerOverrides }}{{ $_ := set $container $field $value }}{{ end -}}
{{- end }}

{{/* Sets entries in the map PARENT.FIELD, apart from null ones. Takes (list PARENT FIELD ENTRIES). */}}
{{- define "calico.addEntries" -}}
{{- $map := get (index . 0) (index . 1) | default dict -}}
{{- range $name, $value := index . 2 }}{{ if not (kindIs "invalid" $value) }}{{ $_ := set $map $name $value }}{{ end }}{{ end -}}
{{- if $map }}{{ $_ := set (index . 0) (index . 1) $map }}{{ end -}}
{{- end }}

{{/* Appends items to the list PARENT.FIELD, in place of those with the same KEY. Takes (list PARENT FIELD KEY ITEMS). */}}
{{- define "calico.addItems" -}}
{{- $parent := index . 0 -}}
{{- $field := index . 1 -}}
{{- $key := index . 2 -}}
{{- with $items := index . 3 -}}
  {{- $replaced := list -}}
  {{- range $items }}{{ $replaced = append $replaced (get . $key) }}{{ end -}}
  {{- $kept := list -}}
  {{- range get $parent $field | default list }}{{ if not (has (get . $key) $replaced) }}{{ $kept = append $kept . }}{{ end }}{{ end -}}
  {{- $_ := set $parent $field (concat $kept $items) -}}
{{- end -}}
{{- end }}
