package check

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/report"
)

// trial is what the probes found. Its slices have an entry for each of its nodes.
type trial struct {
	nodes   []string
	hasDNS  bool
	service probe.Service
	// servers has no addresses, and passed has nil, for a node on which a pod did not run.
	servers  []probe.Server
	passed   []map[probe.Test]bool
	failures []*probe.PodError
}

func (t *trial) run(ctx context.Context, session *probe.Session, options Options) (err error) {
	const subject = "probes"
	t.servers, t.passed, t.failures = make([]probe.Server, len(t.nodes)), make([]map[probe.Test]bool, len(t.nodes)), make([]*probe.PodError, len(t.nodes))
	if err := session.Admit(ctx); err != nil {
		return err
	}
	if t.service, err = session.Expose(ctx); err != nil {
		return err
	}
	options.Progress.Startf(subject, "starting servers on %s in namespace %s", report.Count(len(t.nodes), "node"), session.Namespace)
	if err := t.onEachNode(ctx, options, func(ctx context.Context, i int) (err error) {
		t.servers[i], err = session.Serve(ctx, t.nodes[i])
		return err
	}); err != nil {
		return err
	}
	options.Progress.Startf(subject, "running the tests")
	if err := t.onEachNode(ctx, options, func(ctx context.Context, i int) (err error) {
		t.passed[i], err = session.Try(ctx, t.nodes[i], t.testsFrom(i))
		return err
	}); err != nil {
		return err
	}
	options.Progress.Donef(subject, "finished")
	return nil
}

// onEachNode notes a pod that does not run as that node's failure, and carries on with the other nodes.
func (t *trial) onEachNode(ctx context.Context, options Options, work func(ctx context.Context, node int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range t.nodes {
		if t.failures[i] != nil {
			continue
		}
		group.Go(func() error {
			limited, cancel := context.WithTimeoutCause(ctx, options.PodTimeout, fmt.Errorf("gave up after %s (--pod-timeout)", options.PodTimeout))
			defer cancel()
			if err := work(limited, i); ctx.Err() != nil || !errors.As(err, &t.failures[i]) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// pairs calls visit for each server that a node's client tries. Policy is tried from one node for each server.
func (t *trial) pairs(from int, visit func(server probe.Server, triesPolicy bool)) {
	triesPolicy := true
	for offset := range t.nodes {
		if server := t.servers[(from+1+offset)%len(t.nodes)]; len(server.Addresses) > 0 {
			visit(server, triesPolicy)
			triesPolicy = false
		}
	}
}

func (t *trial) testsFrom(from int) []probe.Test {
	var tests []probe.Test
	t.pairs(from, func(server probe.Server, triesPolicy bool) {
		for _, address := range server.Addresses {
			tests = append(tests, probe.Reach(address), probe.FullMTU(address))
			if triesPolicy {
				tests = append(tests, probe.Denied(address))
			}
		}
	})
	for _, address := range t.service.Addresses {
		tests = append(tests, probe.Reach(address))
	}
	if t.hasDNS {
		tests = append(tests, t.dnsTest())
	}
	return tests
}

func (t *trial) dnsTest() probe.Test { return probe.Resolve(t.service.Name, t.service.Addresses[0]) }
