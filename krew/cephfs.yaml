apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cephfs
spec:
  shortDescription: Attach CephFS and migrate old volumes to CSI
  description: |
    Installs Ceph-CSI for a CephFS filesystem as an ordinary Helm release,
    proves that it works, and moves volumes of the old CephFS provisioner to it
    without copying their data.
  caveats: |
    For shell completion, run: kubectl cephfs completion
