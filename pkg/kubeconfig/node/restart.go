package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
)

const (
	// restartKubelet prints the node's time once the old process is gone.
	restartKubelet = `systemctl restart kubelet >&2; date -u +%Y-%m-%dT%H:%M:%S.%NZ`
	podScript      = `cri() { crictl --timeout 30s "$@"; }; pod=(--label "io.kubernetes.pod.namespace=$1" --label "io.kubernetes.pod.name=$2"); `
	listContainers = podScript + `cri ps --quiet "${pod[@]}"`
	// restartPod prints the old containers. Removing their sandbox spares the pod the back-off that follows a crash.
	// A step may lose a race with the kubelet, which does no harm: the proof asks for a new container.
	restartPod = podScript + `sandboxes=$(cri pods --quiet "${pod[@]}"); old=$(cri ps --quiet "${pod[@]}"); echo "$old"
		for id in $old; do cri stop --timeout 5 "$id" >&2 || true; done
		for id in $sandboxes; do cri rmp --force "$id" >&2 || true; done`
)

// ErrKubeletStopped says that nothing would start a static pod again.
var ErrKubeletStopped = errors.New("the kubelet is not running, so it would not start a stopped pod again: start it with `systemctl start kubelet`")

// CheckRestart fails if the components could be stopped but not brought back.
func (n *Node) CheckRestart(ctx context.Context, components []string) error {
	if len(components) == 0 {
		return nil
	}
	if _, err := n.Host.Run(ctx, host.Command{Script: `command -v systemctl`}); err != nil {
		return errors.New("systemctl is not installed: pass --no-restart, and restart the components yourself")
	}
	if slices.Equal(components, []string{Kubelet}) {
		return nil
	}
	if _, err := n.Host.Run(ctx, host.Command{Script: podScript + `cri version`}); err != nil {
		return fmt.Errorf("crictl does not work (%w): install it, or pass --no-restart and restart the components yourself", err)
	}
	if _, err := n.Host.Run(ctx, host.Command{Script: `systemctl is-active --quiet kubelet`}); err != nil && !slices.Contains(components, Kubelet) {
		return ErrKubeletStopped
	}
	return nil
}

// RestartCommand restarts a component, without proof.
func (n *Node) RestartCommand(component string) host.Command {
	if component == Kubelet {
		return host.Command{Script: restartKubelet}
	}
	return n.podCommand(restartPod, component)
}

func (n *Node) podCommand(script, component string) host.Command {
	namespace := "kube-system"
	if pod := n.pod(component); pod != nil {
		namespace = pod.namespace
	}
	return host.Command{Script: script, Args: []string{namespace, component + "-" + n.Name}}
}

// Restart restarts a component. The Node must have been observed after its files changed.
func (n *Node) Restart(ctx context.Context, component string) (*Restarted, error) {
	output, err := n.Host.Run(ctx, n.RestartCommand(component))
	if err != nil {
		return nil, fmt.Errorf("cannot restart %s: %w", component, err)
	}
	return &Restarted{Component: component, node: n, before: strings.TrimSpace(output)}, nil
}

// stageOf orders restarts: the kubelet starts the pods, and the other pods need the API server.
func stageOf(component string) int {
	return cmp.Or(map[string]int{Kubelet: 1, Etcd: 2, APIServer: 2}[component], 3)
}

// Stages groups the components that Users returned. Those of one stage restart together.
func Stages(components []string) [][]string {
	var stages [][]string
	for i, component := range components {
		if i == 0 || stageOf(component) != stageOf(components[i-1]) {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], component)
	}
	return stages
}

// CanRestart reports whether a component runs here in a way that this package can restart.
func (n *Node) CanRestart(component string) bool {
	return n.Live && (component == Kubelet || n.pod(component) != nil)
}
