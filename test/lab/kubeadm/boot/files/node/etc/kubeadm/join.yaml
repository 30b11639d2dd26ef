apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
# Discovery by token would wait until the controller-manager has signed cluster-info.
discovery:
  file:
    kubeConfigPath: /etc/kubeadm/discovery.conf
  tlsBootstrapToken: "{{.Lab.Token}}"
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  imagePullPolicy: Never
