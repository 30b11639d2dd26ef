clusters:
  0b7e6f0a-5c1d-4a52-9d3e-7f1c2a9b8e44:
    monitors: ["192.0.2.1:6789"]
storageClasses:
  cephfs:
    clusterID: 0b7e6f0a-5c1d-4a52-9d3e-7f1c2a9b8e44
    fsName: myfs
    secretName: cephfs-user
