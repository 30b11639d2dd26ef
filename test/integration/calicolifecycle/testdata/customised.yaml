# Calico v3.31 with Typha, from a manifest that its admins have changed in many places.
apiVersion: v1
kind: ServiceAccount
metadata: {name: calico-node, namespace: kube-system}
imagePullSecrets: [{name: of-the-account}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: calico-node}
rules:
  - {apiGroups: [""], resources: [nodes, secrets], verbs: [get, list]}
  - {apiGroups: [policy.networking.k8s.io], resources: [adminnetworkpolicies], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: calico-node}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: calico-node}
subjects:
  - {kind: ServiceAccount, name: calico-node, namespace: kube-system}
  - {kind: ServiceAccount, name: exporter, namespace: monitoring}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: calico-config, namespace: kube-system}
data:
  calico_backend: bird
  typha_service_name: calico-typha
  veth_mtu: "1410"
  as: "64513"
  cni_network_config: |
    {"name": "ours", "cniVersion": "0.3.1", "plugins": [
      {"type": "calico", "datastore_type": "kubernetes", "mtu": __CNI_MTU__, "ipam": {"type": "calico-ipam"}},
      {"type": "bandwidth"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system, labels: {team: network}}
spec:
  selector: {matchLabels: {k8s-app: calico-node}}
  updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata:
      labels: {k8s-app: calico-node, team: network}
      annotations: {prometheus.io/port: "9091", kubectl.kubernetes.io/restartedAt: "2026-05-01T10:00:00Z"}
    spec:
      hostNetwork: true
      serviceAccountName: calico-node
      dnsPolicy: ClusterFirstWithHostNet
      terminationGracePeriodSeconds: 0
      tolerations: [{operator: Exists}]
      imagePullSecrets: [{name: mirror}]
      initContainers:
        - name: install-cni
          image: mirror.example.com/quay/calico/cni:v3.31.7
          command: [/opt/cni/bin/install]
          env:
            - {name: CNI_CONF_NAME, value: 05-ours.conflist}
            - {name: CNI_NET_DIR, value: /var/snap/net.d}
            - {name: CNI_NETWORK_CONFIG, valueFrom: {configMapKeyRef: {name: calico-config, key: cni_network_config}}}
            - {name: CNI_MTU, valueFrom: {configMapKeyRef: {name: calico-config, key: veth_mtu}}}
            - {name: UPDATE_CNI_BINARIES, value: "false"}
            - {name: SLEEP, value: "false"}
          volumeMounts:
            - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
        - {name: mount-bpffs, image: "mirror.example.com/quay/calico/node:v3.31.7", command: [calico-node, -init, -best-effort]}
        - {name: sysctl, image: "mirror.example.com/busybox:1.36", command: [sysctl, -w, net.ipv4.ip_forward=1]}
      containers:
        - name: calico-node
          image: mirror.example.com/quay/calico/node:v3.31.7
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
            - {name: CALICO_NETWORKING_BACKEND, valueFrom: {configMapKeyRef: {name: calico-config, key: calico_backend}}}
            - {name: FELIX_TYPHAK8SSERVICENAME, valueFrom: {configMapKeyRef: {name: calico-config, key: typha_service_name}}}
            - {name: FELIX_IPINIPMTU, valueFrom: {configMapKeyRef: {name: calico-config, key: veth_mtu}}}
            - {name: AS, valueFrom: {configMapKeyRef: {name: calico-config, key: as}}}
            - {name: NODEIP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: IP, value: autodetect}
            - {name: IP_AUTODETECTION_METHOD, value: can-reach=$(NODEIP)}
            - {name: FELIX_DEFAULTENDPOINTTOHOSTACTION, value: RETURN}
            - {name: FELIX_BPFMAPSIZECONNTRACK, value: "2000000"}
            - {name: FELIX_LOGPREFIX, value: ""}
            - {name: LICENCE_TOKEN, valueFrom: {secretKeyRef: {name: licence, key: token}}}
          resources: {requests: {cpu: 150m, memory: 64M}, limits: {memory: 500M}}
          readinessProbe: {httpGet: {host: localhost, port: 9099, path: /readiness}, failureThreshold: 6}
          volumeMounts:
            - {name: var-lib-calico, mountPath: /var/lib/calico}
            - {name: bird-templates, mountPath: /etc/calico/confd/templates, readOnly: true}
        - {name: exporter, image: "mirror.example.com/bird-exporter:1.4"}
      volumes:
        - {name: cni-bin-dir, hostPath: {path: /var/snap/bin}}
        - {name: cni-net-dir, hostPath: {path: /var/snap/net.d}}
        - {name: var-lib-calico, hostPath: {path: /var/snap/lib}}
        - {name: bird-templates, configMap: {name: bird-templates}}
---
apiVersion: v1
kind: Service
metadata: {name: calico-typha, namespace: kube-system}
spec:
  selector: {k8s-app: calico-typha}
  ports: [{name: calico-typha, port: 5473, targetPort: calico-typha}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-typha, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: calico-typha}}
  strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 1}}
  template:
    metadata: {labels: {k8s-app: calico-typha}}
    spec:
      hostNetwork: true
      containers:
        - name: calico-typha
          image: mirror.example.com/quay/calico/typha:v3.31.7
          ports: [{name: calico-typha, containerPort: 5473}]
          env: [{name: TYPHA_PROMETHEUSMETRICSENABLED, value: "true"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-kube-controllers, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: calico-kube-controllers}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {k8s-app: calico-kube-controllers}}
    spec:
      containers:
        - name: calico-kube-controllers
          image: mirror.example.com/quay/calico/kube-controllers:v3.31.7
          env: [{name: DATASTORE_TYPE, value: kubernetes}, {name: ENABLED_CONTROLLERS, value: node}]
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: ours}
spec: {cidr: 10.1.0.0/16, blockSize: 24, ipipMode: CrossSubnet, natOutgoing: false}
