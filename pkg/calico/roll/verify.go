package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// anchorCount leaves each node another node to reach, even after one is lost during the roll.
const anchorCount = 3

// verifier keeps server pods on a few nodes, for a new pod on each restarted node to reach.
type verifier struct {
	session  *probe.Session
	fleet    *fleet
	progress report.Progress
	anchors  []probe.Server
}

// newVerifier starts the servers before any restart, so that a missing image or a refused pod costs nothing.
func newVerifier(ctx context.Context, client *kube.Client, fleet *fleet, options Options) (*verifier, error) {
	session, err := probe.Open(ctx, client, "roll", *options.Verify)
	if err != nil {
		return nil, err
	}
	v := &verifier{session: session, fleet: fleet, progress: options.Progress}
	limited, cancel := context.WithTimeout(ctx, options.NodeTimeout)
	defer cancel()
	if err := v.startAnchors(limited); err != nil {
		return nil, errors.Join(fmt.Errorf("nothing was restarted, because --verify cannot work: %w", err), session.Close(ctx))
	}
	return v, nil
}

func (v *verifier) startAnchors(ctx context.Context) error {
	healthy := slices.DeleteFunc(v.fleet.nodes.List(), func(node *corev1.Node) bool {
		return !v.fleet.covered.Has(node.Name) || v.fleet.down.Has(node.Name)
	})
	nodes := calico.Sample(healthy, anchorCount)
	if len(nodes) == 0 {
		return errors.New("no node has a working calico-node to test against")
	}
	if err := v.session.Admit(ctx); err != nil {
		return err
	}
	const subject = "probes"
	v.progress.Startf(subject, "starting servers on %s", report.Some(nodes, anchorCount))
	v.anchors = make([]probe.Server, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range nodes {
		group.Go(func() (err error) {
			v.anchors[i], err = v.session.Serve(ctx, node)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	v.progress.Donef(subject, "servers run in namespace %s", v.session.Namespace)
	return nil
}

// verify proves that a new pod on a node reaches every address of a server on another.
func (v *verifier) verify(ctx context.Context, node string) error {
	others := slices.DeleteFunc(slices.Clone(v.anchors), func(anchor probe.Server) bool {
		_, exists := v.fleet.agent(anchor.Node)
		return anchor.Node == node || !exists
	})
	if len(others) == 0 {
		v.progress.Warnf("%s: no other node has a server, so only its own pods are tried", node)
		others = v.anchors
	}
	var tests []probe.Test
	var names []string
	for _, anchor := range others {
		names = append(names, anchor.Node)
		for _, address := range anchor.Addresses {
			tests = append(tests, probe.Reach(address))
		}
	}
	v.progress.Startf(node, "checking that a new pod reaches %s", report.Some(names, anchorCount))
	passed, err := v.session.Try(ctx, node, tests)
	if err != nil {
		return err
	}
	for _, anchor := range others {
		reached := true
		for _, address := range anchor.Addresses {
			reached = reached && passed[probe.Reach(address)]
		}
		if reached {
			return nil
		}
	}
	return fmt.Errorf("a new pod there gets an address, but reaches no pod on %s", report.Some(names, anchorCount))
}
