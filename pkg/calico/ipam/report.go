package ipam

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Report is the use of the pools, with the addresses that nothing seems to need.
type Report struct {
	*Usage
	Leaks    []Leak          `json:"leaks"`
	Findings report.Findings `json:"findings"`
}

// Inspect compares what Calico has handed out with the pods and nodes that exist.
func Inspect(ctx context.Context, client *kube.Client, install *calico.Install) (*Report, error) {
	if reason := install.WithoutIPAM(); reason != "" {
		if install.Datastore == calico.Etcd {
			reason += ". Run `kubectl calico ctl-config`, then `calicoctl ipam show`"
		}
		return nil, errors.New("the Kubernetes API holds no record of pod addresses: " + reason)
	}
	pools, err := calico.Pools(ctx, client)
	if err != nil {
		return nil, err
	}
	usage, audit := newUsage(pools), newAudit(time.Now())
	// Blocks are read first: whatever holds an address in them existed before the lists below.
	if err := eachBlock(ctx, client, func(b *block) { usage.add(b); audit.addBlock(b) }); err != nil {
		return nil, err
	}
	nodes, err := calico.Nodes(ctx, client)
	if err != nil {
		return nil, err
	}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods("").List(ctx, options)
	})
	pods.PageBufferSize = 1
	if err := pods.EachListItem(ctx, metav1.ListOptions{}, func(pod runtime.Object) error {
		audit.addPod(pod.(*corev1.Pod))
		return nil
	}); err != nil {
		return nil, fmt.Errorf("cannot list the pods: %w", err)
	}

	usage.MarkGone(nodes)
	result := &Report{Usage: usage, Leaks: audit.leaks(calico.NodeNames(nodes)), Findings: usage.Findings()}
	if len(result.Leaks) > 0 {
		result.Findings = append(result.Findings, report.Finding{
			Severity: report.Warning, Code: "leaked-addresses", Message: report.Count(len(result.Leaks), "leaked address"),
			Fix: "calico-kube-controllers should free them, so read its log; `calicoctl ipam release --ip=ADDRESS` frees one by hand",
		})
	}
	result.Findings = result.Findings.Sorted()
	return result, nil
}
