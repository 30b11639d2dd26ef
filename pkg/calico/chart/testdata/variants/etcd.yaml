datastore: etcd
etcd:
  endpoints: ["https://etcd-1.example.com:2379", "https://etcd-2.example.com:2379"]
  existingSecret: calico-etcd
