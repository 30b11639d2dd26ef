apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: helm-setup
spec:
  shortDescription: Install Helm, grant access and remove Tiller
  description: |
    Installs a checksum-verified Helm client, makes service accounts that can
    deploy to chosen namespaces only, finds stuck releases, and removes
    Helm 2's Tiller without touching what it deployed.
  caveats: |
    For shell completion, run: kubectl helm-setup completion
