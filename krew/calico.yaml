apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: calico
spec:
  shortDescription: Install, restart and upgrade Calico safely
  description: |
    Installs, adopts and upgrades Calico as an ordinary Helm release, restarts
    calico-node behind health checks, and reports on the network and its
    address pools. It checks first, and finishes the job after an interruption.
  caveats: |
    calicoctl can also be installed as kubectl-calico; the first on PATH wins.
    For shell completion, run: kubectl calico completion
