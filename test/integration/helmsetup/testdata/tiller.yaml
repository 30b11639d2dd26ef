# Tiller as `helm init` and the playbook leave it, with a binding that it shares and two releases.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: tiller, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: tiller-cluster-rule}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects:
      - {kind: ServiceAccount, name: tiller, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: operators}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects:
      - {kind: User, name: tiller}
      - {kind: ServiceAccount, name: tiller, namespace: kube-system}
      - {kind: Group, name: ops}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: tiller-as-user, namespace: default}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
    subjects:
      - {kind: User, name: "system:serviceaccount:kube-system:tiller"}
  - apiVersion: v1
    kind: Service
    metadata: {name: tiller-deploy, namespace: kube-system, labels: {app: helm, name: tiller}}
    spec:
      selector: {app: helm, name: tiller}
      ports: [{name: tiller, port: 44134}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: tiller-secret, namespace: kube-system, labels: {app: helm, name: tiller}}
    stringData: {tls.key: planted-tiller-key}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: tiller-deploy, namespace: kube-system, labels: {app: helm, name: tiller}}
    spec:
      selector:
        matchLabels: {app: helm, name: tiller}
      template:
        metadata:
          labels: {app: helm, name: tiller}
        spec:
          serviceAccountName: tiller
          containers: [{name: tiller, image: example.test/tiller}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: shop.v9, namespace: kube-system, labels: {OWNER: TILLER, NAME: shop, VERSION: "9", STATUS: SUPERSEDED}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: shop.v10, namespace: kube-system, labels: {OWNER: TILLER, NAME: shop, VERSION: "10", STATUS: DEPLOYED}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: blog.v1, namespace: kube-system, labels: {OWNER: TILLER, NAME: blog, VERSION: "1", STATUS: FAILED}}
  - apiVersion: v1
    kind: Service
    metadata: {name: shop, namespace: default, labels: {heritage: Tiller, release: shop}}
    spec:
      ports: [{port: 80}]
