{{/* Name, namespace and labels of an object. Takes (list $ NAME). */}}
{{- define "calico.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  k8s-app: {{ index . 1 }}
{{- end }}

{{- define "calico.version" -}}
{{ .Values.version | default .Chart.AppVersion }}
{{- end }}

{{/* An image's full reference. Takes (list $ KEY), where KEY is one under "images". */}}
{{- define "calico.image" -}}
{{- $root := index . 0 -}}
{{- $image := get $root.Values.images (index . 1) -}}
{{- $registry := $image.registry | default $root.Values.registry | trimSuffix "/" -}}
{{- $reference := printf "%s/%s:%s" $registry $image.repository ($image.tag | default (include "calico.version" $root)) -}}
{{ list $reference $image.digest | compact | join "@" | quote }}
{{- end }}

{{- define "calico.backend" -}}
{{- if ne .Values.backend "auto" }}{{ .Values.backend }}
{{- else if hasPrefix "VXLAN" .Values.encapsulation }}vxlan
{{- else }}bird
{{- end }}
{{- end }}

{{/* A pool's mode for one kind of tunnel. Takes (list $ "VXLAN") or (list $ "IPIP"). */}}
{{- define "calico.mode" -}}
{{- $encapsulation := (index . 0).Values.encapsulation -}}
{{- $tunnel := index . 1 -}}
{{- if hasPrefix $tunnel $encapsulation }}{{ trimPrefix $tunnel $encapsulation | default "Always" }}{{ else }}Never{{ end }}
{{- end }}

{{- define "calico.fromConfig" -}}
{valueFrom: {configMapKeyRef: {name: calico-config, key: {{ . }}}}}
{{- end }}

{{- define "calico.nodeName" -}}
{valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
{{- end }}

{{/* The ConfigMap through which Calico's documentation has admins name the API server. */}}
{{- define "calico.endpointEnvFrom" -}}
envFrom:
  - configMapRef: {name: kubernetes-services-endpoint, optional: true}
{{- end }}

{{- define "calico.apiServerEnv" -}}
{{- if .Values.apiServer.host -}}
KUBERNETES_SERVICE_HOST: {{ .Values.apiServer.host | quote }}
KUBERNETES_SERVICE_PORT: {{ .Values.apiServer.port | int | quote }}
{{- end }}
{{- end }}

{{- define "calico.etcdEnv" -}}
ETCD_ENDPOINTS: {{ include "calico.fromConfig" "etcd_endpoints" }}
ETCD_CA_CERT_FILE: {{ include "calico.fromConfig" "etcd_ca" }}
ETCD_CERT_FILE: {{ include "calico.fromConfig" "etcd_cert" }}
ETCD_KEY_FILE: {{ include "calico.fromConfig" "etcd_key" }}
{{- end }}

{{- define "calico.tolerateAll" -}}
tolerations:
  - {effect: NoSchedule, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
  - {effect: NoExecute, operator: Exists}
{{- end }}

{{/* "true" if a workload runs: an unfinished upgrade keeps one that it is about to remove. Takes (list $ KEY). */}}
{{- define "calico.runs" -}}
{{- $values := (index . 0).Values -}}
{{- if or (get $values (index . 1)).enabled (dig "hold" (index . 1) "" ($values.staged | default dict)) }}true{{ end }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "calico.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "calico.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      k8s-app: {{ index . 1 }}
{{- end }}
