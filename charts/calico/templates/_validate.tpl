{{/* Refuses combinations of values that the schema cannot. */}}
{{- define "calico.validate" -}}
{{- $v := .Values -}}
{{- $etcd := eq $v.datastore "etcd" -}}
{{- $backend := include "calico.backend" . -}}
{{- $mtu := int $v.mtu -}}
{{- range $rule := list
  (list (gt (int (dig "format" 1 ($v.staged | default dict))) 1)
    "a newer kubectl-calico began an upgrade of this release: finish it with that one")
  (list (not (or $v.ipv4.enabled $v.ipv6.enabled))
    "pods need an address: set ipv4.enabled or ipv6.enabled")
  (list (and $v.ipv6.cidr (not $v.ipv6.enabled))
    "ipv6.cidr is set, but ipv6.enabled is not")
  (list (and (hasPrefix "IPIP" $v.encapsulation) (not $v.ipv4.enabled))
    "IPIP carries only IPv4: set encapsulation to VXLAN or None")
  (list (and (eq $backend "vxlan") (not (hasPrefix "VXLAN" $v.encapsulation)))
    "with backend vxlan and no VXLAN encapsulation, nothing would program routes: set backend to auto")
  (list (and (eq $backend "none") (or (ne $v.encapsulation "None") (and (not $v.cni.config) (ne $v.cni.install "none"))))
    "backend none leaves networking to another plugin: set encapsulation to None, and give cni.config")
  (list (and $etcd (not $v.etcd.endpoints))
    "datastore etcd needs etcd.endpoints")
  (list (and (not $etcd) (or $v.etcd.endpoints $v.etcd.existingSecret))
    "the etcd values are set, but datastore is not etcd")
  (list (regexMatch "://[^/,]*@" (join "," $v.etcd.endpoints))
    "etcd.endpoints holds a password, which Helm would store in the release: take ETCD_PASSWORD from a Secret")
  (list (and $etcd $v.typha.enabled)
    "Typha works only with datastore kubernetes")
  (list (and $etcd (eq $v.dataplane "ebpf"))
    "dataplane ebpf works only with datastore kubernetes")
  (list (and $etcd $v.node.upgradeIPAM)
    "node.upgradeIPAM works only with datastore kubernetes")
  (list (and (eq $v.dataplane "ebpf") (not $v.apiServer.host))
    "dataplane ebpf replaces kube-proxy, so it needs the API server's own address in apiServer.host")
  (list (and (gt $mtu 0) (lt $mtu (ternary 1280 576 $v.ipv6.enabled)))
    "mtu must be 0, which detects it, or at least 576 (1280 with IPv6)")
-}}
  {{- if first $rule }}{{ fail (last $rule) }}{{ end -}}
{{- end -}}
{{- range $family := list "ipv4" "ipv6" -}}
  {{- $pool := get $v $family -}}
  {{- if and $pool.cidr (gt (splitList "/" $pool.cidr | last | atoi) (int $pool.blockSize)) -}}
    {{- fail (printf "%s.cidr %s is smaller than one block of /%d: widen it, or raise %s.blockSize" $family $pool.cidr (int $pool.blockSize) $family) -}}
  {{- end -}}
  {{- if not (regexMatch "^(|first-found|kubernetes-internal-ip|(can-reach|interface|skip-interface|cidr)=.+)$" ($pool.detection | default "")) -}}
    {{- fail (printf "%s.detection must be kubernetes-internal-ip, first-found, can-reach=HOST, interface=REGEX, skip-interface=REGEX or cidr=RANGES" $family) -}}
  {{- end -}}
{{- end -}}
{{- range $key, $value := $v.config -}}
  {{- if and $value (or (regexMatch "(?i)(password|token|secret)$" $key) (contains "PRIVATE KEY" $value)) -}}
    {{- fail (printf "key %s of calico-config holds a credential, which Helm would store in the release: move it into a Secret" $key) -}}
  {{- end -}}
{{- end -}}
{{- with $v.cni.config -}}
  {{- with regexFind "\"\\w*(token|password|secret)\"\\s*:\\s*\"([^_\"]|_[^_])" . -}}
    {{- fail (printf "%s in the CNI configuration holds a credential, which Helm would store in the release: use the kubeconfig that install-cni writes" (regexFind "\\w+" .)) -}}
  {{- end -}}
  {{- if (regexReplaceAll "__[A-Z0-9_]+__" . "0" | fromJson).Error }}{{ fail "cni.config is not a JSON object" }}{{ end -}}
{{- end -}}
{{- end }}

{{/* Rights, probes and commands differ between Calico's minor releases. */}}
{{- define "calico.requireOwnMinor" -}}
{{- $own := regexFind "^v\\d+\\.\\d+" .Chart.AppVersion -}}
{{- $tags := dict "version" (include "calico.version" .) -}}
{{- range $key, $image := .Values.images }}{{ $_ := set $tags (printf "images.%s.tag" $key) $image.tag }}{{ end -}}
{{- range $name, $tag := $tags -}}
  {{- $minor := regexFind "^v\\d+\\.\\d+" ($tag | default "") -}}
  {{- if and $minor (ne $minor $own) -}}
    {{- fail (printf "%s is %s, but this chart runs only Calico %s. Other releases can be adopted, rolled and inspected" $name $tag $own) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes pod templates. */}}
{{- define "calico.refuseCredentialsInEnv" -}}
{{- with regexFind "\"name\":\"\\w*(PASSWORD|TOKEN|SECRET|_KEY)\",\"value\":\"[^\"/$]" (toJson .) -}}
  {{- fail (printf "environment variable %s holds a credential, which Helm would store in the release: take it from a Secret, with valueFrom" (index (splitList "\"" .) 3)) -}}
{{- end -}}
{{- end }}
