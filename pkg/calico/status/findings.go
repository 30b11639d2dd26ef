package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/report"
)

// findings has one entry for each kind of trouble, however many nodes share it, so that the status fits a screen.
func (o *observation) findings(s *Status) report.Findings {
	findings := slices.Concat(o.healthFindings(), o.tokenFindings(), o.addressFindings(), o.workloadFindings(s), o.versionFindings(s))
	if o.usage != nil {
		findings = append(findings, o.usage.Findings()...)
	}
	if o.datastoreLocked {
		findings = append(findings, report.Finding{
			Severity: report.Error, Code: "datastore-locked", Message: "the datastore is locked for a migration, so no new pod gets a network",
			Fix: "finish the migration, then run `calicoctl datastore migrate unlock`",
		})
	}
	if o.unfinishedRolls > 0 {
		findings = append(findings, report.Finding{
			Severity: report.Info, Code: "roll-unfinished", Message: "a roll is under way, or has stopped before its end",
			Fix: "if it has stopped, run the same command again",
		})
	}
	if len(o.forbidden) > 0 {
		findings = append(findings, report.Finding{
			Severity: report.Warning, Code: "not-checked", Message: "this account may not list " + strings.Join(o.forbidden, ", ") + ", so the status is incomplete",
			Fix: "ask a cluster admin for those rights, or use another context",
		})
	}
	return findings
}

func (o *observation) workloadFindings(s *Status) report.Findings {
	var findings report.Findings
	if typha := o.install.Typha; o.typhaDown {
		findings = append(findings, report.Finding{
			Severity: report.Error, Code: "typha-down", Object: "Service " + typha.String(),
			Message: "it has no ready endpoint, so policy goes stale and no calico-node can start",
			Fix:     fmt.Sprintf("do not restart calico-node; run `kubectl -n %s describe pods -l k8s-app=calico-typha`", typha.Namespace),
		})
	}
	for _, workload := range s.Workloads[1:] {
		if workload.Ready >= workload.Desired {
			continue
		}
		finding := report.Finding{
			Severity: report.Warning, Code: "workload-not-ready", Object: workload.Kind + " " + workload.Name,
			Message: fmt.Sprintf("%d of %d pods are ready", workload.Ready, workload.Desired),
			Fix:     fmt.Sprintf("kubectl -n %s describe pods -l k8s-app=%s", o.install.Namespace, workload.Name),
		}
		if workload.Ready == 0 {
			finding.Severity = report.Error
		}
		findings = append(findings, finding)
	}
	return findings
}

func (o *observation) versionFindings(s *Status) report.Findings {
	var findings report.Findings
	finish := "kubectl calico roll --all --outdated"
	if o.install.DaemonSet.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		finish = fmt.Sprintf("the controller is replacing them: kubectl -n %s rollout status daemonset/%s", o.install.Namespace, o.install.Name)
	} else if o.install.Flavour == calico.Helm {
		finish = "kubectl calico upgrade"
	}
	if outdated := s.Nodes.Outdated; len(outdated) > 0 {
		findings = append(findings, aboutNodes(report.Warning, "outdated-nodes", outdated, "calico-node comes from an earlier template", finish))
	} else {
		finish = "give calico-node, Typha and the controllers one version"
	}

	var parts []string
	versions := slices.Sorted(maps.Keys(s.Versions))
	for _, version := range versions {
		parts = append(parts, fmt.Sprintf("%s on %s", version, report.Count(s.Versions[version], "node")))
	}
	for _, workload := range s.Workloads[1:] {
		// Calico 2 numbered each component by itself.
		comparable := strings.HasPrefix(workload.Version, "v3.") && len(versions) > 0 && strings.HasPrefix(versions[0], "v3.")
		if comparable && s.Versions[workload.Version] == 0 {
			parts = append(parts, workload.Version+" in "+workload.Name)
		}
	}
	if len(parts) > 1 {
		findings = append(findings, report.Finding{
			Severity: report.Warning, Code: "mixed-versions", Message: "several versions run: " + report.Some(parts, calico.ShownInFinding), Fix: finish,
		})
	}
	return findings
}
