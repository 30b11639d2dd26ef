package check

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/report"
)

// Result is what a check found.
type Result struct {
	// Changed is always false: a check removes all that it makes.
	Changed bool `json:"changed"`
	DryRun  bool `json:"dryRun,omitempty"`
	// Nodes were checked, out of as many Candidates.
	Nodes      []string        `json:"nodes"`
	Candidates int             `json:"candidates"`
	Matrix     []Link          `json:"matrix"`
	Tests      []Summary       `json:"tests"`
	Findings   report.Findings `json:"findings"`
}

// Link is the path from a pod on one node to a pod on another, over every IP family.
type Link struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Reached bool   `json:"reached"`
	FullMTU bool   `json:"fullMTU"`
}

// Summary counts one kind of test.
type Summary struct {
	Name   string `json:"name"`
	Passed int    `json:"passed"`
	Failed int    `json:"failed"`
	// Skipped says why no test of this kind counts.
	Skipped string `json:"skipped,omitempty"`
}

// tally gathers one kind of test, and words the finding for its failures.
type tally struct {
	name, problem, fix string
	skipped            string
	passed             int
	failed             []string
}

func (t *tally) count(passed bool, where string) bool {
	if passed {
		t.passed++
	} else {
		t.failed = append(t.failed, where)
	}
	return passed
}

func withFamily(where string, address netip.Addr) string {
	if address.Is6() {
		return where + " (IPv6)"
	}
	return where
}

func (t *trial) judge(result *Result) {
	const unreached = "no server was reached"
	pods := &tally{name: "pod-to-pod", problem: "no answer", skipped: "no probe pod ran",
		fix: "check that the nodes' firewalls pass Calico's traffic (UDP 4789, IP protocol 4 or TCP 179), and run `kubectl calico status`"}
	mtu := &tally{name: "full-mtu", problem: "small packets pass, but full-sized ones are lost", skipped: unreached,
		fix: "lower Calico's MTU to that of the narrowest link, less 50 for VXLAN or 20 for IPIP, then roll"}
	service := &tally{name: "pod-to-service", problem: "a Service's cluster IP gives no answer", skipped: "no probe pod ran",
		fix: "if pod-to-pod passes, check kube-proxy on those nodes"}
	dns := &tally{name: "dns", problem: "a Service's name does not resolve", skipped: "the cluster has no DNS Service",
		fix: "kubectl -n kube-system describe pods -l k8s-app=kube-dns"}
	policy := &tally{name: "deny-policy", problem: "traffic passes that a NetworkPolicy denies", skipped: unreached,
		fix: "look for a policy that allows it first (`kubectl get globalnetworkpolicies.crd.projectcalico.org`), then read calico-node's log"}
	if t.hasDNS {
		dns.skipped = service.skipped
	}

	for i, from := range t.nodes {
		passed := t.passed[i]
		if passed == nil {
			continue
		}
		t.pairs(i, func(server probe.Server, triesPolicy bool) {
			link := Link{From: from, To: server.Node, Reached: true, FullMTU: true}
			for _, address := range server.Addresses {
				where := withFamily(from+" -> "+server.Node, address)
				// Silence from a server that cannot be reached at all says nothing about MTU or policy.
				if !pods.count(passed[probe.Reach(address)], where) {
					link.Reached, link.FullMTU = false, false
					continue
				}
				link.FullMTU = mtu.count(passed[probe.FullMTU(address)], where) && link.FullMTU
				if triesPolicy {
					policy.count(passed[probe.Denied(address)], where)
				}
			}
			result.Matrix = append(result.Matrix, link)
		})
		for _, address := range t.service.Addresses {
			service.count(passed[probe.Reach(address)], withFamily(from, address))
		}
		if t.hasDNS {
			dns.count(passed[t.dnsTest()], from)
		}
	}
	slices.SortFunc(result.Matrix, func(a, b Link) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })

	result.Findings = append(result.Findings, t.podFindings()...)
	for _, kind := range []*tally{pods, mtu, service, dns, policy} {
		summary := Summary{Name: kind.name, Passed: kind.passed, Failed: len(kind.failed)}
		if summary.Passed+summary.Failed == 0 {
			summary.Skipped = kind.skipped
		}
		result.Tests = append(result.Tests, summary)
		if summary.Failed > 0 {
			result.Findings = append(result.Findings, report.Finding{
				Severity: report.Error, Code: kind.name, Object: report.Some(kind.failed, calico.ShownInFinding), Message: kind.problem, Fix: kind.fix,
			})
		}
	}
	if len(t.nodes) == 1 {
		result.Findings = append(result.Findings, report.Finding{Severity: report.Info, Code: "one-node", Message: "with one node, no path between nodes was tried"})
	}
	result.Findings = result.Findings.Sorted()
}

func (t *trial) podFindings() report.Findings {
	failures := slices.DeleteFunc(slices.Clone(t.failures), func(failure *probe.PodError) bool { return failure == nil })
	if len(failures) == 0 {
		return nil
	}
	nodes := make([]string, len(failures))
	for i, failure := range failures {
		nodes[i] = failure.Node
	}
	first := failures[0]
	fix := "run `kubectl calico status`"
	if strings.Contains(first.Reason, "Image") {
		fix = "name an image that the nodes can pull, with --registry or --probe-image"
	}
	return report.Findings{{
		Severity: report.Error, Code: "pod-start", Object: report.Some(nodes, calico.ShownInFinding),
		Message: "a probe pod did not run: " + first.Reason + first.Evidence.String(), Fix: fix,
	}}
}
