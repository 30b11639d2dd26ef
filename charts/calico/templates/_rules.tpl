{{- define "calico.rules.node" -}}
- {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [calico-cni-plugin], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
- {apiGroups: [""], resources: [endpoints, services], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- if eq .Values.datastore "etcd" }}
- {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- else }}
- {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch, update]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
- {apiGroups: [policy.networking.k8s.io], resources: [clusternetworkpolicies], verbs: [list, watch]}
- {apiGroups: [kubevirt.io], resources: [virtualmachineinstancemigrations], verbs: [get, list, watch]}
{{ include "calico.rule" (list "get list watch" `
  bgpconfigurations bgpfilters bgppeers blockaffinities caliconodestatuses clusterinformations felixconfigurations
  globalbgpconfigs globalfelixconfigs globalnetworkpolicies globalnetworksets hostendpoints ipamblocks ippools
  ipreservations networkpolicies networksets stagedglobalnetworkpolicies stagedkubernetesnetworkpolicies
  stagednetworkpolicies tiers`) }}
{{ include "calico.rule" (list "create update" "bgpconfigurations bgppeers clusterinformations felixconfigurations ippools") }}
{{ include "calico.rule" (list "create" "tiers") }}
{{ include "calico.rule" (list "update" "caliconodestatuses") }}
{{ include "calico.rule" (list "get list create update delete" "blockaffinities ipamblocks ipamhandles") }}
{{ include "calico.rule" (list "get create" "ipamconfigs ipamconfigurations") }}
{{- end }}
{{- end }}

{{- define "calico.rules.cniPlugin" -}}
- {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get]}
{{- if ne .Values.datastore "etcd" }}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [kubevirt.io], resources: [virtualmachineinstances, virtualmachines], verbs: [get]}
{{ include "calico.rule" (list "get list create update delete" `
  blockaffinities clusterinformations ipamblocks ipamconfigs ipamconfigurations ipamhandles ippools ipreservations`) }}
{{- end }}
{{- end }}

{{/* The rights to migrate to native v3 CRDs, which include deleting any CRD, are left out. */}}
{{- define "calico.rules.controllers" -}}
- {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [services, services/status], verbs: [get, list, watch, update]}
- {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [get, list, watch]}
{{- if eq .Values.datastore "etcd" }}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
{{- else }}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch]}
- {apiGroups: [migration.projectcalico.org], resources: [datastoremigrations], verbs: [get, list, watch]}
- {apiGroups: [kubevirt.io], resources: [virtualmachineinstances, virtualmachines], verbs: [get, list, watch]}
{{ include "calico.rule" (list "get list watch" "*") }}
{{ include "calico.rule" (list "create update delete" `
  blockaffinities globalnetworkpolicies hostendpoints ipamblocks ipamconfigs ipamconfigurations ipamhandles
  networkpolicies stagedglobalnetworkpolicies stagednetworkpolicies tiers`) }}
{{ include "calico.rule" (list "create update" "clusterinformations kubecontrollersconfigurations") }}
{{ include "calico.rule" (list "update" "kubecontrollersconfigurations/status") }}
{{- end }}
{{- end }}

{{/* A rule for both of Calico's API groups. Takes (list VERBS RESOURCES), each separated by spaces. */}}
{{- define "calico.rule" -}}
- apiGroups: [crd.projectcalico.org, projectcalico.org]
  resources: {{ regexFindAll "\\S+" (last .) -1 | toJson }}
  verbs: {{ splitList " " (first .) | toJson }}
{{- end }}
