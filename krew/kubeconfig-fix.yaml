apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: kubeconfig-fix
spec:
  shortDescription: Check, repair and renew kubeconfig files
  description: |
    Finds out why a kubeconfig does not work, points it at a new API endpoint
    and renews its certificates, on this machine or on control-plane nodes over
    ssh. Every change has a backup and can be undone.
  caveats: |
    For shell completion, run: kubectl kubeconfig-fix completion
