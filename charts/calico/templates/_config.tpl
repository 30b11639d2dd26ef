{{/* The data of the ConfigMap calico-config. */}}
{{- define "calico.config" -}}
{{- $v := .Values -}}
{{- $conflist := $v.cni.config | default (include "calico.conflist" .) -}}
{{- /* The MTU also reaches a configuration that has its own, or none. */ -}}
{{- if and $v.mtu (not (contains "__CNI_MTU__" $conflist)) -}}
  {{- if not (contains "\"mtu\"" $conflist) }}{{ $conflist = regexReplaceAll "\"type\"\\s*:\\s*\"calico\"" $conflist "${0}, \"mtu\": 0" }}{{ end -}}
  {{- $conflist = regexReplaceAll "(\"mtu\"\\s*:\\s*)\\d+" $conflist (printf "${1}%d" (int $v.mtu)) -}}
{{- end -}}
{{- $configMap := dict "data" (dict
  "calico_backend" (include "calico.backend" .)
  "typha_service_name" (ternary "calico-typha" "none" $v.typha.enabled)
  "veth_mtu" (int $v.mtu | toString)
  "cni_network_config" $conflist
) -}}
{{- if eq $v.datastore "etcd" -}}
  {{- $_ := set $configMap.data "etcd_endpoints" (join "," $v.etcd.endpoints) -}}
  {{- range list "ca" "cert" "key" -}}
    {{- $_ := set $configMap.data (print "etcd_" .) (empty $v.etcd.existingSecret | ternary "" (print "/calico-secrets/etcd-" .)) -}}
  {{- end -}}
{{- end -}}
{{- include "calico.addEntries" (list $configMap "data" $v.config) -}}
{{ toYaml $configMap.data }}
{{- end }}

{{/* install-cni fills the placeholders on each node. */}}
{{- define "calico.conflist" -}}
{
  "name": "k8s-pod-network",
  "cniVersion": "0.3.1",
  "plugins": [
    {
      "type": "calico",
      {{- if eq .Values.datastore "etcd" }}
      "etcd_endpoints": "__ETCD_ENDPOINTS__",
      "etcd_ca_cert_file": "__ETCD_CA_CERT_FILE__",
      "etcd_cert_file": "__ETCD_CERT_FILE__",
      "etcd_key_file": "__ETCD_KEY_FILE__",
      {{- else }}
      "datastore_type": "kubernetes",
      "nodename": "__KUBERNETES_NODE_NAME__",
      {{- end }}
      "nodename_file": {{ printf "%s/nodename" .Values.hostPaths.lib | toJson }},
      "log_level": "info",
      "log_file_path": {{ printf "%s/cni.log" .Values.hostPaths.cniLog | toJson }},
      "mtu": __CNI_MTU__,
      "ipam": {"type": "calico-ipam", "assign_ipv4": "{{ .Values.ipv4.enabled }}", "assign_ipv6": "{{ .Values.ipv6.enabled }}"},
      "policy": {"type": "k8s"},
      "kubernetes": {"kubeconfig": "__KUBECONFIG_FILEPATH__"}
    },
    {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}
  ]
}
{{- end }}
