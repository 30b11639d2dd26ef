apiVersion: v2
name: cephfs
description: Ceph-CSI's CephFS driver, with a StorageClass for each filesystem
type: application
version: 0.1.0
appVersion: v3.17.1
kubeVersion: ">=1.25.0-0"
home: https://github.com/kubestead/kubestead
keywords: [ceph, cephfs, csi, storage]
