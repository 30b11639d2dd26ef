apiVersion: v2
name: helm-deployer
description: A service account that can run Helm in the given namespaces only
type: application
version: 0.1.0
kubeVersion: ">=1.24.0-0"
keywords: [helm, rbac, ci]
