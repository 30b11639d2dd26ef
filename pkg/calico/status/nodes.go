package status

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

func aboutNodes(severity report.Severity, code string, nodes []string, message, fix string) report.Finding {
	return report.Finding{Severity: severity, Code: code, Object: report.Some(nodes, calico.ShownInFinding), Message: message, Fix: fix}
}

// rollCommand restarts calico-node on the nodes that a finding shows.
func rollCommand(nodes []string) string {
	command := "kubectl calico roll --node " + strings.Join(nodes[:min(len(nodes), calico.ShownInFinding)], ",")
	if len(nodes) > calico.ShownInFinding {
		command += " (or --all)"
	}
	return command
}

func (o *observation) healthFindings() report.Findings {
	var notReady, broken, stuck []string
	var example string
	for _, agent := range o.agents {
		switch name := agent.Node.Name; {
		case agent.Problem() == "":
		case !calico.KubeletWorks(agent.Node):
			notReady = append(notReady, name)
		case agent.Pod != nil && kube.PodReady(agent.Pod) && kube.NodeReady(agent.Node):
			stuck = append(stuck, name)
		default:
			broken, example = append(broken, name), cmp.Or(example, agent.Problem())
		}
	}
	var findings report.Findings
	if len(broken) > 0 {
		findings = append(findings, aboutNodes(report.Error, "calico-node-down", broken, example, "mend the cause, then "+rollCommand(broken)))
	}
	if len(stuck) > 0 {
		findings = append(findings, aboutNodes(report.Error, "network-unavailable", stuck,
			"calico-node is ready, but NetworkUnavailable is still True, which keeps new pods away", rollCommand(stuck)))
	}
	if len(notReady) > 0 {
		findings = append(findings, aboutNodes(report.Warning, "node-not-ready", notReady,
			"not Ready, which counts against a roll's budget", "kubectl describe node "+notReady[0]))
	}
	return findings
}

func (o *observation) tokenFindings() report.Findings {
	lastRefusal := map[string]time.Time{}
	for _, event := range o.sandboxFailures {
		if !strings.Contains(event.Message, "ClusterInformation") || !strings.Contains(strings.ToLower(event.Message), "unauthorized") {
			continue
		}
		node, when := cmp.Or(event.Source.Host, event.ReportingInstance), kube.EventTime(event)
		if when.After(lastRefusal[node]) {
			lastRefusal[node] = when
		}
	}
	var expired []string
	for _, agent := range o.agents {
		// A pod that became ready after the last refusal has written a new token.
		if refused, found := lastRefusal[agent.Node.Name]; found && agent.Pod != nil && !refused.Before(calico.ReadySince(agent.Pod)) {
			expired = append(expired, agent.Node.Name)
		}
	}
	var findings report.Findings
	if len(expired) > 0 {
		findings = append(findings, aboutNodes(report.Error, "cni-token-expired", expired,
			"the API server refuses the CNI plugin's token, so new pods get no network", rollCommand(expired)))
	}
	if strings.EqualFold(o.install.Env(calico.NodeContainer)["CALICO_MANAGE_CNI"], "false") && o.install.Container(calico.CNIContainer) != nil {
		findings = append(findings, report.Finding{
			Severity: report.Warning, Code: "cni-token-not-renewed", Object: "DaemonSet " + o.install.Name,
			Message: "with CALICO_MANAGE_CNI=false nothing renews the CNI plugin's token, which lasts a day",
			Fix:     "remove that variable from the calico-node container",
		})
	}
	return findings
}

func (o *observation) addressFindings() report.Findings {
	const fix = "set IP_AUTODETECTION_METHOD=kubernetes-internal-ip (IP6_… for IPv6) on calico-node, and roll"
	holders := map[netip.Addr]int{}
	for _, agent := range o.agents {
		for _, address := range calico.DetectedAddresses(agent.Node) {
			holders[address]++
		}
	}
	var shared, foreign []string
	var sharedExample, foreignExample string
	for _, agent := range o.agents {
		own, detected := calico.NodeAddresses(agent.Node), calico.DetectedAddresses(agent.Node)
		isForeign := func(address netip.Addr) bool {
			// A kubelet that reports no address of this family leaves nothing to compare with.
			return !slices.Contains(own, address) && slices.ContainsFunc(own, func(other netip.Addr) bool { return other.Is4() == address.Is4() })
		}
		if i := slices.IndexFunc(detected, func(address netip.Addr) bool { return holders[address] > 1 }); i >= 0 {
			shared = append(shared, agent.Node.Name)
			sharedExample = cmp.Or(sharedExample, fmt.Sprintf("Calico chose the same address, %s, on several nodes", detected[i]))
		} else if i := slices.IndexFunc(detected, isForeign); i >= 0 {
			foreign = append(foreign, agent.Node.Name)
			foreignExample = cmp.Or(foreignExample, fmt.Sprintf("Calico chose %s on %s, whose kubelet uses %s", detected[i], agent.Node.Name, own[0]))
		}
	}
	var findings report.Findings
	if len(shared) > 0 {
		findings = append(findings, aboutNodes(report.Error, "shared-address", shared, sharedExample, fix))
	}
	if len(foreign) > 0 {
		findings = append(findings, aboutNodes(report.Warning, "wrong-address", foreign, foreignExample, "unless that is meant, "+fix))
	}
	return findings
}
