# The service account's name. Empty means the release's.
name: ""

# Where the account may run Helm. Empty means the release's namespace.
namespaces: []

# The built-in ClusterRole that is bound in each namespace: admin, or edit for charts without Roles.
role: admin

# Further RBAC rules for each namespace, such as for custom resources.
extraRules: []

# Bind cluster-admin instead, for charts with CRDs or other cluster-wide objects.
clusterAdmin: false
