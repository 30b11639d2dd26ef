package account

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/report"
)

// Review finds accounts that reach further than they seem to: whoever may start pods in a namespace
// can act as every service account in it.
func Review(accounts []Account) (findings report.Findings) {
	powerful := map[string]string{metav1.NamespaceSystem: "the control plane's accounts"}
	for _, account := range accounts {
		if account.ClusterAdmin {
			powerful[account.Namespace] = "the cluster-admin account " + account.String()
		}
	}
	for _, account := range accounts {
		for _, namespace := range account.Namespaces {
			if neighbour := powerful[namespace]; neighbour != "" {
				findings = append(findings, report.Finding{
					Severity: report.Warning, Code: "account-can-escalate", Object: "account " + account.String(),
					Message: fmt.Sprintf("deploys to %s, where it can act as %s", namespace, neighbour),
					Fix:     "guard its token like cluster-admin's, or grant it again without " + namespace,
				})
			}
		}
	}
	return findings
}
